"""Partitions that have only some workers of a NodeSet. The agent's duty of this name gives those a feature."""

from typing import NamedTuple

from slurm_components.agent import hostlist
from slurm_components.agent.protocol import PART_PREFIX
from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import partitions


class Part(NamedTuple):
    node_sets: list[str]
    """Those to which its workers belong."""
    workers: str
    others: str
    """The nodes that the stack knows nothing about."""


def of(stack: Stack, args: PartitionArgs) -> Part:
    """A partition's `nodes`, sorted out."""
    is_kept_by_agent = stack.conventions.is_configless and not stack.cluster.controller.external
    owners = {node: stack.node_set_of(node) if is_kept_by_agent else None for node in hostlist.hosts(args.nodes or "")}
    workers = hostlist.compressed(node for node, owner in owners.items() if owner)
    others = hostlist.compressed(node for node, owner in owners.items() if not owner) if workers else args.nodes
    return Part(sorted(set(filter(None, owners.values()))), workers, others or "")


def _by_feature(name: str, args: PartitionArgs, part: Part) -> PartitionArgs:
    return args.model_copy(update={"nodes": ",".join(filter(None, (PART_PREFIX + name, part.others)))})


def lines(stack: Stack, name: str, args: PartitionArgs) -> list[str]:
    """The partition's, for slurm.conf."""
    part, prefix = of(stack, args), stack.conventions.node_set_prefix
    if not part.workers or ALL in args.members:
        return [partitions.partition_line(name, args, prefix)]
    return [
        f"{partitions.node_set_line(PART_PREFIX + name)} # {part.workers}",  # so that a preview shows a change
        partitions.partition_line(name, _by_feature(name, args, part), prefix),
    ]


def parts_by_partition(stack: Stack) -> dict[str, list[str]]:
    """As the agent is told of them."""
    found = ((name, args, of(stack, args)) for name, args in stack.partitions.items() if ALL not in args.members)
    return {
        name: [part.workers, partitions.nodes(_by_feature(name, args, part), stack.conventions.node_set_prefix)]
        for name, args, part in found
        if part.workers
    }
