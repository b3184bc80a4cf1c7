"""One canary job on one worker: how it starts, how it is judged, and how it leaves nothing behind.

The job has a partition and a reservation of its own. The reservation keeps users' jobs away, and is all that the
agent needs to find the trial again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from . import hooks, protocol
from .actions import Action, Run, drain, undrain
from .slurm import CANARY_PREFIX, CanaryJob, Node

STALE = "the worker has not yet read the new hooks"
"""canary.sh reports this."""
DISTURBED = "a canary job has failed with no sign of a cause, as when its worker rereads its files"
INCONCLUSIVE = (STALE, DISTURBED)
"""Another job follows soon."""

_MINUTES = 10
_UNFINISHED = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")


class Trial(NamedTuple):
    name: str
    node_name: str
    revision: str
    version: str
    """Of the hooks and files that it tries."""
    was_held: bool
    has_partition: bool = False
    job: CanaryJob | None = None

    @property
    def tries_new_hooks(self) -> bool:
        return self.name.startswith(hooks.NEW_HOOKS_PREFIX)

    @property
    def created(self) -> int:
        return int(self.name.rpartition("-")[2])

    @property
    def step_key(self) -> str:
        return f"canary {self.node_name} {self.revision} {self.version}"

    @property
    def has_started(self) -> bool:
        return bool(self.job and self.job.state != "PENDING")


def new(node_name: str, revision: str, version: str, was_held: bool, tries_new_hooks: bool, now: float) -> Trial:
    prefix = hooks.NEW_HOOKS_PREFIX if tries_new_hooks else f"{CANARY_PREFIX}worker-"
    return Trial(f"{prefix}{node_name}-{now:.0f}", node_name, revision, version, was_held)


def among(reservations: Mapping[str, Mapping[str, str]], cluster: str) -> Iterator[Trial]:
    """Several clusters may have workers under one slurmctld."""
    for name, fields in reservations.items():
        words = fields.get("Comment", "").split(":")
        if name.startswith(CANARY_PREFIX) and words[:2] == ["canary", cluster] and len(words) == 6:
            yield Trial(name, words[2], words[3], words[4], words[5] == "held")


def reserve(trial: Trial, cluster: str) -> Action:
    words = ("canary", cluster, trial.node_name, trial.revision, trial.version, "held" if trial.was_held else "open")
    # MAINT also keeps out the jobs of other reservations on this node.
    fields = ("users=root", "starttime=now", "duration=unlimited", "flags=maint,ignore_jobs")
    place = (f"reservationname={trial.name}", f"nodes={trial.node_name}")
    return Run(["scontrol", "create", *place, *fields, f"comment={':'.join(words)}"])


def submit(trial: Trial, node: Node, script: str) -> list[Action]:
    """Once the node is reserved. The users' partitions may all have limits that would keep the job out."""
    access = ("hidden=yes", "rootonly=yes", "disablerootjobs=no")
    partition = Run(["scontrol", "create", f"partitionname={trial.name}", f"nodes={node.name}", *access])
    own = (f"--{option}={trial.name}" for option in ("job-name", "partition", "reservation"))
    options = ("--exclusive", "--mem=0", f"--time={_MINUTES}", "--no-requeue", "--propagate=NONE")
    is_held = node.reason in (protocol.AWAITS_CANARY, protocol.FAILED_CANARY)
    return [
        *[partition] * (not trial.has_partition),
        *undrain([node.name] * is_held),
        Run(["sbatch", *own, *options, "--chdir=/", "--output=/proc/1/fd/1"], script),  # into the worker's log
    ]


def is_void(trial: Trial, node: Node | None) -> bool:
    """Whether something else has got in its way. A reconfigure drops its partition, and so ends its job."""
    if not node or "FUTURE" in node.state or (trial.job and not trial.has_partition):
        return True
    is_ours = node.reason in (protocol.AWAITS_CANARY, protocol.FAILED_CANARY) and not trial.job
    is_a_result = node.has_failed_a_launch or (node.reason.startswith(protocol.UNHEALTHY) and trial.was_held)
    return node.is_closed and not is_ours and not (is_a_result and trial.job and (trial.has_started or trial.was_held))


def failure(trial: Trial, node: Node, refusal: str, is_first: bool, now: float) -> str | None:
    """Empty if the trial has passed. None while that is open."""
    if not (job := trial.job):
        return f"Slurm refuses the canary job: {refusal}" if refusal else None
    if job.state == "PENDING":
        return f"the node was drained: {node.reason}" if node.is_closed else None
    if job.state in _UNFINISHED:
        is_late = now - job.started > 60 * (_MINUTES + 1)
        return f"canary job {job.id} is still {job.state} after {_MINUTES} minutes" if is_late else None
    if job.state == "COMPLETED" and not node.is_closed:
        return ""
    if job.comment == STALE:
        return STALE
    if now < job.ended + 2:  # Slurm may still be about to drain the node
        return None
    causes = [job.comment, f"Slurm drained the node: {node.reason}" * node.is_closed]
    return "; ".join(filter(None, causes)) or DISTURBED * is_first or f"canary job {job.id} ended as {job.state}"


def end(trial: Trial, node: Node | None, hold: str) -> list[Action]:
    """`hold` is the reason for which the node stays drained, if it does. That comes before the reservation goes."""
    # It may have started meanwhile, and a slurmd whose job is cancelled in its prolog reads no new files for minutes.
    options = ["--state=PENDING"] * (not trial.has_started)
    is_unfinished = trial.job and trial.job.state in _UNFINISHED
    actions: list[Action] = [Run(["scancel", *options, trial.job.id])] if trial.job and is_unfinished else []
    is_by_the_job = bool(node and node.has_failed_a_launch and trial.has_started)
    if (
        node
        and hold
        and "FUTURE" not in node.state
        and (is_by_the_job or not is_void(trial, node) or not node.is_closed)
    ):
        actions += drain([node.name], hold)
    elif node and is_by_the_job:
        actions += undrain([node.name])
    actions += [Run(["scontrol", "delete", f"partitionname={trial.name}"])] * trial.has_partition
    return [*actions, Run(["scontrol", "delete", f"reservationname={trial.name}"])]
