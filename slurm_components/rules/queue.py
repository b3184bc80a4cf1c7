"""Which nodes could run a job."""

import re

from slurm_components.agent.slurm import Job, Node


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
