"""Slinky 1.1 and 1.2."""

from collections.abc import Iterator

from slurm_components.model.site import Site
from slurm_components.operators.objects import Object
from slurm_components.operators.slinky import accounting, admission, controller, hooks, login, shared, workers


def objects(site: Site) -> Iterator[Object]:
    for part in (shared, admission, accounting, controller, workers, login, hooks):
        yield from part.objects(site)
