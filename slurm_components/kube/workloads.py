"""How far a StatefulSet, a Deployment, a DaemonSet or their like has come."""

from typing import NamedTuple, Self

from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json

_COUNTERS = ("replicas", "updatedReplicas", "readyReplicas")
_DAEMON_SET_COUNTERS = ("currentNumberScheduled", "updatedNumberScheduled", "numberReady")


class Rollout(NamedTuple):
    is_observed: bool
    """Whether the counts are about the present spec."""
    wanted: int
    present: int
    updated: int
    ready: int

    @classmethod
    def read(cls, workload: Json) -> Self:
        """Counts of zero are absent from a status."""
        status = workload.get("status") or {}
        is_daemon_set = "desiredNumberScheduled" in status
        wanted = status["desiredNumberScheduled"] if is_daemon_set else dig(workload, "spec", "replicas") or 0
        counts = (status.get(key, 0) for key in (_DAEMON_SET_COUNTERS if is_daemon_set else _COUNTERS))
        return cls(status.get("observedGeneration") == workload["metadata"].get("generation"), wanted, *counts)

    @property
    def is_ready(self) -> bool:
        return self.is_observed and self.wanted == self.present == self.ready

    @property
    def is_complete(self) -> bool:
        return self.is_ready and self.updated == self.wanted
