"""Rules for partitions."""

import math
import re

from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.partition import ALL, PartitionArgs, Reference
from slurm_components.model.quantities import amount
from slurm_components.model.site import Site
from slurm_components.rules.rule import Problem, Problems, error, fatal, warning
from slurm_components.rules.static.given_settings import place_of
from slurm_components.slurmconf import partitions, slurm, syntax

_DEFAULT_MEMORY = ("DefMemPerCPU", "DefMemPerGPU", "DefMemPerNode")


def setting(name: str, args: PartitionArgs, key: str) -> tuple[KeyPath, str] | None:
    """A partition's value for one of Slurm's keys, whether typed or `extra`, and where it stands."""
    for field, given, value in partitions.settings(args):
        if given.lower() == key.lower():
            return ("partitions", name, *field), value
    return None


def defaults(site: Site) -> dict[str, KeyPath]:
    found = {name: setting(name, args, "Default") for name, args in site.partitions.items()}
    return {name: at[0] for name, at in found.items() if at and at[1].lower() in syntax.YES}


@fatal
def unknown_node_set(site: Site) -> Problems:
    """A partition names a NodeSet that its cluster does not have."""
    for name, args in site.partitions.items():
        for index, member in enumerate(args.node_sets):
            path = ("partitions", name, "node_sets", index)
            if isinstance(member, Reference) and member.cluster != site.name:
                problem = f"NodeSet {str(member)!r} belongs to cluster {member.cluster!r}"
                yield Problem(path, problem, f"Use a NodeSet of {site.name!r}.")
            elif member != ALL and member not in site.node_sets and member not in site.cluster.external_node_sets:
                remedy = suggest(
                    str(member), [*site.node_sets, ALL], "Declare it, or list it in cluster.external_node_sets."
                )
                yield Problem(path, f"there is no NodeSet {quoted(member)}", remedy)


@error
def several_default_partitions(site: Site) -> Problems:
    """More than one default partition. Slurm would silently take the last."""
    found = defaults(site)
    if len(found) > 1:
        for name, path in found.items():
            other = next(other for other in found if other != name)
            yield Problem(path, f"both {name!r} and {other!r} are the default", "Keep 'default: true' on one of them.")


@warning
def no_default_partition(site: Site) -> Problems:
    """No partition is the default, so a job must name one."""
    if site.partitions and not defaults(site) and not site.cluster.external_partitions:
        name = next(iter(site.partitions))
        yield Problem(("partitions", name), "no partition is the default", "Give one of them 'default: true'.")


@warning
def empty_partition(site: Site) -> Problems:
    """A partition without NodeSets accepts no job."""
    for name, args in site.partitions.items():
        if not args.node_sets and not args.nodes:
            yield Problem(("partitions", name, "node_sets"), "the list is empty", "Name a NodeSet, or ALL.")


@warning
def literal_nodes(site: Site) -> Problems:
    """A partition names nodes itself. If one of them has not registered, slurmctld does not start."""
    for name, args in site.partitions.items():
        if args.nodes:
            yield Problem(
                ("partitions", name, "nodes"), f"{quoted(args.nodes)} cannot be checked", "Use node_sets if you can."
            )


@warning
def unused_node_set(site: Site) -> Problems:
    """A NodeSet in no partition gets no job."""
    used = {member for args in site.partitions.values() for member in args.members}
    cluster = site.cluster
    others_may_use = cluster.external_partitions or (cluster.external_members and not site.existing)
    if ALL not in used and not cluster.controller.external and not others_may_use:
        for name, args in site.node_sets.items():
            if name not in used and not args.retire:
                yield Problem(
                    ("node_sets", name), f"{quoted(name)} is in no partition", "Add it to a partition's node_sets."
                )


@error
def limits_out_of_order(site: Site) -> Problems:
    """A default or minimum above its maximum. Slurm starts, then holds or refuses the jobs."""
    pairs = [
        ("DefaultTime", "MaxTime"),
        ("MinNodes", "MaxNodes"),
        ("DefMemPerCPU", "MaxMemPerCPU"),
        ("DefMemPerNode", "MaxMemPerNode"),
    ]
    for name, args in site.partitions.items():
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
def default_memory_too_large(site: Site) -> Problems:
    """The default memory for a CPU, a GPU or a node is more than any worker of a partition has."""
    sizes = {name: float(amount(args.memory)) or math.inf for name, args in site.node_sets.items()}
    shared = [(place_of(site, key), syntax.lookup(site.cluster.slurm_conf, key) or "") for key in _DEFAULT_MEMORY]
    for name, args in site.partitions.items():
        members = sizes if ALL in args.members else args.members
        most = max((sizes.get(member, math.inf) for member in members), default=math.inf) / 2**20
        own = list(filter(None, (setting(name, args, key) for key in _DEFAULT_MEMORY)))
        for path, value in () if args.nodes else own or shared:
            if value.isdecimal() and int(value) > most:
                problem = f"{value} MiB is more than the {most:.0f} MiB of the largest worker in {name!r}"
                yield Problem(path, problem, "Lower it, or jobs that ask for no memory will not run.")


@error
def ignored_setting(site: Site) -> Problems:
    """Two settings of a partition of which Slurm obeys only one."""
    pairs = [
        ("AllowAccounts", "DenyAccounts"),
        ("AllowQos", "DenyQos"),
        ("DefMemPerNode", "DefMemPerCPU"),
        ("MaxMemPerNode", "MaxMemPerCPU"),
    ]
    for name, args in site.partitions.items():
        given = {key.lower(): field for field, key, _ in partitions.settings(args)}
        for winner, loser in pairs:
            if winner.lower() in given and loser.lower() in given:
                path = ("partitions", name, *given[loser.lower()])
                yield Problem(path, f"Slurm ignores {loser} beside {winner}", "Keep one of the two.")


@fatal
def untracked_resource(site: Site) -> Problems:
    """A billing weight or a limit on a resource that Slurm does not track."""
    extra = syntax.lookup(slurm.settings(site), "AccountingStorageTRES") or ""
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
    for name, args in site.partitions.items():
        if weights := setting(name, args, "TRESBillingWeights"):
            given += [(weights[0], re.sub("=.*", "", item)) for item in weights[1].split(",")]
    for section in ("qos", "accounts"):
        for name, record in site.members(section).items():
            given += [((section, name, field), key) for field, value in record if "tres" in field for key in value]
    for path, resource in given:
        if resource.lower() not in tracked:
            add = "Add it to slurm_conf.AccountingStorageTRES, on a cluster with accounting."
            yield Problem(
                path, f"Slurm does not track {quoted(resource)}", add if "/" in resource else suggest(resource, tracked)
            )
