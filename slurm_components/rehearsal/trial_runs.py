"""Runs one trial of a rehearsal, as a Job that removes itself even if this process is killed."""

import re
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from slurm_components import scripts
from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared.conditions import seconds_until_next_look
from slurm_components.backends.shared.trials import GIVEN, Trial
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json, merge

LABEL = f"{PREFIX}/rehearsal"
"""The only label of its objects, so that no selector of a member matches them."""
OWN_CONFIG_MAP = "(its own)"
"""In a trial's pod, it stands for the name of the ConfigMap with its files."""

_MOST_LINES = 10**7
_PATIENCE = 15
"""Seconds, in which a kubelet tries twice to pull an image or to mount a volume."""
_CERTAIN_PULL_FAILURE = re.compile(r"(?i)InvalidImageName|ErrImageNeverPull|not found|manifest unknown|no match")
_NO_SHELL = re.compile(r'"sh".*(not found|no such file)')


class TrialResult(NamedTuple):
    verdict: Literal["passed", "failed", "no image", "unknown"]
    said: str = ""
    output: str = ""


def given_files(trial: Trial, files: Mapping[str, str]) -> dict[str, str]:
    """What the pod finds in `GIVEN`."""
    hooks = {f"hook-{number}": text for number, text in enumerate(trial.hooks.values())}
    return {
        "rehearse.sh": scripts.text("rehearse.sh"),
        **hooks,
        **trial.code,
        **{f"file-{name}": text for name, text in files.items()},
    }


def _without_service_account(kube: Kube, pod: Json) -> Json:
    """A cloud may give the account's pods its credentials. Only its secrets for pulling images are needed."""
    pod = dict(pod)
    if (name := pod.pop("serviceAccountName", None)) and "imagePullSecrets" not in pod:
        if not (account := kube.get("ServiceAccount", name)):
            raise UnavailableError(f"there is no service account {name!r} yet")
        pod["imagePullSecrets"] = account.get("imagePullSecrets", [])
    return pod


def _create(kube: Kube, metadata: Json, trial: Trial, files: Mapping[str, str], timeout: int) -> None:
    name, pod = metadata["name"], _without_service_account(kube, trial.pod)
    if trial.daemon:
        mount = {"volumeMounts": [{"name": "given", "mountPath": GIVEN}]}
        own = {"configMap": {"name": name}}
        volumes = [*pod["volumes"], {"name": "given", "configMap": {"name": OWN_CONFIG_MAP}}]
        pod["volumes"] = [each | own if dig(each, "configMap", "name") == OWN_CONFIG_MAP else each for each in volumes]
        pod["containers"] = [merge(pod["containers"][0], mount)]
    spec = {
        "backoffLimit": 0,
        "activeDeadlineSeconds": timeout + _PATIENCE,
        "ttlSecondsAfterFinished": _PATIENCE,
        "template": {"metadata": {"labels": metadata["labels"]}, "spec": pod},
    }
    if not (job := kube.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})):
        raise UnavailableError(f"there is no namespace {kube.namespace!r} yet")
    if trial.daemon:
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"]}
        body = {"metadata": metadata | {"ownerReferences": [owner]}, "data": given_files(trial, files)}
        kube.create({"apiVersion": "v1", "kind": "ConfigMap", **body})


def _obstacle(kube: Kube, name: str) -> str | None:
    """Why a Job has no pod, or a pod has not even begun to pull its image."""
    with suppress(DeniedError):
        found = kube.read(kube.path("Event"), params={"fieldSelector": f"involvedObject.name={name}"}) or {}
        events = found.get("items") or []
        if not any(event.get("reason") in ("Pulling", "Pulled") for event in events):
            return next((event.get("message") for event in events if event.get("type") == "Warning"), None)
    return None


def _ended(ended: Json) -> TrialResult:
    said = ended.get("message") or ""
    if not ended["exitCode"]:
        return TrialResult("passed", said)
    if _NO_SHELL.search(said):  # it was pulled, and needs none
        return TrialResult("passed")
    if ended["exitCode"] == 1 or "exec format error" in said:
        return TrialResult("failed", said or "the image does not start on this machine")
    return TrialResult("unknown", f"its pod ended with {ended.get('reason')} {said}".strip())


def _await(kube: Kube, name: str, timeout: int, reads_output: bool) -> TrialResult:
    start, first_failed_pull, pull_error = time.monotonic(), None, ""
    while (waited := time.monotonic() - start) < timeout:
        pod = next(iter(kube.find("Pod", {"batch.kubernetes.io/job-name": name})), {})
        statuses = [each for each in dig(pod, "status", "containerStatuses") or [] if each["name"] == "rehearsal"]
        state = statuses[0]["state"] if statuses else {}
        waiting = state.get("waiting", {})
        if "terminated" in state:
            output = kube.log(pod["metadata"]["name"], "rehearsal", False, _MOST_LINES) if reads_output else ""
            return _ended(state["terminated"])._replace(output=output)
        if re.search("Image(Pull|Never|Name)", waiting.get("reason", "")):
            first_failed_pull = first_failed_pull or waited
            pull_error = max(pull_error, f"{waiting['reason']}: {waiting.get('message', '')}", key=len)
            if _CERTAIN_PULL_FAILURE.search(pull_error) or waited > first_failed_pull + _PATIENCE:
                return TrialResult("no image", pull_error)
        for condition in dig(pod, "status", "conditions") or []:
            if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
                return TrialResult("unknown", f"no machine has room: {condition.get('message', '')}")
        if dig(pod, "status", "phase") == "Failed":
            return TrialResult("unknown", f"its pod was stopped: {dig(pod, 'status', 'message')}")
        if not pod and waited > 1 and ((cause := _obstacle(kube, name)) or waited > _PATIENCE):
            return TrialResult("unknown", cause or "Kubernetes made no pod for it")
        if pod and waited > _PATIENCE and (cause := _obstacle(kube, pod["metadata"]["name"])):
            return TrialResult("unknown", cause)
        time.sleep(seconds_until_next_look(waited))
    return (
        TrialResult("no image", pull_error) if pull_error else TrialResult("unknown", f"it did not end in {timeout} s")
    )


def run(kube: Kube, prefix: str, label: str, trial: Trial, files: Mapping[str, str], timeout: int) -> TrialResult:
    """`files` are all of those for /etc/slurm."""
    name = f"{prefix[:35]}-rehearsal-{secrets.token_hex(3)}"
    try:
        _create(kube, {"name": name, "labels": {LABEL: label}}, trial, files, timeout)
        return _await(kube, name, timeout, bool(trial.code))
    except UnavailableError as error:
        return TrialResult("unknown", str(error))
    finally:
        with suppress(UnavailableError):
            kube.delete("Job", name)
