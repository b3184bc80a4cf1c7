"""Keeps the autoscalers of machines away from each worker that has a job, and lets them remove an idle one."""

from __future__ import annotations

from ..actions import Patch, Plan, Step
from ..observation import Observation
from ..protocol import KEEP_AWAY

_LET_GO = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true", "karpenter.sh/do-not-disrupt": None}
_BETWEEN_JOBS_SECONDS = 60
"""A worker that has been idle for less than this may be about to get its next job."""


def plan(seen: Observation) -> Plan:
    present = {pod["metadata"]["name"]: pod["metadata"].get("annotations", {}) for pod in seen.worker_pods}
    steps = []
    for workload, node_set in zip(seen.workloads, seen.node_sets):
        by_the_stack = workload["spec"].get("template", {}).get("metadata", {}).get("annotations", {})
        for worker in (each for each in node_set.workers if each.is_ready):
            own = present[worker.pod]
            is_between_jobs = worker.node and seen.now < worker.node.last_busy + _BETWEEN_JOBS_SECONDS
            wanted = KEEP_AWAY if worker.is_busy or is_between_jobs else _LET_GO
            if due := {key: text for key, text in wanted.items() if own.get(key) != text and key not in by_the_stack}:
                steps.append(Step([Patch("Pod", worker.pod, {"metadata": {"annotations": due}})]))
    return Plan(steps)
