"""What a worker offers to jobs, as far as the stack says."""

import math

from slurm_components.agent.hostlist import hosts
from slurm_components.agent.quantities import amount
from slurm_components.model.inputs import is_output, known
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Declared, Stack
from slurm_components.slurmconf import syntax

RESERVE_OF_A_MACHINE = 1024
"""The megabytes that a worker without `memory` keeps from its jobs."""


def _limits(args: NodeSetArgs) -> Json:
    return known((known(args.container.get("resources")) or {}).get("limits")) or {}


def _limit(stack: Stack, args: NodeSetArgs, resource: str, given: object) -> float:
    override = known(_limits(args).get(resource))
    return float(amount(override or given or stack.conventions.worker_size.get(resource)))


def _stated(args: NodeSetArgs, key: str) -> int | None:
    text = syntax.lookup(args.extra, key) or ""
    return int(text) if text.isdecimal() else None


def cpus(stack: Stack, args: NodeSetArgs) -> int | None:
    """None if it has those of its machine."""
    layout = math.prod(dict(args.cpu_layout).values()) if args.cpu_layout else None
    return math.ceil(_limit(stack, args, "cpu", args.cpus)) or _stated(args, "CPUs") or layout


def pod_megabytes(stack: Stack, args: NodeSetArgs) -> int:
    """0 if the pod has no limit."""
    return int(_limit(stack, args, "memory", args.memory)) >> 20


def reserve(megabytes: int) -> int:
    """What a worker of this size keeps for slurmd, a slurmstepd for each step, sssd and the prologs."""
    return min(megabytes // 4, 256 + megabytes // 64, 4096)


def job_megabytes(stack: Stack, args: NodeSetArgs) -> int | None:
    """None if it has the memory of its machine."""
    whole, stated, kept = pod_megabytes(stack, args), _stated(args, "RealMemory"), _stated(args, "MemSpecLimit")
    if stated is None and kept is None:
        return whole - reserve(whole) or None
    return max(1, (stated or whole) - (kept or 0)) if stated or whole else None


def memory_settings(stack: Stack, args: NodeSetArgs) -> dict[str, int]:
    """For the line of a node that registers itself.

    A small reserve is left out of `RealMemory`, since Slurm would confine slurmd and its prologs to a `MemSpecLimit`.
    """
    whole, has_own_reserve = pod_megabytes(stack, args), syntax.lookup(args.extra, "MemSpecLimit")
    if syntax.lookup(args.extra, "RealMemory"):
        return {}
    if whole:
        return {"RealMemory": whole if has_own_reserve else whole - reserve(whole)}
    return {} if has_own_reserve or has_unknown_limit(args) else {"MemSpecLimit": RESERVE_OF_A_MACHINE}


def has_unknown_limit(args: NodeSetArgs) -> bool:
    """Its memory is an Output. The image then learns the limit from the pod."""
    return is_output(_limits(args).get("memory"))


def members(declared: Declared, partition: PartitionArgs) -> list[NodeSetArgs | None]:
    """None stands for workers that are declared elsewhere."""
    names = declared.node_sets if ALL in partition.members else partition.members
    of_single_nodes = map(declared.node_set_of, hosts(partition.nodes or ""))
    return [declared.node_sets.get(name or "") for name in dict.fromkeys([*names, *of_single_nodes])]
