"""Wakes Slinky's operator when a NodeSet's status has fallen behind its pods.

While Slurm has a reservation, the operator's first attempts on a new cluster fail, and it may then rest for a quarter
of an hour. Any change of a pod ends that rest.
"""

from __future__ import annotations

from ..actions import Plan, Step, annotate
from ..observation import Observation
from ..protocol import PREFIX
from ..workers import by_owner, ready_since

_WOKEN = f"{PREFIX}/woke-operator"
"""On a pod: when."""
_PATIENCE = 15


def plan(seen: Observation) -> Plan:
    pods_of, steps = by_owner(seen.worker_pods), []
    for workload in (each for each in seen.workloads if "controllerRef" in each["spec"]):
        metadata, status = workload["metadata"], workload.get("status", {})
        pods = pods_of[metadata["uid"]]
        ready = [since for since in map(ready_since, pods) if since is not None]
        woken = [float(pod["metadata"].get("annotations", {}).get(_WOKEN, 0)) for pod in pods]
        shown = status.get("observedGeneration"), status.get("readyReplicas", 0)
        if pods and shown != (metadata["generation"], len(ready)) and seen.now > max(ready + woken) + _PATIENCE:
            steps.append(Step([annotate("Pod", pods[0]["metadata"]["name"], {_WOKEN: f"{seen.now:.0f}"})]))
    return Plan(steps)
