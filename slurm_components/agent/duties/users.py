"""Remembers each user that the stack has ever declared, and keeps the jobs of the removed ones from starting.

Pods go on knowing a removed user, for that user's running jobs. Their uid stays taken, since their files stay.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..actions import Patch, Plan, Step, cancel, hold
from ..observation import Observation
from ..protocol import DEFERRED, WORKING, Note, some_of
from ..slurm import Job

DECLARED, KNOWN = "users", "known-users"
"""The purposes of the stack's ConfigMap and of the agent's. The second has one entry, named like its purpose."""


class KnownUser(NamedTuple):
    uid: int
    gid: int
    removed_at: int = 0


def known_in(text: str) -> dict[str, KnownUser]:
    rows = (line.split(":") for line in text.splitlines())
    return {name: KnownUser(*map(int, numbers[:3])) for name, *numbers in rows}


def _remembered(earlier: Mapping[str, KnownUser], files: Mapping[str, str], now: int) -> dict[str, KnownUser]:
    rows = (line.split(":") for line in files["passwd"].splitlines() if line)
    declared = {name: KnownUser(int(uid), int(gid)) for name, _, uid, gid, *_ in rows}
    forgotten, taken = files.get("forgotten", "").split(), {each.uid for each in declared.values()}
    removed = {
        name: each._replace(removed_at=each.removed_at or now)
        for name, each in earlier.items()
        if name not in forgotten and each.uid not in taken
    }
    return removed | declared


def _of_jobs(name: str, user: KnownUser, jobs: Sequence[Job], is_forced: bool) -> Plan:
    """A job that is still running, or a token, can submit another. That one must not keep a worker."""

    def ends(job: Job) -> bool:
        return is_forced or bool(job.nodes and job.started > user.removed_at)

    actions = [*cancel(list(filter(ends, jobs))), *hold([job for job in jobs if not ends(job)])]
    subject, ids = f"the removed user {name!r}", some_of([job.id for job in jobs])
    if actions:
        return Plan([Step(actions, f"remove {name}")], [Note(WORKING, subject, f"they still have jobs: {ids}")])
    remedy = "Add their name to cluster.force_removal to cancel them"
    return Plan(notes=[Note(DEFERRED, subject, f"their jobs run to their end or are held: {ids}. {remedy}")])


def plan(seen: Observation) -> Plan:
    files, own = seen.data(seen.settings.name_of(DECLARED)), seen.settings.name_of(KNOWN)
    if not files or not seen.config_map(own):
        return Plan()
    earlier = known_in(seen.data(own).get(KNOWN, ""))
    if (known := _remembered(earlier, files, int(seen.now))) != earlier:
        text = "".join(f"{name}:{':'.join(map(str, each))}\n" for name, each in sorted(known.items()))
        return Plan(
            [Step([Patch("ConfigMap", own, {"data": {KNOWN: text}})])], [Note(WORKING, "the users", "they change")]
        )
    removed, forced = {each.uid: name for name, each in known.items() if each.removed_at}, files["forced"].split()
    theirs: dict[str, list[Job]] = {}
    for job in seen.jobs if removed else ():
        if job.uid in removed and not job.is_ending:
            theirs.setdefault(removed[job.uid], []).append(job)
    plans = [_of_jobs(name, known[name], jobs, bool({name, "*"}.intersection(forced))) for name, jobs in theirs.items()]
    return Plan([step for each in plans for step in each.steps], [note for each in plans for note in each.notes])
