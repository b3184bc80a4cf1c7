"""Turns a checked cluster into the Kubernetes objects of its operator.

The modules here serve both operators; each package holds what only one of them needs.
"""

from importlib import import_module

from slurm_components.model.site import Site
from slurm_components.operators import database, sssd, start_hooks, surroundings
from slurm_components.operators.objects import Object


def plan(site: Site) -> list[Object]:
    """Every object of the cluster, in the order in which they are written."""
    operator = import_module(f"{__name__}.{site.cluster.operator}")
    objects = [item for part in (surroundings, database, sssd, start_hooks, operator) for item in part.objects(site)]
    return sorted(objects, key=lambda item: item.stage)
