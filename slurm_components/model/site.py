"""A cluster with all of its members: what checks and renderers read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from slurm_components.findings import KeyPath
from slurm_components.model.accounting import RECORD_NAME, AccountArgs, QosArgs
from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.names import Names
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.pod import Pod
from slurm_components.model.values import WORD


@dataclass(frozen=True)
class Section:
    """One kind of member."""

    title: str
    model: type[Model]
    name_pattern: str
    name_hint: str


LABEL = (
    r"[a-z]([-a-z0-9]*[a-z0-9])?",
    "lower-case letters, digits and inner dashes, beginning with a letter",
)
_RECORD = (RECORD_NAME, "lower-case letters, digits, '_', '-' and '.'")

SECTIONS = {
    "node_sets": Section("NodeSet", NodeSetArgs, *LABEL),
    "partitions": Section("Partition", PartitionArgs, WORD, "letters, digits, '_', '-' and '.'"),
    "login_sets": Section("LoginSet", LoginSetArgs, *LABEL),
    "qos": Section("Qos", QosArgs, *_RECORD),
    "accounts": Section("Account", AccountArgs, *_RECORD),
}


@dataclass(frozen=True)
class Site:
    """Members are kept in order of name, so the order of declaration changes nothing."""

    name: str
    cluster: ClusterArgs
    node_sets: Mapping[str, NodeSetArgs] = field(default_factory=dict)
    partitions: Mapping[str, PartitionArgs] = field(default_factory=dict)
    login_sets: Mapping[str, LoginSetArgs] = field(default_factory=dict)
    qos: Mapping[str, QosArgs] = field(default_factory=dict)
    accounts: Mapping[str, AccountArgs] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for section in SECTIONS:
            object.__setattr__(self, section, dict(sorted(self.members(section).items())))

    def members(self, section: str) -> Mapping[str, Any]:
        members: Mapping[str, Any] = getattr(self, section)
        return members

    @cached_property
    def names(self) -> Names:
        return Names(self.name, self.cluster)

    @cached_property
    def unprivileged(self) -> list[str]:
        return [name for name, args in self.node_sets.items() if args.profile == "unprivileged"]

    def shares_machines(self, args: NodeSetArgs) -> bool:
        """Two privileged workers on one machine would both take its first GPUs."""
        if args.oversubscribe_node is not None:
            return args.oversubscribe_node
        return not args.gpus if self.cluster.operator == "soperator" else args.shares_machines

    def job_pods(self) -> Iterator[tuple[KeyPath, NodeSetArgs | LoginSetArgs]]:
        """The pods in which users work."""
        for section in ("node_sets", "login_sets"):
            for name, args in self.members(section).items():
                yield (section, name), args

    def pods(self) -> Iterator[tuple[KeyPath, Pod]]:
        for daemon in ("controller", "rest_api", "accounting"):
            if args := getattr(self.cluster, daemon):
                yield ("cluster", daemon), args
        yield from self.job_pods()
