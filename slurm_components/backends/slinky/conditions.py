"""Slinky's daemons and workers."""

from collections.abc import Iterator
from functools import partial

from slurm_components.backends.shared import agent_reports, fatal_errors
from slurm_components.backends.shared.conditions import Condition, Progress, database, jobs, smoke_job
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.slinky import reading
from slurm_components.backends.slinky_images import key_replacement, users
from slurm_components.backends.slinky_images.conditions import (
    configuration_loaded,
    files_beside_slurm_conf,
    handovers,
    workers,
)
from slurm_components.backends.slinky_images.daemons import REVISION, selector
from slurm_components.kube import diagnosis
from slurm_components.kube.manifests import dig
from slurm_components.kube.workloads import Rollout
from slurm_components.slurmconf import partitions

# The kind of object that the operator makes of each of its own, its name's suffix, and the daemon in it.
_WORKLOADS = {
    "Accounting": ("StatefulSet", "-accounting", "slurmdbd"),
    "Controller": ("StatefulSet", "-controller", "slurmctld"),
    "RestApi": ("Deployment", "-restapi", "slurmrestd"),
    "LoginSet": ("Deployment", "", "login"),
}


def _daemon(progress: Progress, item: Object) -> Condition:
    kube, (kind, suffix, daemon) = progress.kube, _WORKLOADS[item.kind]
    labels = selector(daemon, item.name)

    def pending() -> str | None:
        if not (written := kube.get(item.kind, item.name)):  # left out by --target
            return None
        revision = dig(written, "spec", "template", "metadata", "annotations", REVISION)
        workload = kube.get(kind, item.name + suffix)
        if workload is None or dig(workload, "metadata", "annotations", REVISION) != revision:
            return "the operator has not acted yet"
        return None if Rollout.read(workload).is_complete else diagnosis.summary(kube.find("Pod", labels))

    explain = partial(diagnosis.explain, kube, labels, item.name, item.name + suffix)
    return Condition(daemon, pending, explain, wait="workers" if daemon == "login" else "controller")


def _written_conf(progress: Progress) -> str | None:
    """The whole slurm.conf, once the operator has made it of the live objects."""
    kube, names = progress.kube, progress.stack.names
    conf = dig(kube.get("ConfigMap", f"{names.controller}-config"), "data", "slurm.conf") or ""
    # The operator adds a line for each NodeSet object, so a new set brings a reconfigure of its own.
    members = [item for item in kube.find("NodeSet") if reading.controller_name(item) == names.controller]
    lines = {partitions.node_set_line(reading.slurm_name(item)) for item in members}
    ours = f"### EXTRA CONFIG ###\n{reading.conf(kube.get(*names.slurm_conf))}\n"
    return conf if ours in conf and lines <= set(conf.splitlines()) else None


def _unloaded(progress: Progress) -> str | None:
    files = files_beside_slurm_conf(progress)
    if files is None or not progress.kube.get(*progress.stack.names.slurm_conf):  # left out by --target
        return None
    if not (conf := _written_conf(progress)):
        return "the operator has not written the configuration yet"
    return progress.slurm.lacks(files | {"slurm.conf": conf})


def conditions(progress: Progress) -> Iterator[Condition]:
    stack, stage = progress.stack, progress.stage
    if stage == Stage.MEMBERS:
        yield from handovers(progress)
    yield from database(progress)
    for item in progress.objects:
        if item.is_of(_WORKLOADS) and not item.manifest["spec"].get("external"):
            is_written = (lambda: bool(_written_conf(progress))) if item.kind == "Controller" else lambda: True
            yield fatal_errors.starting(progress, _daemon(progress, item), is_written)
    yield from jobs(progress)
    yield from users.conditions(progress)
    yield from key_replacement.conditions(progress)
    if stage == Stage.MEMBERS:
        yield workers(progress, reading.rollout)
    # Also before the members, since a new worker takes its gres.conf from slurmctld.
    if stage in (Stage.SLURMCTLD, Stage.MEMBERS) and not stack.cluster.controller.external:
        yield configuration_loaded(progress, partial(_unloaded, progress))
    yield from agent_reports.of_records(progress, Stage.RECORDS)
    if stage == Stage.FINAL:
        yield smoke_job(progress)
