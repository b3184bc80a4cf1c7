"""The stack's reservations, in scontrol's terms."""

import hashlib
from datetime import datetime

from slurm_components.agent.duties.reservations import Reservation
from slurm_components.model.reservation import ReservationArgs
from slurm_components.slurmconf import syntax

_DAY = 86400
_PERIODS = {"hourly": 3600, "daily": _DAY, "weekday": _DAY, "weekend": _DAY, "weekly": 7 * _DAY}


def _start(args: ReservationArgs) -> int:
    return int(datetime.fromisoformat(args.start).timestamp())


def length(args: ReservationArgs) -> int:
    """In seconds."""
    return 60 * (syntax.minutes(str(args.duration)) or 0)


def period(args: ReservationArgs) -> int | None:
    return _PERIODS.get(args.repeat or "")


def _flags(args: ReservationArgs) -> set[str]:
    is_whole_partition = args.partition and not args.node_count and args.nodes in (None, "ALL")
    return {*args.flags, *([args.repeat.upper()] if args.repeat else []), *["PART_NODES"] * bool(is_whole_partition)}


def _who(args: ReservationArgs) -> dict[str, str]:
    return {"users": ",".join(args.users or ["root"] * (not args.accounts)), "accounts": ",".join(args.accounts)}


def _where(args: ReservationArgs) -> dict[str, str]:
    nodes = {"nodecnt": str(args.node_count)} if args.node_count else {"nodes": args.nodes or "ALL"}
    return nodes | ({"partitionname": args.partition} if args.partition else {})


def _description(args: ReservationArgs) -> str:
    fields = {"start": args.start, "duration": args.duration, **_where(args), **_who(args)}
    return syntax.line(
        {key: value for key, value in (fields | {"flags": ",".join(sorted(_flags(args)))}).items() if value}
    )


def _checksums(args: ReservationArgs) -> list[str]:
    """Slurm's records hold these, so they must not change."""
    parts = ((_start(args), args.repeat), _where(args), args.partition, _description(args))
    return [hashlib.sha256(repr(part).encode()).hexdigest()[:8] for part in parts]


def for_the_agent(args: ReservationArgs) -> Reservation:
    return Reservation(
        start=_start(args),
        duration=str(args.duration),
        seconds=None if length(args) == 60 * syntax.UNLIMITED else length(args),
        repeat=args.repeat or "",
        period=period(args) or 0,
        where=_where(args),
        who=_who(args),
        flags=sorted(_flags(args)),
        checksums=_checksums(args),
    )
