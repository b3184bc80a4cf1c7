"""Soperator as a back end."""

from collections.abc import Iterator

from slurm_components.backends.base import Backend, Reads
from slurm_components.backends.shared.objects import Object
from slurm_components.backends.shared.usage import partition_options
from slurm_components.backends.soperator import (
    cluster,
    conditions,
    conventions,
    effects,
    files,
    jail,
    jobs,
    reading,
    rules,
    support,
    workers,
)
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import rules_in


def _objects(stack: Stack) -> Iterator[Object]:
    for part in (jail, files, jobs, cluster, workers):
        yield from part.objects(stack)


SOPERATOR = Backend(
    conventions=conventions.CONVENTIONS,
    supported=support.SUPPORTED,
    rules=rules_in(support, rules),
    custom_kinds=conventions.KINDS,
    objects=_objects,
    reads=lambda _: Reads(("SlurmCluster", "NodeSet")),
    read=reading.read,
    read_pod=reading.read_pod,
    conditions=conditions.conditions,
    effects=effects.EFFECTS,
    shell=lambda _: jail.SHELL,
    first_job=lambda stack: (jail.SHELL, ["srun", *partition_options(stack), "hostname"]),
    interruptions=rules.interruptions,
    is_alone_in_namespace=True,
)
