"""Jobs under Soperator's operator and OpenKruise, on images that run its own entry points and its jail."""

import pytest

from sandbox import machine
from tests.cluster.slurm import SlurmProject
from tests.support import SOPERATOR, eventually, stack

pytestmark = pytest.mark.only_on("soperator")

USER = ("setpriv", "--reuid=games", "--regid=games", "--clear-groups")  # here Slurm would not know `nobody`
SMALL = {"cpus": "100m", "memory": "1Gi"}
MOTD = {"path": "/etc/motd", "config_map": "site", "file": "motd", "owner": 5, "group": 100, "mode": "0440"}
HOOKS = {
    "start": "#!/bin/sh\nstat -c %a /etc/motd >/tmp/started\n",
    "once": "#!/bin/sh\nsinfo --noheader --format=%R >>/data/once\n",
}


class InJail(SlurmProject):
    def user(self, *command):
        return self.admin(*USER, "env", "--chdir=/tmp", *command)

    def admin(self, *command):
        return self.kubectl("exec", "login-0", "--container=sshd", "--", "chroot", "/mnt/jail", *command).strip()

    def hold(self):
        job = self.sbatch("until [ -e /data/release-$SLURM_JOB_ID ]; do sleep 1; done", "--nodelist=cpu-0")
        self.await_state(job, "RUNNING")

        def release():
            assert self.state(job) == "RUNNING"
            self.admin("touch", f"/data/release-{job}")
            self.await_state(job, "COMPLETED")

        return release


@pytest.fixture(scope="module")
def site(kubernetes, tmp_path_factory):
    site = InJail(tmp_path_factory.mktemp("project"), kubernetes, SOPERATOR, wait="workers", wait_timeout=420)
    kubernetes.kubectl("create", "namespace", site.namespace)
    site.kubectl("create", "configmap", "site", "--from-literal=motd=hello")
    own = {
        "accounting": True,
        "mounts": {"motd": MOTD, "data": {"path": "/data", "size": "1Gi"}},
        "hooks": HOOKS,
        "soperator": {"cgroup_version": "v2" if machine.has_cgroup_v2() else "v1"},
    }
    accounts = {"lab": {"users": ["games"]}}
    return site.settle(stack(SOPERATOR | own, node_sets={"cpu": SMALL}, accounts=accounts))


def test_the_first_job_runs_from_the_login_pod_and_is_accounted(site):
    assert site.srun("sh", "-c", "hostname; id -un; ls /.populated").split() == ["cpu-0", "games", "/.populated"]
    query = ("sacct", "-nXa", "--user=games", "--format=account,state")
    eventually(lambda: site.admin(*query).split() == ["lab", "COMPLETED"])
    assert site.changes() == []
    site.command("status", "--stack=test", "--fail-if-unhealthy")


def test_without_a_service_sshd_takes_no_connection(site):
    address = site.get("pod/login-0")["status"]["podIP"]
    attempt = ("bash", "-c", '{ : </dev/tcp/"$0"/22 && echo open; } 2>/dev/null || echo closed')
    assert [site.admin(*attempt, each) for each in ("127.0.0.1", address)] == ["open", "closed"]


def test_a_single_file_has_its_owner_and_mode_inside_the_jail(site):
    look = ("sh", "-c", "stat -c '%u %g %a' /etc/motd; cat /etc/motd")
    assert [site.user(*look), site.srun(*look)] == ["5 100 440\nhello"] * 2


def test_the_hooks_have_run_in_the_jail(site):
    assert [site.user("cat", "/tmp/started"), site.srun("cat", "/tmp/started")] == ["440"] * 2
    assert eventually(lambda: site.user("cat", "/data/once")) == "batch"


def test_a_late_node_set_and_partition_take_jobs_and_end_none(site):
    release, before = site.hold(), site.pods()
    site.content["node_sets"]["late"] = SMALL
    site.content["partitions"]["extra"] = {"node_sets": ["late"], "max_time": "10:00"}
    site.change()
    assert site.srun("--partition=extra", "hostname") == "late-0"
    assert "extra late-0 10:00" in site.sinfo("%P %N %l")
    assert [site.pods()[pod] == before[pod] for pod in ("controller-0", "cpu-0", "login-0")] == [True] * 3
    release()
    assert site.user("cat", "/data/once") == "batch"


def test_a_change_is_refused_under_a_busy_worker_and_made_once_it_is_idle(site):
    release, before = site.hold(), site.pods()
    site.content["node_sets"]["cpu"] = SMALL | {"memory": "1200Mi"}
    assert "this change restarts its 1 workers" in site.change(fails=True)
    assert site.pods() == before
    release()
    site.change()
    assert site.node_field("cpu-0", "RealMemory") == "1200"
    assert site.pods()["cpu-0"] != before["cpu-0"]
    assert site.srun("--nodelist=cpu-0", "hostname") == "cpu-0"
