"""What Slurm says of its jobs and nodes, and which nodes could run a job."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Node:
    name: str
    state: str = ""
    features: Sequence[str] = ()
    gres: str = ""
    reason: str = ""
    partitions: Collection[str] = ()
    cpus: float = math.inf
    megabytes: float = math.inf
    started: int = 0
    """When its slurmd last read its files, in seconds since 1970."""

    @property
    def works(self) -> bool:
        return not re.search("DOWN|INVALID|NOT_RESPONDING|UNKNOWN", self.state)

    @property
    def is_drained(self) -> bool:
        """It has no job, and gets none."""
        return "DRAIN" in self.state and not re.search("ALLOCATED|MIXED|COMPLETING", self.state)


@dataclass(frozen=True)
class Job:
    id: str
    partitions: list[str]
    nodes: list[str]
    """Empty while it is queued. The fields below are what it asks of each node."""
    constraint: str = ""
    required_nodes: Sequence[str] = ()
    gres: str = ""
    cpus: int = 0
    megabytes: float = 0
    ends: int = 0
    """When its time limit runs out, in seconds since 1970. 0 if it has none."""
    user: str = ""
    account: str = ""
    qos: str = ""


def gpu_count(gres: str, model: str = "") -> int:
    """In a node's `gpu:h100:8(S:0-1)`, or in what a job asks for, as in `gres/gpu:h100=2`."""
    found = re.findall(r"(?:^|,)(?:gres[/:])?gpu(?::(?!\d+(?:[,(]|$))([^:=,(]+))?(?:[:=](\d+))?(?=[,(]|$)", gres)
    return sum(int(count or 1) for own, count in found if model in ("", own))


def _meets(node: Node, constraint: str) -> bool:
    """Parentheses and counts are read generously: a node that has any of their features will do."""
    if re.search(r"[(\[*]", constraint):
        return not set(re.findall(r"[\w.:-]+", constraint)).isdisjoint(node.features)
    return any(set(filter(None, re.split("[&,]", each))) <= set(node.features) for each in constraint.split("|"))


def can_run(job: Job, node: Node) -> bool:
    model = re.search(r"gpu:(?!\d+(?:,|$))([^:=,]+)", job.gres)
    return (
        not set(job.partitions).isdisjoint(node.partitions)
        and (not job.required_nodes or node.name in job.required_nodes)
        and _meets(node, job.constraint)
        and gpu_count(job.gres) <= gpu_count(node.gres, model[1] if model else "")
        and job.cpus <= node.cpus
        and job.megabytes <= node.megabytes
    )
