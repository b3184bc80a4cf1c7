"""Replaces a cluster's outdated workers, and ends when none is left. Argument: the selector of their objects."""

from __future__ import annotations

import hashlib
import math
import re
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from . import kubernetes_api
from .roll_annotations import INDEX_LABEL, MAX_UNAVAILABLE, node_name
from .roll_plan import Step, Worker, next_step

_REASON = "slurm-components: waiting to be replaced"


def _seconds_since(timestamp: str) -> float:
    then = datetime.strptime(timestamp, "%Y-%m-%dT%H:%M:%S%z")
    return (datetime.now(timezone.utc) - then).total_seconds()  # noqa: UP017 (Python 3.9)


def _slurm_nodes() -> dict[str, str]:
    """Each node's line."""
    lines = subprocess.check_output(["scontrol", "--all", "--oneliner", "show", "nodes"], text=True)
    return {match[1]: match[0] for match in re.finditer(r"(?m)^NodeName=(\S+).*", lines)}


def _worker(pod: Any, workload: Any, revision: str, nodes: dict[str, str]) -> Worker:
    metadata, line = pod["metadata"], nodes.get(node_name(pod), "")
    state = match[1] if (match := re.search(r" State=(\S+)", line)) else "DRAIN"
    ready = [c for c in pod["status"].get("conditions", []) if (c["type"], c["status"]) == ("Ready", "True")]
    settling = workload["spec"].get("minReadySeconds", 0)
    is_settling = bool(ready and settling) and _seconds_since(ready[0]["lastTransitionTime"]) < settling
    return Worker(
        pod=metadata["name"],
        node=node_name(pod),
        # A StatefulSet's pods have their revision's whole name here, and a DaemonSet's only its end.
        is_outdated=not revision.endswith(metadata["labels"]["controller-revision-hash"]),
        is_stopping="deletionTimestamp" in metadata,
        is_available=bool(ready) and not is_settling,
        is_settling=is_settling,
        age_seconds=_seconds_since(metadata["creationTimestamp"]) - settling,
        is_busy=bool(re.search("ALLOCATED|MIXED|COMPLETING", state)),
        is_drained="DRAIN" in state,
        is_drained_for_roll=f" Reason={_REASON}" in line,
    )


def _by_owner(items: list[Any]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for item in items:
        for owner in item["metadata"].get("ownerReferences", []):
            found[owner["uid"]].append(item)
    return found


def _apply(step: Step, pods: list[Any]) -> None:
    for workers, change in ((step.drain, ["state=drain", f"reason={_REASON}"]), (step.undrain, ["state=undrain"])):
        if nodes := ",".join(worker.node for worker in workers):
            print(change[0].removeprefix("state="), nodes, flush=True)
            subprocess.run(["scontrol", "update", f"nodename={nodes}", *change], check=True)
    uids = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in pods}
    for worker in step.delete:
        print("replace", worker.pod, flush=True)
        kubernetes_api.request("api/v1", f"pods/{worker.pod}", "DELETE", {"preconditions": {"uid": uids[worker.pod]}})


def _refresh_scripts(selector: str) -> None:
    """A kubelet renews a pod's ConfigMaps once a minute, or when the pod changes. A worker should leave by today's."""
    version = hashlib.sha256(Path(__file__).with_name("leave.sh").read_bytes()).hexdigest()[:10]
    pods = kubernetes_api.request("api/v1", f"pods?labelSelector={selector}")["items"]
    for metadata in (pod["metadata"] for pod in pods):
        with suppress(HTTPError):  # it has gone meanwhile
            changes = {"metadata": {"annotations": {"slurm-components/scripts": version}}}
            kubernetes_api.request("api/v1", f"pods/{metadata['name']}", "PATCH", changes)
    time.sleep(2)


def _advance(selector: str) -> bool:
    """Take one step in each NodeSet. Returns whether any has further steps to take."""

    def find(group: str, kind: str) -> list[Any]:
        return list(kubernetes_api.request(group, f"{kind}?labelSelector={selector}")["items"])

    workloads = find("apis/apps/v1", "statefulsets") + find("apis/apps/v1", "daemonsets")
    revisions, all_pods = _by_owner(find("apis/apps/v1", "controllerrevisions")), _by_owner(find("api/v1", "pods"))
    nodes, is_unfinished = _slurm_nodes(), False
    for workload in workloads:
        metadata, status = workload["metadata"], workload["status"]
        if status.get("observedGeneration") != metadata["generation"]:
            is_unfinished = True
            continue
        replicas = workload["spec"].get("replicas", status.get("desiredNumberScheduled"))
        pods = [
            pod for pod in all_pods[metadata["uid"]] if int(pod["metadata"]["labels"].get(INDEX_LABEL, -1)) < replicas
        ]
        newest = max(revisions[metadata["uid"]], key=lambda each: each["revision"])["metadata"]["name"]
        workers = [_worker(pod, workload, newest, nodes) for pod in pods]
        if not (limit := metadata.get("annotations", {}).get(MAX_UNAVAILABLE, "")):
            workers = [worker._replace(is_outdated=False) for worker in workers]
        count = math.ceil(int(limit[:-1]) * replicas / 100) if limit.endswith("%") else int(limit or 0)
        _apply(next_step(workers, replicas, count), pods)
        is_unfinished |= any(worker.is_outdated and not worker.is_stopping for worker in workers)
    return is_unfinished


def main(selector: str) -> None:
    _refresh_scripts(selector)
    while True:
        start = time.monotonic()
        try:
            if not _advance(selector):
                return
        except (OSError, subprocess.CalledProcessError) as error:
            print(error, flush=True)
        # Asking takes a tenth of the time at most, however large the cluster is.
        time.sleep(min(30, max(0.3, 9 * (time.monotonic() - start))))


if __name__ == "__main__":
    main(*sys.argv[1:])
