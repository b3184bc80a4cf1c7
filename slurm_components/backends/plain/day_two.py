"""The features that are the same built-in objects and steps with or without an operator."""

from collections.abc import Iterator

from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.configless import backup, metrics, network, reservations
from slurm_components.backends.common.objects import Object
from slurm_components.backends.plain import stopped_nodes, topology
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site


def objects(site: Site, *operators_pods: Json) -> Iterator[Object]:
    for part in (backup, metrics, reservations, topology):
        yield from part.objects(site)
    yield from network.objects(site, *operators_pods)


def conditions(progress: Progress) -> Iterator[Condition]:
    for part in (backup, stopped_nodes, topology, reservations):
        yield from part.conditions(progress)
