"""Uses a deployed cluster as its users and administrators do."""

import copy
import os
import re
import time
from contextlib import contextmanager

from tests.support import Project, eventually

SLURM = os.environ.get("TEST_SLURM", "26.05")
OTHER_SYSTEM = {"26.05": "ubuntu24.04", "25.11": "rockylinux9"}[SLURM]
OTHER_TAG = f"{SLURM}-{OTHER_SYSTEM}"
"""Of images that the sandbox has beside the default ones."""
USER = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
SHARED = {"oversubscribe_node": True}  # the sandbox has one machine
SLURMD = "^[^ ]*slurmd .*-Z"
"""Matches slurmd's command line."""
SLINKY_PATIENCE = 420
"""Seconds. The operator pauses a NodeSet for five minutes if one pod vanishes while it is about to create another."""


def stand_in_gpus(*numbers):
    """A container that has /dev/zero as these GPUs. A real pod, too, gets whichever numbers are free."""
    devices = "".join(f"mknod /dev/nvidia{number} c 1 5; " for number in numbers)
    return {"command": ["sh", "-ec", f'{devices}exec entrypoint.sh "$@"', "-"]}


class SlurmProject(Project):
    submit_host = "hpc-worker-cpu-0"
    admin_host = "hpc-controller-0"
    _deployed = None

    def change(self, fails=False, **fields):
        """Set fields of the cluster in `content`, and run `up`."""
        self.content["cluster"] |= fields
        self.write(self.content)
        return self.up(fails=fails)

    def up(self, *arguments, fails=False):
        self._deployed = None
        output = super().up(*arguments, fails=fails)
        self._deployed = None if fails or arguments else self._files()
        return output

    def start(self, *arguments):
        if arguments[0] in ("up", "destroy"):
            self._deployed = None
        return super().start(*arguments)

    def _files(self):
        return {file.name: file.read_text() for file in self.stack_folder.iterdir()}

    def settle(self, content):
        """Begin a test with this stack, whichever test came before. It runs `up` only if that is needed."""
        for file in self.stack_folder.iterdir():
            file.unlink()
        self.content = copy.deepcopy(content)
        self.write(self.content)
        if self._files() != self._deployed:
            self.up()
        return self

    def inside(self, pod, *command):
        container = "slurmctld" if "hpc-controller" in pod else "login" if "login" in pod else "slurmd"
        return self.kubectl("exec", pod, f"--container={container}", "--", *command).strip()

    def admin(self, *command):
        return self.inside(self.admin_host, *command)

    def user(self, *command):
        return self.inside(self.submit_host, *USER, "env", "--chdir=/tmp", *command)

    def srun(self, *arguments):
        return self.user("timeout", "60", "srun", "--quiet", "--mem=64", *arguments)

    def sbatch(self, script, *options):
        return self.user(
            "sbatch", "--parsable", "--mem=64", "--no-requeue", "--output=/dev/null", *options, f"--wrap={script}"
        )

    def state(self, job):
        return self.admin("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T")

    def await_state(self, job, state):
        try:
            eventually(lambda: self.state(job) == state)
        except AssertionError:
            print(self.admin("scontrol", "show", "job", job), *self.sinfo("%N %T %E"), sep="\n")
            raise

    def hold(self, node_set="cpu", *options):
        """Start a job that runs until the returned function is called, which also checks that it completes."""
        job = self.sbatch(
            "until [ -e /tmp/release-$SLURM_JOB_ID ]; do sleep 1; done", f"--constraint={node_set}", *options
        )
        self.await_state(job, "RUNNING")
        node = self.admin("squeue", "--noheader", f"--jobs={job}", "--format=%N")
        address = self.node_field(node, "NodeAddr")
        [pod] = self.kubectl(
            "get", "pods", f"--field-selector=status.podIP={address},status.phase=Running", "--output=name"
        ).split()

        def release():
            assert self.state(job) == "RUNNING"
            self.inside(pod, "touch", f"/tmp/release-{job}")
            self.await_state(job, "COMPLETED")

        return release

    def node_field(self, node, key):
        return re.search(rf"\b{key}=(\S+)", self.admin("scontrol", "show", "node", node))[1]

    def usable_memory(self, node):
        return int(self.admin("sinfo", "--noheader", f"--nodes={node}", "--format=%m"))

    def loaded_at(self):
        """When slurmctld last read its files."""
        return next(line for line in self.admin("scontrol", "show", "config").splitlines() if "BOOT_TIME" in line)

    def kill_agent(self):
        """Without a chance to clear up. The kubelet's back-off would grow, so its Deployment makes a new pod."""
        self.kubectl("delete", "pods", "--selector=slurm-components/task=hpc-agent", "--grace-period=0", "--force")

    def leftovers(self):
        """Whatever the agent has drained or reserved."""
        drains = "sinfo --all --list-reasons --format=Reason=%E"
        shown = self.admin("sh", "-c", f"{drains}; scontrol show reservations; scontrol show partitions")
        return re.findall(r"(?:Reason|ReservationName|PartitionName)=(?:slurm-components|Prolog|Epilog).*", shown)

    def rehearsing(self, daemon):
        """The pod of a rehearsal in which this program is tried."""
        pods = (pod for name, pod in self.get("pods").items() if "rehearsal" in name)
        return next((pod for pod in pods if daemon in pod["spec"]["containers"][0]["command"]), None)

    @contextmanager
    def slurmctld_down(self):
        """With no pod at all."""
        self.kubectl("create", "quota", "no-pod", "--hard=pods=0")
        try:
            eventually(lambda: self.get("resourcequota/no-pod")["status"])
            self.kubectl("delete", "pod", "hpc-controller-0")
            yield
        finally:
            self.kubectl("delete", "quota", "no-pod")
        self.kubectl("annotate", "--overwrite", "statefulset/hpc-controller", f"test={time.time()}")  # ends its backoff
        eventually(lambda: self.admin("scontrol", "ping"))

    def worker_objects(self):
        return {name: item for name, item in self.get(self.worker_kind).items() if "worker" in name or name == "portal"}

    def tear_down(self):
        """Without waiting for jobs."""
        self.cluster.kubectl("delete", "namespace", self.namespace, "--wait=false", "--ignore-not-found")
        self.kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false")

    def sinfo(self, columns):
        return sorted(set(self.admin("sinfo", "--noheader", "--Node", f"--format={columns}").splitlines()))

    def pods(self):
        """Each pod's identity and restarts: equal means that nothing was restarted."""
        found = {}
        for name, pod in self.get("pods").items():
            if name.startswith(("hpc-backup-", "hpc-rehearsal-")):  # these come and go
                continue
            containers = pod["status"].get("initContainerStatuses", []) + pod["status"].get("containerStatuses", [])
            found[name] = (pod["metadata"]["uid"], sum(container["restartCount"] for container in containers))
        return found
