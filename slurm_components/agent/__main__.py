"""The agent's loops: observe, let each duty decide, act, and report. Argument: the settings, as JSON."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress

from . import protocol
from .actions import Action, Create, NotYetError, Patch, Plan, RefusalError, Run, Step
from .commands import LocalSlurm
from .duties import (
    autoscale,
    canary,
    claims,
    database,
    evictions,
    files,
    guard,
    lost_launches,
    lost_machines,
    members,
    parts,
    records,
    reservations,
    roll,
    stale_status,
    stopped_nodes,
    token,
    topology,
    users,
)
from .kubernetes_api import Api, NamespaceClosingError
from .observation import Observation
from .protocol import NEEDS_SLURMCTLD, WORKING, Json, Note, Settings
from .termination import Termination
from .workers import ready_since

Duty = Callable[[Observation], Plan]

_OF_WORKERS = (
    *(lost_machines, members, files, users, parts, topology, canary, roll),
    *(lost_launches, autoscale, evictions, stopped_nodes, reservations, token, stale_status),
)
_REST_SECONDS = 30
"""For a step that Slurm has refused."""


def _log(*words: object) -> None:
    print(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), *words, flush=True)


def _act(api: Api, slurm: LocalSlurm, action: Action) -> None:
    if isinstance(action, Run):
        _log(*action.command)
        slurm.run(*action.command, stdin=action.stdin)
    elif isinstance(action, Create):
        _log("create", action.manifest["kind"], action.manifest["metadata"]["name"])
        api.create(action.manifest)
    elif isinstance(action, Patch):
        _log("patch", action.kind, action.name)
        api.patch(*action)
    else:
        _log("delete", action.kind, action.name)
        api.delete(*action)


class Loop:
    """Each has a thread and a report of its own, so that a long edit of the accounts holds up no worker."""

    def __init__(self, name: str, duties: Sequence[Duty], idle_seconds: float, settings: Settings, api: Api) -> None:
        self.name, self.duties, self.idle_seconds, self.settings, self.api = name, duties, idle_seconds, settings, api
        self.is_due = threading.Event()
        self._config_maps: dict[str, Json] = {}
        self._refusals: dict[str, tuple[str, float]] = {}
        self._notes: list[Note] = []

    def _record(self, seen: Observation, entries: dict[str, str]) -> bool:
        if changed := {key: text for key, text in entries.items() if seen.status.get(key) != text}:
            self.api.patch("ConfigMap", self.settings.name_of("agent-status"), {"data": changed})
            seen.status.update(changed)
        return bool(changed)

    def _take(self, step: Step, slurm: LocalSlurm) -> None:
        try:
            for action in step.actions:
                _act(self.api, slurm, action)
        except (NotYetError, OSError, RefusalError) as error:
            _log("failed:", error)
            if step.key and isinstance(error, RefusalError):
                self._refusals[step.key] = (str(error), time.monotonic() + _REST_SECONDS)

    def look(self) -> bool:
        """Returns whether something is under way."""
        slurm, notes, has_acted = LocalSlurm(), list[Note](), False
        seen = Observation(self.settings, self.api, slurm, self._config_maps)
        self._refusals = {key: each for key, each in self._refusals.items() if each[1] > time.monotonic()}
        seen.refusals = {key: text for key, (text, _) in self._refusals.items()}
        report: Json = {"format": protocol.FORMAT, "declarations": seen.declarations_version}
        if self.name == "cluster":
            report["workloads"] = seen.workloads_version
        if self.settings.controller_pod and (not seen.controller_pod or ready_since(seen.controller_pod) is None):
            slurm.silence["slurmctld"] = "its pod is not ready"  # each command would wait for seconds
        for duty in self.duties:
            try:
                plan = duty(seen)
                self._record(seen, dict(plan.findings))
            except Exception as error:  # the other duties must go on
                is_expected = isinstance(error, (NotYetError, OSError, RefusalError))
                text = str(error) if is_expected else traceback.format_exc()
                plan = Plan(notes=[Note(WORKING, "the agent", text, is_for_teams=True)])
            for step in (each for each in plan.steps if each.key not in seen.refusals):
                self._take(step, slurm)
                has_acted = True
            notes += [note for note in plan.notes if note not in notes]
        for note in (each for each in notes if each not in self._notes):
            _log(f"{note.state}: {note.subject}: {note.text}")
        self._notes = notes
        self._record(seen, {f"{self.name}.json": json.dumps(report | {"notes": [note._asdict() for note in notes]})})
        return has_acted or any(note.state in (WORKING, NEEDS_SLURMCTLD) for note in notes)

    def run(self) -> None:
        while True:
            self.is_due.clear()
            start, is_busy = time.monotonic(), True
            try:
                is_busy = self.look()
            except (NotYetError, OSError, ValueError) as error:
                _log("cannot read Kubernetes:", error)
                time.sleep(2)
            # However large the cluster is, looking takes a twentieth of the time while nothing happens.
            cost = time.monotonic() - start
            time.sleep(min(max(cost, 0.1), 5))
            self.is_due.wait(min(2 * cost, 5) + 0.3 if is_busy else max(self.idle_seconds, 20 * min(cost, 3)))

    def follow(self, kind: str, selector: str = "") -> None:
        while True:
            with suppress(Exception):  # the loop also looks by itself
                for _ in self.api.changes(kind, selector):
                    self.is_due.set()
            time.sleep(2)


def _is_removed(api: Api, settings: Settings, guard_metadata: Json) -> bool:
    """Whether no agent will follow this one."""
    deployment = api.get("Deployment", settings.name_of("agent"))
    if not deployment or "deletionTimestamp" in deployment["metadata"]:
        return True
    farewell = guard.event(settings, guard_metadata, "The agent is stopping.", time.time())
    try:
        name = {"generateName": f"{guard_metadata['name']}."}
        api.create(farewell | {"metadata": name, "type": "Normal", "reason": "AgentStopping"})
    except NamespaceClosingError:
        return True
    return False


def _stop(api: Api, settings: Settings) -> None:
    """A finalizer that nobody takes away would keep the namespace from being deleted."""
    with suppress(OSError):
        if (found := api.get("ConfigMap", settings.name_of("guard"))) and _is_removed(api, settings, found["metadata"]):
            for action in guard.release(found["metadata"]):
                _act(api, LocalSlurm(), action)


def main(given: str) -> None:
    settings, api, stopping = Settings(**json.loads(given)), Api(), Termination()
    of_workers = [module.plan for module in _OF_WORKERS] if settings.worker_kinds else []
    cluster = Loop("cluster", [guard.plan, *of_workers, claims.plan], 3, settings, api)
    accounting = Loop("records", [database.plan, records.plan], 60, settings, api)
    jobs: list[tuple[Callable[..., None], Sequence[str]]] = [
        (cluster.run, ()),
        (accounting.run, ()),
        *((cluster.follow, [kind]) for kind in ("ConfigMap", "Pod", *settings.worker_kinds)),
        *((accounting.follow, ["ConfigMap", label]) for label in (protocol.DECLARES_LABEL, protocol.SHARES_LABEL)),
    ]
    threads = [threading.Thread(target=job, args=arguments, daemon=True) for job, arguments in jobs]
    for thread in threads:
        thread.start()
    while not stopping.wait(1):
        if not all(thread.is_alive() for thread in threads):
            os._exit(1)
    _stop(api, settings)
    os._exit(0)  # whatever is half done, the next agent finds and finishes


if __name__ == "__main__":
    main(*sys.argv[1:])
