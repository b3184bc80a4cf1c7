"""The stack's QOS and accounts in sacctmgr's terms, as entries for the agent."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from slurm_components.agent.protocol import checksum
from slurm_components.model.accounting import AccountArgs, QosArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.model.users import UserArgs
from slurm_components.slurmconf import syntax

_QOS = {
    "priority": "priority",
    "max_wall": "maxwall",
    "max_jobs_per_user": "maxjobsperuser",
    "max_submit_jobs_per_user": "maxsubmitjobsperuser",
    "max_tres_per_job": "maxtresperjob",
    "max_tres_per_user": "maxtresperuser",
    "max_tres_per_account": "maxtresperaccount",
    "grp_tres": "grptres",
    "preempt": "preempt",
    "grp_tres_mins": "grptresmins",
    "max_tres_mins_per_job": "maxtresminsperjob",
    "usage_factor": "usagefactor",
    "preempt_mode": "preemptmode",
    "grace_time": "gracetime",
}
_ACCOUNT = {
    "qos": "qos",
    "default_qos": "defaultqos",
    "fairshare": "fairshare",
    "grp_tres": "grptres",
    "grp_tres_mins": "grptresmins",
}
USER_LIMITS = {
    "max_jobs": "maxjobs",
    "max_submit_jobs": "maxsubmitjobs",
    "max_wall": "maxwall",
    "max_tres_per_job": "maxtresperjob",
    "grp_tres": "grptres",
}
TYPED_KEYS = {"qos": _QOS, "accounts": _ACCOUNT}


def parents_first(stack: Stack) -> list[str] | None:
    """The declared accounts in an order in which they can be added; None if they form a loop."""
    parents = {name: [args.parent] if args.parent else [] for name, args in stack.accounts.items()}
    try:
        return [name for name in TopologicalSorter(parents).static_order() if name in stack.accounts]
    except CycleError:
        return None


def _flags(args: QosArgs) -> list[str]:
    return sorted(filter(None, (syntax.lookup(args.extra, "Flags") or "").lower().split(",")))


def _values(args: QosArgs | AccountArgs | UserArgs, table: dict[str, str]) -> Iterator[tuple[str, Any]]:
    yield from ((key, getattr(args, field)) for field, key in table.items())
    for key, value in sorted(getattr(args, "extra", {}).items()):
        if key.lower() != "flags":
            pairs = [item.partition("=") for item in str(value).split(",")]
            yield key.lower(), {name: amount for name, _, amount in pairs} if "=" in str(value) else value


def _limits(args: QosArgs | AccountArgs | UserArgs, table: dict[str, str], *other_fields: str) -> Json:
    """`fields` name what is set. Limits on a resource such as gres/gpu are `late`: only slurmctld can register one."""
    fields, settings, late = [], [], []
    for key, value in _values(args, table):
        if isinstance(value, dict):
            fields += [f"{key}:{name.lower()}" for name in sorted(value)]
            late += [f"{key}={syntax.amounts(value)}"] * any("/" in name for name in value)
            value = syntax.amounts({name: amount for name, amount in value.items() if "/" not in name})
        elif value not in (None, []):
            fields.append(key)
        if value not in (None, [], ""):
            settings.append(f"{key}={','.join(value) if isinstance(value, list) else value}")
    return {"fields": [*fields, *other_fields], "settings": settings, "late": late}


def _qos(name: str, args: QosArgs) -> Json:
    limits = _limits(args, _QOS, *(f"flag:{flag}" for flag in _flags(args)))
    flags = {
        "+": [*["DenyOnLimit"] * args.deny_on_limit, *_flags(args)],
        "-": ["DenyOnLimit"] * (not args.deny_on_limit),
    }
    return {"qos": name, **limits, "flags": [f"flags{sign}={','.join(each)}" for sign, each in flags.items() if each]}


def _storable(text: str | None) -> str:
    """sacctmgr would make a backtick of an apostrophe."""
    return (text or "").replace("'", "\N{RIGHT SINGLE QUOTATION MARK}")


def _account(name: str, args: AccountArgs, users: list[str]) -> Json:
    if args.qos and not args.default_qos:
        args = args.model_copy(update={"default_qos": args.qos[0]})
    shares = [f"share:{user.lower()}" for user in sorted(args.user_shares)]
    coordinators = [f"coordinator:{user.lower()}" for user in sorted(args.coordinators)]
    return {
        "account": name,
        "parent": args.parent,
        "description": _storable(args.description),
        "organization": _storable(args.organization),
        **_limits(args, _ACCOUNT, *shares, *coordinators),
        "users": users,
        "shares": args.user_shares,
        "coordinators": args.coordinators,
    }


def _user(name: str, args: UserArgs) -> Json:
    """Empty if slurmdbd needs only what the accounts say of them."""
    given = {"default": args.default_account, "admin_level": args.admin_level}
    given |= _limits(args, USER_LIMITS, *["adminlevel"] * bool(args.admin_level))
    return {"user": name, **given} if any(given.values()) else {}


def entries(stack: Stack) -> list[Json]:
    """Accounts come in the order of their declaration, since a user's first one may be their default."""
    found = [
        *(_qos(*each) for each in stack.qos.items()),
        *(_account(name, args, stack.users_by_account[name]) for name, args in stack.accounts.items()),
        *(_user(*each) for each in stack.users.items()),
    ]
    return [{key: value for key, value in entry.items() if value} for entry in found if entry]


def names_version(stack: Stack) -> str:
    """Changes whenever a QOS, an account or a user of one comes or goes."""
    users = sorted((account, user.lower()) for account, names in stack.users_by_account.items() for user in names)
    return checksum([sorted(stack.qos), sorted(stack.accounts), users])
