"""Frees the pods of a machine that is dead or cut off, which Kubernetes would keep for ever.

A pod is lost once Kubernetes has given up on its machine, and the pod itself has then been silent for a while. A
machine whose kubelet alone is down keeps its workers, and they keep their jobs.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress

from ..actions import Delete, NotYetError, Plan, Step, update_nodes
from ..daemons import daemon_of, has_state_claim
from ..observation import Observation
from ..protocol import FAILED, LOST, TAKES_TURNS, Json, Note
from ..slurm import Node
from ..workers import by_owner, node_name, ready_since, seconds

SILENT_SECONDS = 30
"""Within this time, fence.py has stopped the jobs of a worker that is only cut off."""
_SILENT_SINCE = "silent-pods.json"
_OF_NO_USE_WHEN_UNREADY = ("slurmctld", "slurmdbd")
"""Their Services have dropped them, so they go even if they answer."""


def _condition(pod: Json, kind: str) -> Json:
    return next((each for each in pod["status"].get("conditions", []) if each["type"] == kind), {})


def _has_silent_kubelet(pod: Json) -> bool:
    """A kubelet never calls a pod unready whose containers are ready. Kubernetes does, once the kubelet is silent."""
    ready, has_ready_containers = _condition(pod, "Ready"), _condition(pod, "ContainersReady").get("status") == "True"
    return has_ready_containers and ready.get("status") == "False" and ready.get("reason") != "ReadinessGatesNotReady"


def _suspects(pods: list[Json]) -> list[Json]:
    """A pod that was not ready shows nothing of its machine. Its neighbours may, or else its eviction minutes later."""
    machines = {pod["spec"]["nodeName"] for pod in pods if _has_silent_kubelet(pod)}
    return [
        pod
        for pod in pods
        if pod["spec"].get("nodeName") in machines
        or (ready_since(pod) is None and _condition(pod, "DisruptionTarget").get("reason") == "DeletionByTaintManager")
    ]


def _forgetting(pod: Json) -> Delete:
    return Delete("Pod", pod["metadata"]["name"], pod["metadata"]["uid"], is_forced=True)


def _of_worker(pod: Json, node: Node | None) -> Step:
    """Slurm requeues the jobs of a node that is down. A drain that somebody else has made keeps its reason."""
    reason = node.reason if node and node.is_closed_by_others else LOST
    return Step([*update_nodes([node.name] if node else [], "state=down", f"reason={reason}"), _forgetting(pod)])


def _danger(seen: Observation, pod: Json) -> str:
    """Of a successor, while this pod may still be running."""
    daemon = daemon_of(pod)
    if daemon == "slurmctld":
        takes_turns = any(TAKES_TURNS in each.get("command", ()) for each in pod["spec"]["containers"])
        return "" if has_state_claim(pod) and takes_turns else "a second slurmctld could start the same jobs"
    claim = seen.api.get("PersistentVolumeClaim", f"data-{pod['metadata']['name']}") if daemon == "mariadb" else None
    is_shared = "ReadWriteMany" in (claim or {}).get("status", {}).get("accessModes", [])
    return "a second MariaDB could write to the same volume" * is_shared


def _note(pod: Json, danger: str) -> Note:
    name, namespace, machine = pod["metadata"]["name"], pod["metadata"]["namespace"], pod["spec"]["nodeName"]
    command = f"kubectl --namespace={namespace} delete pod {name} --force"
    text = f"its machine {machine} does not answer, and {danger}. Make sure that {machine} is off, and run: {command}"
    return Note(FAILED, f"pod {name}", text, is_for_teams=True)


def _of_workers(seen: Observation, pods: list[Json], lost: set[str]) -> Iterator[Step]:
    for pod in pods:
        node, created = seen.nodes.get(node_name(pod)), seconds(pod["metadata"]["creationTimestamp"])
        # An agent that was killed after it had told Slurm must go on, also if the machine is back by now.
        was_begun = node and node.reason == LOST and created < node.reason_since - SILENT_SECONDS
        if pod["metadata"]["uid"] in lost or was_begun:
            yield _of_worker(pod, node if node and "FUTURE" not in node.state else None)


def _waiting_for_database(daemons: list[Json], since: dict[str, int]) -> Iterator[Step]:
    """slurmdbd would wait a quarter of an hour for a MariaDB that has gone silent, and slurmctld for slurmdbd."""
    silent = [since.get(pod["metadata"]["uid"], 0) for pod in daemons if daemon_of(pod) == "mariadb"]
    for pod in daemons:
        if daemon_of(pod) == "slurmdbd" and seconds(pod["metadata"]["creationTimestamp"]) < max(silent, default=0):
            yield Step([_forgetting(pod)])


def plan(seen: Observation) -> Plan:
    by_workload = by_owner(seen.worker_pods)
    workers = [pod for workload in seen.workloads for pod in by_workload[workload["metadata"]["uid"]]]
    suspects = _suspects([*workers, *seen.daemon_pods])
    answers = zip(suspects, seen.answering(suspects))
    silent = [pod["metadata"]["uid"] for pod, does in answers if not does or daemon_of(pod) in _OF_NO_USE_WHEN_UNREADY]
    earlier = json.loads(seen.status.get(_SILENT_SINCE, "{}"))
    since = {uid: earlier.get(uid, int(seen.now)) for uid in silent}
    lost = {uid for uid in silent if seen.now > since[uid] + SILENT_SECONDS}
    daemons = [(pod, _danger(seen, pod)) for pod in seen.daemon_pods if pod["metadata"]["uid"] in lost]
    steps = [Step([_forgetting(pod)]) for pod, danger in daemons if not danger]
    steps += _waiting_for_database(seen.daemon_pods, since)
    with suppress(NotYetError):  # workers wait for slurmctld, which may have been on that machine
        steps += _of_workers(seen, workers, lost)
    return Plan(steps, [_note(pod, danger) for pod, danger in daemons if danger], {_SILENT_SINCE: json.dumps(since)})
