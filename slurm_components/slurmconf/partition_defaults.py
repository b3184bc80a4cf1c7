"""What a partition gets from its workers' size and the accounts' limits, where the stack says nothing else."""

from collections.abc import Mapping

from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.model.stack import Declared, Stack
from slurm_components.slurmconf import parsing, partitions, sizes, syntax

MEGABYTES_PER_CPU = 1024
"""For workers of unknown size. Hardly any machine has less."""
_CPUS_PER_GPU = 8
"""Likewise."""


def _share(stack: Stack, args: NodeSetArgs | None) -> int:
    """The memory that goes with one CPU."""
    if args is None or not (megabytes := sizes.job_megabytes(stack, args)):
        return MEGABYTES_PER_CPU
    cpus = sizes.cpus(stack, args)
    return max(1, megabytes // cpus if cpus else min(MEGABYTES_PER_CPU, megabytes // 4))


def _memory(stack: Stack, members: list[NodeSetArgs | None], given: Mapping[str, str]) -> dict[str, int]:
    if any(syntax.lookup(given, key) for key in ("DefMemPerCPU", "DefMemPerNode")) or not tracks_memory(given):
        return {}
    cpus = max(((each and sizes.cpus(stack, each)) or 1 for each in members), default=1)
    # The smallest share, so that a job of any width fits on any of the workers.
    shares = [_share(stack, each) for each in members or [None]]
    for key, divisor in (("MaxMemPerCPU", 1), ("MaxMemPerNode", cpus)):
        if (limit := syntax.lookup(given, key) or "").isdecimal() and int(limit):
            shares.append(max(1, int(limit) // divisor))
    is_whole_nodes = (syntax.lookup(given, "OverSubscribe") or "").upper() == "EXCLUSIVE"
    if is_whole_nodes or (syntax.lookup(given, "Exclusive") or "").upper() in ("NODE", "TOPO"):
        return {"def_mem_per_node": 0} if len(shares) == len(members) else {"def_mem_per_cpu": min(shares)}
    is_as_on_the_cluster = stack.conventions.is_configless and min(shares) == MEGABYTES_PER_CPU
    return {} if is_as_on_the_cluster else {"def_mem_per_cpu": min(shares)}


def _billing(stack: Stack, members: list[NodeSetArgs | None], given: Mapping[str, str]) -> dict[str, object]:
    """A GPU costs as much as the CPUs that go with it."""
    if not stack.cluster.accounting or syntax.lookup(given, "TRESBillingWeights"):
        return {}
    weights = [
        max(1, round(cpus / each.gpus.count)) if (cpus := sizes.cpus(stack, each)) else _CPUS_PER_GPU
        for each in members
        if each and each.gpus
    ]
    weight = max(weights, default=_CPUS_PER_GPU * (None in members))
    return {"tres_billing_weights": {"CPU": "1", "GRES/gpu": str(weight)}} if weight else {}


def _default_time(stack: Stack, given: Mapping[str, str]) -> dict[str, object]:
    """Slurm gives a job that names no time all that its budget or QOS allows, and then refuses it over MaxTime."""
    text = syntax.lookup(given, "MaxTime") or ""
    most = syntax.minutes(text)
    if not most or most == syntax.UNLIMITED or syntax.lookup(given, "DefaultTime"):
        return {}
    walls = [syntax.minutes(str(qos.max_wall)) or 0 for qos in stack.qos.values() if qos.max_wall]
    has_budget = any(each.grp_tres_mins for section in (stack.qos, stack.accounts) for each in section.values())
    # A QOS that allows less would refuse the default.
    allows_less = any(wall < most for wall in walls) or any(qos.max_tres_mins_per_job for qos in stack.qos.values())
    return {"default_time": text} if (has_budget or any(wall > most for wall in walls)) and not allows_less else {}


def tracks_memory(given: Mapping[str, object]) -> bool:
    return "memory" in (syntax.lookup(given, "SelectTypeParameters") or "memory").lower()


def completed(stack: Stack, args: PartitionArgs, with_team: Declared | None = None) -> PartitionArgs:
    """`with_team` has the NodeSets that a team's partition may name: the cluster's and its own."""
    own = {key: value for _, key, value in partitions.settings(args)}
    lines = (line.pairs for line in parsing.lines(syntax.text(stack.cluster.slurm_conf_lines)))
    for_all = {
        key: value
        for pairs in lines
        if pairs and "=".join(pairs[0]).lower() == "partitionname=default"
        for key, value in pairs[1:]
    }
    given = syntax.overlay(syntax.overlay(parsing.given_settings(stack.cluster), for_all), own)
    members = sizes.members(with_team or stack, args)
    others = [None] * (ALL in args.members and (stack.serves_members or bool(stack.cluster.external_node_sets)))
    derived = _memory(stack, members, given) | _billing(stack, [*members, *others], given) | _default_time(stack, given)
    return args.model_copy(update=derived)
