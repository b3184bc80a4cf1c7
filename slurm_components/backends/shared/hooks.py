"""What must happen just before or after one object is written. Pulumi runs a hook only if it does write the object."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from slurm_components.backends.shared.conditions import Condition
from slurm_components.backends.shared.objects import Object

BEFORE, AFTER = ("before_create", "before_update"), ("after_create", "after_update")


class Hook(NamedTuple):
    """It runs once, with the first of its objects."""

    name: str
    """No other hook of the cluster has it."""
    concerns: Callable[[Object], bool]
    moments: Iterable[str]
    """As Pulumi names them."""
    steps: Iterable[Condition]


def holds_slurm_conf(item: Object) -> bool:
    return item.role == "controller"


def holds_lines(item: Object) -> bool:
    """Those of the owner's stack, or of a team's."""
    return item.role in ("controller", "team")
