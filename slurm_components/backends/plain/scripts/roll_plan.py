"""The next step of one NodeSet's roll.

A StatefulSet would replace one pod after the other and wait for the jobs of each. Here idle workers
go first. Once one new worker is up, the busy ones drain side by side, and each goes when it is empty.
"""

from __future__ import annotations

from typing import NamedTuple

STALLED_SECONDS = 300
"""A new worker that is not up after this long stops further draining."""


class Worker(NamedTuple):
    pod: str
    node: str
    is_outdated: bool
    is_stopping: bool
    is_available: bool
    age_seconds: float
    is_busy: bool
    is_drained: bool
    """By anyone. So is a worker that Slurm does not know."""
    is_drained_for_roll: bool
    is_settling: bool = False
    """Ready, but for less than `minReadySeconds`, and so not yet available."""


class Step(NamedTuple):
    drain: list[Worker]
    undrain: list[Worker]
    delete: list[Worker]


def next_step(workers: list[Worker], replicas: int, max_unavailable: int) -> Step:
    staying = [worker for worker in workers if not worker.is_stopping]
    # One that somebody else stopped is in service for as long as its jobs run.
    in_service = sum(worker.is_busy if worker.is_stopping else worker.is_available for worker in workers)
    room = max(0, max_unavailable - (replicas - in_service))
    new = [worker for worker in staying if not worker.is_outdated]
    is_stalled = any(not worker.is_available and worker.age_seconds > STALLED_SECONDS for worker in new)
    is_proven = any(worker.is_available for worker in new) and not is_stalled

    outdated = [worker for worker in staying if worker.is_outdated]
    broken = [worker for worker in outdated if not (worker.is_available or worker.is_settling or worker.is_busy)]
    in_turn = sorted(set(outdated) - set(broken), key=lambda w: (w.is_busy, not w.is_drained, w.pod))
    chosen = in_turn[:room]
    held = chosen + [worker for worker in in_turn[room:] if is_proven and (worker.is_busy or worker.is_drained)]
    return Step(
        drain=[worker for worker in held if not worker.is_drained],
        undrain=[worker for worker in staying if worker.is_drained_for_roll and worker not in held],
        # Only a node that was seen drained and empty can have no job.
        delete=broken + [worker for worker in chosen if worker.is_drained and not worker.is_busy],
    )
