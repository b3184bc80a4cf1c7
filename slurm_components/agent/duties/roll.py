"""Replaces outdated workers, each once its jobs have ended.

One worker goes first, and no other until its successor has passed a canary job. After that idle workers go first, and
the busy ones drain side by side.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from .. import protocol, verdicts
from ..actions import Action, Delete, Plan, Step, drain, undrain
from ..observation import Observation
from ..verdicts import Verdicts
from ..workers import NodeSet, Worker

_STALLED_SECONDS = 300
"""A new worker that is not up after this long stops further draining."""


class Turn(Enum):
    """What a NodeSet may do with its outdated workers."""

    ALL = auto()
    """Its revision is proved."""
    FIRST = auto()
    """It may replace one."""
    WAIT = auto()
    """Another NodeSet goes first. If all its workers are busy, it may drain one meanwhile."""
    STOP = auto()
    """Another NodeSet's first worker has failed."""


class Moves(NamedTuple):
    drain: list[Worker]
    undrain: list[Worker]
    delete: list[Worker]


def _is_out(worker: Worker) -> bool:
    """Whether somebody else has drained it. Slurm does that for a moment as a worker joins, and over a canary job."""
    return worker.is_ready and not worker.trial and bool(worker.node and worker.node.is_closed_by_others)


def awaits_replacement(worker: Worker) -> bool:
    return bool(worker.node and worker.node.reason == protocol.AWAITS_REPLACEMENT)


def has_first_worker(node_set: NodeSet) -> bool:
    """Whether a worker of its revision, on which a canary job could run, is there or on its way."""
    is_coming = any(worker.is_stopping and not worker.is_busy for worker in node_set.workers)
    is_coming |= len(node_set.workers) < node_set.replicas
    # One may have inherited an administrator's drain. If a second is drained too, the change itself may be the cause.
    is_suspect = len(node_set.updated) > 1 and not all(map(_is_out, node_set.outdated))
    return is_coming or is_suspect or not all(map(_is_out, node_set.updated))


def can_begin(node_set: NodeSet) -> bool:
    """Whether the worker that would go first has no job."""
    open_ones = [worker for worker in node_set.outdated if not _is_out(worker)]
    return any(not worker.is_busy for worker in open_ones or node_set.outdated)


def turns(node_sets: Sequence[NodeSet], known: Verdicts) -> dict[str, Turn]:
    """By the name of each object. Of one owner's NodeSets one goes first, so a bad change costs one worker in all."""
    found = {each.object_name: Turn.ALL if known.is_proved(each.revision) else Turn.FIRST for each in node_sets}
    by_owner: dict[str, list[NodeSet]] = {}
    for each in node_sets:
        if found[each.object_name] == Turn.FIRST and each.revision not in known.cleared:
            by_owner.setdefault(each.owner, []).append(each)
    for unproved in by_owner.values():
        changed = (each for each in unproved if not each.is_new and has_first_worker(each))
        begun = [each for each in changed if not any(worker.is_serving for worker in each.updated)]
        idle = (each for each in unproved if not all(worker.is_busy or _is_out(worker) for worker in each.outdated))
        first = begun or sorted(idle, key=lambda each: not any(map(awaits_replacement, each.outdated)))[:1]
        has_failed = any(known.has_failed(s.revision) or any(worker.fault for worker in s.updated) for s in begun)
        for each in unproved:
            if first and each not in first:
                found[each.object_name] = Turn.STOP if has_failed else Turn.WAIT
    return found


def moves(node_set: NodeSet, turn: Turn, now: float) -> Moves:
    def is_up(worker: Worker) -> bool:
        return worker.is_ready and not worker.is_held

    def is_available(worker: Worker) -> bool:
        return is_up(worker) and now - (worker.ready_since or 0) >= node_set.min_ready_seconds

    def is_closed(worker: Worker) -> bool:
        return not worker.node or worker.node.is_closed

    broken = [worker for worker in node_set.outdated if not is_up(worker) and not worker.is_busy]
    others = [worker for worker in node_set.outdated if is_up(worker) or worker.is_busy]
    in_turn = sorted(others, key=lambda w: (w.is_busy, bool(w.trial), not is_closed(w), w.pod))
    if turn == Turn.ALL:
        # One that somebody else has stopped is in service for as long as its jobs run.
        in_service = sum(w.is_busy if w.is_stopping else is_available(w) for w in node_set.workers)
        room = max(0, node_set.max_unavailable - (node_set.replicas - in_service))
        patience = _STALLED_SECONDS + node_set.min_ready_seconds
        is_stalled = any(not is_available(w) and now - w.created > patience for w in node_set.updated)
        goes_well = any(map(is_available, node_set.updated)) and not is_stalled
        chosen = in_turn[:room]
        closed = chosen + [w for w in in_turn[room:] if goes_well and (w.is_busy or is_closed(w))]
    else:
        first = [] if broken or turn == Turn.STOP or has_first_worker(node_set) else sorted(in_turn, key=_is_out)[:1]
        chosen = first if turn == Turn.FIRST else []
        closed = chosen or [worker for worker in first if worker.is_busy or is_closed(worker)]
    going = {worker.pod for worker in (*closed, *broken)}
    return Moves(
        drain=[worker for worker in closed if not is_closed(worker)],
        undrain=[w for w in node_set.workers if w.is_ready and awaits_replacement(w) and w.pod not in going],
        # Only a node that was seen drained and empty can have no job.
        delete=broken + [worker for worker in chosen if is_closed(worker) and not worker.is_busy],
    )


def plan(seen: Observation) -> Plan:
    known, steps = verdicts.read(seen.status), []
    node_sets = seen.node_sets if known.version else []
    turn_of = turns(node_sets, known)
    for node_set in (each for each in node_sets if each.is_observed and each.revision):
        found = moves(node_set, turn_of[node_set.object_name], seen.now)
        actions: list[Action] = [
            *drain([worker.node_name for worker in found.drain], protocol.AWAITS_REPLACEMENT),
            *undrain([worker.node_name for worker in found.undrain]),
            *(Delete("Pod", worker.pod, worker.uid) for worker in found.delete),
        ]
        steps += [Step(actions)] if actions else []
    return Plan(steps)
