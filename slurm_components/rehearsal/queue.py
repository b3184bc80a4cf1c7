"""Tries new files on a copy of the real queue, in a throwaway pod on slurmctld's machine."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from slurm_components.agent import losses
from slurm_components.agent.state_copy import Copy
from slurm_components.backends.shared import agent, pods
from slurm_components.backends.shared.slurm_client import in_slurmctld
from slurm_components.backends.shared.trials import GIVEN, Trial
from slurm_components.findings import Finding
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import compact, dig
from slurm_components.live.inspection import Inspection
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack
from slurm_components.rehearsal import trial_runs
from slurm_components.rules import log_lines
from slurm_components.slurmconf import accepted_losses

DOES_NOT_START = "slurmctld would not start on its saved jobs"

_STATE = "/var/spool/real-state"


def _beside(trial: Trial, real: Json) -> Trial:
    """Only that machine can mount the claim. The pod can read it, and not write."""
    volumes = {volume["name"]: volume for volume in real["spec"]["volumes"]}
    if not (claim := dig(volumes, "statesave", "persistentVolumeClaim", "claimName")):
        raise UnavailableError("slurmctld's state is on no claim")
    parts = pods.Parts()
    parts.mount("state", {"persistentVolumeClaim": {"claimName": claim, "readOnly": True}}, _STATE, readOnly=True)
    parts.mount("agent", {"configMap": {"name": trial_runs.OWN_CONFIG_MAP}}, f"{agent.HOME}/agent")
    variables = {"PYTHONPATH": agent.HOME, "TMPDIR": "/run"}
    parts.add({"env": [{"name": name, "value": value} for name, value in variables.items()]})
    container = merge(trial.pod["containers"][0], parts.container) | {
        "command": ["sh", f"{GIVEN}/rehearse.sh", "queue", "/dev/termination-log", _STATE]
    }
    label = compact({"seLinuxOptions": dig(real, "spec", "securityContext", "seLinuxOptions")})
    pod = merge(trial.pod, parts.pod | {"securityContext": label, "nodeName": real["spec"]["nodeName"]})
    pod = {key: value for key, value in pod.items() if key not in ("affinity", "nodeSelector")}
    return replace(trial, pod=pod | {"containers": [container]}, hooks={}, code=agent.top_modules())


def rehearse(live: Inspection, trial: Trial, files: Mapping[str, str], label: str) -> losses.Outcome:
    """`trial` is slurmctld's. Raises UnavailableError if there may be jobs, and the copy cannot be had."""
    kube, stack = live.kube, live.stack
    slurm = in_slurmctld(kube, stack.names)
    real = live.found.get("Pod", slurm.pod)
    if not real:
        return losses.Outcome({})
    if not diagnosis.is_ready(real):
        raise UnavailableError("slurmctld is down")

    def start_copy() -> Copy:
        if not files:
            raise UnavailableError("some of Slurm's files cannot be read yet")
        timeout = max(stack.cluster.wait_timeout, 60)
        result = trial_runs.run(kube, stack.names.prefix, label, _beside(trial, real), files, timeout)
        if result.verdict != "passed" or not result.output:
            raise UnavailableError(result.said.strip().rpartition("\n")[2])
        return Copy.from_json(result.output)

    return losses.rehearse(slurm, start_copy, losses.accepted_in(trial.files))


def findings(stack: Stack, outcome: losses.Outcome) -> Iterator[Finding]:
    problems = list(losses.sentences(outcome.losses))
    if outcome.fatal:
        problems.append(f"{DOES_NOT_START}: {log_lines.complaint(outcome.fatal)}")
    for problem in problems:
        remedy = f"Undo the edit, or let those jobs end first. {accepted_losses.remedy(stack)}"
        yield Finding(accepted_losses.RULE, "error", ("cluster",), f"with this change, {problem}", remedy)
