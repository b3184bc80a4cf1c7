"""Says why pods are not running, from their state, their events and their last log lines."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from slurm_components.findings import masked, printable
from slurm_components.kube.errors import UnavailableError
from slurm_components.model.plain_data import Json

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube

_LOG_LINES = 12
_PODS_SHOWN = 3
_FATAL = re.compile("fatal:|slurmd initialization failed|reconfigure failed")


def is_ready(pod: Json) -> bool:
    conditions = pod.get("status", {}).get("conditions", [])
    ready = any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)
    return ready and "deletionTimestamp" not in pod["metadata"]


def _containers(pod: Json) -> list[Json]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def _causes(pod: Json) -> Iterator[str]:
    for condition in pod.get("status", {}).get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            yield f"cannot be scheduled: {condition.get('message', '')}"
    for container in _containers(pod):
        waiting = container["state"].get("waiting", {})
        ended = container["state"].get("terminated") or container.get("lastState", {}).get("terminated")
        if ended and ended["exitCode"] and not container["ready"]:
            cause = (ended.get("message") or "").strip().rpartition("\n")[2][:200] or ended.get("reason")
            yield f"{container['name']} exited with {ended['exitCode']} ({cause})"
        if waiting.get("reason") not in (None, "PodInitializing", "ContainerCreating"):
            yield f"{container['name']} is in {waiting['reason']}: {waiting.get('message', '')}"


def trouble(pod: Json) -> str:
    """Why it does not run. Empty if it only needs time."""
    return "; ".join(_causes(pod))


def summary(pods: list[Json]) -> str:
    """One line for a progress report."""
    for pod in pods:
        if not is_ready(pod):
            return f"pod {pod['metadata']['name']}: {next(_causes(pod), 'starting')}"
    return "rolling out" if pods else "no pod yet"


def _logs(kube: "Kube", pod: Json) -> Iterator[str]:
    for container in _containers(pod):
        # A daemon may write to a pipe that the logfile container prints.
        if (container["ready"] and container["name"] != "logfile") or not container.get("containerID"):
            continue
        for previous in (False, True):
            with suppress(UnavailableError):
                if text := kube.log(pod["metadata"]["name"], container["name"], previous, _LOG_LINES).strip():
                    yield f"last lines of {container['name']}:"
                    # A parse error of slurmdbd quotes the line.
                    yield from ("  " + masked(line) for line in text.splitlines())
                    break


def fatal_log(kube: "Kube", pod: str, daemon: str, seconds: int | None = None) -> str:
    """The daemon's log of the last `seconds`, if it says that the daemon could not start."""
    for container, previous in ((daemon, False), ("logfile", False), (daemon, True)):
        with suppress(UnavailableError):
            if _FATAL.search(log := kube.log(pod, container, previous, 200, seconds)):
                return log
    return ""


def _events(kube: "Kube") -> list[Json]:
    return sorted(kube.find("Event"), key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "")


def warnings(kube: "Kube", name: str) -> list[str]:
    """Of the object with this name, oldest first."""
    with suppress(UnavailableError):
        own = (event for event in _events(kube) if event["involvedObject"].get("name") == name)
        return [event.get("message", "") for event in own if event.get("type") == "Warning"]
    return []


def _explain(kube: "Kube", find_pods: Callable[[], list[Json]], owners: set[str]) -> Iterator[str]:
    pods = find_pods()
    stuck = ([pod for pod in pods if not is_ready(pod)] or pods)[:_PODS_SHOWN]
    if not pods:
        yield "There is no pod. Is the operator running, if there is one? On a bare control plane, set 'wait: none'."
    subjects = set(owners)
    claims = set()
    for pod in stuck:
        subjects.add(pod["metadata"]["name"])
        claims |= {
            v["persistentVolumeClaim"]["claimName"]
            for v in pod["spec"].get("volumes", [])
            if "persistentVolumeClaim" in v
        }
        yield f"pod {pod['metadata']['name']} is {pod['status'].get('phase')}"
        yield from (f"  {line}" for line in (*_causes(pod), *_logs(kube, pod)))
    lines = {}
    for event in _events(kube):
        subject = event["involvedObject"]
        name = subject.get("name")
        # Why a claim does not bind is often only a normal event.
        if name in claims or (name in subjects and event.get("type") == "Warning"):
            lines[subject["kind"], name, event.get("reason")] = (
                f"event on {subject['kind']} {name}: {event.get('message')}"
            )
    yield from list(lines.values())[-8:]


def _shown(explanation: Iterator[str]) -> list[str]:
    lines = []
    try:
        for line in explanation:
            lines.append(line)
    except UnavailableError as error:
        lines.append(str(error))
    return [f"  {printable(line)[:400]}" for line in lines]


def describe(kube: "Kube", pod: Json) -> list[str]:
    """Several lines on one pod."""
    return _shown(_explain(kube, lambda: [pod], set()))


def explain(kube: "Kube", labels: Mapping[str, str], *owners: str) -> str:
    """Several lines on the pods with these labels, and on the objects that should create them."""
    return "\n".join(_shown(_explain(kube, lambda: kube.find("Pod", labels), set(owners))))
