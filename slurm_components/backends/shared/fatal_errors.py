"""Ends a wait at a daemon's `fatal`, and says what state the cluster is in."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from slurm_components.backends.shared.conditions import Condition, Progress, RefusedError
from slurm_components.backends.shared.slurm_client import FatalError, HeldBackError
from slurm_components.findings import dotted, printable
from slurm_components.kube import diagnosis
from slurm_components.model.stack import Stack
from slurm_components.rules import log_lines
from slurm_components.slurmconf import accepted_losses

_RECOVERY_SECONDS = 8
"""A daemon that died of a passing cause, such as a name that does not resolve yet, is back within this time."""
_REPLACEMENT_SECONDS = 45
"""A pod that has died of earlier files is replaced within this time, if the files have changed."""

_DOWN = {
    "slurmctld": "slurmctld is down, and would not survive a restart. Running jobs go on, but none can start.",
    "slurmdbd": "slurmdbd is down, and would not survive a restart. slurmctld goes on, and keeps its records for it.",
}
_KEEPS_OLD_FILES = "slurmctld goes on with its earlier files, but would not survive a restart: do not delete its pod."


def refusal(stack: Stack, subject: str, log: str, state: str) -> RefusedError:
    said = log_lines.complaint(log)
    place = log_lines.origin(stack, "", said)
    return RefusedError(
        f"{subject} refuses what was just written{f' ({dotted(place)})' if place else ''}: {printable(said)}\n"
        f"{state}\nNothing that comes after it was written. To go back, undo the change and run up again."
    )


def reading_files(progress: Progress, unloaded: Callable[[], str | None]) -> str | None:
    try:
        return unloaded()
    except FatalError as error:
        state = _KEEPS_OLD_FILES if error.is_running else _DOWN["slurmctld"]
        raise refusal(progress.stack, "slurmctld", error.log, state) from None
    except HeldBackError as error:
        raise RefusedError(
            f"slurmctld was not given what was just written, since {printable(str(error))}.\n"
            "It goes on with its earlier files, and no job is lost unless it restarts. Undo the change and run up "
            f"again. {accepted_losses.remedy(progress.stack)}"
        ) from None


def starting(progress: Progress, condition: Condition, is_written: Callable[[], bool] = lambda: True) -> Condition:
    """For the wait for slurmctld's or slurmdbd's pod. `is_written` tells if a new pod would get the new files."""
    kube, names, daemon = progress.kube, progress.stack.names, condition.subject
    if daemon not in _DOWN:
        return condition
    earlier = {pod.uid for pod in progress.snapshot.pods}
    failing_since: dict[str, float] = {}

    def pending() -> str | None:
        missing = condition.pending()
        if not missing:
            return None
        name = progress.slurm.pod if daemon == "slurmctld" else f"{names.slurmdbd}-0"
        pod = kube.get("Pod", name)
        if not pod or diagnosis.is_ready(pod) or "deletionTimestamp" in pod["metadata"] or not is_written():
            return missing
        if log := diagnosis.fatal_log(kube, name, daemon):
            uid = pod["metadata"]["uid"]
            patience = _REPLACEMENT_SECONDS if uid in earlier else _RECOVERY_SECONDS
            if time.monotonic() - failing_since.setdefault(uid, time.monotonic()) > patience:
                raise refusal(progress.stack, daemon, log, _DOWN[daemon])
        return missing

    return replace(condition, pending=pending)


def new_configuration(progress: Progress, pending: Callable[[], str | None], explain: Callable[[], str]) -> Condition:
    """The wait for slurmctld to load its new files, which ends early if slurmctld refuses them."""
    subject = "slurmctld to answer with this configuration"
    return Condition(subject, partial(reading_files, progress, pending), explain, optional=True)
