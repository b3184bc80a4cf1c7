"""A team's own stack, which adds members to a cluster that another stack owns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs, Wait
from slurm_components.model.inputs import Input
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.operators import DEFAULT_OPERATOR, OPERATORS
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.values import CommaList, DnsLabel, Positive, Word


class ExistingClusterArgs(Model):
    """A running cluster whose own stack sets `external_members`."""

    namespace: Input[DnsLabel] = "slurm"
    """Where it runs."""
    wait: Wait | None = None
    """What `up` waits for. Left out: the same as the cluster's own stack."""
    wait_timeout: Positive = 600
    """Seconds for each thing that `up` waits for."""
    rehearse: bool = True
    """Before `up` writes new images or partitions, it tries them in throwaway pods, and stops if they fail."""
    force_removal: CommaList[Word] = []
    """This stack's NodeSets and partitions that may be removed although they have jobs."""
    suppress: CommaList[str] = []
    """Rules to silence for this stack's members. Those that protect the cluster cannot be silenced."""

    def applied_to(self, cluster: ClusterArgs) -> ClusterArgs:
        """The cluster as this stack sees it. Its unprivileged workers are plain ones, which need no policy."""
        own = {name: getattr(self, name) for name in ExistingClusterArgs.model_fields}
        return cluster.model_copy(update=own | {"wait": self.wait or cluster.wait, "admission": "none"})

    def stand_in(self) -> ClusterArgs:
        """For the checks that run before the real cluster is read."""
        version = OPERATORS[DEFAULT_OPERATOR].newest.tested
        fields = {"operator_version": version, "accounting": True, "external_members": True}
        return self.applied_to(ClusterArgs.model_validate(fields))


@dataclass(frozen=True)
class Team:
    """What a team's stack has declared to the cluster."""

    id: str
    """Random, and kept in the team's Pulumi state. Two teams' projects and stacks may have the same names."""
    stack: str
    node_sets: Mapping[str, NodeSetArgs]
    partitions: Mapping[str, PartitionArgs]
    newer_node_sets: Collection[str] = ()
    """Those with fields that this release does not know. It must not write their objects anew."""
