"""NodeSets and their workers, read from raw objects and joined with Slurm's nodes."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from . import protocol
from .protocol import Json, Scaling
from .slurm import Node
from .trials import Trial

_PULL_PATIENCE = 20
"""Seconds, in which a kubelet tries twice."""


class Worker(NamedTuple):
    pod: str
    uid: str = ""
    revision: str = ""
    """Of the pod's template."""
    node_name: str = ""
    node: Node | None = None
    """None if Slurm does not know it."""
    trial: Trial | None = None
    machine: str = ""
    created: float = 0
    ready_since: float | None = 0
    is_stopping: bool = False
    fault: str = ""
    """Why it will not start by itself."""
    lacks_machine: bool = False

    @property
    def is_ready(self) -> bool:
        return self.ready_since is not None and not self.is_stopping

    @property
    def is_busy(self) -> bool:
        return bool(self.node and self.node.is_busy)

    @property
    def is_held(self) -> bool:
        """It takes no user's job until a canary job has proved its revision."""
        if self.trial:
            return self.trial.was_held
        return bool(self.node and self.node.reason in (protocol.AWAITS_CANARY, protocol.FAILED_CANARY))

    @property
    def is_serving(self) -> bool:
        """Users' jobs may start on it, now or as soon as it answers again."""
        is_open = self.node and not self.node.is_closed and "DOWN" not in self.node.state
        return self.is_ready and not self.is_held and bool(is_open or self.trial)


class NodeSet(NamedTuple):
    object_name: str
    name: str
    """In Slurm."""
    revision: str
    """The one that its workers should have."""
    replicas: int
    workers: Sequence[Worker]
    max_unavailable: int = 0
    """0 if the agent replaces none of its workers."""
    min_ready_seconds: int = 0
    owner: str = ""
    """Empty for the cluster's own stack. Else a team's id, or the object's name if it is a portal's."""
    is_observed: bool = True
    """Whether Kubernetes has seen its latest change."""
    is_new: bool = False
    """It has not changed since it was created."""
    is_autoscaled: bool = False
    scaling: Scaling | None = None
    """None unless it is the agent that scales it."""

    @property
    def outdated(self) -> list[Worker]:
        """Those that the agent has yet to replace. One whose revision it cannot tell would be replaced for ever."""
        staying = (worker for worker in self.workers if not worker.is_stopping)
        return [worker for worker in staying if worker.revision not in ("", self.revision) and self.max_unavailable]

    @property
    def updated(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.revision == self.revision and not worker.is_stopping]


def seconds(timestamp: str) -> float:
    return datetime.strptime(timestamp, "%Y-%m-%dT%H:%M:%S%z").timestamp()


def ready_since(pod: Json) -> float | None:
    ready = (
        each for each in pod["status"].get("conditions", []) if (each["type"], each["status"]) == ("Ready", "True")
    )
    return next((seconds(each["lastTransitionTime"]) for each in ready), None)


def _fault(pod: Json, node: Node | None, age: float) -> str:
    status = pod["status"]
    for container in (*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])):
        waiting, ended = container["state"].get("waiting", {}), container.get("lastState", {}).get("terminated")
        reason = waiting.get("reason", "")
        if ended and not container["ready"] and (reason == "CrashLoopBackOff" or container["restartCount"] > 1):
            said = ended.get("message", "").strip().rpartition("\n")[2][:200]
            return (
                f"its container {container['name']} keeps ending with status {ended['exitCode']}"
                + f", since {said}" * bool(said)
            )
        if ("Image" in reason or reason.endswith("Error")) and age > _PULL_PATIENCE:
            return f"its container {container['name']} is in {reason}: {waiting.get('message', '')}"
    # For a moment, Slurm also refuses a worker that differs from the node of its predecessor.
    is_refused = node and "INVALID" in node.state and status.get("phase") == "Running" and age > 2 * _PULL_PATIENCE
    return f"Slurm refuses its node: {node.reason}" if node and is_refused else ""


def node_name(pod: Json) -> str:
    """An operator that adopts a plain worker labels it with a name that its node does not have."""
    labels = pod["metadata"]["labels"]
    by_operator = "" if protocol.CLUSTER_LABEL in labels else labels.get("nodeset.slinky.slurm.net/pod-hostname")
    return by_operator or protocol.node_name(pod)


def _worker(pod: Json, nodes: Mapping[str, Node], trials: Mapping[str, Trial], now: float) -> Worker:
    metadata, labels = pod["metadata"], pod["metadata"]["labels"]
    name = node_name(pod)
    created, node = seconds(metadata["creationTimestamp"]), nodes.get(name)
    return Worker(
        pod=metadata["name"],
        uid=metadata["uid"],
        revision=_hash(labels.get(protocol.REVISION_LABEL) or labels.get(protocol.OPERATORS_REVISION_LABEL, "")),
        node_name=name,
        node=node,
        trial=trials.get(name),
        machine=pod["spec"].get("nodeName", ""),
        created=created,
        ready_since=ready_since(pod),
        is_stopping="deletionTimestamp" in metadata,
        fault=_fault(pod, node, now - created),
        lacks_machine=any(each.get("reason") == "Unschedulable" for each in pod["status"].get("conditions", [])),
    )


def _hash(revision: str) -> str:
    """Some kinds put their own name before it."""
    return revision.rpartition("-")[2]


def _scaling(text: str) -> Scaling:
    """A team on a newer release may have written more."""
    given = json.loads(text)
    return Scaling(*(given[field] for field in Scaling._fields))


def by_owner(items: Sequence[Json]) -> dict[str, list[Json]]:
    found = defaultdict(list)
    for item in items:
        for owner in item["metadata"].get("ownerReferences", []):
            found[owner["uid"]].append(item)
    return found


def name_and_owner(workload: Json) -> tuple[str, str]:
    metadata = workload["metadata"]
    labels, host_name = metadata.get("labels", {}), workload["spec"].get("template", {}).get("spec", {}).get("hostname")
    is_pulumis = any(each["manager"].startswith("pulumi-kubernetes") for each in metadata.get("managedFields", []))
    return (
        labels.get(protocol.NODE_SET_LABEL) or (host_name or "").strip("-") or metadata["name"],
        labels.get(protocol.TEAM_LABEL) or ("" if is_pulumis else metadata["name"]),
    )


def node_set(
    workload: Json,
    pods: Sequence[Json],
    revisions: Sequence[Json],
    nodes: Mapping[str, Node],
    trials: Mapping[str, Trial],
    now: float,
) -> NodeSet:
    """`revisions` are needed only of a DaemonSet, whose status does not name the newest."""
    metadata, spec, status = workload["metadata"], workload["spec"], workload.get("status", {})
    annotations, (name, owner) = metadata.get("annotations", {}), name_and_owner(workload)
    is_on_every_machine = "replicas" not in spec or spec.get("scalingMode") == "DaemonSet"
    replicas = (
        status.get("desiredNumberScheduled", status.get("desired", 0)) if is_on_every_machine else spec["replicas"]
    )
    newest = max(revisions, key=lambda each: each["revision"])["metadata"]["name"] if revisions else ""
    limit = annotations.get(protocol.MAX_UNAVAILABLE, "0")
    staying = [pod for pod in pods if int(pod["metadata"]["labels"].get(protocol.INDEX_LABEL, -1)) < replicas]
    return NodeSet(
        object_name=metadata["name"],
        name=name,
        revision=_hash(status.get("updateRevision") or status.get("nodeSetHash") or newest),
        replicas=replicas,
        workers=[_worker(pod, nodes, trials, now) for pod in staying],
        max_unavailable=math.ceil(int(limit[:-1]) * replicas / 100) if limit.endswith("%") else int(limit),
        min_ready_seconds=spec.get("minReadySeconds", 0),
        owner=owner,
        is_observed=status.get("observedGeneration") == metadata["generation"],
        is_new=metadata["generation"] == 1,
        is_autoscaled=protocol.AUTOSCALED in annotations,
        scaling=_scaling(annotations[protocol.AUTOSCALE]) if protocol.AUTOSCALE in annotations else None,
    )
