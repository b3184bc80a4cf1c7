"""Both profiles on a machine with cgroup v2, as nearly every real one has."""

import pytest

from sandbox import further_machines, machine
from tests.cluster.machines import HOST, ON_FIRST, needs_the_sandbox
from tests.cluster.slurm import SHARED
from tests.support import eventually, required, stack

pytestmark = [pytest.mark.long, pytest.mark.only_on("none"), needs_the_sandbox]

NUMBER = further_machines.WITH_CGROUP_V2
NAME = machine.name(NUMBER)
THERE = {"node_selector": {HOST: NAME}, "tolerations": [{"key": "cgroup-v2", "operator": "Exists"}], "memory": "700Mi"}
# Two devices with numbers of their own, so that Slurm can allow one and deny the other.
_DEVICES = 'mknod -m666 /dev/nvidia0 c 1 7; mknod -m666 /dev/nvidia1 c 1 11; exec entrypoint.sh "$@"'
TWO_GPUS = {
    "gpus": {"count": 2, "files": ["/dev/nvidia0", "/dev/nvidia1"]},
    "container": {"command": ["sh", "-ec", _DEVICES, "-"]},
}
NODE_SETS = {"cpu": THERE | SHARED | TWO_GPUS, "light": THERE | {"profile": "unprivileged"}}
ON_BOTH_PROFILES = pytest.mark.parametrize("node_set", NODE_SETS)


@pytest.fixture(scope="module")
def site(shared_project):
    kubernetes = shared_project.cluster
    try:
        required(kubernetes.set_machine, NUMBER, "up")
        kubernetes.await_machine(NUMBER)
        kubernetes.kubectl("taint", "node", NAME, "cgroup-v2=true:NoSchedule")
        gpus = '--patch={"status": {"capacity": {"nvidia.com/gpu": "2"}}}'
        kubernetes.kubectl("patch", "node", NAME, "--subresource=status", "--type=merge", gpus)
        eventually(lambda: "nvidia" in kubernetes.kubectl("get", "node", NAME, "--output=jsonpath={..allocatable}"))
        own = {"controller": ON_FIRST, "rehearse": False, "wait_timeout": 900}
        yield shared_project.settle(stack(own, node_sets=NODE_SETS))
    finally:
        kubernetes.set_machine(NUMBER, "dead")
        kubernetes.kubectl("delete", "node", NAME, "--ignore-not-found")


@ON_BOTH_PROFILES
def test_jobs_run(site, node_set):
    said = site.srun(f"--constraint={node_set}", "sh", "-c", "id -un; stat --file-system --format=%T /sys/fs/cgroup")
    assert said.split() == ["nobody", "cgroup2fs"]


def test_a_privileged_job_is_confined_in_cores_memory_and_devices(site):
    job = """
        taskset --cpu-list --pid 0,1 $$ >/dev/null; nproc
        cat /sys/fs/cgroup$(sed -nE 's/^0::(.*)\\/task_0$/\\1/p' /proc/self/cgroup)/memory.max
        for gpu in /dev/nvidia[01]; do (: >$gpu) 2>/dev/null && echo $gpu; done; true
    """
    said = site.srun("--constraint=cpu", "--cpus-per-task=1", "--gres=gpu:1", "sh", "-c", job)
    assert said.split() == ["1", str(64 * 2**20), "/dev/nvidia0"]


@ON_BOTH_PROFILES
def test_a_job_that_exceeds_its_memory_ends_alone(site, node_set):
    before, release = site.pods(), site.hold(node_set)
    script = """python3 -c 'x = b"x" * 1500 * 2**20; import time; time.sleep(60)'"""
    site.await_state(site.sbatch(script, "--mem=100", "--requeue", f"--constraint={node_set}"), "OUT_OF_MEMORY")
    release()
    assert site.pods() == before
