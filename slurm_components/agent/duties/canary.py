"""Has a job of the agent's own find a bad change, before any user's job can.

A worker of a new revision is held until a canary job has passed on one of its kind. New hooks come into force once a
canary job has passed with them on every kind of worker that takes jobs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from .. import hooks, protocol, trials, verdicts
from ..actions import NotYetError, Patch, Plan, Run, Step, drain, undrain
from ..hooks import Hook
from ..observation import Observation
from ..protocol import DEFERRED, FAILED, WORKING, Note, checksum
from ..trials import Trial
from ..verdicts import Verdict, Verdicts
from ..workers import NodeSet, Worker
from . import roll, topology

_RETRY_SECONDS = 60
_SOON_SECONDS = 5
_BRIEF_SECONDS = 10
"""`up` waits this long for a busy worker, whose jobs may be about to end."""


class Need(NamedTuple):
    """A canary job that has yet to pass."""

    node_set: NodeSet
    revision: str
    version: str
    tries_new_hooks: bool
    candidates: Sequence[Worker]
    may_wait: bool
    """Whether a busy worker is kept from new jobs for it, if none is idle."""

    def note(self, state: str, text: str, pod: str = "") -> Note:
        if self.tries_new_hooks:
            return Note(state, f"the new hooks on NodeSet {self.node_set.name!r}", text, pod=pod)
        return Note(state, f"NodeSet {self.node_set.name!r}", text, self.node_set.object_name, pod)


def _judged(seen: Observation, known: Verdicts) -> tuple[Verdicts, list[Trial], list[Trial]]:
    """The verdicts with those of the trials that are over; then those trials, and the others."""
    placed = {worker.node_name: (each, worker) for each in seen.node_sets for worker in each.workers}
    found, cleared, over, going_on = dict(known.by_subject), set(known.cleared), [], []
    for trial in seen.trials:
        node_set, worker = placed.get(trial.node_name, (None, None))
        node = seen.nodes.get(trial.node_name)
        is_there = worker and worker.is_ready and worker.revision == trial.revision
        refusal, earlier = seen.refusals.get(trial.step_key, ""), found.get((trial.revision, trial.version))
        is_first = not earlier or earlier.failure == trials.STALE
        if not (node_set and worker and node and is_there) or trials.is_void(trial, node):
            over.append(trial)
        elif (failure := trials.failure(trial, node, refusal, is_first, seen.now)) is None:
            going_on.append(trial)
        else:
            over.append(trial)
            found[trial.revision, trial.version] = Verdict(failure, worker.pod, seen.now)
            if not failure and trial.was_held:
                cleared.update(each.revision for each in seen.node_sets if each.owner == node_set.owner)
    return known._replace(by_subject=found, cleared=cleared), over, going_on


def _ending(seen: Observation, trial: Trial, known: Verdicts) -> Step:
    verdict, hold = known.by_subject.get((trial.revision, trial.version)), ""
    if verdict and verdict.failure not in ("", *trials.INCONCLUSIVE) and not trial.tries_new_hooks:
        hold = protocol.FAILED_CANARY
    elif trial.was_held and not known.is_proved(trial.revision):
        hold = protocol.AWAITS_CANARY
    return Step(trials.end(trial, seen.nodes.get(trial.node_name), hold))


def _workers_needs(node_set: NodeSet, known: Verdicts) -> Iterator[Need]:
    """For its own revision, and for any earlier one of which a worker is held and not about to be replaced."""
    staying = node_set.updated if node_set.max_unavailable else node_set.workers
    for revision in sorted({node_set.revision, *(worker.revision for worker in staying if worker.is_held)}):
        own = [worker for worker in staying if worker.revision == revision and worker.is_ready]
        candidates = [worker for worker in own if worker.is_held] or [worker for worker in own if worker.is_serving]
        if not known.is_proved(revision) and node_set.replicas:
            yield Need(node_set, revision, known.version, False, candidates, may_wait=bool(node_set.outdated))


def _hooks_needs(node_sets: Sequence[NodeSet], known: Verdicts, version: str) -> Iterator[Need]:
    failed = {revision for (revision, each), verdict in known.by_subject.items() if each == version and verdict.failure}
    for node_set in node_sets:
        serving = [worker for worker in node_set.workers if worker.is_serving]
        revisions = {worker.revision for worker in node_set.workers}
        needed = {worker.revision for worker in serving} | (revisions & failed)
        # The jobs of a drained worker have their epilogs still to come, and a roll that stops opens its workers again.
        if not serving and not any(known.has_passed(revision, version) for revision in revisions):
            drained = (w for w in node_set.workers if w.is_busy or (w.is_ready and roll.awaits_replacement(w)))
            needed |= {worker.revision for worker in drained if not worker.trial}
        for revision in sorted(each for each in needed if not known.has_passed(each, version)):
            candidates = [worker for worker in serving if worker.revision == revision]
            yield Need(node_set, revision, version, True, candidates, may_wait=not failed)


def _without_candidate(need: Need, turn: roll.Turn, now: float) -> Note | None:
    node_set = need.node_set
    if need.tries_new_hooks:
        return need.note(DEFERRED, "its workers are draining")
    if broken := next((worker for worker in node_set.updated if worker.fault), None):
        return need.note(FAILED, f"worker {broken.pod} does not start: {broken.fault}", broken.pod)
    starting = [worker for worker in node_set.updated if not worker.is_ready]
    if starting and all(worker.lacks_machine for worker in starting):
        return need.note(
            DEFERRED if node_set.is_new else WORKING, "no machine has room for its worker", starting[0].pod
        )
    if roll.has_first_worker(node_set):
        if starting or len(node_set.updated) < node_set.replicas:
            return need.note(WORKING, "its first new worker is starting", starting[0].pod if starting else "")
    elif node_set.outdated and turn != roll.Turn.FIRST:
        return need.note(DEFERRED, "another NodeSet's new worker goes first")
    elif roll.can_begin(node_set):
        return need.note(WORKING, "its first worker is being replaced")
    elif not node_set.outdated and not node_set.updated and not node_set.max_unavailable:
        return None  # its workers stay until somebody deletes them
    nodes = [worker.node for worker in node_set.outdated if worker.node]
    drained = [node.reason_since for node in nodes if node.reason == protocol.AWAITS_REPLACEMENT]
    is_recent = now < min(drained) + _BRIEF_SECONDS if drained else not all(node.is_closed for node in nodes)
    return need.note(WORKING if is_recent else DEFERRED, "every worker is busy or drained")


def _attempt(need: Need, trial: Trial | None, taken: set[str], now: float) -> tuple[Trial | None, Note]:
    """The trial that serves this need from now on, if any can."""
    usable = [w for w in need.candidates if w.node and w.node.works and not w.trial and w.node_name not in taken]
    # The last, since a roll begins with the first.
    best = max(usable, key=lambda worker: (not worker.is_busy, worker.pod), default=None)
    worker = next((each for each in need.candidates if trial and each.node_name == trial.node_name), None)
    if trial and worker and (trial.has_started or not worker.is_busy):
        progress = f"is {trial.job.state} ({trial.job.reason})" if trial.job else "is being submitted"
        return trial, need.note(WORKING, f"the canary job on {trial.node_name} {progress}", worker.pod)
    if best and (not best.is_busy or (need.may_wait and not worker)):
        worker = best
        trial = trials.new(best.node_name, need.revision, need.version, best.is_held, need.tries_new_hooks, now)
    elif not (worker and need.may_wait):
        is_busy = all(each.is_busy and not (each.trial and each.trial.has_started) for each in need.candidates)
        return None, need.note(*(DEFERRED, "every worker is busy") if is_busy else (WORKING, "no worker is free yet"))
    if worker.is_busy:
        state = WORKING if trial and now < trial.created + _BRIEF_SECONDS else DEFERRED
        return trial, need.note(state, f"every worker is busy, so {worker.node_name} takes no new job until then")
    return trial, need.note(WORKING, f"a canary job is starting on {worker.node_name}", worker.pod)


def _healing(seen: Observation, known: Verdicts) -> list[Step]:
    """As unproved files go out of force: the nodes that Slurm has drained over them, and the jobs that it held."""
    harmed = [
        worker.node_name
        for node_set in seen.node_sets
        for worker in node_set.workers
        if worker.node and worker.node.has_failed_a_launch and worker.node.reason_since >= int(known.since)
        if known.version and not known._replace(is_off=False).is_proved(worker.revision)
    ]
    held = [job.id for job in seen.jobs if job.reason == "launch failed requeued held"] if harmed else []
    steps = [Step(drain(harmed, protocol.AWAITS_CANARY)), *(Step([Run(["scontrol", "release", job])]) for job in held)]
    return steps if harmed else []


def _hooks(seen: Observation) -> tuple[list[Hook], list[Hook]]:
    """Those in force, and those that the stack declares."""
    try:
        declared = hooks.declared(seen.declared.hooks, seen.data(seen.settings.config_files))
    except KeyError as error:
        raise NotYetError(f"the stack has yet to write the hook {error}") from None
    return hooks.in_force(seen.data(seen.settings.name_of("hooks"))), declared


def _forgetting(known: Verdicts, node_sets: Sequence[NodeSet], new_version: str) -> Verdicts:
    newest = {each.revision for each in node_sets}
    revisions = newest | {worker.revision for each in node_sets for worker in each.workers}
    found = known.by_subject.items()
    kept = {key: each for key, each in found if key[0] in revisions and key[1] in (known.version, new_version)}
    return known._replace(by_subject=kept, cleared=newest.intersection(known.cleared))


def _opening(node_sets: Sequence[NodeSet], known: Verdicts) -> list[Step]:
    workers = (worker for each in node_sets for worker in each.workers if worker.is_ready and not worker.trial)
    names = [worker.node_name for worker in workers if worker.is_held and known.is_proved(worker.revision)]
    return [Step(undrain(names))] if names else []


def plan(seen: Observation) -> Plan:
    declared, (old, new), cluster = seen.declared, _hooks(seen), seen.settings.cluster
    old_version, new_version = (checksum([each, declared.files]) for each in (old, new))
    marker = hooks.marker(old, new) if seen.settings.controller_pod else ""
    known, over, going_on = _judged(seen, verdicts.read(seen.status)._replace(is_off=not declared.canary))
    steps: list[Step] = []
    if known.version != old_version and (not marker or marker in seen.configuration.prologs or not known.version):
        steps += _healing(seen, known)
        known = known._replace(version=old_version, since=seen.now)
    is_current = known.version == old_version
    if is_current:
        known = _forgetting(known, seen.node_sets, new_version)
        steps += _opening(seen.node_sets, known)

    needs = [need for each in seen.node_sets for need in _workers_needs(each, known._replace(version=old_version))]
    for_hooks = list(_hooks_needs(seen.node_sets, known, new_version)) if old != new else []
    turn_of, notes, kept = roll.turns(seen.node_sets, known), list[Note](), list[Trial]()
    lacks_topology = cache(lambda: bool(topology.plan(seen).notes))  # it asks Slurm, so only once and if needed
    for need in (*needs, *for_hooks):
        verdict = known.by_subject.get((need.revision, need.version))
        is_open = bool(verdict and verdict.failure in trials.INCONCLUSIVE)
        subject = (need.revision, need.version, need.tries_new_hooks)
        trial = next(
            (each for each in going_on if (each.revision, each.version, each.tries_new_hooks) == subject), None
        )
        note: Note | None
        if not need.candidates:
            note = _without_candidate(need, turn_of[need.node_set.object_name], seen.now)
        elif marker and marker not in seen.configuration.prologs:
            note = need.note(WORKING, f"slurmctld has not yet read {hooks.FILE}")
        elif not trial and lacks_topology():  # Slurm refuses a job for a node that has no place there
            note = need.note(WORKING, "Slurm has yet to read the topology")
        elif verdict and not trial and seen.now < verdict.at + (_SOON_SECONDS if is_open else _RETRY_SECONDS):
            note = need.note(WORKING, verdict.failure, verdict.pod)
        else:
            trial, note = _attempt(need, trial, {each.node_name for each in kept}, seen.now)
            if trial and not trial.job:
                script = hooks.canary_script(new if need.tries_new_hooks else old, marker)
                reserving = [trials.reserve(trial, cluster)] * (trial not in going_on)
                submitting = trials.submit(trial, seen.nodes[trial.node_name], script)
                steps.append(Step([*reserving, *submitting], trial.step_key))
                note = note._replace(text=seen.refusals.get(trial.step_key, note.text))
            kept += [trial] if trial else []
        if verdict and not is_open:
            # New hooks may need what only the new workers have.
            is_leaving = need.revision != need.node_set.revision and need.node_set.max_unavailable
            note = need.note(DEFERRED if is_leaving else FAILED, f"on {verdict.pod}, {verdict.failure}", verdict.pod)
        notes += [note] if note and need.node_set.is_observed else []
    # Until then a NodeSet's status names its earlier revision, whose verdict says nothing about the change.
    unseen = (each for each in seen.node_sets if not each.is_observed)
    notes += [Note(WORKING, f"NodeSet {s.name!r}", "Kubernetes has not yet seen it", s.object_name) for s in unseen]
    needless = [each for each in going_on if each not in kept and not each.has_started]
    steps = [*(_ending(seen, each, known) for each in (*over, *needless)), *steps]

    # A first worker that is on its way can try the new hooks too, while users still have the earlier ones.
    is_any_serving = any(worker.is_serving for each in seen.node_sets for worker in each.workers)
    awaits_worker = not is_any_serving and any(note.state == WORKING for note in notes)
    files = hooks.files(new if not for_hooks and not awaits_worker else old, new)
    of_new_hooks = (each.failure for (_, version), each in known.by_subject.items() if version == new_version)
    if old != new and all(failure in ("", *trials.INCONCLUSIVE) for failure in of_new_hooks):
        # What fails under the hooks in force may pass under the new ones.
        notes = [note._replace(state=WORKING) if note.state == FAILED else note for note in notes]
    if marker and (present := seen.data(name := seen.settings.name_of("hooks"))) != files:
        steps.append(Step([Patch("ConfigMap", name, {"data": dict.fromkeys(present) | files})]))
        notes.append(Note(WORKING, "the hooks", f"the agent is writing {hooks.FILE}"))
    elif marker and not is_current:
        notes.append(Note(WORKING, "the hooks", f"slurmctld has not yet read {hooks.FILE}"))
    elif over or needless:
        notes.append(Note(WORKING, "the canary jobs", "the agent is clearing up after one"))
    return Plan(steps, notes, known.entries())
