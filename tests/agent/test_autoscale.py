"""How many workers a queue needs."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slurm_components.agent import protocol
from slurm_components.agent.duties import autoscale
from slurm_components.agent.slurm import Job, Node
from slurm_components.agent.workers import NodeSet, Worker

NOW = 10_000
SPARE = Node("burst_spare0", "FUTURE", ["burst"], "gpu:h100:4", partitions=["batch"], cpus=8, megabytes=16384)
SCALING = protocol.Scaling(0, 6, 300, "burst-%01d")


def job(tres="cpu=1,mem=1G", id="1", **fields):
    return replace(Job(id, ["batch"], [], cpus=1, reason="Resources", tres=tres), **fields)


def worker(number, state="IDLE", name="burst", **fields):
    node = replace(SPARE, name=f"{name}-{number}", state=state, **fields)
    return Worker(f"hpc-worker-{node.name}", revision="new", node_name=node.name, node=node)


def wanted(jobs, workers=(), others=(), nodes=(SPARE,), scaling=SCALING):
    own = NodeSet("burst", "burst", "new", len(workers), workers, scaling=scaling)
    node_sets = [own, NodeSet("fixed", "fixed", "new", len(others), others)]
    return autoscale.wanted(own, autoscale.laid_out(jobs, node_sets, {node.name: node for node in nodes}), NOW)


@pytest.mark.parametrize(
    ("jobs", "count"),
    [
        ([], 0),
        ([job()] * 8, 1),
        ([job()] * 9, 2),
        ([job()] * 999, 6),
        ([job("cpu=3", node_count=3)], 3),
        ([job("cpu=20")], 3),
        ([job("cpu=1,mem=10G", megabytes=10240)] * 3, 3),
        ([job("cpu=1,gres/gpu=10", gres="gres/gpu")], 3),
        ([job("cpu=1,gres/gpu:h100=3", gres="gres/gpu:h100:3")] * 2, 2),
        ([job(is_exclusive=True), job(), job()], 2),
        ([job(), job(is_exclusive=True)], 2),
        ([job("cpu=8", id="7_[1-5:2,9]")], 4),
        ([job("cpu=8", id="7_[3-50%3]"), job(id="7_1", nodes=["other"])], 2),
        ([job(required_nodes=["burst-3"])], 4),
        ([job(required_nodes=["burst-3-reserved"])], 4),
        ([job(required_nodes=["burst-3", "burst-1"])], 2),
        ([job(reason="Nodes required for job are DOWN, DRAINED or reserved")], 1),
    ],
)
def test_it_counts_what_the_waiting_jobs_ask_for(jobs, count):
    assert wanted(jobs) == count


@pytest.mark.parametrize(
    "fields",
    [
        *(
            {"reason": each}
            for each in ("JobHeldUser", "Dependency", "BeginTime", "Licenses", "QOSMaxJobsPerUserLimit")
        ),
        {"partitions": ["other"]},
        {"constraint": "fast"},
        {"gres": "gres/gpu:a100:1"},
        {"cpus": 9},
        {"node_count": 7},
        {"tres": "cpu=49"},
        {"required_nodes": ["fixed-0"]},
        {"reservation": "course"},
    ],
)
def test_a_job_that_more_workers_would_not_start_adds_none_and_hides_no_other(fields):
    assert (wanted([job(**fields)]), wanted([job(**fields), job()])) == (0, 1)


def test_the_room_on_todays_workers_comes_first():
    half_full = worker(0, "MIXED", allocated="cpu=4,mem=1G")
    assert [wanted([job(f"cpu={cpus}", cpus=cpus)], [half_full]) for cpus in (4, 5)] == [1, 2]
    assert wanted([job()], others=[worker(0, name="fixed")]) == 0
    assert wanted([job()], [worker(0, "IDLE+DRAIN", reason="bad fan")]) == 2


@pytest.mark.parametrize(
    "coming",
    [
        worker(0)._replace(node=None, ready_since=None),
        worker(0, "IDLE+NOT_RESPONDING"),
        worker(0, "IDLE+DRAIN", reason="slurm-operator: Pod was cordoned"),
        worker(0, "IDLE+DRAIN", reason=protocol.AWAITS_CANARY),
        worker(0, "IDLE+DRAIN", reason=protocol.FAILED_CANARY),
    ],
)
def test_a_worker_that_is_on_its_way_is_not_asked_for_twice(coming):
    assert wanted([job("cpu=8")], [coming]) == 1


def test_only_workers_that_have_long_been_idle_go():
    recent, busy = {"last_busy": NOW - 299}, {"state": "ALLOCATED", "allocated": "cpu=8"}
    assert [wanted([], [worker(0), worker(1, **fields), worker(2)]) for fields in (recent, busy, {})] == [2, 2, 0]
    assert wanted([], [worker(0), worker(1)], scaling=SCALING._replace(least=1)) == 1


def test_a_worker_stays_whose_job_has_started_since_its_node_was_read():
    assert wanted([job(nodes=["burst-1"])], [worker(0), worker(1), worker(2)]) == 2


def test_a_node_set_of_unstated_size_goes_by_its_earlier_workers():
    any_size = replace(SPARE, cpus=protocol.ANY_CPUS)
    stopped = replace(SPARE, name="burst-0", reason=protocol.STOPPED)
    assert [wanted([job("cpu=20")], nodes=nodes) for nodes in ([any_size], [any_size, stopped])] == [1, 3]


@given(st.lists(st.integers(1, 8), max_size=12))
def test_the_workers_hold_all_jobs_and_at_most_one_is_half_empty(sizes):
    count = wanted([job(f"cpu={cpus}", cpus=cpus) for cpus in sizes], scaling=SCALING._replace(most=99))
    assert sum(sizes) <= 8 * count <= 2 * sum(sizes) + 7
