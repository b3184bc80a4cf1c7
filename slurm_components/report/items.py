"""The rows of a report."""

from dataclasses import dataclass

from slurm_components.backends.shared.effects import Effect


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
    added_by: str | None = None
    """For a member of another stack or a portal."""

    @property
    def worst(self) -> Change:
        return max(self.changes, key=lambda change: (change.effect, change.workers))

    @property
    def effect(self) -> Effect:
        return self.worst.effect
