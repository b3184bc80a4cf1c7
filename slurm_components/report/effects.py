"""The scale on which a change disturbs a cluster."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple


class Effect(IntEnum):
    NONE = auto()
    RECONFIGURE = auto()
    """Slurm rereads its files. No pod restarts."""
    RESTART = auto()
    """slurmctld, slurmdbd or the login pods restart. Batch jobs go on."""
    REPLACE = auto()
    """Workers are drained, then replaced or removed."""
    JOBS_AT_RISK = auto()
    UNKNOWN = auto()

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")


class Outcome(NamedTuple):
    effect: Effect
    detail: str
    workers: int = 0
    """How many running workers go."""


@dataclass(frozen=True)
class Change:
    setting: str
    old: str | None
    new: str | None
    effect: Effect
    detail: str
    workers: int


@dataclass(frozen=True)
class Item:
    """A NodeSet, a partition or another part of a cluster, with what changes in it."""

    cluster: str
    kind: str
    name: str
    action: str
    changes: list[Change]

    @property
    def worst(self) -> Change:
        return max(self.changes, key=lambda change: (change.effect, change.workers))

    @property
    def effect(self) -> Effect:
        return self.worst.effect
