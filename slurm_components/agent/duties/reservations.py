"""Keeps Slurm's reservations as the stack declares them, and leaves all others alone.

Each of the stack's has a comment with checksums of what was declared, by which the agent knows it and what has changed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timezone
from typing import NamedTuple

from ..actions import Plan, Run, Step
from ..hostlist import hosts
from ..observation import Observation
from ..protocol import DEFERRED, FAILED, OUR_REASON, PREFIX, WORKING, Note, checksum
from ..slurm import Node

_DAYS = {"weekday": range(5), "weekend": range(5, 7)}
# Slurm sets these by itself.
_DERIVED_FLAGS = {"ALL_NODES", "SPEC_NODES", "FORCE_START", "REPLACE_DOWN", "(null)", ""}
_REMEDIES = {
    "create": "slurmctld must know its users. If its nodes have jobs, add the flag IGNORE_JOBS.",
    "update": "Undo the edit, or rename the reservation to have it made anew.",
    "delete": "The agent deletes it once its jobs have ended.",
}


class Reservation(NamedTuple):
    start: int
    duration: str
    seconds: int | None
    """How long it lasts. None if it has no end."""
    repeat: str
    period: int
    """0 if it takes place once."""
    where: dict[str, str]
    who: dict[str, str]
    flags: list[str]
    checksums: list[str]
    """Of its start, of its nodes, of its partition, and of everything."""

    @property
    def named_nodes(self) -> set[str]:
        return set(hosts(self.where.get("nodes", "ALL"))) - {"ALL"}


def is_declared(live: Mapping[str, str]) -> bool:
    return live.get("Comment", "").startswith(f"{PREFIX}:")


def next_start(declared: Reservation, now: int) -> int | None:
    """Of the first time that has not ended, or is not about to."""
    if declared.seconds is None:
        return declared.start
    start, least, step = declared.start, now + 60 - declared.seconds, declared.period
    if not step:
        return start if start > least else None
    start += max(0, (least - start) // step + 1) * step
    while datetime.fromtimestamp(start, timezone.utc).weekday() not in _DAYS.get(declared.repeat, range(7)):
        start += step
    return start


def _when(declared: Reservation, start: int, now: int) -> dict[str, str]:
    if start >= now or declared.repeat:
        return {"starttime": f"uts{start}", "duration": declared.duration}
    end = {"duration": "UNLIMITED"} if declared.seconds is None else {"endtime": f"uts{start + declared.seconds}"}
    return {"starttime": "now"} | end


def _command(action: str, name: str, fields: Mapping[str, str]) -> list[str]:
    return [action, f"reservationname={name}", *(f"{key}={value}" for key, value in fields.items())]


def _edits(name: str, declared: Reservation, live: Mapping[str, str], start: int, now: int) -> Iterator[list[str]]:
    """It is edited in place, since Slurm deletes none that has queued jobs."""
    old, new = live["Comment"].split(":")[1:], declared.checksums
    # A worker that is replaced drops out of one that has not begun. In one that has, its stand-in keeps its place.
    present = {node.removesuffix("-reserved") for node in hosts(live["Nodes"])}
    lacks_nodes = bool(declared.named_nodes) and declared.named_nodes != present
    if old == new and not lacks_nodes:
        return
    flags = set(live.get("Flags", "").split(",")) - _DERIVED_FLAGS
    for sign, changed in (("-", flags - {*declared.flags}), ("+", {*declared.flags} - flags)):
        if changed:
            yield _command("update", name, {f"flags{sign}": ",".join(sorted(changed))})
    when = _when(declared, start, now)
    if old[0] == new[0]:  # the start of one that has begun cannot be given again
        del when["starttime"]
    # Those who gain access come first, since a reservation must always have somebody.
    for key, value in sorted(declared.who.items(), key=lambda item: not item[1]):
        if value or live.get(key.title()) != "(null)":
            yield _command("update", name, {key: value})
    where = declared.where if old[1] != new[1] or lacks_nodes else {}
    yield _command("update", name, when | where | {"comment": ":".join([PREFIX, *new])})


def commands(name: str, declared: Reservation | None, live: Mapping[str, str] | None, now: int) -> Iterator[list[str]]:
    """For scontrol. `live` must be one of the stack's."""
    start = declared and next_start(declared, now)
    if not declared or not start:
        if live and not (declared and live["Comment"].endswith(declared.checksums[-1])):  # else it is about to end
            yield _command("delete", name, {})
    elif live and live["Comment"].split(":")[3:4] == declared.checksums[2:3]:
        yield from _edits(name, declared, live, start, now)
    else:
        if live:  # Slurm cannot take a reservation out of its partition
            yield _command("delete", name, {})
        flags = ",".join(sorted({*declared.flags, *["FORCE_START"] * bool(declared.repeat and start < now)}))
        fields = _when(declared, start, now) | declared.where | declared.who | {"flags": flags}
        fields["comment"] = ":".join([PREFIX, *declared.checksums])
        yield _command("create", name, {key: value for key, value in fields.items() if value})


def _missing_nodes(declared: Reservation, nodes: Sequence[Node], is_any_coming: bool) -> str:
    """Workers that are still starting will mend this."""
    if declared.named_nodes:
        absent = sorted(declared.named_nodes - {node.name for node in nodes})
        return f"Slurm has no node {absent[0]}" if absent else ""
    count = sum(declared.where.get("partitionname") in (None, *node.partitions) and node.works for node in nodes)
    is_short = is_any_coming or count < int(declared.where.get("nodecnt", 1))
    return f"Slurm has {count} nodes for it" if is_short else ""


def plan(seen: Observation) -> Plan:
    if not seen.settings.controller_pod:  # the reservations of an external slurmctld are not this stack's
        return Plan()
    declared = {name: Reservation(**fields) for name, fields in seen.declared.reservations.items()}
    steps, notes = [], []
    for name in sorted({*declared, *(name for name, live in seen.reservations.items() if is_declared(live))}):
        subject, wanted, live = f"reservations.{name}", declared.get(name), seen.reservations.get(name)
        if live and not is_declared(live):
            notes.append(Note(FAILED, subject, "one of this name was made by hand. Rename one of the two."))
        elif due := list(commands(name, wanted, live, int(seen.now))):
            nodes = [node for node in seen.nodes.values() if "FUTURE" not in node.state]
            is_any_coming = bool(seen.trials) or any(node.reason.startswith(OUR_REASON) for node in nodes)
            key = checksum([name, wanted, is_any_coming, [node.name for node in nodes if node.works]])
            steps.append(Step([Run(["scontrol", *words]) for words in due], key))
            action, refusal = due[-1][0], seen.refusals.get(key)
            if not refusal or (wanted and (missing := _missing_nodes(wanted, nodes, is_any_coming))):
                notes.append(Note(WORKING, subject, missing if refusal else f"the agent is about to {action} it"))
            else:
                text = f"Slurm refuses to {action} it: {refusal}. {_REMEDIES[action]}"
                notes.append(Note(DEFERRED if action == "delete" else FAILED, subject, text))
    return Plan(steps, notes)
