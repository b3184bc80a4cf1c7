"""Nodes that are set aside for a time."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from slurm_components.model.accounting import RecordName
from slurm_components.model.base import Model, invalid
from slurm_components.model.values import CommaList, HostList, Moment, Positive, Time, UnixName, Word, any_case

_FLAGS = ("FLEX", "IGNORE_JOBS", "MAGNETIC", "MAINT", "NO_HOLD_JOBS_AFTER", "OVERLAP", "REPLACE", "STATIC_ALLOC")
Flag = Annotated[
    Literal["FLEX", "IGNORE_JOBS", "MAGNETIC", "MAINT", "NO_HOLD_JOBS_AFTER", "OVERLAP", "REPLACE", "STATIC_ALLOC"],
    any_case(*_FLAGS),
]


class ReservationArgs(Model):
    """A reservation. The agent keeps it as declared, and leaves those that were made by hand alone."""

    start: Moment
    """Such as `2030-01-31T02:00:00Z`. With `repeat`, that of the first time."""
    duration: Time
    """Written as a partition's `max_time`."""
    repeat: Literal["hourly", "daily", "weekday", "weekend", "weekly"] | None = None
    """Slurm repeats it in UTC. Left out: it takes place once."""
    nodes: HostList | None = None
    """Such as `h100-[0-7]`. Left out, with no `node_count`: all of the partition, or of the cluster."""
    node_count: Positive | None = None
    """Let Slurm choose this many nodes."""
    partition: Word | None = None
    """Take the nodes from this partition. Left out: the default one, for `node_count`."""
    users: CommaList[UnixName] = []
    """Who may use it. slurmctld must know them. Left out, with no `accounts`: only root."""
    accounts: CommaList[RecordName] = []
    """The accounts that may use it."""
    flags: CommaList[Flag] = []
    """Slurm's flags. `IGNORE_JOBS` allows nodes whose jobs may still run at the start."""
    suppress: CommaList[str] = []
    """Rules to silence for this reservation."""

    @model_validator(mode="after")
    def _one_choice_of_nodes(self) -> Self:
        if self.nodes and self.node_count:
            raise invalid("nodes cannot go with node_count", "Keep one of the two.")
        if "REPLACE" in self.flags and (not self.node_count or {"MAINT", "STATIC_ALLOC"} & {*self.flags}):
            raise invalid("REPLACE needs node_count, and cannot go with MAINT or STATIC_ALLOC", "Remove REPLACE.")
        return self
