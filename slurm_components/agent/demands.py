"""What a job asks of a node."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from .slurm import Job, Node


def amount(text: object) -> float:
    """Sizes are in megabytes."""
    match = re.fullmatch(r"(?i)([\d.]+)([KMGT]?)", str(text))
    return float(match[1]) * 1024.0 ** ("KMGT".index(match[2].upper() or "M") - 1) if match else 0


def amounts(tres: str) -> dict[str, float]:
    """Of each resource in `cpu=4,mem=8G,gres/gpu=1`."""
    return {name: amount(text) for name, _, text in (item.partition("=") for item in tres.split(","))}


def gpu_count(gres: str, model: str = "") -> int:
    """In a node's `gpu:h100:8(S:0-1)`, or in what a job asks for, as in `gres/gpu:h100=2`."""
    found = re.findall(r"(?:^|,)(?:gres[/:])?gpu(?::(?!\d+(?:[,(]|$))([^:=,(]+))?(?:[:=](\d+))?(?=[,(]|$)", gres)
    return sum(int(count or 1) for own, count in found if model in ("", own))


def _meets(node: Node, constraint: str) -> bool:
    """Parentheses and counts are read generously: a node that has any of their features will do."""
    if re.search(r"[(\[*]", constraint):
        return not set(re.findall(r"[\w.:-]+", constraint)).isdisjoint(node.features)
    return any(set(filter(None, re.split("[&,]", each))) <= set(node.features) for each in constraint.split("|"))


def demands(job: Job) -> Iterator[tuple[str, Callable[[Node], bool]]]:
    """Each of what it asks of a node."""
    model = re.search(r"gpu:(?!\d+(?:,|$))([^:=,]+)", job.gres)
    yield f"the features {job.constraint}", lambda node: _meets(node, job.constraint)
    yield job.gres, lambda node: gpu_count(job.gres) <= gpu_count(node.gres, model[1] if model else "")
    yield f"{job.cpus} CPUs", lambda node: job.cpus <= node.cpus
    yield f"{job.megabytes:.0f}M of memory", lambda node: job.megabytes <= node.megabytes


def can_run(job: Job, node: Node) -> bool:
    is_its = not set(job.partitions).isdisjoint(node.partitions) and node.name in (job.required_nodes or [node.name])
    return is_its and all(is_met(node) for _, is_met in demands(job))
