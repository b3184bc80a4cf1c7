"""What `up` waits for without an operator."""

from collections.abc import Iterator
from functools import partial

from slurm_components.backends.shared import agent_reports, fatal_errors
from slurm_components.backends.shared.conditions import Condition, Progress, database, jobs, rolled_out, smoke_job
from slurm_components.backends.shared.objects import Stage
from slurm_components.backends.slinky_images import key_replacement, users
from slurm_components.backends.slinky_images.conditions import (
    configuration_loaded,
    files_beside_slurm_conf,
    handovers,
    workers,
)
from slurm_components.kube.manifests import dig

_DAEMONS = {"accounting": "slurmdbd", "slurmctld": "slurmctld"}


def _unloaded(progress: Progress) -> str | None:
    kube, names = progress.kube, progress.stack.names
    conf, files = dig(kube.get(*names.slurm_conf), "data", "slurm.conf"), files_beside_slurm_conf(progress)
    if not conf or files is None:  # left out by --target
        return None
    return progress.slurm.lacks(files | {"slurm.conf": conf})


def conditions(progress: Progress) -> Iterator[Condition]:
    kube, stack, stage = progress.kube, progress.stack, progress.stage
    yield from database(progress)
    for item in progress.objects:
        if item.role in _DAEMONS:
            yield fatal_errors.starting(progress, rolled_out(kube, item, _DAEMONS[item.role]))
    yield from jobs(progress)
    yield from users.conditions(progress)
    yield from key_replacement.conditions(progress)
    if stage == Stage.SLURMCTLD and not stack.cluster.controller.external:
        # A new worker takes its gres.conf from slurmctld, so that must have the new one first.
        yield configuration_loaded(progress, partial(_unloaded, progress))
    if stage == Stage.MEMBERS:
        yield from handovers(progress)
        # No worker needs slurmrestd here, so it starts beside them.
        for item in progress.written:
            if item.kind == "Deployment" and item.role in ("", "rest-api"):
                yield rolled_out(kube, item, "slurmrestd") if item.role else rolled_out(kube, item, "login", "workers")
        yield workers(progress)
        if not stack.cluster.controller.external:  # the agent may have changed its files
            yield configuration_loaded(progress, partial(_unloaded, progress))
    yield from agent_reports.of_records(progress, Stage.RECORDS)
    if stage == Stage.FINAL:
        yield smoke_job(progress)
