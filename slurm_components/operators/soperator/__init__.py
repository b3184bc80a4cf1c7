"""Soperator 4.1."""

from collections.abc import Iterator

from slurm_components.model.site import Site
from slurm_components.operators.objects import Object
from slurm_components.operators.soperator import cluster, files, jail, jobs, workers


def objects(site: Site) -> Iterator[Object]:
    for part in (jail, files, jobs, cluster, workers):
        yield from part.objects(site)
