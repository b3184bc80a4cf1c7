"""What holds after `up` has returned. The tests share one cluster, and each leaves it in working order."""

import copy
import json
import re

import pytest

from sandbox.cache import MissingError
from tests.cluster.slurm import SHARED
from tests.support import eventually, stack

pytestmark = pytest.mark.long

LATER = {"start": "2040-01-31T02:00:00Z", "duration": "02:00:00", "nodes": "cpu-[0-1]"}
BASE = stack(
    {"accounting": True, "rehearse": False, "topology": {"switches": {"left": "cpu-0", "right": "cpu-1"}}},
    node_sets={"cpu": SHARED | {"replicas": 2}},
    qos={"small": {"priority": 1}},
    accounts={"lab": {"users": ["nobody"], "fairshare": 5}},
    reservations={"later": LATER},
)


@pytest.fixture(scope="module")
def running(shared_project):
    shared_project.content = copy.deepcopy(BASE)
    shared_project.change()
    return shared_project


@pytest.fixture
def site(running):
    running.content = copy.deepcopy(BASE)
    return running


def reservations(site):
    return dict(re.findall(r"ReservationName=(\S+) .*? Nodes=(\S+)", site.admin("scontrol", "-o", "show", "res")))


def records(site, *query):
    return site.admin("sacctmgr", "--noheader", "--parsable2", "show", *query).split()


def test_a_replaced_worker_is_back_in_its_reservation_and_its_topology_within_seconds(site):
    site.kubectl("delete", "pod", "hpc-worker-cpu-1")
    eventually(lambda: "cpu-1 idle" in site.sinfo("%N %T"))
    eventually(lambda: reservations(site) == {"later": "cpu-[0-1]"}, 10)
    eventually(lambda: re.search("root/right .*Nodes=cpu-1", site.admin("scontrol", "show", "topology")), 10)
    site.await_state(site.sbatch("true", "--nodelist=cpu-1", "--time=1"), "COMPLETED")


def test_records_that_somebody_changes_by_hand_come_back(site):
    site.admin("scontrol", "delete", "reservation=later")
    site.admin("sacctmgr", "--immediate", "modify", "qos", "small", "set", "priority=9")
    eventually(lambda: "later" in reservations(site), 10)
    site.kill_agent()  # spares the minute
    eventually(lambda: records(site, "qos", "small", "format=priority") == ["1"])


def test_target_limits_every_write(site):
    site.content["reservations"]["other"] = LATER | {"start": "2041-01-01T00:00:00Z"}
    site.content["accounts"]["other"] = {}
    site.content["partitions"]["other"] = {"node_sets": "cpu"}
    site.write(site.content)
    site.up("--target=**::hpc/controller")
    assert "other" in site.sinfo("%R")
    assert (reservations(site).keys(), records(site, "account", "other")) == ({"later"}, [])
    site.content = copy.deepcopy(BASE)
    site.change()


def test_an_edit_of_which_slurmdbd_refuses_a_part_is_taken_back_whole(site):
    site.content["qos"] = {"small": {"priority": 2}, "large": {}}
    site.content["accounts"] = {"lab": {"users": ["nobody"], "fairshare": 7}, "new": {"extra": {"MaxJobs": "many"}}}
    output = site.change(fails=True)
    assert "the agent has taken all of it back" in output
    assert "many" in output
    assert records(site, "qos", "format=name,priority") == ["normal|0", "small|1"]
    assert records(site, "association", "account=lab,new", "user=''", "format=account,fairshare") == ["lab|5"]
    site.content = copy.deepcopy(BASE)
    site.change()


def test_a_drained_worker_that_is_scaled_away_leaves_slurm(site):
    site.content["node_sets"]["cpu"]["replicas"] = 3
    site.change()
    site.admin("scontrol", "update", "nodename=cpu-2", "state=drain", "reason=bad fan")
    site.kubectl("scale", f"{site.worker_kind}/hpc-worker-cpu", "--replicas=2")
    eventually(lambda: "cpu-2" not in site.admin("sinfo", "--future", "--all", "--Node", "--format=%N"))
    site.content = copy.deepcopy(BASE)
    site.change()


def test_jobs_go_on_while_the_agent_is_down_and_status_says_so(site):
    site.kubectl("scale", "deployment/hpc-agent", "--replicas=0")
    try:
        eventually(lambda: not [name for name in site.get("pods") if "agent" in name])
        site.kubectl("delete", "pod", "hpc-worker-cpu-1")
        eventually(lambda: "cpu-1 idle" in site.sinfo("%N %T"))
        # A worker's own sbatch fails in the moment in which its slurmd rereads its files.
        site.await_state(eventually(lambda: site.sbatch("true", "--nodelist=cpu-0", "--time=1"), 10), "COMPLETED")
        site.kubectl("wait", "--for=condition=Ready", "pod/hpc-worker-cpu-1")
        troubles = json.loads(site.command("status", "--json", "--fail-if-unhealthy", status=1))["troubles"]
        assert [each["subject"] for each in troubles] == ["the agent"], troubles
        assert "jobs go on but changes wait" in troubles[0]["cause"]
    finally:
        site.kubectl("scale", "deployment/hpc-agent", "--replicas=1")
    site.change()


def test_neither_destroy_nor_deleting_the_cluster_from_the_program_ends_a_job(project):
    site, program = project, project.folder / "__main__.py"
    site.content = stack({"rehearse": False}, node_sets={"cpu": SHARED})
    site.change()
    release, before = site.hold(), site.pods()
    words = r"Cluster 'hpc' stays, since it has jobs: \d+\. .*force_removal"
    assert re.search(words, site.pulumi("destroy", "--yes", "--skip-preview", fails=True))
    release()

    # The guard that was deleted has gone with the last job, and comes back with the next.
    eventually(lambda: "hpc-guard" not in site.get("configmaps"))
    release, text = site.hold(), program.read_text()
    eventually(lambda: "hpc-guard" in site.get("configmaps"), 10)
    program.write_text("")
    assert re.search(words, site.up(fails=True))
    assert site.pods() == before

    program.write_text(text)
    site.change(force_removal="hpc")
    assert site.admin("squeue", "--noheader", "--format=%T") == "RUNNING"
    site.pulumi("destroy", "--yes", "--skip-preview")
    assert site.get("configmaps").keys() == {"kube-root-ca.crt", "hpc-known-users"}  # uids outlive it, as homes do


def test_a_namespace_with_a_cluster_can_be_deleted(project):
    project.content = stack({"rehearse": False, "wait": "controller"}, node_sets={"cpu": {"replicas": 0}})
    project.change()
    eventually(lambda: project.get("configmap/hpc-guard")["metadata"].get("finalizers"))
    project.cluster.kubectl("delete", "namespace", project.namespace, "--timeout=90s")
    with pytest.raises(MissingError, match="NotFound"):
        project.get("configmap/hpc-guard")
