"""Has Slurm forget the nodes that no worker will have again. A worker that stops only hides its node."""

from __future__ import annotations

import re

from ..actions import Plan, Run, Step
from ..observation import Observation
from ..protocol import LOST, OUR_REASON, STOPPED
from ..slurm import Node
from ..workers import NodeSet

_PATIENCE = 60
"""Seconds, for a node of no NodeSet that the agent knows. Its object may be changing its kind."""


def _is_placeless(node: Node, node_set: NodeSet | None, now: float) -> bool:
    if node_set is None:
        return now > node.reason_since + _PATIENCE
    is_complete = node_set.is_observed and len(node_set.workers) >= node_set.replicas
    has_all_places = all(worker.node_name for worker in node_set.workers)
    return is_complete and has_all_places and not (node_set.is_autoscaled and node.reason == STOPPED)


def _has_stopped(node: Node) -> bool:
    # leave.sh does not hide a node that somebody else has drained, and notes their reason in its comment.
    return node.reason in (STOPPED, LOST) or (node.is_closed and node.comment == f"{OUR_REASON} {node.reason}")


def plan(seen: Observation) -> Plan:
    with_pod = {worker.node_name for each in seen.node_sets for worker in each.workers}
    by_name = {each.name: each for each in seen.node_sets}
    placeless = []
    for node in (each for each in seen.nodes.values() if each.name not in with_pod and not each.is_busy):
        own = by_name.get(node.name.rpartition("-")[0]) or next(filter(None, map(by_name.get, node.features)), None)
        # A cloud deletes a dead machine, and with it the pods, which then have no chance to leave Slurm.
        has_vanished = own and seen.settings.controller_pod and re.search("DYNAMIC.*NOT_RESPONDING", node.state)
        if (_has_stopped(node) or has_vanished) and _is_placeless(node, own, seen.now):
            placeless.append(node.name)
    # Slurm would end a queued job that names a node which it does not know.
    named = {name for job in seen.jobs for name in job.required_nodes} if placeless else ()
    gone = (name for name in placeless if name not in named)
    return Plan([Step([Run(["scontrol", "delete", f"nodename={name}"])], f"forget {name}") for name in gone])
