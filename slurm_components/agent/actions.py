"""What a duty decides, as plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Union

from .protocol import Json, Note

if TYPE_CHECKING:
    from .slurm import Job


class NotYetError(Exception):
    """Something that a duty must know cannot be had now."""


class RefusalError(Exception):
    """Slurm or Kubernetes has answered, and its answer is no."""


class Run(NamedTuple):
    command: Sequence[str]
    stdin: str = ""


class Create(NamedTuple):
    manifest: Json


class Patch(NamedTuple):
    kind: str
    name: str
    changes: Json


class Delete(NamedTuple):
    kind: str
    name: str
    uid: str
    is_forced: bool = False
    """Kubernetes then forgets a pod without waiting for its machine."""


Action = Union[Run, Create, Patch, Delete]


class Step(NamedTuple):
    """Actions, of which each happens only if the one before it has succeeded."""

    actions: Sequence[Action]
    key: str = ""
    """If Slurm refuses, the duty finds its words under this key, and the step rests for a while."""


class Plan(NamedTuple):
    steps: Sequence[Step] = ()
    notes: Sequence[Note] = ()
    findings: Mapping[str, str] = {}
    """Entries for the agent's status. They are written before any step, and a later look reads them back."""


def update_nodes(names: Sequence[str], *changes: str) -> list[Run]:
    return [Run(["scontrol", "update", f"nodename={','.join(names)}", *changes])] if names else []


def drain(names: Sequence[str], reason: str) -> list[Run]:
    return update_nodes(names, "state=drain", f"reason={reason}")


def undrain(names: Sequence[str]) -> list[Run]:
    return update_nodes(names, "state=undrain")


def _in_batches(jobs: Sequence[Job]) -> list[list[str]]:
    return [[job.number for job in jobs[start : start + 1000]] for start in range(0, len(jobs), 1000)]


def cancel(jobs: Sequence[Job]) -> list[Run]:
    return [Run(["scancel", *numbers]) for numbers in _in_batches(jobs)]


def hold(jobs: Sequence[Job]) -> list[Run]:
    """Those that may start, so that their users cannot release them.

    Slurm also answers no if a task of an array has ended, and has still held the others.
    """
    due = [job for job in jobs if (job.is_ending or not job.nodes) and (not job.is_held or job.reason == "JobHeldUser")]
    return [Run(["scontrol", "hold", ",".join(numbers)]) for numbers in _in_batches(due)]


def annotate(kind: str, name: str, annotations: Mapping[str, str]) -> Patch:
    return Patch(kind, name, {"metadata": {"annotations": annotations}})
