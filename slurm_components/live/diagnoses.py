"""Why slurmctld or a worker takes no jobs, and what to run next."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from slurm_components.agent.protocol import AWAITS_CANARY, BY_MACHINERY, FAILED, FAILED_CANARY, UNHEALTHY
from slurm_components.agent.slurm import Job, Node
from slurm_components.backends.shared import agent, agent_reports
from slurm_components.backends.shared.conditions import refused
from slurm_components.backends.shared.labels import TASK_LABEL
from slurm_components.backends.shared.slurm_client import active_pod
from slurm_components.findings import masked
from slurm_components.kube import diagnosis
from slurm_components.kube.manifests import dig
from slurm_components.live.inspection import Inspection
from slurm_components.model.plain_data import Json
from slurm_components.rules.views import NodeSetView, PodView

_JOBS_SHOWN = 5
_RECENT = timedelta(hours=1)
_STARTING = "slurm-components:starting"


class Diagnosis(NamedTuple):
    subject: str
    cause: str
    next_command: str
    is_fault: bool = True
    """False for what a roll brings about, for what a person has chosen, and for what is long past."""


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

    def kubectl(self, *words: str) -> str:
        context = [f"--context={self.context}"] if self.context else []
        return shlex.join(["kubectl", *context, f"--namespace={self.live.kube.namespace}", *words])

    def in_slurmctld(self, *words: str) -> str:
        pod = active_pod(self.live.found.objects.get("Pod", {}).values(), self.live.stack.names)
        return self.kubectl("exec", pod, "--container=slurmctld", "--", *words)

    def _of_pod(self, subject: str, pod: str) -> Diagnosis:
        cause = diagnosis.trouble(self.live.found.objects["Pod"][pod])
        if crashed := re.match(r"(\S+) exited with", cause):
            command = self.kubectl("logs", pod, f"--container={crashed[1]}", "--previous")
        else:
            command = self.kubectl("describe", "pod", pod)
        return Diagnosis(subject, masked(cause) or "its pod is still starting", command)

    def _of_missing_pods(self, subject: str, kind: str, name: str, cause: str) -> Diagnosis:
        events = [] if "Pod" in self.live.snapshot.skipped else diagnosis.warnings(self.live.kube, name)
        return Diagnosis(subject, ": ".join([cause, *events[-1:]]), self.kubectl("describe", kind.lower(), name))

    def of_controller(self, pods: Sequence[PodView]) -> Iterator[Diagnosis]:
        if not pods and not self.live.stack.cluster.controller.external:
            yield self._of_missing_pods("slurmctld", "StatefulSet", self.live.stack.names.slurmctld, "it has no pod")
        elif unready := [pod.name for pod in pods if not pod.is_ready]:
            yield from (self._of_pod("slurmctld" if len(pods) == 1 else name, name) for name in unready)
        elif self.nodes is None:
            command = ("logs", pods[0].name, "--all-containers") if pods else ("get", "pods")
            yield Diagnosis("slurmctld", f"cannot be asked: {self.unanswered}", self.kubectl(*command))

    def of_other_daemons(self) -> Iterator[Diagnosis]:
        """Those whose pods fail, not those that only restart."""
        names, pods = self.live.stack.names, self.live.found.objects.get("Pod", {})
        starts = (names.slurmdbd, names.slurmrestd, names.of("mariadb"), names.of("login"))
        for name, pod in pods.items():
            if name.startswith(starts) and not diagnosis.is_ready(pod) and diagnosis.trouble(pod):
                yield self._of_pod(name, name)

    def of_agent(self) -> Iterator[Diagnosis]:
        stack, kube = self.live.stack, self.live.kube
        name, pods = stack.names.of(agent.ROLE), self.live.found.objects.get("Pod")
        if pods is None or not self.live.found.get("ConfigMap", name):
            return
        own = [pod for pod in pods.values() if dig(pod, "metadata", "labels", TASK_LABEL) == name]
        if not any(map(diagnosis.is_ready, own)):
            cause = f"is down, so jobs go on but changes wait: {diagnosis.summary(own)}"
            yield Diagnosis("the agent", masked(cause), self.kubectl("describe", "deployment", name))
            return
        status = dig(kube.get("ConfigMap", stack.names.of(agent.STATUS)), "data") or {}
        for note in (note for loop in ("cluster", "records") for note in agent_reports.notes_in(status, loop)):
            logs = self.kubectl("logs", note.pod or f"deployment/{name}")
            yield Diagnosis(note.subject, masked(note.text), logs, is_fault=note.state == FAILED)

    def _of_node(self, node: Node) -> Iterator[Diagnosis]:
        show = self.in_slurmctld("scontrol", "show", "node", node.name)
        if "INVALID" in node.state:
            yield Diagnosis(node.name, refused(node), show)
        elif not node.works:
            yield Diagnosis(node.name, f"is down: {node.reason or 'it does not respond'}", show)
        elif node.reason == _STARTING:
            yield Diagnosis(node.name, "has registered, but has not finished starting", show)
        elif node.reason in (AWAITS_CANARY, FAILED_CANARY):
            return  # the agent's note says more
        elif node.reason.startswith(BY_MACHINERY):
            jobs = [job for job in self.jobs if node.name in job.nodes]
            cause = f"is being replaced or removed, and {_awaited(jobs)}" if jobs else f"is drained: {node.reason}"
            yield Diagnosis(node.name, cause, self.in_slurmctld("squeue", f"--nodelist={node.name}"), is_fault=False)
        elif node.reason.startswith(UNHEALTHY):
            yield Diagnosis(node.name, f"is drained until it passes the {node.reason}", show)
        elif "DRAIN" in node.state:
            resume = self.in_slurmctld("scontrol", "update", f"nodename={node.name}", "state=resume")
            yield Diagnosis(node.name, f"is drained: {node.reason}", resume, is_fault=node.is_drained_by_slurm)

    def _of_restart(self, subject: str, pod: Json) -> Iterator[Diagnosis]:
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
                logs = self.kubectl("logs", pod["metadata"]["name"], "--container=slurmd", "--previous")
                yield Diagnosis(subject, cause, logs, is_fault=datetime.now(UTC) - when < _RECENT)

    def of_node_set(self, node_set: NodeSetView, pods: Sequence[PodView]) -> Iterator[Diagnosis]:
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
                yield Diagnosis(subject, "has not registered with slurmctld", self.kubectl("logs", pod.name))
            else:
                yield from of_node
        if len(pods) < node_set.wanted and "Pod" not in self.live.snapshot.skipped:
            cause = f"{node_set.wanted - len(pods)} of {node_set.wanted} workers have no pod"
            yield self._of_missing_pods(node_set.name, *node_set.key, cause)
