"""A roll of plain workers, step by step against a simulated NodeSet."""

from hypothesis import given
from hypothesis import strategies as st

from slurm_components.backends.plain.scripts.roll_plan import Worker, next_step

START_TICKS = 3


def roll(job_ends, limit, image_starts=True, ticks=600):
    """Each worker's job ends at its tick. Returns when each was replaced, and the most that were down at once."""
    count = len(job_ends)
    workers = [Worker(f"pod-{n}", f"node-{n}", True, False, True, 9999, False, False, False) for n in range(count)]
    replaced, most_down = {}, 0
    for tick in range(ticks):
        for n, worker in enumerate(workers):
            if worker.is_outdated:
                workers[n] = worker._replace(is_busy=tick < job_ends[n])
            else:
                age = tick - replaced[n]
                workers[n] = worker._replace(age_seconds=age, is_available=image_starts and age >= START_TICKS)
        step = next_step(workers, count, limit)
        for n, worker in enumerate(workers):
            if worker in step.delete:
                assert worker.is_drained
                assert not worker.is_busy
                replaced[n] = tick
                workers[n] = Worker(worker.pod, worker.node, False, False, False, 0, False, False, False)
            elif worker in step.drain or worker in step.undrain:
                workers[n] = worker._replace(is_drained=worker in step.drain, is_drained_for_roll=worker in step.drain)
        most_down = max(most_down, sum(not worker.is_available for worker in workers))
        if image_starts and len(replaced) == count:
            break
    return replaced, most_down, workers


JOBS = st.lists(st.just(0) | st.integers(0, 200), min_size=1, max_size=8)


@given(JOBS, st.integers(1, 3))
def test_each_worker_goes_soon_after_its_own_job_whatever_the_others_do(job_ends, limit):
    replaced, most_down, _ = roll(job_ends, limit)
    assert most_down <= limit
    queueing = len(job_ends) * (START_TICKS + 2)
    assert all(replaced[n] <= end + queueing for n, end in enumerate(job_ends))


@given(JOBS, st.integers(1, 3))
def test_an_image_that_cannot_start_takes_down_no_more_than_the_limit(job_ends, limit):
    _, _, workers = roll(job_ends, limit, image_starts=False, ticks=250)
    assert sum(worker.is_drained or not worker.is_available for worker in workers) == min(limit, len(job_ends))


OLD = Worker("pod", "node", True, False, True, 9999, False, False, False)
NEW = OLD._replace(pod="new", is_outdated=False)


def test_busy_workers_drain_together_only_once_a_new_one_is_up():
    busy = [OLD._replace(pod=f"pod-{n}", is_busy=True) for n in range(3)]
    assert next_step(busy, 3, 1).drain == busy[:1]
    assert next_step([NEW, *busy], 4, 1).drain == busy


def test_a_stalled_roll_gives_drained_workers_back():
    stuck = NEW._replace(pod="stuck", is_available=False, age_seconds=301)
    waiting = OLD._replace(is_drained=True, is_drained_for_roll=True)
    assert next_step([NEW, stuck._replace(age_seconds=5), waiting], 3, 1) == ([], [], [])
    assert next_step([NEW, stuck, waiting], 3, 1) == ([], [waiting], [])


def test_an_administrators_drain_is_never_lifted_and_a_broken_worker_goes_at_once():
    theirs, broken = OLD._replace(is_drained=True, is_busy=True), OLD._replace(pod="broken", is_available=False)
    assert next_step([theirs, broken], 2, 1) == ([], [], [broken])


def test_a_busy_worker_that_was_evicted_does_not_hold_up_the_rest():
    evicted = OLD._replace(pod="evicted", is_stopping=True, is_busy=True, is_drained=True)
    assert next_step([evicted, OLD], 2, 1).drain == [OLD]


def test_workers_that_have_just_become_ready_are_not_taken_for_broken():
    settling = [OLD._replace(pod=f"pod-{n}", is_available=False, is_settling=True) for n in range(3)]
    assert next_step(settling, 3, 1) == ([], [], [])
