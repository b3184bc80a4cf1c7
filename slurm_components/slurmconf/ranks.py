"""How far a team's partition may go on the workers of the cluster's own stack: as far as the owner's partitions do."""

from collections.abc import Collection, Iterator, Mapping

from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.model.stack import Declared
from slurm_components.slurmconf import partitions, syntax

_DEFAULTS = {"PriorityTier": "1", "PriorityJobFactor": "1", "MaxTime": "UNLIMITED", "OverTimeLimit": "0"}


def _size(value: str) -> int:
    """A number reads as that many minutes."""
    return syntax.minutes(value) or 0


def settings_of(args: PartitionArgs) -> dict[str, str]:
    return {key: value for _, key, value in partitions.settings(args)}


def ceilings(owner: Declared, node_sets: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """For a partition over these sets: a key, the most that the owner's partitions have on one set, and that set."""
    given = owner.cluster.external_members
    for name in () if not given or given.may_outrank else owner.node_sets:
        theirs = [settings_of(args) for args in owner.partitions.values() if {name, ALL} & {*args.members}]
        for key, default in _DEFAULTS.items() if theirs and {name, ALL} & {*node_sets} else ():
            yield key, max((syntax.lookup(each, key) or default for each in theirs), key=_size), name


def excesses(owner: Declared, node_sets: Collection[str], settings: Mapping[str, str]) -> Iterator[str]:
    for key, most, name in ceilings(owner, node_sets):
        if _size(value := syntax.lookup(settings, key) or _DEFAULTS[key]) > _size(most):
            yield f"it has {key}={value} on NodeSet {name!r}, where the owner's partitions have {most} at most"


def within_time(owner: Declared, args: PartitionArgs) -> PartitionArgs:
    """One that states no time limit gets the owner's."""
    limits = [most for key, most, _ in ceilings(owner, args.members) if key == "MaxTime" and most != "UNLIMITED"]
    if not limits or syntax.lookup(settings_of(args), "MaxTime"):
        return args
    return args.model_copy(update={"max_time": min(limits, key=_size)})
