"""The decisions of the agent's other duties."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from slurm_components.agent import protocol
from slurm_components.agent.actions import Create, NotYetError
from slurm_components.agent.duties import files, guard, stale_status, stopped_nodes
from slurm_components.agent.slurm import Configuration, Job, Node
from slurm_components.agent.workers import NodeSet, Worker
from tests.agent.simulation import SETTINGS
from tests.support import ROOT


def actions(duty, **observed):
    plan = duty.plan(SimpleNamespace(settings=SETTINGS, now=1000, **observed))
    return [action for step in plan.steps for action in step.actions]


def test_the_agent_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-BS", "-c", "import agent.__main__"], cwd=ROOT / "slurm_components", check=True)


STOPPED = Node("cpu-1", "FUTURE+DRAIN", ["cpu"], reason=protocol.STOPPED, reason_since=990)
DRAINED = Node("cpu-1", "IDLE+DRAIN", ["cpu"], reason="bad fan", comment="slurm-components: bad fan")
SHRUNK = NodeSet("cpu", "cpu", "", 1, [Worker("pod", node_name="cpu-0")])


@pytest.mark.parametrize(
    ("node", "node_set", "named", "goes"),
    [
        (STOPPED, SHRUNK, [], True),
        (DRAINED, SHRUNK._replace(is_autoscaled=True), [], True),
        (STOPPED, SHRUNK, ["cpu-1"], False),
        (STOPPED, SHRUNK._replace(replicas=2), [], False),
        (STOPPED, SHRUNK._replace(is_autoscaled=True), [], False),
        (STOPPED, SHRUNK._replace(name="other"), [], False),
        (Node("cpu-1", "DOWN+DRAIN", ["cpu"], reason="bad fan"), SHRUNK, [], False),
    ],
)
def test_slurm_forgets_only_a_node_that_has_left_for_good_and_that_no_job_names(node, node_set, named, goes):
    jobs = [Job("1", [], [], required_nodes=named)]
    assert bool(actions(stopped_nodes, nodes={node.name: node}, node_sets=[node_set], jobs=jobs)) == goes


@pytest.mark.parametrize(("shown_ready", "woken", "is_due"), [(0, "984", True), (0, "990", False), (1, "0", False)])
def test_the_operator_is_woken_now_and_then_while_its_status_is_behind(shown_ready, woken, is_due):
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": "1970-01-01T00:00:01Z"}
    metadata = {"name": "pod", "ownerReferences": [{"uid": "set"}]}
    pod = {"metadata": metadata | {"annotations": {"slurm-components/woke-operator": woken}}}
    status = {"observedGeneration": 1, "readyReplicas": shown_ready}
    node_set = {"metadata": {"uid": "set", "generation": 1}, "spec": {"controllerRef": {}}, "status": status}
    pods = [pod | {"status": {"conditions": [ready]}}]
    assert bool(actions(stale_status, workloads=[node_set], worker_pods=pods)) == is_due


class Silent(SimpleNamespace):
    @property
    def jobs(self):
        raise NotYetError("slurmctld does not answer")


@pytest.mark.parametrize(("has_workers", "stays"), [(True, True), (False, False)])
def test_a_cluster_whose_jobs_cannot_be_told_stays_if_it_has_workers(has_workers, stays):
    metadata = {"name": "hpc-guard", "namespace": "a", "uid": "1", "resourceVersion": "2", "deletionTimestamp": "now"}
    seen = Silent(
        settings=SETTINGS,
        now=1000,
        declared=SimpleNamespace(guards_jobs=True),
        config_map_metadata={"hpc-guard": metadata | {"finalizers": ["slurm-components.io/jobs"]}},
        workloads=[{"metadata": {"uid": "set"}}],
        worker_pods=[{"metadata": {"ownerReferences": [{"uid": "set" if has_workers else "another cluster's"}]}}],
        api=SimpleNamespace(get=lambda *_: None),
    )
    [[action]] = (step.actions for step in guard.plan(seen).steps)
    assert isinstance(action, Create) == stays


@pytest.mark.parametrize(
    ("loaded", "started", "reconfigures"), [(990, 990, False), (900, 900, False), (990, 900, True)]
)
def test_slurm_is_reminded_once_of_files_that_a_worker_has_missed(loaded, started, reconfigures):
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": "2000-01-01T00:00:00Z"}
    noted = {"slurm-components/files": f"{protocol.checksum([])} 900 980"}
    pod = {"metadata": {"name": "a", "annotations": noted}, "spec": {"volumes": []}, "status": {"conditions": [ready]}}
    workers = NodeSet("cpu", "cpu", "", 1, [Worker("pod", node=Node("cpu-0", started=started))])
    observed = {"controller_pod": pod, "configuration": Configuration(loaded), "config_map_metadata": {}}
    marking, *rest = actions(files, node_sets=[workers], **observed)
    assert [each.command for each in rest] == [["scontrol", "reconfigure"]] * reconfigures
    pod["metadata"] |= marking.changes["metadata"]
    assert actions(files, node_sets=[workers], **observed) == []


@pytest.mark.parametrize(
    ("created", "loaded", "ready", "is_due"),
    [(970, 985, 990, True), (970, 995, 990, False), (986, 985, 990, False), (970, 975, 990, False)],
    ids=["it was starting", "it had joined", "it came later", "the files are held back"],
)
def test_a_worker_that_was_starting_as_slurmctld_read_new_files_gets_them(created, loaded, ready, is_due):
    conditions = [{"type": "Ready", "status": "True", "lastTransitionTime": "1970-01-01T00:00:01Z"}]
    metadata = {"name": "pod", "annotations": {"slurm-components/files": protocol.checksum([{}])}}
    volume = {"projected": {"sources": [{"configMap": {"name": "hooks"}}]}}
    found = actions(
        files,
        controller_pod={"metadata": metadata, "spec": {"volumes": [volume]}, "status": {"conditions": conditions}},
        data=lambda _: {},
        config_map_metadata={"hooks": {"managedFields": [{"time": "1970-01-01T00:16:20Z"}]}},  # 980
        configuration=Configuration(loaded),
        trials=[],
        node_sets=[NodeSet("cpu", "cpu", "", 1, [Worker("pod", created=created, ready_since=ready)])],
    )
    assert [each.command for each in found] == [["scontrol", "reconfigure"]] * is_due
