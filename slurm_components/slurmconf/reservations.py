"""The `scontrol` commands that bring Slurm's reservations to what the stack declares.

Each of the stack's has a comment with checksums of what was declared, so a later run knows it and what has changed.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from slurm_components.model.reservation import ReservationArgs
from slurm_components.slurmconf import syntax

_MARK = "slurm-components"
_DAY = 86400
_PERIODS = {"hourly": 3600, "daily": _DAY, "weekday": _DAY, "weekend": _DAY, "weekly": 7 * _DAY}
_DAYS = {"weekday": range(5), "weekend": range(5, 7)}
# Slurm sets these by itself.
_DERIVED_FLAGS = {"ALL_NODES", "SPEC_NODES", "FORCE_START", "REPLACE_DOWN", "(null)", ""}


class Command(NamedTuple):
    reservation: str
    words: list[str]


def read(shown: str) -> dict[str, dict[str, str]]:
    """The fields of each reservation, from `scontrol --oneliner show reservations`."""
    found = (dict(reversed(re.findall(r"(?:^| )(\w+)=(\S*)", line))) for line in shown.splitlines())
    return {fields["ReservationName"]: fields for fields in found if "ReservationName" in fields}


def is_declared(live: Mapping[str, str]) -> bool:
    return live.get("Comment", "").startswith(f"{_MARK}:")


def _start(args: ReservationArgs) -> int:
    return int(datetime.fromisoformat(args.start).timestamp())


def length(args: ReservationArgs) -> int:
    """In seconds."""
    return 60 * (syntax.minutes(str(args.duration)) or 0)


def period(args: ReservationArgs) -> int | None:
    return _PERIODS.get(args.repeat or "")


def next_start(args: ReservationArgs, now: int) -> int | None:
    """Of the first time that has not ended, or is not about to."""
    start, least = _start(args), now + 60 - length(args)
    if not (step := period(args)):
        return start if start > least else None
    start += max(0, (least - start) // step + 1) * step
    while datetime.fromtimestamp(start, UTC).weekday() not in _DAYS.get(str(args.repeat), range(7)):
        start += step
    return start


def _flags(args: ReservationArgs) -> set[str]:
    is_whole_partition = args.partition and not args.node_count and args.nodes in (None, "ALL")
    return {*args.flags, *([args.repeat.upper()] if args.repeat else []), *["PART_NODES"] * bool(is_whole_partition)}


def _who(args: ReservationArgs) -> dict[str, str]:
    return {"users": ",".join(args.users or ["root"] * (not args.accounts)), "accounts": ",".join(args.accounts)}


def _where(args: ReservationArgs) -> dict[str, str]:
    nodes = {"nodecnt": str(args.node_count)} if args.node_count else {"nodes": args.nodes or "ALL"}
    return nodes | ({"partitionname": args.partition} if args.partition else {})


def description(args: ReservationArgs) -> str:
    """For a preview."""
    fields = {"start": args.start, "duration": args.duration, **_where(args), **_who(args)}
    return syntax.line(
        {key: value for key, value in (fields | {"flags": ",".join(sorted(_flags(args)))}).items() if value}
    )


def _checksums(args: ReservationArgs) -> list[str]:
    """Of its start, of its nodes, of its partition, and of everything."""
    parts = ((_start(args), args.repeat), _where(args), args.partition, description(args))
    return [hashlib.sha256(repr(part).encode()).hexdigest()[:8] for part in parts]


def _when(args: ReservationArgs, start: int, now: int) -> dict[str, str]:
    if start >= now or args.repeat:
        return {"starttime": f"uts{start}", "duration": str(args.duration)}
    is_endless = length(args) == 60 * syntax.UNLIMITED
    return {"starttime": "now"} | (
        {"duration": "UNLIMITED"} if is_endless else {"endtime": f"uts{start + length(args)}"}
    )


def _words(action: str, name: str, fields: Mapping[str, str]) -> Command:
    return Command(name, [action, f"reservationname={name}", *(f"{key}={value}" for key, value in fields.items())])


def _edits(name: str, args: ReservationArgs, live: Mapping[str, str], start: int, now: int) -> Iterator[Command]:
    """It is edited in place, since Slurm deletes none that has queued jobs."""
    old, new = live["Comment"].split(":")[1:], _checksums(args)
    # A worker that is replaced may drop out of a reservation that has not begun.
    lacks_nodes = args.nodes not in (None, "ALL") and set(syntax.hosts(str(args.nodes))) != set(
        syntax.hosts(live["Nodes"])
    )
    if old == new and not lacks_nodes:
        return
    flags = set(live.get("Flags", "").split(",")) - _DERIVED_FLAGS
    for sign, changed in (("-", flags - _flags(args)), ("+", _flags(args) - flags)):
        if changed:
            yield _words("update", name, {f"flags{sign}": ",".join(sorted(changed))})
    when = _when(args, start, now)
    if old[0] == new[0]:  # the start of one that has begun cannot be given again
        del when["starttime"]
    # Those who gain access come first, since a reservation must always have somebody.
    for key, value in sorted(_who(args).items(), key=lambda item: not item[1]):
        if value or live.get(key.title()) != "(null)":
            yield _words("update", name, {key: value})
    where = _where(args) if old[1] != new[1] or lacks_nodes else {}
    yield _words("update", name, when | where | {"comment": ":".join([_MARK, *new])})


def commands(
    declared: Mapping[str, ReservationArgs], live: Mapping[str, Mapping[str, str]], now: int
) -> Iterator[Command]:
    """`now` is slurmctld's time. No live reservation of a declared name may be somebody else's."""
    starts = {name: start for name, args in declared.items() if (start := next_start(args, now))}
    for name, fields in live.items():
        is_ending = name in declared and fields["Comment"].endswith(_checksums(declared[name])[-1])
        if is_declared(fields) and name not in starts and not is_ending:
            yield _words("delete", name, {})
    for name, start in starts.items():
        args = declared[name]
        if name in live and live[name]["Comment"].split(":")[3:4] == _checksums(args)[2:3]:
            yield from _edits(name, args, live[name], start, now)
            continue
        if name in live:  # Slurm cannot take a reservation out of its partition
            yield _words("delete", name, {})
        flags = ",".join(sorted({*_flags(args), *["FORCE_START"] * bool(args.repeat and start < now)}))
        fields = _when(args, start, now) | _where(args) | _who(args) | {"flags": flags}
        fields["comment"] = ":".join([_MARK, *_checksums(args)])
        yield _words("create", name, {key: value for key, value in fields.items() if value})
