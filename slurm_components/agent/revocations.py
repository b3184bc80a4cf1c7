"""What slurmdbd has from the stack and the stack no longer declares, and the sacctmgr commands that remove it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

from .protocol import Json
from .slurm import Job, Slurm

_MARK = "(declared:"
"""In the description of a QOS or an account. sacctmgr.py puts it there, and `declared` into a user's comment."""
_AT_ONCE = 500

QUERIES = {
    "clusters": "cluster format=cluster",
    "qos": "qos format=name,description",
    "accounts": "account format=account,description",
    "associations": "association where cluster={} format=account,user,parentname,comment",
    "defaults": "user where cluster={} format=user,defaultaccount",
}
"""For `sacctmgr show`, with a place for the cluster's name."""
Rows = Mapping[str, list[list[str]]]
"""The answer to each of them."""


@dataclass(frozen=True)
class Revoked:
    qos: Set[str] = frozenset()
    accounts: Set[str] = frozenset()
    users: Set[tuple[str, str]] = frozenset()
    """Each with the account that they lose. All users lose a revoked account, whoever added them."""
    rows: Rows = field(default_factory=dict, compare=False)

    def __bool__(self) -> bool:
        return bool(self.qos or self.accounts or self.users)


def is_declared(comment: str) -> bool:
    """Of a user's association."""
    return comment.split()[:1] == ["declared"]


def memberships(entries: Sequence[Json]) -> set[tuple[str, str]]:
    declared = {(user.lower(), entry["account"]) for entry in entries for user in entry.get("users", [])}
    return declared | {("slurm", "root")}


def revoked(entries: Sequence[Json], rows: Rows) -> Revoked:
    def declared(kind: str) -> set[str]:
        return {entry[kind] for entry in entries if kind in entry}

    def marked(kind: str) -> set[str]:
        return {name for name, *description in rows[kind] if _MARK in "".join(description)}

    associations, staying = rows["associations"], memberships(entries)
    accounts = marked("accounts").intersection(row[0] for row in associations) - {"root", *declared("account")}
    users = {
        (user.lower(), account)
        for account, user, _, *comment in associations
        if user and (account in accounts or (is_declared("".join(comment)) and (user.lower(), account) not in staying))
    }
    # A QOS belongs to every cluster of its slurmdbd, and another may use it.
    qos = marked("qos") - {"normal", *declared("qos")} if len(rows["clusters"]) == 1 else set()
    return Revoked(qos, accounts, users, rows)


def read(slurm: Slurm, cluster: str, entries: Sequence[Json]) -> Revoked:
    return revoked(entries, {name: slurm.records(*query.format(cluster).split()) for name, query in QUERIES.items()})


def jobs_under(revoked: Revoked, jobs: Sequence[Job]) -> Iterator[tuple[str, str, list[Job]]]:
    """The kind and name of each revoked record that has jobs, and those jobs."""
    found = defaultdict(list)
    for job in jobs:
        if job.account in revoked.accounts:
            found["account", job.account].append(job)
        elif (job.user.lower(), job.account) in revoked.users:
            found["user", job.user].append(job)
        if job.qos in revoked.qos:
            found["QOS", job.qos].append(job)
    return ((kind, name, theirs) for (kind, name), theirs in found.items())


def _in_batches(names: Set[str]) -> Iterator[str]:
    ordered = sorted(names)
    return (f"name={','.join(ordered[start : start + _AT_ONCE])}" for start in range(0, len(ordered), _AT_ONCE))


def _by_account(pairs: Set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    users: dict[str, set[str]] = {}
    for user, account in pairs:
        users.setdefault(account, set()).add(user)
    return ((names, account) for account in sorted(users) for names in _in_batches(users[account]))


def commands(cluster: str, gone: Revoked) -> Iterator[list[str]]:
    where, associations = f"cluster={cluster}", gone.rows["associations"]
    # Slurm refuses to take away a user's default account while they have another.
    kept = {user.lower(): account for account, user, *_ in associations if (user.lower(), account) not in gone.users}
    losing = (user.lower() for user, default in gone.rows["defaults"] if (user.lower(), default) in gone.users)
    for names, account in _by_account({(user, kept[user]) for user in losing if user in kept}):
        yield ["modify", "user", "where", names, where, "set", f"defaultaccount={account}"]
    accounts_of: dict[str, set[str]] = {}
    for user, account in gone.users:
        accounts_of.setdefault(user, set()).add(account)
    for names, accounts in _by_account({(user, ",".join(sorted(each))) for user, each in accounts_of.items()}):
        yield ["delete", "user", "where", names, where, f"account={accounts}"]
    # Slurm would delete the accounts below one with it.
    parents = {account: parent for account, user, parent, *_ in associations if not user}
    for account, parent in parents.items():
        if parent in gone.accounts and account not in gone.accounts:
            while parent in gone.accounts:
                parent = parents[parent]
            yield ["modify", "account", "where", f"name={account}", where, "set", f"parent={parent}"]
    yield from (["delete", "account", "where", names, where] for names in _in_batches(gone.accounts))
    yield from (["delete", "qos", "where", names] for names in _in_batches(gone.qos))
