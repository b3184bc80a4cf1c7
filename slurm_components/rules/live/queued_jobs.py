"""The rule for queued jobs that a change leaves with no way to start."""

import math
from collections.abc import Iterator
from dataclasses import replace

from slurm_components.agent.demands import gpu_count
from slurm_components.agent.hostlist import hosts
from slurm_components.agent.slurm import Node
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.partition import ALL
from slurm_components.model.stack import Stack
from slurm_components.rules import queue
from slurm_components.rules.live.removals import removed_node_sets
from slurm_components.rules.queue import Offer
from slurm_components.rules.rule import Problem, Problems, live_warning
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import nodes, partitions, sizes, spare_nodes

_GROUPS_SHOWN = 10


def _is_of(node: Node, name: str) -> bool:
    """Another set may have this one's name as a feature."""
    head, _, number = node.name.replace("_spare", "-").rpartition("-")
    return head == name if number.isdecimal() and head in node.features else name in node.features


def _workers(stack: Stack, name: str, args: NodeSetArgs, today: list[Node]) -> Iterator[Node]:
    """What the stack does not say of them stays as it is."""
    like = today[0] if today else Node("")
    gpus = args.gpus.gres("any") if args.gpus else like.gres
    is_detected = args.gpus and None in args.gpus.by_type and gpu_count(like.gres) == args.gpus.count
    like = replace(
        like,
        features=args.all_features(name),
        gres="" if nodes.has_no_gpus(stack, name, args) else like.gres if is_detected else gpus,
        cpus=sizes.cpus(stack, args) or like.cpus,
        megabytes=sizes.job_megabytes(stack, args) or like.megabytes or math.inf,
    )
    count = spare_nodes.count(stack, args) or (
        args.replicas if isinstance(args.replicas, int) else len(args.listed_nodes or today)
    )
    of_machines = [node.name for node in today] or [name]
    names = args.numbered_nodes(name, count) if args.has_numbered_nodes else of_machines
    return (replace(like, name=each) for each in names * (not args.retire))


def _in_partitions(stack: Stack, node: Node) -> Node:
    own = [
        name
        for name, args in stack.partitions.items()
        if {ALL, *node.features} & {*args.members} or {node.name, *node.features} & {*hosts(args.nodes or "")}
    ]
    return replace(node, partitions=[*own, *(name for name in node.partitions if name not in stack.partitions)])


def planned_offer(stack: Stack, snapshot: Snapshot, today: Offer) -> Offer:
    """Once every worker has been replaced."""
    leaving = {*stack.node_sets, *(each.name for each in removed_node_sets(snapshot))}
    by_set = {name: [node for node in today.nodes if _is_of(node, name)] for name in leaving}
    gone = {node.name for each in by_set.values() for node in each}
    found = [node for node in today.nodes if node.name not in gone]
    found += [node for name, args in stack.node_sets.items() for node in _workers(stack, name, args, by_set[name])]
    own = {
        name: {key.lower(): value for _, key, value in partitions.settings(args)}
        for name, args in stack.partitions.items()
    }
    declared = {(user, name) for name, users in stack.users_by_account.items() for user in users}
    return Offer(
        [_in_partitions(stack, node) for node in found],
        {**today.partitions, **own},
        stack.qos,
        stack.accounts,
        None if today.associations is None else {*today.associations, *declared},
    )


@live_warning
def jobs_cannot_start(stack: Stack, snapshot: Snapshot) -> Problems:
    """Queued jobs stay queued under this change, but could no longer start."""
    if today := snapshot.offer:
        already = queue.obstacles(snapshot.jobs, today)
        found = queue.obstacles(
            (job for job in snapshot.jobs if job.id not in already), planned_offer(stack, snapshot, today)
        )
        for jobs, obstacle in list(queue.grouped(snapshot.jobs, found))[:_GROUPS_SHOWN]:
            remedy = "Let them start first, or have their users change them with scontrol update."
            yield Problem(("cluster",), f"{jobs} could no longer start, since {obstacle}", remedy)
