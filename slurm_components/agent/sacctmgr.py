"""Adds and changes slurmdbd's QOS, accounts and users.

Each record's description ends with a list of the fields that the stack set, and each user that it added has such a list
in the comment of each association. So a later run can take back what was removed from the stack, and only that.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from .actions import RefusalError
from .protocol import Json
from .revocations import is_declared, memberships
from .slurm import Slurm

Entry = Json
Command = tuple[str, ...]
Change = tuple[Command, str]
"""A command with `_NAMES` in it, and one of the names that go there."""

_NAMES = "name=..."
_AT_ONCE = 500
DESCRIPTION = re.compile(r"(.*?) ?\(declared:(.*)\)")
_UNSET = {"qos": "''", "preempt": "''", "priority": "0", "fairshare": "1", "preemptmode": "cluster"}
_LOCKED_OUT = {"fields": ["grpjobs", "grpsubmitjobs"], "settings": ["grpjobs=0", "grpsubmitjobs=0"]}
"""For a user who has lost an account. slurmdbd keeps the association until their jobs have ended."""


def change(slurm: Slurm, *words: str) -> None:
    shown = " ".join(word[:200] for word in ("sacctmgr", *words))
    print(shown, flush=True)
    try:
        slurm.run("sacctmgr", "--immediate", *words)
    except RefusalError as error:
        raise RefusalError(f"{shown}: {error}") from None


def _apply(slurm: Slurm, changes: Iterable[Change]) -> None:
    """Like changes share one command, so that thousands of records take few."""
    by_command = defaultdict(list)
    for command, name in changes:
        by_command[command].append(name)
    for command, names in by_command.items():
        for start in range(0, len(names), _AT_ONCE):
            change(slurm, *(f"name={','.join(names[start : start + _AT_ONCE])}" if w == _NAMES else w for w in command))


def _description(entry: Entry, earlier: str = "") -> str:
    return f"{entry.get('description') or earlier} (declared: {' '.join(entry.get('fields', []))})".lstrip()


def _taken_back(field: str, modify: Command, name: str, cluster: str) -> Change:
    key, _, item = field.partition(":")
    if key == "share":
        return ("modify", "user", "where", _NAMES, f"cluster={cluster}", f"account={name}", "set", "fairshare=1"), item
    if key == "coordinator":
        return ("remove", "coordinator", f"account={name}", _NAMES), item
    setting = f"flags-={item}" if key == "flag" else f"{key}={item}=-1" if item else f"{key}={_UNSET.get(key, -1)}"
    return (*modify, setting), name


def _set_fields(slurm: Slurm, kind: str, entries: dict[str, Entry], cluster: str, is_late: bool) -> None:
    """In this order, a run that dies halfway forgets no field that it has set."""
    describe = ("modify", kind, "where", _NAMES, "set")
    modify = (*describe[:-1], *[f"cluster={cluster}"] * (kind == "account"), "set")
    live = {
        row[0]: "|".join(row[1:])
        for row in slurm.records(kind, f"format={'name' if kind == 'qos' else kind},description")
    }
    resets, descriptions, settings = [], [], []
    for name, entry in entries.items():
        earlier = DESCRIPTION.fullmatch(live[name])
        text, fields = (earlier[1], earlier[2].split()) if earlier else (live[name], [])
        resets += [
            _taken_back(field, modify, name, cluster) for field in fields if field not in entry.get("fields", [])
        ]
        if (wanted := _description(entry, text)).lower() != live[name].lower():
            descriptions.append(((*describe, f"description={wanted}"), name))
        each_alone = [[word] for word in (*entry.get("flags", []), *entry.get("late", []) * is_late)]
        settings += [((*modify, *words), name) for words in (entry.get("settings"), *each_alone) if words]
    for changes in (resets, descriptions, settings):
        _apply(slurm, changes)


def _place_accounts(slurm: Slurm, accounts: dict[str, Entry], cluster: str) -> None:
    def depth(name: str) -> int:
        parent = accounts[name].get("parent")
        return 1 + depth(parent) if parent in accounts else 0

    def changes(names: Iterable[str]) -> Iterator[Change]:
        for name in names:
            parent = accounts[name].get("parent")
            if name not in parents:
                # One that another cluster has already keeps its description.
                place = (f"cluster={cluster}", f"parent={parent or 'root'}")
                yield ("add", "account", _NAMES, *place, f"description={_description(accounts[name])}"), name
            elif parent and parent != parents[name]:
                yield ("modify", "account", "where", _NAMES, f"cluster={cluster}", "set", f"parent={parent}"), name

    rows = slurm.records("association", "where", f"cluster={cluster}", "user=''", "format=account,parentname")
    parents, depths = {row[0]: row[1] for row in rows}, {name: depth(name) for name in accounts}
    for level in sorted(set(depths.values())):
        _apply(slurm, changes(name for name in accounts if depths[name] == level))
    live = {row[0]: row[1] for row in slurm.records("account", "format=account,organization")}
    _apply(
        slurm,
        (
            (("modify", "account", "where", _NAMES, "set", f"organization={entry['organization']}"), name)
            for name, entry in accounts.items()
            if entry.get("organization", live[name]).lower() != live[name].lower()
        ),
    )


def _add_users(slurm: Slurm, accounts: dict[str, Entry], users: dict[str, Entry], cluster: str) -> None:
    where = f"cluster={cluster}"
    # The smoke job and the first job run in slurmctld's pod, as its user.
    members = [
        *((user, name) for name, entry in accounts.items() for user in entry.get("users", [])),
        ("slurm", "root"),
    ]
    present = {
        (user.lower(), account) for user, account in slurm.records("association", "where", where, "format=user,account")
    }
    _apply(
        slurm,
        (
            (("add", "user", _NAMES, where, f"account={account}", "comment=declared"), user)
            for user, account in members
            if (user.lower(), account) not in present
        ),
    )
    # A default that somebody has set to an account from outside the stack stays.
    ours = {
        row[0]
        for row in slurm.records("account", "format=account,description")
        if DESCRIPTION.fullmatch("|".join(row[1:]))
    }
    first = {user.lower(): account for user, account in reversed(members)}
    stated = {name: entry["default"] for name, entry in users.items() if "default" in entry}
    first |= stated
    _apply(
        slurm,
        (
            (("modify", "user", "where", _NAMES, where, "set", f"defaultaccount={first[user.lower()]}"), user)
            for user, default in slurm.records("user", "where", where, "format=user,defaultaccount")
            if (default in ours or user in stated) and first.get(user.lower(), default) != default
        ),
    )
    for name, entry in accounts.items():
        modify = ("modify", "user", "where", _NAMES, where, f"account={name}", "set")
        _apply(slurm, (((*modify, f"fairshare={share}"), user) for user, share in entry.get("shares", {}).items()))
        _apply(
            slurm, ((("add", "coordinator", f"account={name}", _NAMES), user) for user in entry.get("coordinators", []))
        )


def _set_users_fields(slurm: Slurm, entries: Sequence[Entry], cluster: str, is_late: bool) -> None:
    """In the order of `_set_fields`."""
    users, staying = {entry["user"]: entry for entry in entries if "user" in entry}, memberships(entries)
    resets, comments, settings, levels = [], [], [], {}
    query = ("association", "where", f"cluster={cluster}", "format=user,account,comment")
    for user, account, comment in ((row[0], row[1], "|".join(row[2:])) for row in slurm.records(*query) if row[0]):
        is_ours, is_staying = is_declared(comment), (user.lower(), account) in staying
        entry = users.get(user, {}) if is_staying else _LOCKED_OUT if is_ours else {}
        if not (entry.get("fields") or is_ours):
            continue
        modify = ("modify", "user", "where", _NAMES, f"cluster={cluster}", f"account={account}", "set")
        fields, wanted = comment.split()[1:] * is_ours, entry.get("fields", [])
        if "adminlevel" in (*fields, *wanted):
            levels[user] = users.get(user, {}).get("admin_level", "none")
        resets += [_taken_back(each, modify, user, cluster) for each in fields if each not in (*wanted, "adminlevel")]
        if fields != wanted:
            comments.append(((*modify, f"comment={' '.join(['declared', *wanted])}"), user))
        each_alone = [[word] for word in entry.get("late", []) * is_late]
        settings += [((*modify, *words), user) for words in (entry.get("settings"), *each_alone) if words]
    admins = [(("modify", "user", "where", _NAMES, "set", f"adminlevel={to}"), user) for user, to in levels.items()]
    demotions = [each for each in admins if levels[each[1]] == "none"]
    for changes in (resets, demotions, comments, settings, [each for each in admins if each not in demotions]):
        _apply(slurm, changes)


def write(slurm: Slurm, cluster: str, entries: Sequence[Entry], with_late: bool) -> None:
    """`with_late` also sets the limits on resources that only slurmctld can enter in the database."""
    qos, accounts, users = ({each[key]: each for each in entries if key in each} for key in ("qos", "account", "user"))
    if not slurm.records("cluster", cluster, "format=cluster"):
        change(slurm, "add", "cluster", cluster)
    known = {row[0] for row in slurm.records("qos", "format=name")}
    _apply(slurm, ((("add", "qos", _NAMES), name) for name in qos if name not in known))
    _set_fields(slurm, "qos", qos, cluster, with_late)
    _place_accounts(slurm, accounts, cluster)
    _set_fields(slurm, "account", accounts, cluster, with_late)
    _add_users(slurm, accounts, users, cluster)
    _set_users_fields(slurm, entries, cluster, with_late)
