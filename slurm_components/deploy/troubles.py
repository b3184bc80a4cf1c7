"""Why slurmctld or a worker takes no jobs, and what to run next."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from slurm_components.backends.common.conditions import refused
from slurm_components.deploy.inspection import Inspection
from slurm_components.findings import masked
from slurm_components.kube import diagnosis
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json
from slurm_components.rules.queue import Job, Node
from slurm_components.rules.views import NodeSetView, PodView
from slurm_components.slurmconf import health_check

_JOBS_SHOWN = 5
_RECENT = timedelta(hours=1)
_STARTING = "slurm-components:starting"
# How the library and the operators begin the reason of a node that they replace or remove.
_BY_MACHINERY = ("slurm-components:", "slurm-operator:")


class Trouble(NamedTuple):
    subject: str
    cause: str
    next_command: str
    is_fault: bool = True
    """False for what a roll brings about and ends by itself, and for what is long past."""


def _end(job: Job) -> str:
    return f"ends by {datetime.fromtimestamp(job.ends, UTC):%Y-%m-%d %H:%M} UTC" if job.ends else "no time limit"


def _awaited(jobs: Sequence[Job]) -> str:
    latest = sorted(jobs, key=lambda job: (not job.ends, job.ends), reverse=True)
    more = [f"{len(jobs) - _JOBS_SHOWN} more"] * (len(jobs) > _JOBS_SHOWN)
    return "waits for " + ", ".join([*(f"job {job.id} ({_end(job)})" for job in latest[:_JOBS_SHOWN]), *more])


@dataclass(frozen=True)
class Examination:
    live: Inspection
    context: str | None
    nodes: Sequence[Node] | None
    """None if slurmctld does not answer."""
    jobs: Sequence[Job]
    unanswered: str
    """Why, if slurmctld was asked in vain."""

    def _kubectl(self, *words: str) -> str:
        context = [f"--context={self.context}"] if self.context else []
        return shlex.join(["kubectl", *context, f"--namespace={self.live.kube.namespace}", *words])

    def _slurm(self, *words: str) -> str:
        return self._kubectl("exec", self.live.site.names.controller_pod, "--container=slurmctld", "--", *words)

    def _of_pod(self, subject: str, pod: str) -> Trouble:
        cause = diagnosis.trouble(self.live.found.objects["Pod"][pod])
        if crashed := re.match(r"(\S+) exited with", cause):
            command = self._kubectl("logs", pod, f"--container={crashed[1]}", "--previous")
        else:
            command = self._kubectl("describe", "pod", pod)
        return Trouble(subject, masked(cause) or "its pod is still starting", command)

    def _of_missing_pods(self, subject: str, kind: str, name: str, cause: str) -> Trouble:
        events = [] if "Pod" in self.live.snapshot.skipped else diagnosis.warnings(self.live.kube, name)
        return Trouble(subject, ": ".join([cause, *events[-1:]]), self._kubectl("describe", kind.lower(), name))

    def of_controller(self, pods: Sequence[PodView]) -> Iterator[Trouble]:
        if not pods and not self.live.site.cluster.controller.external:
            yield self._of_missing_pods("slurmctld", "StatefulSet", self.live.site.names.slurmctld, "it has no pod")
        elif pods and not pods[0].is_ready:
            yield self._of_pod("slurmctld", pods[0].name)
        elif self.nodes is None:
            command = ("logs", pods[0].name, "--all-containers") if pods else ("get", "pods")
            yield Trouble("slurmctld", f"cannot be asked: {self.unanswered}", self._kubectl(*command))

    def of_other_daemons(self) -> Iterator[Trouble]:
        """Those whose pods fail, not those that only restart."""
        names, pods = self.live.site.names, self.live.found.objects.get("Pod", {})
        starts = (names.slurmdbd, names.slurmrestd, names.of("mariadb"), names.of("login"))
        for name, pod in pods.items():
            if name.startswith(starts) and not diagnosis.is_ready(pod) and diagnosis.trouble(pod):
                yield self._of_pod(name, name)

    def _of_node(self, node: Node) -> Iterator[Trouble]:
        show = self._slurm("scontrol", "show", "node", node.name)
        if "INVALID" in node.state:
            yield Trouble(node.name, refused(node), show)
        elif not node.works:
            yield Trouble(node.name, f"is down: {node.reason or 'it does not respond'}", show)
        elif node.reason == _STARTING:
            yield Trouble(node.name, "has registered, but has not finished starting", show)
        elif node.reason.startswith(_BY_MACHINERY):
            jobs = [job for job in self.jobs if node.name in job.nodes]
            cause = f"is being replaced or removed, and {_awaited(jobs)}" if jobs else f"is drained: {node.reason}"
            yield Trouble(node.name, cause, self._slurm("squeue", f"--nodelist={node.name}"), is_fault=False)
        elif node.reason.startswith(health_check.REASON) and health_check.FILE in self.live.snapshot.live.conf:
            yield Trouble(node.name, f"is drained until it passes the {node.reason}", show)
        elif "DRAIN" in node.state:
            resume = self._slurm("scontrol", "update", f"nodename={node.name}", "state=resume")
            yield Trouble(node.name, f"is drained: {node.reason}", resume)

    def _of_restart(self, subject: str, pod: Json) -> Iterator[Trouble]:
        """Its node looks well again, but its jobs are gone."""
        for container in dig(pod, "status", "containerStatuses") or []:
            if (
                container["name"] == "slurmd"
                and container["ready"]
                and (ended := dig(container, "lastState", "terminated"))
            ):
                when = datetime.fromisoformat(ended["finishedAt"])
                how = "for lack of memory" if ended.get("reason") == "OOMKilled" else f"with status {ended['exitCode']}"
                cause = f"was killed {how} at {when:%Y-%m-%d %H:%M} UTC, and so were its jobs"
                logs = self._kubectl("logs", pod["metadata"]["name"], "--container=slurmd", "--previous")
                yield Trouble(subject, cause, logs, is_fault=datetime.now(UTC) - when < _RECENT)

    def of_node_set(self, node_set: NodeSetView, pods: Sequence[PodView]) -> Iterator[Trouble]:
        nodes = {node.name: node for node in self.nodes or ()}
        for pod in pods:
            subject, raw = pod.node_name or pod.name, self.live.found.objects["Pod"][pod.name]
            yield from self._of_restart(subject, raw)
            of_node = list(self._of_node(nodes[pod.node_name])) if pod.node_name in nodes else []
            if dig(raw, "metadata", "deletionTimestamp"):
                is_lost = any("NOT_RESPONDING" in nodes[each.subject].state for each in of_node)
                yield from (each._replace(is_fault=is_lost) for each in of_node)
            elif not pod.is_ready and (diagnosis.trouble(raw) or not of_node):
                yield self._of_pod(subject, pod.name)
            elif self.nodes is not None and pod.node_name not in nodes:
                yield Trouble(subject, "has not registered with slurmctld", self._kubectl("logs", pod.name))
            else:
                yield from of_node
        if len(pods) < node_set.wanted and "Pod" not in self.live.snapshot.skipped:
            cause = f"{node_set.wanted - len(pods)} of {node_set.wanted} workers have no pod"
            yield self._of_missing_pods(node_set.name, *node_set.key, cause)
