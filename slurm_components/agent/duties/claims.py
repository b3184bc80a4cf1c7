"""Grows each claim to the size that the stack declares, also one that a new worker has just got from its template."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ..actions import Patch, Plan, Step
from ..observation import Observation
from ..protocol import CLAIM_SIZES, DEFERRED, FAILED, WORKING, Note
from ..quantities import amount


def _wanted(seen: Observation) -> Iterator[tuple[str, str, str]]:
    """A pattern of claims' names, their size, and the NodeSet's object that they belong to, if any."""
    for name, size in (seen.declared.claim_sizes or {}).items():
        yield re.escape(name), size, ""
    for metadata in (workload["metadata"] for workload in seen.workloads):
        for template, size in json.loads(metadata.get("annotations", {}).get(CLAIM_SIZES, "{}")).items():
            yield re.escape(f"{template}-{metadata['name']}-") + "[^-]+", str(size), metadata["name"]


def plan(seen: Observation) -> Plan:
    wanted, steps, notes = list(_wanted(seen)), [], []
    for claim in seen.api.find("PersistentVolumeClaim") if wanted else ():
        name, requested = claim["metadata"]["name"], claim["spec"]["resources"]["requests"]["storage"]
        for pattern, size, node_set in wanted:
            if not re.fullmatch(pattern, name) or amount(requested) >= amount(size):
                continue
            key, subject = f"grow {name} to {size}", f"claim {name}"
            if claim["status"].get("phase") != "Bound":
                notes.append(Note(DEFERRED, subject, f"it can grow to {size} once it has a volume"))
            elif refusal := seen.refusals.get(key):
                notes.append(Note(FAILED, subject, f"it cannot grow to {size}: {refusal}", node_set))
            else:
                changes = {"spec": {"resources": {"requests": {"storage": size}}}}
                steps.append(Step([Patch("PersistentVolumeClaim", name, changes)], key))
                notes.append(Note(WORKING, subject, f"it grows to {size}", node_set))
    return Plan(steps, notes)
