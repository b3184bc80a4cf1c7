"""Turns a checked cluster into the Kubernetes objects of its operator."""

from slurm_components.model.site import Site
from slurm_components.operators import slinky
from slurm_components.operators.objects import Object


def plan(site: Site) -> list[Object]:
    """Every object of the cluster, in the order in which they are written."""
    return sorted(slinky.objects(site), key=lambda item: item.stage)
