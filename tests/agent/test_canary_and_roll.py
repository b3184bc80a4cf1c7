"""The canary and the roll, tick by tick against a simulated cluster, with an agent that is killed at will."""

from hypothesis import example, given
from hypothesis import strategies as st

from slurm_components.agent import protocol, trials
from slurm_components.agent.actions import Plan
from slurm_components.agent.duties import topology
from slurm_components.agent.duties.roll import Turn, can_begin, moves
from slurm_components.agent.slurm import CanaryJob, Node
from slurm_components.agent.workers import NodeSet, Worker
from tests.agent.simulation import START_TICKS, settled

NAMES = st.sampled_from([f"{node_set}-{number}" for node_set in "ab" for number in range(3)])
JOBS = st.dictionaries(NAMES, st.just(0) | st.integers(0, 30), min_size=1)
DEATHS = st.lists(st.none() | st.integers(0, 4), max_size=40)
EDITS = st.sampled_from([{"revision": "{}"}, {"prolog": "{}"}, {"revision": "{}", "prolog": "{}"}])


def run(cluster, deaths, ticks=110):
    for tick in range(ticks):
        cluster.tick(deaths[tick] if tick < len(deaths) else None)
        for name, pod in cluster.pods.items():
            assert not (cluster.is_open(name) and "bad" in pod.revision)
        assert "bad" not in cluster.prolog_in_force or not any(map(cluster.is_open, cluster.pods))


def edit(cluster, fields, word):
    for key in fields:
        setattr(cluster, key, word)


def is_whole(cluster):
    is_current = all(pod.revision.startswith(cluster.revision) for pod in cluster.pods.values())
    is_clean = not (cluster.notes or cluster.reservations or cluster.partitions)
    return (
        is_current
        and is_clean
        and all(map(cluster.is_open, cluster.pods))
        and cluster.prolog_in_force == cluster.prolog
    )


@given(JOBS, EDITS, DEATHS)
def test_a_good_change_reaches_every_worker_and_leaves_nothing_behind(job_ends, fields, deaths):
    cluster = settled(job_ends)
    edit(cluster, fields, "second")
    run(cluster, deaths)
    assert is_whole(cluster)
    assert sorted(name for name, _ in cluster.replaced) == sorted(job_ends if "revision" in fields else [])


@given(JOBS, EDITS, DEATHS, DEATHS)
@example({"b-0": 0, "a-0": 1}, {"revision": "{}", "prolog": "{}"}, [], [])
def test_a_bad_change_costs_one_worker_meets_no_user_and_its_revert_heals(job_ends, fields, deaths, later_deaths):
    cluster = settled(job_ends)
    edit(cluster, fields, "bad")
    run(cluster, deaths)
    assert len(cluster.replaced) == ("revision" in fields)
    assert protocol.FAILED in [note.state for note in cluster.notes]
    # The agent tries again every minute.
    assert sum(bool(pod.reason) for pod in cluster.pods.values()) <= 1 + len(cluster.reservations)
    edit(cluster, fields, "first")
    run(cluster, later_deaths)
    assert is_whole(cluster)


@given(st.lists(st.just(0) | st.integers(0, 60), min_size=1, max_size=6), st.integers(1, 3))
def test_each_worker_goes_soon_after_its_own_job_and_within_the_limit(ends, limit):
    cluster = settled({f"a-{number}": end for number, end in enumerate(ends)}, limit)
    cluster.revision, start = "second", cluster.now
    for _ in range(130):
        cluster.tick()
        assert sum(not pod.has_joined for pod in cluster.pods.values()) <= limit
    queueing = (len(ends) + 2) * (START_TICKS + 3)
    # Until the first new worker is proved, only one is drained.
    assert all(
        tick - start <= max(ends[int(name[2:])], ends[0] * all(ends)) + queueing for name, tick in cluster.replaced
    )
    assert len(cluster.replaced) == len(ends)


def test_while_every_worker_is_busy_new_hooks_are_unproved_and_one_worker_is_kept_free():
    cluster = settled({"a-0": 99, "a-1": 99})
    cluster.prolog = "second"
    run(cluster, [], 9)
    assert [note.state for note in cluster.notes] == [protocol.WORKING]
    run(cluster, [], 12)
    assert [note.state for note in cluster.notes] == [protocol.DEFERRED]
    assert (cluster.prolog_in_force, sum(map(cluster.is_open, cluster.pods))) == ("first", 1)


def test_a_worker_that_fails_only_under_the_hooks_that_are_leaving_is_no_failure_while_the_new_ones_wait():
    cluster = settled({"a-0": 0, "b-0": 40})
    cluster.revision, cluster.prolog = "lacking", "second"
    for _ in range(130):
        cluster.tick()
        assert protocol.FAILED not in [note.state for note in cluster.notes]
    assert is_whole(cluster)


def worker(pod, state="IDLE", reason="", **fields):
    return Worker(pod, revision="old", node=Node(pod, state, reason=reason))._replace(**fields)


def moved(*workers, now=9999, **fields):
    found = moves(NodeSet("a", "a", "new", len(workers), workers, max_unavailable=1, **fields), Turn.ALL, now)
    return [[each.pod for each in group] for group in found]


def test_a_stalled_roll_gives_drained_workers_back():
    new, waiting = worker("new", revision="new"), worker("waiting", "IDLE+DRAIN", protocol.AWAITS_REPLACEMENT)
    stuck = worker("stuck", revision="new", ready_since=None)
    assert moved(new, stuck, waiting, now=5) == [[], [], []]
    assert moved(new, stuck, waiting, now=301) == [[], ["waiting"], []]


def test_an_administrators_drain_is_never_lifted_and_a_broken_worker_goes_at_once():
    assert moved(worker("theirs", "MIXED+DRAIN", "bad fan"), worker("broken", ready_since=None)) == [[], [], ["broken"]]


def test_a_busy_worker_that_was_evicted_does_not_hold_up_the_rest():
    assert moved(worker("evicted", "MIXED+DRAIN", is_stopping=True), worker("next")) == [["next"], [], []]


def test_workers_that_have_just_become_ready_are_not_taken_for_broken():
    assert moved(worker("one"), worker("other"), now=5, min_ready_seconds=30) == [[], [], []]


def test_an_idle_worker_that_an_administrator_has_drained_cannot_be_the_first():
    busy, theirs = worker("busy", "MIXED"), worker("theirs", "IDLE+DRAIN", "bad fan")
    choices = ([busy, theirs], [theirs], [worker("idle")])
    assert [can_begin(NodeSet("a", "a", "new", 2, workers, 1)) for workers in choices] == [False, True, True]


def test_a_job_that_fails_with_no_sign_of_a_cause_gets_a_second_try():
    trial = trials.new("a-0", "new", "1", True, False, 0)._replace(job=CanaryJob("7", "FAILED"))
    found = [trials.failure(trial, Node("a-0", "IDLE"), "", is_first, 60) for is_first in (True, False)]
    assert found == [trials.DISTURBED, "canary job 7 ended as FAILED"]


def test_a_change_that_kubernetes_has_not_seen_is_not_taken_for_the_proved_revision():
    cluster = settled({"a-0": 0})
    cluster.is_observed = False
    run(cluster, [], 1)
    assert [(note.state, note.node_set) for note in cluster.notes] == [(protocol.WORKING, "a")]


def test_a_revert_that_kubernetes_has_not_seen_is_not_taken_for_the_failed_revision():
    cluster = settled({"a-0": 0, "a-1": 0})
    cluster.revision = "bad"
    run(cluster, [], 20)
    assert [note.state for note in cluster.notes] == [protocol.FAILED]
    cluster.is_observed = False
    run(cluster, [], 1)
    assert [note.state for note in cluster.notes] == [protocol.WORKING]


def test_hooks_that_have_failed_only_on_a_worker_that_is_stopping_are_still_open():
    cluster = settled({"a-0": 0})
    cluster.prolog = "bad without the new mount"
    run(cluster, [], 20)
    assert [note.state for note in cluster.notes] == [protocol.FAILED]
    cluster.revision, cluster.pods["a-0"].is_stopping = "second", True
    run(cluster, [], 1)
    assert protocol.FAILED not in [note.state for note in cluster.notes]


def test_no_canary_job_starts_before_its_node_has_a_place_in_the_topology(monkeypatch):
    cluster, unplaced = settled({"a-0": 0}), [protocol.Note(protocol.WORKING, "the topology", "")]
    monkeypatch.setattr(topology, "plan", lambda _: Plan(notes=unplaced))
    cluster.revision, earlier = "second", dict(cluster.jobs)
    run(cluster, [], 20)
    assert (cluster.jobs, [note.state for note in cluster.notes]) == (earlier, [protocol.WORKING])
    unplaced.clear()
    run(cluster, [], 10)
    assert is_whole(cluster)
