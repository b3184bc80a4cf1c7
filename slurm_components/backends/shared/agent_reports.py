"""Waits for what the agent reports."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from slurm_components.agent.duties import records
from slurm_components.agent.observation import Observation
from slurm_components.agent.protocol import DEFERRED, FAILED, NEEDS_SLURMCTLD, WORKING, Note
from slurm_components.agent.slurm import Slurm
from slurm_components.backends.shared import agent
from slurm_components.backends.shared.conditions import Condition, Progress, RefusedError
from slurm_components.backends.shared.objects import Stage
from slurm_components.findings import masked, printable
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import UnavailableError
from slurm_components.model.stack import Stack

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube

_WAYS_ON = (
    "The agent lets no user's job meet this, and tries again every minute. Undo the change or correct it, and run up "
    "again. If your site's policy is what refuses a job of root's, set 'canary: false'."
)


def observation(kube: "Kube", stack: Stack, slurm: Slurm | None = None) -> Observation:
    """The cluster as the agent sees it."""
    return Observation(agent.settings(stack), kube, slurm or Slurm())


def notes_in(status: dict[str, str], loop: str) -> list[Note]:
    """Of a newer agent's notes, as much as this release understands."""
    found = json.loads(status.get(f"{loop}.json", "{}")).get("notes", [])
    return [Note(**{key: value for key, value in each.items() if key in Note._fields}) for each in found]


def _current_notes(progress: Progress, loop: str) -> list[Note] | None:
    """None until the agent has seen all that is written."""
    seen = observation(progress.kube, progress.stack)
    purposes = ("declared", agent.ROLE) if loop == "cluster" else (records.PURPOSE,)
    if not all(progress.stack.names.of(each) in seen.config_map_metadata for each in purposes):  # left out by --target
        return []
    report = json.loads(seen.status.get(f"{loop}.json", "{}"))
    if report.get("declarations") != seen.declarations_version:
        return None
    return notes_in(seen.status, loop) if loop != "cluster" or report["workloads"] == seen.workloads_version else None


def _errors_in_log(kube: "Kube", pod: str) -> Iterator[str]:
    for container in ("slurmd", "logfile"):
        with suppress(UnavailableError):
            lines = kube.log(pod, container, False, 100, 120).splitlines()
            errors = [re.sub(r"^\[[^]]*\] ", "", line) for line in lines if "error:" in line]
            yield from (f"  {printable(masked(line))[:300]}" for line in list(dict.fromkeys(errors))[-6:])


def _refusal(progress: Progress, note: Note) -> RefusedError:
    lines = [f"{note.subject[0].upper() + note.subject[1:] if ' ' in note.subject else note.subject}: {note.text}"]
    if note.pod:
        pod = progress.kube.get("Pod", note.pod)
        is_down = pod and not diagnosis.is_ready(pod)
        lines += diagnosis.describe(progress.kube, pod) if pod and is_down else _errors_in_log(progress.kube, note.pod)
        lines.append(_WAYS_ON)
    return RefusedError("\n".join([printable(masked(lines[0])), *lines[1:]]))


def _condition(
    progress: Progress, loop: str, subject: str, blocking: Collection[str], first: Callable[[], str | None] = str
) -> Condition:
    """A failure ends it at once, also while `first` still names something."""
    stack, notes = progress.stack, list[Note]()
    own = {*progress.snapshot.planned_sets, *progress.upgraded}

    def pending() -> str | None:
        missing, current = first(), _current_notes(progress, loop)
        notes[:] = [
            note
            for note in current or ()
            if note.node_set in own or (not note.node_set and (note.is_for_teams or not stack.existing))
        ]
        if failed := next((note for note in notes if note.state == FAILED), None):
            raise _refusal(progress, failed)
        waiting = (f"{note.subject}: {note.text}" for note in notes if note.state in blocking)
        return missing or ("the agent has not yet seen the change" if current is None else next(waiting, None))

    def explain() -> str:
        pods = (progress.kube.get("Pod", note.pod) for note in notes if note.pod and note.state in blocking)
        if pod := next(filter(None, pods), None):
            return "\n".join(diagnosis.describe(progress.kube, pod))
        return diagnosis.explain(progress.kube, agent.pod_labels(stack), stack.names.of(agent.ROLE))

    def remarks() -> Iterator[str]:
        for note in (note for note in notes if note.state == DEFERRED and NEEDS_SLURMCTLD in blocking):
            if note.node_set or "hooks" in note.subject:
                yield f"Still unproved: {note.subject}, since {note.text}. The agent runs a canary job when it can."
            else:
                yield f"Not yet done: {note.subject}: {note.text}"

    return Condition(subject, pending, explain, remarks=remarks)


def of_declared_records(progress: Progress, blocking: Collection[str] = (WORKING,)) -> Condition:
    return _condition(progress, "records", "slurmdbd to have the QOS and accounts", blocking)


def of_records(progress: Progress, stage: Stage) -> Iterator[Condition]:
    """Before slurm.conf may name a new QOS, at `stage`. At the end also for what needed the new slurm.conf."""
    stack = progress.stack
    if not stack.existing and (stack.qos or stack.accounts or progress.snapshot.revoked):
        if progress.stage == stage:
            yield of_declared_records(progress)
        if progress.stage == Stage.MEMBERS:
            yield of_declared_records(progress, [WORKING, NEEDS_SLURMCTLD])


def of_teams_files(progress: Progress) -> Condition:
    """Only until the agent has seen the team's declaration, and so has given it its names or not."""
    stack = progress.stack

    def pending() -> str | None:
        return "the agent has not yet seen it" if _current_notes(progress, "cluster") is None else None

    explain = partial(diagnosis.explain, progress.kube, agent.pod_labels(stack), stack.names.of(agent.ROLE))
    return Condition("the team's declaration to be taken up", pending, explain)


def of_workers(progress: Progress, rollout: Condition) -> Condition:
    """Where the stack waits for the `rollout` of all workers too, a failed canary job must end that wait."""
    blocking = [WORKING, NEEDS_SLURMCTLD]
    if progress.stack.cluster.wait == "controller":
        return _condition(progress, "cluster", "the agent", blocking)
    both = _condition(progress, "cluster", rollout.subject, blocking, rollout.pending)
    return Condition(
        both.subject, both.pending, lambda: (rollout if rollout.pending() else both).explain(), remarks=both.remarks
    )
