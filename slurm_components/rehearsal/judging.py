"""Lets the real daemons judge new images and files, in throwaway pods, before any object is written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from slurm_components.agent import isolation, losses
from slurm_components.agent.duties import members as members_duty
from slurm_components.backends import backend_of
from slurm_components.backends.shared import agent_reports, sharing
from slurm_components.backends.shared.slurm_client import in_slurmctld
from slurm_components.backends.shared.trials import Trial, image_trials
from slurm_components.findings import Finding, KeyPath, dotted, errors, masked, printable
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import checksum
from slurm_components.live import members
from slurm_components.live.inspection import Inspection
from slurm_components.model.inputs import holds_output, known
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.rehearsal import queue, trial_runs
from slurm_components.rehearsal.trial_runs import TrialResult
from slurm_components.rules import log_lines
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import rehearsal_files

NOTE = "rehearsed"
"""Under this subject, the stack notes the trials of the last `up` that ran to its end."""

_AT_ONCE = 8
_MISSING = re.compile(r"(?i)no such file|not found|(cannot|can't|couldn't) (find|open)|nil value|not executable")
_LACKS_SETTING = re.compile(r"(?i)acct_gather|profile|jobcomp|burst_buffer")
_FORBIDDEN = re.compile(r"(?i)permission denied|read-only file system")


@dataclass
class Result:
    findings: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Each is a sentence that begins with "Skipped"."""
    passed: list[str] = field(default_factory=list)
    judged: losses.Queue = field(default_factory=dict)
    """The jobs on which the new files were tried."""


def planned(live: Inspection) -> list[Trial]:
    """Their pods may hold Outputs."""
    stack = live.stack
    return [*backend_of(stack).trials(stack, live.snapshot), *image_trials(stack, live.objects)]


def _others_maps(stack: Stack) -> dict[str, Json | None]:
    """The ConfigMaps of others' files, each with its data if the stack writes it among `extra_objects`."""
    cluster, portal = stack.cluster, stack.cluster.external_partitions
    own = {
        each["metadata"]["name"]: known(each.get("data"))
        for each in cluster.extra_objects
        if each["kind"] == "ConfigMap"
    }
    names = [*cluster.external_config_files, *([portal.config_map] if portal else [])]
    return {name: None if holds_output(own.get(name)) else own.get(name) for name in names}


def distinct(stack: Stack, trials: Sequence[Trial]) -> dict[str, Trial]:
    """By the fingerprint of what each one tries. Members that differ in nothing else share a trial."""
    started = {trial.image for trial in trials if trial.daemon}
    digests = {
        key: checksum(files) for key, files in {id(each.files): each.files for each in trials if each.files}.items()
    }
    found: dict[str, Trial] = {}
    others = checksum(
        [
            _others_maps(stack),
            stack.cluster.external_config_files,
            bool(stack.cluster.jwks),
            bool(stack.cluster.metrics),
        ]
    )
    for trial in trials:
        if trial.daemon or trial.image not in started:
            tried = [trial.image, trial.daemon, digests.get(id(trial.files)), list(trial.hooks.values())]
            tried += [others] * reads_slurm_conf(trial)
            found.setdefault(str(checksum([*tried, trial.pod.get("volumes"), trial.may_supply])), trial)
    return found


def _members_files(live: Inspection) -> dict[str, str]:
    """As the agent will write them, once a team's new declaration is there. Every partition counts as busy."""
    seen = agent_reports.observation(live.kube, live.stack)
    own, stack = None, live.stack
    if stack.existing:
        lines = {
            name: text for name, text in live.objects[0].manifest["data"].items() if name in members_duty.FILES.values()
        }
        own = members_duty.Team(live.holder, members.keys_of(stack), bool(stack.unprivileged), lines)
    return members_duty.wanted(seen, seen.config_map(sharing.files_name(live.stack.name)) or {"metadata": {}}, own)[0]


def _others_files(live: Inspection) -> dict[str, str]:
    """Those beside slurm.conf that this stack does not write, as they will be."""
    stack, cluster = live.stack, live.stack.cluster

    def data(name: object) -> dict[str, str]:
        if not isinstance(name, str) or not (config_map := live.kube.get("ConfigMap", name)):
            raise UnavailableError("a ConfigMap with some of Slurm's files does not exist yet")
        return dict(config_map.get("data") or {})

    sources = _others_maps(stack) | (
        dict.fromkeys([stack.names.config, stack.names.of("hooks")]) if stack.existing else {}
    )
    files = {key: text for name, own in sources.items() for key, text in (own or data(name)).items()}
    if cluster.jwks:
        files["jwks.json"] = data(cluster.jwks.config_map).get(cluster.jwks.key, "")
    if stack.existing:
        files["slurm.conf"] = backend_of(stack).read(stack, live.found.objects).conf
    if live.cluster:
        files |= _members_files(live)
    # A team is not told of the cluster's secret files.
    withheld = isolation.included(files["slurm.conf"]) if stack.existing else cluster.secret_files
    return {name: "# The rehearsal gets no secret.\n" for name in withheld if "/" not in name} | files


def _nodes(live: Inspection) -> dict[str, Sequence[str]]:
    """Those that have registered, each with its features."""
    workers = (pod for pods in live.snapshot.pods_of("slurmd").values() for pod in pods if pod.is_ready)
    if any(live.found.get("Pod", name) for name in live.stack.names.controller_pods):
        with suppress(UnavailableError):
            found = in_slurmctld(live.kube, live.stack.names).nodes()
            return {node.name: node.features for node in found if "DYNAMIC_NORM" in node.state}
    return {pod.node_name: [] for pod in workers if pod.node_name}


def files_for(live: Inspection, trials: Sequence[Trial]) -> dict[str, str]:
    """slurm.conf and the files beside it, for the trials that read them."""
    stack = live.stack
    own = next((trial.files for trial in trials if reads_slurm_conf(trial)), None)
    if own is None:
        return {}
    lines = backend_of(stack).operators_lines(stack, live.snapshot)
    return rehearsal_files.isolated({**_others_files(live), **own}, lines, bool(stack.cluster.accounting), _nodes(live))


def reads_slurm_conf(trial: Trial) -> bool:
    return "slurm.conf" in trial.files or sharing.PARTITION_LINES in trial.files


def _doubt(stack: Stack, snapshot: Snapshot, trial: Trial, outcome: TrialResult, path: KeyPath) -> str:
    """Why the real pod may do better, if it may."""
    said = outcome.said
    if outcome.verdict == "no image":
        if any(pod.is_ready and pod.image == trial.image for pod in snapshot.pods):
            return "pods that have it are running"
        is_written_later = any(each["kind"] not in ("ConfigMap", "Service") for each in stack.cluster.extra_objects)
        has_secret = trial.pod.get("imagePullSecrets") and re.search("(?i)auth|denied|forbidden", said)
        return "extra_objects may still supply its pull secret" if is_written_later and has_secret else ""
    if stack.existing and trial.daemon == "slurmctld" and path[0] != "partitions":
        return "the cause may lie in the cluster's own stack"
    maps = [name for name in _others_maps(stack) if snapshot.run.may_supply("ConfigMap", name)]
    if maps and reads_slurm_conf(trial) and _MISSING.search(said):
        return f"the program may still write what is missing to ConfigMap {maps[0]}"
    if withheld := next((each for each in trial.withheld if each in said), None):
        return f"the rehearsal has no Secret at {withheld}"
    if stack.cluster.secret_files and reads_slurm_conf(trial) and _LACKS_SETTING.search(said):
        return "the rehearsal lacks what secret_files hold"
    uses = trial.pod["containers"][0].get("volumeMounts", [])
    if _FORBIDDEN.search(said) and (trial.daemon == "sbatch" or any(use.get("readOnly") for use in uses)):
        return "the rehearsal does not run as root, and cannot write to mounts"
    return (
        f"the real pod's {trial.may_supply} may supply what is missing"
        if trial.may_supply and _MISSING.search(said)
        else ""
    )


def finding_of(stack: Stack, snapshot: Snapshot, trial: Trial, outcome: TrialResult, slurm_conf: str) -> Finding | None:
    """None if there is nothing to say of a trial that ran."""
    if not outcome.said:
        return None
    said, hooks = log_lines.complaint(outcome.said), list(trial.hooks)
    if outcome.verdict == "no image":
        is_own = dict(stack.pods()).get(trial.path) and dict(stack.pods())[trial.path].image is not None
        path = (
            (*trial.path, "image")
            if is_own
            else ("cluster", "images")
            if stack.cluster.images.model_fields_set
            else ("cluster", "slurm_version")
        )
        problem, remedy = f"{trial.image} cannot be pulled: {said}", "Correct its name, or give images.pull_secrets."
    elif hook := re.match(r"hook-(\d+): ", outcome.said):
        path, remedy = hooks[int(hook[1])], "Correct the script."
        problem = f"this cannot run in {trial.image}: {said.replace(hook[0], '')}"
    else:
        path = (log_lines.origin(stack, slurm_conf, said) if trial.daemon else None) or trial.path
        subject = {"sbatch": f"sbatch in {trial.image}", "": trial.image}.get(trial.daemon, trial.daemon)
        problem, remedy = f"{subject} fails: {said}", "Correct what it names."
    if outcome.verdict == "passed":
        problem = f"{trial.daemon} starts, but: {' '.join(masked(outcome.said).split())[:600]}"
        return Finding("rehearsal", "warning", path, problem, "Check that this is what the site intends.")
    if reason := _doubt(stack, snapshot, trial, outcome, path):
        return Finding("rehearsal", "warning", path, problem, f"{remedy} This is only a warning, since {reason}.")
    return Finding("rehearsal", "error", path, problem, f"{remedy} To go on regardless, set 'rehearse: false'.")


def _outcomes(live: Inspection, trials: Sequence[Trial], files: dict[str, str], label: str) -> Iterator[TrialResult]:
    stack = live.stack

    def run(trial: Trial) -> TrialResult:
        if reads_slurm_conf(trial) and not files:
            return TrialResult("unknown", "some of Slurm's files cannot be read yet")
        own = files if reads_slurm_conf(trial) else trial.files
        return trial_runs.run(live.kube, stack.names.prefix, label, trial, own, max(stack.cluster.wait_timeout, 60))

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(run, trials)


def _label(live: Inspection, is_up: bool) -> str:
    return str(checksum([live.snapshot.run.stack, live.holder, live.stack.name])) if is_up else "preview"


def _on_the_queue(live: Inspection, trial: Trial, files: dict[str, str], label: str) -> Result:
    try:
        outcome = queue.rehearse(live, trial, files, label)
    except UnavailableError as error:
        return Result(skipped=[printable(f"Skipped the rehearsal on the real queue: {str(error)[:400]}")])
    findings = list(queue.findings(live.stack, outcome))
    passed = [f"the queue ({len(outcome.judged)} jobs)"] * bool(outcome.judged and not findings)
    return Result(findings, passed=passed, judged=outcome.judged)


def rehearse_on_the_queue(live: Inspection, trial: Trial) -> Result:
    """Once more, during `up`."""
    return _on_the_queue(live, trial, files_for(live, [trial]), _label(live, is_up=True))


def _of_trials(live: Inspection, trials: Sequence[Trial], files: dict[str, str], label: str) -> Result:
    result, skipped = Result(), dict[str, list[str]]()
    for trial, outcome in zip(trials, _outcomes(live, trials, files, label), strict=True):
        subject = f"{dotted(trial.path)} ({trial.image})"
        if outcome.verdict == "unknown":
            skipped.setdefault(re.sub(r"-rehearsal-[\w-]+", "-rehearsal", outcome.said), []).append(subject)
        elif finding := finding_of(live.stack, live.snapshot, trial, outcome, files.get("slurm.conf", "")):
            # slurmctld and the workers often refuse the same line.
            if (finding.path, finding.severity) not in ((each.path, each.severity) for each in result.findings):
                result.findings.append(finding)
        else:
            result.passed.append(subject)
    for cause, subjects in skipped.items():
        result.skipped.append(printable(f"Skipped the rehearsal of {', '.join(subjects[:5])}: {cause[:400]}"))
    return result


def rehearse(live: Inspection, trials: Sequence[Trial], of_slurmctld: Trial | None, is_up: bool) -> Result:
    """`of_slurmctld` is the trial to repeat on the real queue, if slurmctld will read its files anew."""
    stack, files, label = live.stack, {}, _label(live, is_up)
    if stack.cluster.wait == "none" or live.snapshot.machines == []:
        cause = "'wait' is none" if stack.cluster.wait == "none" else "Kubernetes has no node"
        return Result(skipped=[f"Skipped the rehearsal of new images and files: {cause}."] * bool(trials))
    with suppress(UnavailableError):
        # Only one `up` of a stack runs at a time, so these are of one that was killed.
        for job in live.kube.find("Job", {trial_runs.LABEL: label}) if is_up else ():
            live.kube.delete("Job", job["metadata"]["name"])
    with suppress(UnavailableError):
        files = files_for(live, [*trials, *filter(None, [of_slurmctld])])
    with ThreadPoolExecutor(1) as pool:
        on_the_queue = pool.submit(_on_the_queue, live, of_slurmctld, files, label) if of_slurmctld else None
        result = _of_trials(live, trials, files, label)
    if on_the_queue and not errors(result.findings):
        more = on_the_queue.result()
        # What stops slurmctld on an empty state stops it on the copy too, and has been judged.
        is_doubted = any("slurmctld fails" in each.problem for each in result.findings)
        result.findings += [each for each in more.findings if not (is_doubted and queue.DOES_NOT_START in each.problem)]
        result.skipped += more.skipped
        result.passed += more.passed
        result.judged = more.judged
    return result


def of_slurmctld(trials: Iterable[Trial]) -> Trial | None:
    return next((trial for trial in trials if trial.daemon == "slurmctld" and "slurm.conf" in trial.files), None)
