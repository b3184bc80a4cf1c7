"""A running cluster moves between Slinky and plain Kubernetes."""

import signal

import pytest

from slurm_components.kube.diagnosis import is_ready
from tests.cluster.machines import BEATS
from tests.cluster.people import HOME
from tests.cluster.slurm import SHARED
from tests.support import CLUSTER, eventually, signal_all, stack

pytestmark = pytest.mark.only_on("slinky")

PLAIN = {"operator": "none", "operator_version": None}
SLINKY = CLUSTER | {"operator": "slinky"}


@pytest.fixture(scope="module")
def site(shared_project):
    own = {
        "accounting": True,
        "mounts": HOME,
        "admission": "none",
        "rest_api": {"token": {"user": "slurm"}},
        "wait": "controller",
    }
    node_sets = {"cpu": SHARED | {"replicas": 2}, "light": {"profile": "unprivileged"}}
    content = stack(
        own | {"slurm_conf": {"MinJobAge": 3600}},
        node_sets=node_sets,
        login_sets={"main": {}},
        users={"ada": {"uid": 2001}},
    )
    site = shared_project.settle(content)
    site.change(wait="workers")
    site.inside(site.submit_host, "sh", "-c", "mkdir -m 1777 /home/jobs")
    site.submit_host = "deployment/hpc-login-main"
    return site


def kept(site):
    secrets, services = site.get("secrets"), site.get("services")
    return (
        [secrets[name]["data"] for name in ("hpc-auth-slurm", "hpc-auth-jwt")],
        [services[name]["spec"]["clusterIP"] for name in ("hpc-controller", "hpc-login-main", "hpc-restapi")],
    )


def owners(site):
    pods = (pod["metadata"] for name, pod in site.get("pods").items() if "worker-cpu" in name)
    return [(pod["ownerReferences"][0]["kind"], "slurm-components/cluster" in pod["labels"]) for pod in pods]


def kill_up_halfway(site, is_halfway):
    site.write(site.content)
    with site.start("up", "--yes", "--skip-preview") as up:
        eventually(lambda: up.poll() is not None or is_halfway(), pause=0.2)
        assert up.poll() is None, up.communicate()[0]
        signal_all(up, signal.SIGKILL)
    site.pulumi("cancel", "--yes")


@pytest.mark.parametrize(("choice", "is_killed"), [(PLAIN, False), (SLINKY, False), (PLAIN, True)])
def test_keys_state_history_and_jobs_are_kept(site, choice, is_killed):
    before, finished = kept(site), site.sbatch("true")
    site.await_state(finished, "COMPLETED")
    running = site.sbatch(BEATS.replace("/home/", "/home/jobs/"), "--nodelist=cpu-1", "--exclusive")
    site.await_state(running, "RUNNING")
    queued = site.sbatch("srun true", "--nodelist=cpu-1")

    site.content["cluster"] |= choice | {"wait": "controller"}
    site.write(site.content)
    site.pulumi("preview")
    if is_killed:
        kill_up_halfway(site, lambda: not site.get("controllers"))
        assert "[cannot-move]" in site.change(fails=True, **SLINKY)
    site.change(**choice)
    assert (site.state(running), site.state(queued), kept(site)) == ("RUNNING", "PENDING", before)
    assert bool(site.get("controllers")) == (choice == SLINKY)
    assert site.srun("--nodelist=cpu-0", "printenv", "SLURMD_NODENAME") == "cpu-0"

    site.user("touch", f"/home/jobs/end-{running}")
    states = ("sacct", "-nXa", f"--jobs={finished},{running},{queued}", "--format=state")
    eventually(lambda: site.admin(*states).split() == ["COMPLETED"] * 3, 420)
    assert owners(site) == [("NodeSet", False) if choice == SLINKY else ("StatefulSet", True)] * 2
    eventually(lambda: all(is_ready(pod) for name, pod in site.get("pods").items() if "worker" in name))
    site.command("status", "--stack=test", "--fail-if-unhealthy")


def test_the_next_up_restarts_nothing(site):
    before = site.pods()
    site.change(wait="workers")
    assert (site.pods(), site.changes()) == (before, [])
