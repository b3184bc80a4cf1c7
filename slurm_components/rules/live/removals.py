"""Rules for removing what has jobs."""

import math
import re
from collections.abc import Iterator

from slurm_components.agent.demands import can_run
from slurm_components.agent.protocol import some_of
from slurm_components.agent.quantities import amount
from slurm_components.agent.revocations import jobs_under
from slurm_components.agent.slurm import Node
from slurm_components.findings import KeyPath
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.partition import ALL
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, live_error
from slurm_components.rules.snapshot import Interruption, Ledger, Snapshot, fingerprint
from slurm_components.rules.views import NodeSetView
from slurm_components.slurmconf import parsing


def removed_node_sets(snapshot: Snapshot) -> list[NodeSetView]:
    ours = (each for each in snapshot.members if each.object_name in snapshot.ledger.node_sets)
    return [each for each in ours if each.object_name not in snapshot.planned_sets]


def removed_partitions(stack: Stack, snapshot: Snapshot) -> list[str]:
    lines = [line for line in parsing.lines(snapshot.live.conf) if line.text.lower().startswith("partitionname")]
    ours = [
        line for line in lines if fingerprint(line.text) in snapshot.ledger.lines or stack.cluster.discard_outside_lines
    ]
    names = [line.pairs[0][1] for line in ours if line.pairs]
    for each in snapshot.members:
        if each.object_name in snapshot.planned_sets and each.own_partition is not None:
            names.append(each.name)
    return [name for name in names if name not in stack.partitions and name.upper() != "DEFAULT"]


def nodes_of(snapshot: Snapshot, node_set: NodeSetView) -> set[str]:
    """By its pods. Slurm's own list adds those whose pods are new, or could not be listed."""
    found = {pod.node_name for pod in snapshot.pods if (pod.daemon, pod.owner) == ("slurmd", node_set.object_name)}
    # Another set may have this one's name as a feature.
    others = {each.name for each in (*snapshot.members, *snapshot.planned.node_sets)} - {node_set.name}
    for node in (node for node in snapshot.nodes if node_set.name in node.features):
        is_numbered = re.fullmatch(rf"{re.escape(node_set.name)}-\d+", node.name)
        if is_numbered or ("Pod" in snapshot.skipped and others.isdisjoint(node.features)):
            found.add(node.name)
    return found


def _planned_node(stack: Stack, name: str, args: NodeSetArgs) -> Node:
    """Stands for the workers that the set will have."""
    return Node(
        args.numbered_nodes(name, 1)[0],
        features=[name, *args.features],
        gres=args.gpus.gres("any") if args.gpus else "",
        partitions=[key for key, each in stack.partitions.items() if {name, ALL} & set(each.members)],
        cpus=float(amount(args.cpus)) if args.cpus else math.inf,
        megabytes=(float(amount(args.memory)) or math.inf) / 2**20,
    )


def _stranded(stack: Stack, snapshot: Snapshot, own: set[str]) -> list[str]:
    """The queued jobs that one of these nodes could run, and none of those that stay or come."""
    leaving = {name for each in removed_node_sets(snapshot) for name in nodes_of(snapshot, each)}
    others = [node for node in snapshot.nodes if node.name not in leaving]
    others += [_planned_node(stack, name, args) for name, args in stack.node_sets.items() if not args.retire]
    theirs = [node for node in snapshot.nodes if node.name in own]
    queued = (job for job in snapshot.jobs if not job.nodes and any(can_run(job, node) for node in theirs))
    return [job.id for job in queued if not any(can_run(job, node) for node in others)]


def _losses(stack: Stack, snapshot: Snapshot) -> Iterator[tuple[str, str, str]]:
    """The kind and name of each thing that is being removed, and what stands in the way."""
    jobs, why = snapshot.jobs, snapshot.skipped.get("jobs")
    unknown = f"and Slurm cannot say if it has jobs ({why})"
    for name in removed_partitions(stack, snapshot):
        if found := [job.id for job in jobs if name in job.partitions]:
            yield "partition", name, f" while it has jobs: {some_of(found)}"
        elif why:
            yield "partition", name, f", {unknown}"
    for kind, name, theirs in jobs_under(snapshot.revoked, jobs):
        if kind != "user":  # a user goes at once, and the agent holds their queued jobs
            yield kind, name, f" while it has jobs: {some_of([job.id for job in theirs])}"
    for node_set in removed_node_sets(snapshot):
        nodes = nodes_of(snapshot, node_set)
        if found := [job.id for job in jobs if nodes.intersection(job.nodes)]:
            yield "NodeSet", node_set.name, f" while it has jobs: {some_of(found)}"
        if found := _stranded(stack, snapshot, nodes):
            yield "NodeSet", node_set.name, f", and no other can run these queued jobs: {some_of(found)}"
        # Jobs outlive slurmctld, but not their workers.
        if why and (nodes or "Pod" in snapshot.skipped):
            yield "NodeSet", node_set.name, f", {unknown}"


@live_error
def still_has_jobs(stack: Stack, snapshot: Snapshot) -> Problems:
    """Removing a NodeSet, a partition, a QOS or an account would end jobs, or Slurm cannot rule that out."""
    for kind, name, obstacle in _losses(stack, snapshot):
        if name not in stack.cluster.force_removal:
            can_retire = kind in ("NodeSet", "partition") and "queued" not in obstacle
            first = (
                "Declare it with 'retire: true' until its jobs have ended"
                if can_retire
                else "Let them run, or move them"
            )
            remedy = f"{first}, or add {name!r} to cluster.force_removal."
            yield Problem(("cluster",), f"{kind} {name!r} would be removed{obstacle}", remedy)


def unforced_interruptions(stack: Stack, snapshot: Snapshot) -> list[Interruption]:
    forced = {*stack.cluster.force_removal}
    return [each for each in snapshot.interruptions if forced.isdisjoint((stack.name, each.path[1]))]


@live_error
def interrupts_jobs(stack: Stack, snapshot: Snapshot) -> Problems:
    """On Soperator, which drains no worker, a change that would restart or stop workers that have jobs."""
    why = snapshot.skipped.get("jobs")
    for path, cause, nodes in unforced_interruptions(stack, snapshot):
        # `up` drains the nodes of a NodeSet meanwhile. When the whole cluster stops, a queued job could still start.
        is_whole = path[0] == "cluster"
        jobs = [job.id for job in snapshot.jobs if is_whole or not set(nodes).isdisjoint(job.nodes)]
        if jobs or why:
            harm = f"interrupts these jobs: {some_of(jobs)}" if jobs else f"Slurm cannot say if it has jobs ({why})"
            name = stack.name if is_whole else path[1]
            remedy = f"Retire the partitions until the jobs have ended, or add {name!r} to cluster.force_removal."
            yield Problem(path, f"{cause}, and {harm}", remedy)


def _is_running(snapshot: Snapshot, ledger: Ledger) -> bool:
    has_workers = not ledger.node_sets.isdisjoint(snapshot.pods_of("slurmd"))
    return has_workers or ledger.controller in snapshot.pods_of("slurmctld") or "Pod" in snapshot.skipped


def _replacements(stack: Stack, snapshot: Snapshot) -> Iterator[tuple[str, KeyPath, str]]:
    """Each cluster that would be deleted, the field that does it, and how."""
    declared = (*snapshot.run.clusters, stack.name)
    for config_map, ledger in snapshot.earlier_ledgers.items():
        name = ledger.cluster
        if name not in declared and _is_running(snapshot, ledger):
            yield name, ("name",), "would be deleted"
        elif name == stack.name and (config_map, ledger.controller) != (stack.names.ledger, stack.names.controller):
            yield name, ("names",), "would be replaced by one with other names"
    for name, namespace in snapshot.run.earlier_namespaces.items():
        if namespace != snapshot.namespace and (name == stack.name or name not in declared):
            yield name, ("namespace",), f"in namespace {namespace!r} would be deleted"


@live_error
def cluster_removed(stack: Stack, snapshot: Snapshot) -> Problems:
    """A change of the cluster's `name`, `names` or `namespace` would delete it, and make a new one."""
    for name, field, how in _replacements(stack, snapshot):
        if name not in stack.cluster.force_removal:
            remedy = (
                f"Set it back. To delete it, first run up with {name!r} in cluster.force_removal, and keep it there."
            )
            yield Problem(("cluster", *field), f"the running cluster {name!r} {how}, with its jobs", remedy)
