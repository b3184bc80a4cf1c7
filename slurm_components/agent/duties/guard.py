"""Keeps a cluster that has jobs from being destroyed.

Pulumi deletes the guard, a ConfigMap, before any other object of the cluster. The agent holds it back with a finalizer,
and says why in an Event, which Pulumi shows.
"""

from __future__ import annotations

import json
from datetime import datetime, timezone

from ..actions import Action, Create, NotYetError, Patch, Plan, RefusalError, Step
from ..observation import Observation
from ..protocol import PREFIX, Json, Settings, some_of
from ..workers import by_owner, seconds

_FINALIZER = f"{PREFIX}.io/jobs"
_ANNOTATIONS = "guard.json"
"""The entry of the status from which a guard can be made anew."""


def _holding(guard: Json, holds: bool) -> list[Action]:
    others = [each for each in guard.get("finalizers", []) if each != _FINALIZER]
    changes = {"finalizers": others + [_FINALIZER] * holds, "resourceVersion": guard["resourceVersion"]}
    is_due = (_FINALIZER in guard.get("finalizers", [])) != holds
    return [Patch("ConfigMap", guard["name"], {"metadata": changes})] if is_due else []


def release(guard: Json) -> list[Action]:
    """`guard` is its metadata."""
    return _holding(guard, False)


def _obstacle(seen: Observation) -> str:
    try:
        jobs = seen.jobs
    except (NotYetError, RefusalError) as error:
        # Jobs outlive slurmctld, but not their workers.
        pods = by_owner(seen.worker_pods)
        has_workers = any(pods[each["metadata"]["uid"]] for each in seen.workloads)
        has_workers |= bool(seen.worker_pods and not seen.settings.worker_kinds)
        return f"Slurm cannot say if it has jobs ({error})" if has_workers else ""
    if not seen.settings.controller_pod:  # the other jobs are not this stack's
        nodes = {worker.node_name for each in seen.node_sets for worker in each.workers}
        jobs = [job for job in jobs if nodes.intersection(job.nodes)]
    return f"it has jobs: {some_of([job.id for job in jobs])}" if jobs else ""


def event(settings: Settings, guard: Json, message: str, now: float) -> Json:
    subject = {"apiVersion": "v1", "kind": "ConfigMap", **{key: guard[key] for key in ("name", "namespace", "uid")}}
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{guard['name']}.{guard['uid']}"},
        "involvedObject": subject,
        "type": "Warning",
        "reason": "ClusterHasJobs",
        "message": message,
        "source": {"component": settings.name_of("agent")},
        "lastTimestamp": f"{datetime.fromtimestamp(now, timezone.utc):%Y-%m-%dT%H:%M:%SZ}",
    }


def _refusal(seen: Observation, guard: Json, obstacle: str) -> list[Action]:
    name = seen.settings.cluster
    remedy = f"Let its jobs end, or cancel them. Or add {name!r} to cluster.force_removal, and run up first."
    wanted = event(seen.settings, guard, f"Cluster {name!r} stays, since {obstacle}. {remedy}", seen.now)
    if not (live := seen.api.get("Event", wanted["metadata"]["name"])):
        return [Create(wanted)]
    is_recent = live["message"] == wanted["message"] and seen.now < seconds(live["lastTimestamp"]) + 10
    return [] if is_recent else [Patch("Event", wanted["metadata"]["name"], wanted)]


def plan(seen: Observation) -> Plan:
    name, is_guarded = seen.settings.name_of("guard"), seen.declared.guards_jobs
    guard, findings = seen.config_map_metadata.get(name), {}
    if guard and "deletionTimestamp" not in guard:
        actions, findings = _holding(guard, is_guarded), {_ANNOTATIONS: json.dumps(guard.get("annotations", {}))}
    elif guard:
        obstacle = is_guarded and _obstacle(seen)
        actions = _refusal(seen, guard, obstacle) if obstacle else release(guard)
    elif is_guarded and _ANNOTATIONS in seen.status and seen.jobs and _obstacle(seen):
        # A deletion cannot be called off, so the guard of a refused destroy went with the last job. Pulumi's state
        # still has it. The new one goes with the agent's status, if the rest of the cluster is being destroyed.
        status = seen.config_map_metadata[seen.settings.name_of("agent-status")]
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": status["name"], "uid": status["uid"]}
        metadata = {"name": name, "annotations": json.loads(seen.status[_ANNOTATIONS]), "ownerReferences": [owner]}
        actions = [
            Create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata | {"finalizers": [_FINALIZER]}})
        ]
    else:
        actions = []
    return Plan([Step(actions)] if actions else [], findings=findings)
