"""The decisions of the agent's other duties."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from slurm_components.agent import protocol
from slurm_components.agent.actions import Create, Delete, NotYetError
from slurm_components.agent.duties import (
    evictions,
    files,
    guard,
    lost_launches,
    lost_machines,
    stale_status,
    stopped_nodes,
    topology,
)
from slurm_components.agent.slurm import Configuration, Job, Node, Slurm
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
        (Node("cpu-1", "DOWN", ["cpu"], reason=protocol.LOST), SHRUNK, [], True),
        (Node("rack7", "DOWN+DYNAMIC_NORM+NOT_RESPONDING", ["cpu"]), SHRUNK, [], True),
        (Node("rack7", "DOWN+DYNAMIC_NORM+NOT_RESPONDING", ["other"]), SHRUNK, [], False),
    ],
)
def test_slurm_forgets_only_a_node_that_has_left_for_good_and_that_no_job_names(node, node_set, named, goes):
    jobs = [Job("1", [], [], required_nodes=named)]
    assert bool(actions(stopped_nodes, nodes={node.name: node}, node_sets=[node_set], jobs=jobs)) == goes


IN_PROLOG = Job("7_2", [], ["cpu-0"], reason="Prolog", started=900, is_batch=True, may_requeue=True)


def launches(job=IN_PROLOG, loaded=900, slurmd_started=900, has_script=False, status=None):
    plan = lost_launches.plan(
        SimpleNamespace(
            settings=SETTINGS,
            now=1000,
            status=status or {},
            configuration=Configuration(loaded),
            jobs=[job],
            nodes={"cpu-0": Node("cpu-0", "MIXED", started=slurmd_started)},
            slurm=SimpleNamespace(runs_script_of=lambda _: has_script),
        )
    )
    return [" && ".join(" ".join(action.command[1:]) for action in step.actions) for step in plan.steps], plan.findings


def test_a_job_whose_launch_was_dropped_is_queued_again_and_keeps_its_options():
    assert launches() == (["requeue 7_2"], {})
    assert launches(replace(IN_PROLOG, id="7+0")) == (["requeue 7"], {})
    commands = ["update jobid=7_2 requeue=1 && requeue 7_2", "update jobid=7_2 requeue=0"]
    assert launches(replace(IN_PROLOG, may_requeue=False)) == (commands, {})


@pytest.mark.parametrize("doubt", [{"loaded": 990, "slurmd_started": 990}, {"slurmd_started": 5}, {"has_script": True}])
def test_a_job_that_may_have_been_launched_is_left_and_looked_at_again(doubt):
    assert launches(**doubt) == ([], {})


@pytest.mark.parametrize("change", [{"reason": "None"}, {"started": 901}, {"is_batch": False}, {"id": "7+1"}])
def test_the_queue_is_searched_for_dropped_launches_once_for_each_reconfigure(change):
    commands, findings = launches(replace(IN_PROLOG, **change))
    assert commands == launches(status=findings)[0] == []
    assert launches(status=findings, loaded=901, slurmd_started=901)[0] == ["requeue 7_2"]


def test_workers_without_a_place_share_one_reconfigure_until_slurmctld_has_done_it(monkeypatch):
    given = {"labels": [], "switches": {"rack": "cpu-0"}, "blocks": {}, "block_sizes": []}
    data, node = {"topology.yaml": topology.text({"rack": ["cpu-0"]}, [])}, Node("cpu-0", "IDLE")
    monkeypatch.setattr(topology, "_loaded_places", lambda *_: {})

    def asks(joined, loaded):
        patches = actions(
            topology,
            declared=SimpleNamespace(topology=given),
            data=lambda _: data,
            nodes={"cpu-0": node},
            node_sets=[SHRUNK._replace(workers=[Worker("pod", node_name="cpu-0", node=node, ready_since=joined)])],
            configuration=Configuration(loaded),
        )
        for patch in patches:
            data.update(patch.changes["data"])
        return bool(patches)

    assert asks(joined=950, loaded=900)
    assert not asks(joined=960, loaded=900)
    assert not asks(joined=960, loaded=970)
    assert asks(joined=980, loaded=970)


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
    observed = {
        "daemon_pods": [],
        "controller_pod": pod,
        "configuration": Configuration(loaded),
        "config_map_metadata": {},
    }
    marking, *rest = actions(files, node_sets=[workers], **observed)
    assert [each.command for each in rest] == [["scontrol", "reconfigure"]] * reconfigures
    pod["metadata"] |= marking.changes["metadata"]
    assert actions(files, node_sets=[workers], **observed) == []


def lost_pod(name, daemon="slurmd", ready="False", containers="True", machine="m2"):
    metadata = {"name": name, "uid": name, "namespace": "slurm", "creationTimestamp": "1970-01-01T00:00:01Z"}
    labels = {"app.kubernetes.io/name": daemon, "nodeset.slinky.slurm.net/pod-hostname": name}
    conditions = [
        {"type": kind, "status": status, "lastTransitionTime": "1970-01-01T00:00:01Z"}
        for kind, status in (("Ready", ready), ("ContainersReady", containers))
    ]
    return {
        "metadata": metadata | {"labels": labels, "ownerReferences": [{"uid": "set"}]},
        "spec": {"nodeName": machine},
        "status": {"conditions": conditions},
    }


def on_lost_machine(*pods, answers=False, silent_for=31, node=None, modes=("ReadWriteOnce",)):
    """What the agent does and says, so long after it has first seen these pods."""
    workers = [pod for pod in pods if pod["metadata"]["labels"]["app.kubernetes.io/name"] == "slurmd"]
    seen = SimpleNamespace(
        workloads=[{"metadata": {"uid": "set"}}],
        worker_pods=workers,
        daemon_pods=[pod for pod in pods if pod not in workers],
        answering=lambda asked: [answers] * len(asked),
        api=SimpleNamespace(get=lambda *_: {"status": {"accessModes": modes}}),
        nodes={"cpu-0": node or Node("cpu-0", "MIXED")},
        status={},
        now=1000,
    )
    seen.status, seen.now = lost_machines.plan(seen).findings, 1000 + silent_for
    plan = lost_machines.plan(seen)
    done = [action for step in plan.steps for action in step.actions]
    return [each.name if isinstance(each, Delete) else each.command[-1] for each in done], plan.notes


def test_a_worker_is_replaced_only_if_its_kubelet_and_itself_have_long_been_silent():
    assert on_lost_machine(lost_pod("cpu-0")) == ([f"reason={protocol.LOST}", "cpu-0"], [])
    assert on_lost_machine(lost_pod("cpu-0"), answers=True) == ([], [])
    assert on_lost_machine(lost_pod("cpu-0"), silent_for=30) == ([], [])
    assert on_lost_machine(lost_pod("cpu-0", ready="True")) == ([], [])
    assert on_lost_machine(lost_pod("cpu-0", containers="False")) == ([], [])


def test_a_lost_worker_keeps_a_drain_and_its_unready_neighbour_goes_too():
    pods = lost_pod("cpu-0"), lost_pod("cpu-1", containers="False"), lost_pod("cpu-2", containers="False", machine="m3")
    drained = Node("cpu-0", "MIXED+DRAIN", reason="bad fan")
    assert on_lost_machine(*pods, node=drained)[0] == ["reason=bad fan", "cpu-0", "cpu-1"]


def test_a_replacement_that_was_begun_is_finished_also_if_the_machine_is_back():
    down = Node("cpu-0", "DOWN", reason=protocol.LOST, reason_since=900)
    assert on_lost_machine(lost_pod("cpu-0", ready="True"), node=down)[0][-1] == "cpu-0"


def test_a_daemon_that_its_service_has_dropped_goes_even_if_only_its_kubelet_is_down():
    pods = (lost_pod(daemon, daemon) for daemon in ("slurmdbd", "login", "mariadb"))
    assert on_lost_machine(*pods, answers=True)[0] == ["slurmdbd"]


def slurmctld(state, *command):
    return {"volumes": [{"name": "statesave", state: {}}], "containers": [{"command": command}]}


@pytest.mark.parametrize(
    ("daemon", "mode", "spec", "is_safe"),
    [
        ("slurmdbd", "ReadWriteMany", {}, True),
        ("mariadb", "ReadWriteOnce", {}, True),
        ("mariadb", "ReadWriteMany", {}, False),
        ("slurmctld", "ReadWriteMany", slurmctld("persistentVolumeClaim", protocol.TAKES_TURNS), True),
        ("slurmctld", "ReadWriteOnce", slurmctld("persistentVolumeClaim"), False),
        ("slurmctld", "ReadWriteOnce", slurmctld("emptyDir", protocol.TAKES_TURNS), False),
    ],
)
def test_a_daemon_is_replaced_where_that_is_safe_and_else_the_command_is_named(daemon, mode, spec, is_safe):
    pod = lost_pod("own", daemon)
    pod["spec"] |= spec
    done, notes = on_lost_machine(pod, modes=[mode])
    assert done == ["own"] * is_safe
    assert [note.text.endswith("kubectl --namespace=slurm delete pod own --force") for note in notes] == [True] * (
        not is_safe
    )


@pytest.mark.parametrize(
    ("state", "last_busy", "stated", "changes"),
    [
        ("MIXED", 0, {}, ["false", "true"]),
        ("IDLE", 990, {}, ["false", "true"]),
        ("IDLE", 900, {}, ["true"]),
        ("IDLE", 900, protocol.KEEP_AWAY, []),
    ],
)
def test_autoscalers_may_remove_only_an_idle_worker_and_the_stack_has_the_last_word(state, last_busy, stated, changes):
    node_set = NodeSet("cpu", "cpu", "", 1, [Worker("pod", node=Node("cpu-0", state, last_busy=last_busy))])
    workload, pod = {"spec": {"template": {"metadata": {"annotations": stated}}}}, {"metadata": {"name": "pod"}}
    found = actions(evictions, workloads=[workload], node_sets=[node_set], worker_pods=[pod])
    assert [text for each in found for text in each.changes["metadata"]["annotations"].values()] == changes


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
        daemon_pods=[],
        data=lambda _: {},
        config_map_metadata={"hooks": {"managedFields": [{"time": "1970-01-01T00:16:20Z"}]}},  # 980
        configuration=Configuration(loaded),
        trials=[],
        node_sets=[NodeSet("cpu", "cpu", "", 1, [Worker("pod", created=created, ready_since=ready)])],
    )
    assert [each.command for each in found] == [["scontrol", "reconfigure"]] * is_due


@pytest.mark.parametrize(
    ("state", "reason"), [("IDLE+DRAIN", "bad fan"), ("DOWN", "bad fan"), ("IDLE+DYNAMIC_NORM", "")]
)
def test_only_a_node_that_is_out_of_service_has_a_reason(state, reason):
    slurm = Slurm()
    slurm.run = lambda *_: f"NodeName=cpu-0\n   State={state}\n   Reason=bad fan [root@100]\n"
    assert [node.reason for node in slurm.nodes()] == [reason]
