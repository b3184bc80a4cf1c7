"""One look at Kubernetes and Slurm. Each part is read when a duty first needs it, and only once."""

from __future__ import annotations

import json
import socket
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Protocol

from . import protocol, trials, workers
from .actions import NotYetError
from .protocol import Declared, Json, Settings, checksum
from .slurm import Configuration, Job, Node, Slurm
from .trials import Trial
from .workers import NodeSet


class Reader(Protocol):
    def get(self, kind: str, name: str) -> Json | None: ...
    def find(self, kind: str, labels: Mapping[str, str] | None = None, bare: bool = False) -> list[Json]: ...


def _answers(pod: Json) -> bool:
    ports = (port["containerPort"] for each in pod["spec"]["containers"] for port in each.get("ports", []))
    if not (address := pod["status"].get("podIP")):
        return False
    try:
        socket.create_connection((address, next(ports, 1)), timeout=2).close()
    except OSError as error:
        return isinstance(error, ConnectionRefusedError)  # which only a machine that runs can say
    return True


class Observation:
    def __init__(self, settings: Settings, api: Reader, slurm: Slurm, known: dict[str, Json] | None = None) -> None:
        """`known` holds the ConfigMaps of earlier looks, so that only those that have changed are fetched."""
        self.settings, self.api, self.slurm, self.now = settings, api, slurm, time.time()
        self._known = {} if known is None else known
        self.refusals: Mapping[str, str] = {}
        """What Slurm has lately said to a step, by the step's key."""

    @cached_property
    def config_map_metadata(self) -> dict[str, Json]:
        return {item["metadata"]["name"]: item["metadata"] for item in self.api.find("ConfigMap", bare=True)}

    def config_map(self, name: str) -> Json | None:
        if not (metadata := self.config_map_metadata.get(name)):
            self._known.pop(name, None)
        elif self._known.get(name, {}).get("metadata", {}).get("resourceVersion") != metadata["resourceVersion"]:
            if not (fetched := self.api.get("ConfigMap", name)):
                raise NotYetError(f"ConfigMap {name} has just gone")
            self._known[name] = fetched
        return self._known.get(name)

    def data(self, name: str) -> dict[str, str]:
        return dict((self.config_map(name) or {}).get("data") or {})

    def declarations(self, purpose: str) -> Json | None:
        """Those in the ConfigMap that the stack writes for this purpose."""
        text = self.data(self.settings.name_of(purpose)).get(protocol.DECLARATIONS)
        found: Json | None = json.loads(text) if text else None
        if found and found["format"] > protocol.FORMAT:
            raise NotYetError("a newer release has written the declarations, and its agent has yet to start")
        return found

    @cached_property
    def declared(self) -> Declared:
        if not (found := self.declarations("declared")):
            raise NotYetError("the stack has declared nothing yet")
        return Declared(**{field: found[field] for field in Declared._fields if field in found})

    @cached_property
    def status(self) -> dict[str, str]:
        return self.data(self.settings.name_of("agent-status"))

    @cached_property
    def declarations_version(self) -> str:
        """Changes whenever a stack writes something for the agent."""
        cluster, found = self.settings.cluster, []
        for name, metadata in sorted(self.config_map_metadata.items()):
            labels = metadata.get("labels", {})
            is_shared = labels.get(protocol.SHARES_LABEL) == cluster and name != f"{cluster}-members"
            if is_shared or labels.get(protocol.DECLARES_LABEL) == cluster:
                found.append((name, metadata["resourceVersion"]))
        return checksum(found)

    @cached_property
    def workloads(self) -> list[Json]:
        """The objects of the cluster's NodeSets, whoever made them."""
        controller = self.settings.controller
        labels = {**self.settings.worker_labels, protocol.CLUSTER_LABEL: controller}
        kinds = self.settings.worker_kinds
        found = [item for kind in kinds if kind != "NodeSet" for item in self.api.find(kind, labels)]
        operators = self.api.find("NodeSet") if "NodeSet" in kinds else []
        return found + [item for item in operators if item["spec"].get("controllerRef", {}).get("name") == controller]

    @cached_property
    def workloads_version(self) -> str:
        return checksum(sorted((item["metadata"]["uid"], item["metadata"]["generation"]) for item in self.workloads))

    @cached_property
    def worker_pods(self) -> list[Json]:
        """In the whole namespace."""
        return self.api.find("Pod", self.settings.worker_labels)

    @cached_property
    def daemon_pods(self) -> list[Json]:
        """The cluster's other pods."""
        return self.api.find("Pod", {protocol.DAEMON_LABEL: self.settings.controller})

    def answering(self, pods: Sequence[Json]) -> list[bool]:
        """For each, whether the agent reaches it over the network."""
        with ThreadPoolExecutor(64) as pool:
            return list(pool.map(_answers, pods))

    @cached_property
    def controller_pod(self) -> Json | None:
        """The active one."""
        if not self.settings.controller_pod:
            return None
        active = (pod for pod in self.daemon_pods if protocol.ACTIVE_LABEL in pod["metadata"]["labels"])
        return next(active, None) or self.api.get("Pod", self.settings.controller_pod)

    @cached_property
    def machine_labels(self) -> dict[str, dict[str, str]]:
        machines = (item["metadata"] for item in self.api.find("Node", bare=True))
        return {machine["name"]: machine.get("labels", {}) for machine in machines}

    @cached_property
    def configuration(self) -> Configuration:
        return self.slurm.configuration()

    @cached_property
    def partitions(self) -> dict[str, dict[str, str]]:
        return self.slurm.partitions()

    @cached_property
    def reservations(self) -> dict[str, dict[str, str]]:
        return self.slurm.reservations()

    @cached_property
    def jobs(self) -> list[Job]:
        return self.slurm.jobs()

    @cached_property
    def trials(self) -> list[Trial]:
        if not (found := list(trials.among(self.reservations, self.settings.cluster))):
            return []
        jobs = self.slurm.canary_jobs([trial.name for trial in found])
        return [each._replace(job=jobs.get(each.name), has_partition=each.name in self.partitions) for each in found]

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """The hidden ones too."""
        self.trials  # noqa: B018 # first, so that a job that has ended shows what it did to its node
        return {node.name: node for node in self.slurm.nodes(with_hidden=True)}

    @cached_property
    def node_sets(self) -> list[NodeSet]:
        workloads, pods = self.workloads, workers.by_owner(self.worker_pods)
        has_daemon_set = any("desiredNumberScheduled" in item.get("status", {}) for item in workloads)
        revisions = workers.by_owner(
            self.api.find("ControllerRevision", self.settings.worker_labels) if has_daemon_set else []
        )
        by_node = {trial.node_name: trial for trial in self.trials}
        return [
            workers.node_set(item, pods[uid], revisions[uid], self.nodes, by_node, self.now)
            for item in workloads
            for uid in [item["metadata"]["uid"]]
        ]
