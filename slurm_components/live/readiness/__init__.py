"""What `up` waits for after each stage."""

from collections.abc import Iterator

from slurm_components.checks.facts import Facts
from slurm_components.live.kube import Kube
from slurm_components.live.readiness import common, slinky, soperator
from slurm_components.live.readiness.common import Condition
from slurm_components.live.slurm import Slurm
from slurm_components.model.site import Site
from slurm_components.operators import usage
from slurm_components.operators.objects import Object, Stage

__all__ = ["Condition", "conditions"]

_OPERATORS = {"slinky": slinky.conditions, "soperator": soperator.conditions}


def conditions(kube: Kube, site: Site, facts: Facts, stage: Stage, objects: list[Object]) -> Iterator[Condition]:
    cluster = site.cluster
    if cluster.wait == "none" or cluster.soperator.is_down:
        return
    yield from (common.mariadb(kube, item) for item in objects if (item.role, item.kind) == ("mariadb", "StatefulSet"))
    yield from _OPERATORS[cluster.operator](kube, site, facts, stage, objects)
    if stage == Stage.FINAL and cluster.wait == "job":
        yield common.smoke_job(Slurm(kube, site.names.controller_pod), usage.first_partition(site))
