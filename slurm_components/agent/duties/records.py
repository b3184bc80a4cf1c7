"""Keeps slurmdbd's QOS, accounts and users as the stack declares them.

Unlike the other duties this one acts as it reads, since each command of sacctmgr builds on the one before it. An edit
of which slurmdbd refuses a part is taken back whole.
"""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from .. import revocations, sacctmgr
from ..actions import NotYetError, Patch, Plan, RefusalError, Step, cancel, hold
from ..observation import Observation
from ..protocol import DEFERRED, FAILED, NEEDS_SLURMCTLD, PREFIX, Json, Note, checksum, some_of
from ..slurm import Slurm

PURPOSE = "declared-records"
"""Of the ConfigMap that lists the others, which hold the entries."""
ENTRIES = "entries.jsonl"
APPLIED = f"{PREFIX}/applied"
"""On that ConfigMap: a checksum of the entries that slurmdbd has."""

_LAST_APPLIED = "last-applied.zlib"
_OUTCOME = "records-outcome.json"
_SUBJECT = "the QOS and accounts"


def _entries(seen: Observation, parts: Sequence[str]) -> list[Json]:
    names = (f"{seen.settings.name_of(PURPOSE)}-{number}" for number in range(1, len(parts) + 1))
    texts = [seen.data(name).get(ENTRIES, "") for name in names]
    if list(map(checksum, texts)) != list(parts):
        raise NotYetError("the stack has yet to write all of its QOS and accounts")
    return [json.loads(line) for text in texts for line in text.splitlines()]


def _contents(slurm: Slurm, cluster: str) -> str:
    """Changes whenever somebody edits a record."""
    queries = ("qos", "account withcoordinator", f"association where cluster={cluster}", "user", "tres")
    return checksum([slurm.records(*query.split()) for query in queries])


def _untracked(slurm: Slurm, entries: Sequence[Json]) -> list[str]:
    """The resources, such as gres/gpu, that have limits and that slurmctld has yet to enter in the database."""
    limits = " ".join(word for entry in entries for word in entry.get("late", []))
    known = {f"{kind}/{name}".lower() for kind, name in slurm.records("tres", "format=type,name")}
    return sorted({name.lower() for name in re.findall(r"([^\s=,]+/[^\s=,]+)=", limits)} - known)


def _revoke(seen: Observation, cluster: str, entries: Sequence[Json], forced: Sequence[str]) -> Iterator[Note]:
    if not (revoked := revocations.read(seen.slurm, cluster, entries)):
        return
    try:
        keys = ("QoS", "AllowQos", "DenyQos")
        named = {name for fields in seen.partitions.values() for key in keys for name in fields.get(key, "").split(",")}
        busy = list(revocations.jobs_under(revoked, seen.jobs))
    except NotYetError as error:
        yield Note(NEEDS_SLURMCTLD, _SUBJECT, f"before it removes any, the agent must know their jobs: {error}")
        return
    kept = [(kind, name, jobs) for kind, name, jobs in busy if not {name, "*"}.intersection(forced)]
    of_users = [job for kind, _, jobs in kept if kind == "user" for job in jobs]
    for action in hold(of_users):
        with suppress(RefusalError):
            seen.slurm.run(*action.command)
    if in_use := sorted(revoked.qos & named):
        yield Note(NEEDS_SLURMCTLD, _SUBJECT, f"a partition still names the QOS {in_use[0]!r}, and needs it to start")
        return
    for kind, name, jobs in kept:
        ids = some_of([job.id for job in jobs])
        yield Note(DEFERRED, _SUBJECT, f"the {kind} {name!r} stays on record until these jobs have ended: {ids}")
    if all(kind == "user" for kind, *_ in kept):
        for action in cancel([job for each in busy if each not in kept for job in each[2]]):
            seen.slurm.run(*action.command)
        idle = replace(revoked, users=revoked.users - {(job.user.lower(), job.account) for job in of_users})
        try:
            for command in revocations.commands(cluster, idle):
                sacctmgr.change(seen.slurm, *command)
        except RefusalError as refusal:  # slurmdbd may not yet have heard of a job's end
            if "Job(s) active" not in str(refusal):
                raise
            yield Note(DEFERRED, _SUBJECT, f"slurmdbd still knows of a job: {refusal}")


def _apply(seen: Observation, cluster: str, entries: Sequence[Json], earlier: str, with_late: bool) -> str:
    """Returns what slurmdbd has refused, if anything."""
    try:
        sacctmgr.write(seen.slurm, cluster, entries, with_late)
    except RefusalError as refusal:
        if earlier:
            before = json.loads(zlib.decompress(base64.b64decode(earlier)))
            with suppress(RefusalError):
                sacctmgr.write(seen.slurm, cluster, before, with_late and before != entries)
                list(_revoke(seen, cluster, before, []))
                return f"slurmdbd refuses a part of the edit, so the agent has taken all of it back: {refusal}"
        return f"slurmdbd refuses {refusal}"
    return ""


def plan(seen: Observation) -> Plan:
    if not (declared := seen.declarations(PURPOSE)):
        return Plan()
    slurm, cluster, name = seen.slurm, seen.settings.slurm_cluster_name.lower(), seen.settings.name_of(PURPOSE)
    entries = _entries(seen, declared["parts"])
    untracked = _untracked(slurm, entries)
    earlier = (seen.config_map(name) or {}).get("binaryData", {}).get(_LAST_APPLIED, "")
    outcome = json.loads(seen.status.get(_OUTCOME, "{}"))
    # With `untracked`, since slurmctld may enter a resource at any moment, also between these two reads.
    if outcome.get("of") != [declared["parts"], untracked, _contents(slurm, cluster)]:
        refusal = _apply(seen, cluster, entries, earlier, not untracked) if entries else ""
        outcome = {"of": [declared["parts"], untracked, _contents(slurm, cluster)], "refusal": refusal}
    findings = {_OUTCOME: json.dumps(outcome)}
    if outcome["refusal"]:
        return Plan(notes=[Note(FAILED, _SUBJECT, outcome["refusal"])], findings=findings)
    notes = [Note(NEEDS_SLURMCTLD, _SUBJECT, f"slurmctld does not yet track {each}") for each in untracked[:1]]
    notes += _revoke(seen, cluster, entries, declared["forced"])
    applied, marks = checksum(entries), seen.config_map_metadata[name].get("annotations", {})
    if marks.get(APPLIED) == applied:
        return Plan(notes=notes, findings=findings)
    copy = base64.b64encode(zlib.compress(json.dumps(entries).encode())).decode()
    changes = {"binaryData": {_LAST_APPLIED: copy}, "metadata": {"annotations": {APPLIED: applied}}}
    return Plan([Step([Patch("ConfigMap", name, changes)])], notes, findings)
