"""Rules for partitions."""

import math
import re
from itertools import permutations

from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.partition import ALL, PartitionArgs, Reference
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error, fatal, warning
from slurm_components.rules.static.given_settings import items_of, place_of
from slurm_components.slurmconf import partitions, parts, sizes, slurm, syntax

_DEFAULT_MEMORY = ("DefMemPerCPU", "DefMemPerGPU", "DefMemPerNode")


def setting(name: str, args: PartitionArgs, key: str) -> tuple[KeyPath, str] | None:
    """A partition's value for one of Slurm's keys, whether typed or `extra`, and where it stands."""
    for field, given, value in partitions.settings(args):
        if given.lower() == key.lower():
            return ("partitions", name, *field), value
    return None


def defaults(stack: Stack) -> dict[str, KeyPath]:
    found = {name: setting(name, args, "Default") for name, args in stack.partitions.items()}
    return {name: at[0] for name, at in found.items() if at and at[1].lower() in syntax.YES}


@fatal
def unknown_node_set(stack: Stack) -> Problems:
    """A partition names a NodeSet that its cluster does not have."""
    for name, args in stack.partitions.items():
        for index, member in enumerate(args.node_sets):
            path = ("partitions", name, "node_sets", index)
            if isinstance(member, Reference) and member.cluster != stack.name:
                problem = f"NodeSet {str(member)!r} belongs to cluster {member.cluster!r}"
                yield Problem(path, problem, f"Use a NodeSet of {stack.name!r}.")
            elif member != ALL and member not in stack.node_sets and member not in stack.cluster.external_node_sets:
                remedy = suggest(
                    str(member), [*stack.node_sets, ALL], "Declare it, or list it in cluster.external_node_sets."
                )
                yield Problem(path, f"there is no NodeSet {quoted(member)}", remedy)


@error
def several_default_partitions(stack: Stack) -> Problems:
    """More than one default partition. Slurm would silently take the last."""
    found = defaults(stack)
    if len(found) > 1:
        for name, path in found.items():
            other = next(other for other in found if other != name)
            yield Problem(path, f"both {name!r} and {other!r} are the default", "Keep 'default: true' on one of them.")


@warning
def no_default_partition(stack: Stack) -> Problems:
    """No partition is the default, so a job must name one."""
    if stack.partitions and not defaults(stack) and not stack.cluster.external_partitions:
        name = next(iter(stack.partitions))
        yield Problem(("partitions", name), "no partition is the default", "Give one of them 'default: true'.")


@warning
def empty_partition(stack: Stack) -> Problems:
    """A partition without NodeSets accepts no job."""
    for name, args in stack.partitions.items():
        if not args.node_sets and not args.nodes:
            yield Problem(("partitions", name, "node_sets"), "the list is empty", "Name a NodeSet, or ALL.")


@warning
def literal_nodes(stack: Stack) -> Problems:
    """A partition names a node of no NodeSet of the stack. If that has not registered, slurmctld does not start."""
    for name, args in stack.partitions.items():
        if others := parts.of(stack, args).others:
            yield Problem(
                ("partitions", name, "nodes"), f"{quoted(others)} cannot be checked", "Use node_sets if you can."
            )


@warning
def unused_node_set(stack: Stack) -> Problems:
    """A NodeSet in no partition gets no job."""
    used = {
        member for args in stack.partitions.values() for member in (*args.members, *parts.of(stack, args).node_sets)
    }
    cluster = stack.cluster
    others_may_use = cluster.external_partitions or (cluster.external_members and not stack.existing)
    if ALL not in used and not cluster.controller.external and not others_may_use:
        for name, args in stack.node_sets.items():
            if name not in used and not args.retire:
                yield Problem(
                    ("node_sets", name), f"{quoted(name)} is in no partition", "Add it to a partition's node_sets."
                )


@error
def limits_out_of_order(stack: Stack) -> Problems:
    """A default or minimum above its maximum. Slurm starts, then holds or refuses the jobs."""
    pairs = [
        ("DefaultTime", "MaxTime"),
        ("MinNodes", "MaxNodes"),
        ("DefMemPerCPU", "MaxMemPerCPU"),
        ("DefMemPerNode", "MaxMemPerNode"),
    ]
    for name, args in stack.partitions.items():
        given = {key.lower(): (field, value) for field, key, value in partitions.settings(args)}
        for low, high in pairs:
            if low.lower() in given and high.lower() in given:
                (field, value), limit = given[low.lower()], given[high.lower()][1]
                a, b = (
                    syntax.minutes(v) if "Time" in low else int(v) if v.isdecimal() else None for v in (value, limit)
                )
                if a and b and a > b:
                    yield Problem(
                        ("partitions", name, *field), f"{value} is above {high}, {limit}", f"Lower it, or raise {high}."
                    )


@warning
def default_memory_too_large(stack: Stack) -> Problems:
    """The default memory for a CPU, a GPU or a node is more than the workers of a partition offer to jobs."""
    shared = [(place_of(stack, key), syntax.lookup(stack.cluster.slurm_conf, key) or "") for key in _DEFAULT_MEMORY]
    for name, args in stack.partitions.items():
        members = sizes.members(stack, args)
        most = max(((each and sizes.job_megabytes(stack, each)) or math.inf for each in members), default=math.inf)
        own = list(filter(None, (setting(name, args, key) for key in _DEFAULT_MEMORY)))
        for path, value in own or shared:
            if value.isdecimal() and int(value) > most:
                problem = f"{value} MiB is more than the {most} MiB that jobs get on the largest worker in {name!r}"
                yield Problem(path, problem, "Lower it, or jobs that ask for no memory will not run.")
        if (given := setting(name, args, "DefMemPerCPU")) and given[1].isdecimal() and int(given[1]) <= most:
            for each in filter(None, members):
                whole, offered = int(given[1]) * (sizes.cpus(stack, each) or 0), sizes.job_megabytes(stack, each) or 0
                if offered < whole <= sizes.pod_megabytes(stack, each):
                    problem = f"a job with all CPUs of a worker would need {whole} MiB, and jobs get {offered} of it"
                    yield Problem(given[0], problem, "Leave it out, and each CPU gets its share.")
                    break


@warning
def default_cpus_too_many(stack: Stack) -> Problems:
    """The default number of CPUs for a GPU is more than any GPU worker of a partition has."""
    shared = (place_of(stack, "DefCPUPerGPU"), syntax.lookup(stack.cluster.slurm_conf, "DefCPUPerGPU") or "")
    for name, args in stack.partitions.items():
        path, value = setting(name, args, "DefCPUPerGPU") or shared
        with_gpus = (each for each in sizes.members(stack, args) if each is None or each.gpus)
        most = max(((each and sizes.cpus(stack, each)) or math.inf for each in with_gpus), default=math.inf)
        if value.isdecimal() and int(value) > most:
            problem = f"{value} CPUs are more than the {most} of the largest GPU worker in {name!r}"
            yield Problem(path, problem, "Lower it, or jobs that ask for a GPU and no CPUs will not run.")


def _can_preempt(stack: Stack, high: str, low: str) -> bool:
    def value(name: str, key: str) -> str:
        found = setting(name, stack.partitions[name], key)
        return found[1].lower() if found else ""

    def tier(name: str) -> int:
        return next((int(text) for key in ("PriorityTier", "Priority") if (text := value(name, key)).isdecimal()), 1)

    sides = [set(stack.partitions[name].members) for name in (high, low)]
    overlap = (
        sides[0] & sides[1] or ALL in sides[0] | sides[1] or any(stack.partitions[name].nodes for name in (high, low))
    )
    return bool(overlap) and tier(high) > tier(low) and value(low, "PreemptMode") != "off"


@warning
def nothing_preempts(stack: Stack) -> Problems:
    """Preemption is on, but no partition or QOS ranks above another whose workers it shares."""
    kind, path = syntax.lookup(stack.cluster.slurm_conf, "PreemptType"), place_of(stack, "PreemptType")
    if stack.serves_members or stack.cluster.external_partitions:
        return
    pairs = list(permutations(stack.partitions, 2)) if kind == "preempt/partition_prio" else []
    if pairs and not any(_can_preempt(stack, *pair) for pair in pairs):
        problem = "no partition has a higher priority_tier than one that shares its workers and can be preempted"
        yield Problem(path, problem, "Raise the priority_tier of the partition whose jobs are to preempt.")
    is_within = "within" in items_of(stack.cluster.slurm_conf, "PreemptMode")
    if kind == "preempt/qos" and stack.qos and not is_within and not any(each.preempt for each in stack.qos.values()):
        yield Problem(path, "no QOS may preempt another", "List the QOS that give way in the 'preempt' of another.")


@fatal
def untracked_resource(stack: Stack) -> Problems:
    """A billing weight or a limit on a resource that Slurm does not track."""
    extra = syntax.lookup(slurm.settings(stack), "AccountingStorageTRES") or ""
    tracked = {
        "billing",
        "cpu",
        "energy",
        "fs/disk",
        "mem",
        "node",
        "pages",
        "vmem",
        *extra.lower().split(","),
    } - {""}
    given: list[tuple[KeyPath, str]] = []
    for name, args in stack.partitions.items():
        if weights := setting(name, args, "TRESBillingWeights"):
            given += [(weights[0], re.sub("=.*", "", item)) for item in weights[1].split(",")]
    for section in ("qos", "accounts"):
        for name, record in stack.members(section).items():
            given += [((section, name, field), key) for field, value in record if "tres" in field for key in value]
    for path, resource in given:
        if resource.lower() not in tracked:
            add = "Add it to slurm_conf.AccountingStorageTRES, on a cluster with accounting."
            yield Problem(
                path, f"Slurm does not track {quoted(resource)}", add if "/" in resource else suggest(resource, tracked)
            )
