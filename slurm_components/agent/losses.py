"""What new files would do to each job: the real queue, against that of a slurmctld on a copy of the saved state."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from .protocol import some_of
from .slurm import QueueEntry, Slurm
from .state_copy import Copy

ACCEPTED = "accepted-losses.json"
"""Beside slurm.conf, if the stack gives up any jobs."""
SAVE_SECONDS = 6
"""slurmctld saves a change at once, or five seconds after its last save."""
UNSAVED = "left out of slurmctld's saved state"

_ROUNDS = 3
Queue = Mapping[int, QueueEntry]


class Loss(NamedTuple):
    job: QueueEntry
    fate: str
    reason: str = ""
    """Slurm's."""


class Accepted(NamedTuple):
    everything: bool = False
    partitions: Collection[str] = ()

    def covers(self, loss: Loss) -> bool:
        return any(name in self.partitions for name in loss.job.partitions.split(","))


def accepted_in(files: Mapping[str, str]) -> Accepted:
    return Accepted(**json.loads(files.get(ACCEPTED, "{}")))


def _loss(number: int, job: QueueEntry, copy: Copy) -> Loss | None:
    if not (copied := copy.queue.get(number)):
        return Loss(job, UNSAVED if number >= copy.next_job_id else "erased")
    reason = "" if copied.reason == "None" else copied.reason
    if job.state == "COMPLETING" or copied.state in ("DEADLINE", "TIMEOUT"):
        return None
    if job.state != "PENDING":
        has_run_out = 0 < job.ends < copy.copied_at + SAVE_SECONDS
        is_killed = copied.state not in (job.state, "PENDING", "CONFIGURING", "RUNNING", "SUSPENDED")
        return (
            Loss(job, "killed", reason) if (is_killed or copied.restarts > job.restarts) and not has_run_out else None
        )
    if copied.state != "PENDING":
        # The copy may be from before the job was requeued, or from the middle of that.
        is_behind = copied.restarts < job.restarts or copied.state == "COMPLETING"
        return None if is_behind else Loss(job, f"ended as {copied.state}", reason)
    return Loss(job, "held", reason) if copied.is_held and not job.is_held else None


def compare(before: Queue, copy: Copy, after: Queue) -> list[Loss]:
    """Of the jobs that were in the real queue both before and after the copy was made."""
    staying = ((number, after[number]) for number in sorted(before) if number in after)
    return list(filter(None, (_loss(number, job, copy) for number, job in staying)))


def _needs(job: QueueEntry) -> tuple[str, ...]:
    return job.partitions, job.licenses, job.reservation, job.needs


def has_news(judged: Queue, now: Queue) -> bool:
    """Whether a job has come that differs from all that were judged."""
    return not set(map(_needs, now.values())) <= set(map(_needs, judged.values()))


def _without_those_of_the_database(slurm: Slurm, losses: Sequence[Loss]) -> list[Loss]:
    """The copy has no database. So it holds a job that needs a server's licence, and drops a QOS's reservation.

    Nor does it know the stack's users, so it drops their reservations too, and holds the jobs that wait there.
    """
    reservations = slurm.reservations() if any(loss.job.reservation for loss in losses) else {}
    dropped = {
        name
        for name, fields in reservations.items()
        if fields.get("QOS", "(null)") != "(null)" or "@" in fields.get("Licenses", "")
    }
    of_users = {
        name
        for name, fields in reservations.items()
        if {fields.get(key, "(null)") for key in ("Groups", "Users")} - {"(null)", "root", "slurm"}
    }
    held = (loss for loss in losses if loss.fate == "held")
    excused = {loss for loss in held if "@" in loss.job.licenses or loss.job.reservation in of_users}
    excused |= {loss for loss in losses if loss.fate != "erased" and loss.job.reservation in dropped}
    return [loss for loss in losses if loss not in excused]


class Outcome(NamedTuple):
    judged: Queue
    losses: Sequence[Loss] = ()
    fatal: str = ""
    """What the copy said, if it did not start."""


def rehearse(slurm: Slurm, start_copy: Callable[[], Copy], accepted: Accepted) -> Outcome:
    """It goes on for as long as jobs of new kinds arrive, but for only a few rounds."""
    before = {} if accepted.everything else slurm.queue()
    most_jobs = slurm.configuration().max_job_count if before else 0
    for _ in range(_ROUNDS if before else 0):
        for is_repeat in (False, True):
            if (copy := start_copy()).fatal:
                return Outcome({}, fatal=copy.fatal)
            after, lag = slurm.queue(), copy.saved_at + SAVE_SECONDS - copy.copied_at
            losses = [loss for loss in compare(before, copy, after) if not accepted.covers(loss)]
            losses = _without_those_of_the_database(slurm, losses)
            if lag > 0 and copy.max_job_count >= most_jobs:
                # A busy queue always has a few jobs that are about to be saved. They fare as their like do.
                saved = {_needs(job) for number, job in after.items() if number in copy.queue}
                losses = [loss for loss in losses if loss.fate != UNSAVED or _needs(loss.job) not in saved]
            if is_repeat or not losses or (lag <= 0 and all(loss.fate != UNSAVED for loss in losses)):
                break
            time.sleep(min(max(lag, 1), SAVE_SECONDS))  # the saved state may only be behind
        if losses or not has_news(before, after):
            return Outcome(before, losses)
        before = after
    return Outcome(before)


def sentences(losses: Sequence[Loss]) -> Iterator[str]:
    """One for each fate and reason."""
    groups: dict[tuple[str, str], list[str]] = {}
    for job, fate, reason in losses:
        groups.setdefault((fate, reason), []).append(f"{job.name} of {job.user}")
    for (fate, reason), jobs in list(groups.items())[:10]:
        verb = ("is" if len(jobs) == 1 else "are") if fate == UNSAVED else "would be"
        yield f"job{'s' * (len(jobs) > 1)} {some_of(jobs)} {verb} {fate}" + f" ({reason})" * bool(reason)
