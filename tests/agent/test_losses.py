"""The comparison of the real queue with its copy, where the two differ only by timing."""

import subprocess
import sys

import pytest

from slurm_components.agent import losses
from slurm_components.agent.slurm import Configuration, QueueEntry
from slurm_components.agent.state_copy import Copy, forbid_connections

QUEUED = QueueEntry("1", "PENDING", user="ada", partitions="batch")
RUNNING = QUEUED._replace(state="RUNNING")


class Real:
    def __init__(self, *queues):
        self.queues = list(queues)

    def queue(self):
        return self.queues.pop(0) if self.queues[1:] else self.queues[0]

    def reservations(self):
        return {"gold": {"QOS": "gold"}, "plain": {"QOS": "(null)"}}

    def configuration(self):
        return Configuration(0, max_job_count=100)


def fates(real, *queues, age=1, most=100):
    """Also how many copies it took."""
    copies = [Copy(queue, max(queue, default=0) + 1, most, 1000 - age, 1000) for queue in queues]
    left = list(copies)
    outcome = losses.rehearse(real, lambda: Copy.from_json(left.pop(0).as_json()), losses.Accepted())
    return [loss.fate for loss in outcome.losses], len(copies) - len(left)


@pytest.fixture(autouse=True)
def no_sleep(monkeypatch):
    monkeypatch.setattr(losses.time, "sleep", lambda _: None)


def test_an_empty_queue_needs_no_copy():
    assert fates(Real({})) == ([], 0)


def test_a_job_that_has_started_or_ended_since_the_last_save_is_no_loss():
    assert fates(Real({1: RUNNING, 2: RUNNING}, {1: RUNNING}), {1: QUEUED, 2: QUEUED._replace(state="FAILED")}) == (
        [],
        1,
    )


def test_a_job_that_was_saved_in_the_middle_of_its_requeue_is_no_loss():
    requeued = QUEUED._replace(restarts=1)
    assert fates(Real({1: requeued}), {1: requeued._replace(state="COMPLETING")}, age=60) == ([], 1)


def test_a_job_that_was_released_a_moment_ago_is_judged_on_the_next_save():
    assert fates(Real({1: QUEUED}), {1: QUEUED._replace(is_held=True)}, {1: QUEUED}) == ([], 2)


def test_an_unsaved_job_fares_as_its_like_unless_there_is_less_room():
    real = {1: QUEUED, 2: QUEUED}
    assert fates(Real(real), {1: QUEUED}) == ([], 1)
    assert fates(Real(real), {1: QUEUED}, {1: QUEUED, 3: QUEUED}, most=1) == (["erased"], 2)


def test_what_the_copy_loses_only_for_lack_of_a_database_is_no_loss():
    jobs = [QUEUED._replace(licenses="a@server"), *(QUEUED._replace(reservation=name) for name in ("gold", "plain"))]
    held = [QUEUED._replace(is_held=True), *[QUEUED._replace(state="RESV_DEL_HOLD")] * 2]
    assert fates(Real(dict(enumerate(jobs))), dict(enumerate(held)), age=60) == (["ended as RESV_DEL_HOLD"], 1)


def test_a_job_that_is_never_saved_is_a_loss():
    assert fates(Real({1: QUEUED, 2: QUEUED}), {1: QUEUED}, {1: QUEUED}, age=60) == ([losses.UNSAVED], 2)


def test_a_new_kind_of_job_that_arrives_meanwhile_gets_another_round():
    licensed = QUEUED._replace(licenses="matlab")
    real = Real({1: QUEUED}, {1: QUEUED, 2: licensed})
    assert fates(real, {1: QUEUED}, {1: QUEUED, 2: licensed._replace(is_held=True)}, age=60) == (["held"], 2)


@pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")
def test_the_copy_can_open_no_connection_even_to_a_port_that_listens():
    code = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    free, confined = (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, preexec_fn=before)
        for before in (None, forbid_connections)
    )
    assert (free.returncode, "PermissionError" in confined.stderr) == (0, True)
