"""Gives each NodeSet with `autoscale` as many workers as its jobs need.

The waiting jobs are laid out on the room that today's workers have left, and then on workers that could be added.
Kubernetes removes workers from the highest number down, so a NodeSet keeps all up to the last one that is needed.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..actions import Action, Patch, Plan, Step
from ..demands import amounts, can_run, gpu_count
from ..observation import Observation
from ..protocol import ANY_CPUS, ANY_MEGABYTES, BY_MACHINERY, STOPPED, numbered_node
from ..slurm import Job, Node
from ..workers import NodeSet, Worker

_LACKS_NODES = re.compile("Resources|Priority|ReqNodeNotAvail|Nodes required")
"""The reasons for which a job waits that more workers would start."""


class Size(NamedTuple):
    cpus: float
    megabytes: float
    gpus: float


@dataclass
class Room:
    """What is left on a worker, or on one that could be added."""

    node: Node
    left: Size
    node_set: str = ""
    number: int = 0
    is_new: bool = False
    is_needed: bool = False


def _of_node(node: Node) -> Size:
    return Size(node.cpus, node.megabytes, gpu_count(node.gres))


def _of_tres(tres: str) -> Size:
    found = amounts(tres)
    typed = sum(count for name, count in found.items() if name.startswith("gres/gpu:"))
    return Size(found.get("cpu", 0), found.get("mem", 0), found.get("gres/gpu", typed))


def _less(size: Size, taken: Size) -> Size:
    return Size(*(whole - part for whole, part in zip(size, taken)))


def _number(worker: Worker) -> int:
    return int(worker.pod.rpartition("-")[2])


def _new_node(node_set: NodeSet, nodes: Mapping[str, Node]) -> Node | None:
    """What one more worker would be."""
    if like := next((each.node for each in node_set.updated if each.is_ready and each.node), None):
        return like
    stopped = (
        node for node in nodes.values() if node.reason == STOPPED and node.name.rpartition("-")[0] == node_set.name
    )
    earlier, spare = next(stopped, None), nodes.get(f"{node_set.name}_spare0")
    if not (spare and earlier):
        return spare or earlier
    cpus = earlier.cpus if spare.cpus == ANY_CPUS else spare.cpus
    return replace(
        spare, cpus=cpus, megabytes=earlier.megabytes if spare.megabytes == ANY_MEGABYTES else spare.megabytes
    )


def _is_coming(worker: Worker) -> bool:
    """It has no job, and takes some as soon as the agent or Kubernetes has done its part."""
    if not worker.is_ready or not worker.node or worker.trial:
        return not worker.is_busy or bool(worker.trial and worker.is_held)
    is_unheard = "NOT_RESPONDING" in worker.node.state and "DOWN" not in worker.node.state  # as just after it joins
    return (worker.node.reason.startswith(BY_MACHINERY) or is_unheard) and not worker.is_busy


def _is_open(worker: Worker) -> bool:
    return worker.is_serving and not re.search("RESERVED|MAINT", worker.node.state if worker.node else "")


def _rooms(node_set: NodeSet, nodes: Mapping[str, Node]) -> Iterator[Room]:
    scaling, name = node_set.scaling, node_set.object_name
    new = _new_node(node_set, nodes) if scaling else None
    for worker in node_set.workers:
        number = _number(worker) if scaling else 0
        if new and _is_coming(worker):
            yield Room(replace(new, name=worker.node_name), _of_node(new), name, number)
        elif worker.node and _is_open(worker):
            yield Room(worker.node, _less(_of_node(worker.node), _of_tres(worker.node.allocated)), name, number)
    if scaling and new:
        for number in sorted({*range(scaling.most)} - {*map(_number, node_set.workers)}):
            node_name = numbered_node(scaling.node_name_format, number)
            yield Room(replace(new, name=node_name), _of_node(new), name, number, number >= node_set.replicas)


def _spread(job: Job, whole: Size) -> tuple[int, Size]:
    """Over how many workers of this size the job goes, and what it takes of each."""
    total = _of_tres(job.tres)
    count = max(1, job.node_count, *(math.ceil(asked / each) for asked, each in zip(total, whole) if each))
    least = Size(job.cpus, job.megabytes, gpu_count(job.gres))
    return count, Size(*(max(asked / count, floor) for asked, floor in zip(total, least)))


def _place(job: Job, rooms: Sequence[Room]) -> bool:
    """Takes what the job needs from the first rooms that have it."""
    anywhere = replace(job, required_nodes=())
    usable = [room for room in rooms if room.left.cpus > 0 and can_run(anywhere, room.node)]
    named = {name.removesuffix("-reserved") for name in job.required_nodes}  # join.sh's stand-in for a node
    if len(named) > job.node_count:  # any of them will do
        usable, named = [room for room in usable if room.node.name in named], set()
    for whole in dict.fromkeys(_of_node(room.node) for room in usable):
        count, share = _spread(job, whole)
        fitting = [room for room in usable if min(_less(room.left, share)) > -1e-6]
        fitting = [room for room in fitting if not job.is_exclusive or room.left == _of_node(room.node)]
        chosen = sorted(fitting, key=lambda room: room.node.name not in named)[:count]
        if len(chosen) == count and named <= {room.node.name for room in chosen}:
            for room in chosen:
                room.left, room.is_needed = Size(0, 0, 0) if job.is_exclusive else _less(room.left, share), True
            return True
    return False


def _task_count(job: Job, running: Mapping[str, int]) -> int:
    """How many tasks of an array such as `7_[1-9:2,20%4]` may start."""
    array, _, rest = job.id.partition("_[")
    listed, _, throttle = rest.rstrip("]").partition("%")
    ranges = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", listed)
    count = sum(len(range(int(first), int(last or first) + 1, int(step or 1))) for first, last, step in ranges) or 1
    return min(count, int(throttle) - running.get(array, 0)) if throttle.isdecimal() else count


def laid_out(jobs: Sequence[Job], node_sets: Sequence[NodeSet], nodes: Mapping[str, Node]) -> list[Room]:
    rooms = sorted((room for each in node_sets for room in _rooms(each, nodes)), key=lambda r: (r.is_new, r.number))
    in_use = {name for job in jobs for name in job.nodes}
    for room in rooms:  # also for a job that has started since the nodes were read
        room.is_needed = room.node.name in in_use
    running, left_over = Counter(job.id.partition("_")[0] for job in jobs if job.nodes), set()
    for job in jobs:
        if job.nodes or job.reservation or not _LACKS_NODES.match(job.reason):
            continue
        request = repr(replace(job, id="", ends=0, reason="", user="", account="", qos="", time_limit=""))
        if request not in left_over and not all(_place(job, rooms) for _ in range(_task_count(job, running))):
            left_over.add(request)
    return rooms


def wanted(node_set: NodeSet, rooms: Sequence[Room], now: float) -> int:
    assert node_set.scaling
    least, most, idle_seconds, _ = node_set.scaling
    needed = [room.number for room in rooms if room.is_needed and room.node_set == node_set.object_name]
    for worker in node_set.workers:
        last_used = max(worker.created, worker.ready_since or 0, worker.node.last_busy if worker.node else 0)
        if worker.is_busy or now < last_used + idle_seconds:
            needed.append(_number(worker))
    return max(least, min(most, max(needed, default=-1) + 1))


def plan(seen: Observation) -> Plan:
    # While a NodeSet's object changes its kind, two have its name, and `up` sets their sizes.
    names = Counter(each.object_name for each in seen.node_sets)
    scaled = [each for each in seen.node_sets if each.scaling and names[each.object_name] == 1 and each.is_observed]
    if not scaled:
        return Plan()
    rooms, actions = laid_out(seen.jobs, seen.node_sets, seen.nodes), list[Action]()
    workloads = {item["metadata"]["name"]: item for item in seen.workloads}
    for node_set in scaled:
        if (replicas := wanted(node_set, rooms, seen.now)) != node_set.replicas:
            item = workloads[node_set.object_name]
            # Only if the object is still as it was seen, since `up` may just have retired it.
            changes = {
                "metadata": {"resourceVersion": item["metadata"]["resourceVersion"]},
                "spec": {"replicas": replicas},
            }
            actions.append(Patch(item["kind"], f"{node_set.object_name}/scale", changes))
    return Plan([Step([action]) for action in actions])
