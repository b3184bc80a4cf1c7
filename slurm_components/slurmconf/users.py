"""The stack's users and groups, as lines of /etc/passwd and /etc/group."""

from collections.abc import Iterator

from slurm_components.model.stack import Stack
from slurm_components.model.users import fingerprints

_MARK = "*declared"
"""In the place of a password, which it can never match. scripts/mounted/users.py knows its own lines by it."""


def _gid(stack: Stack, name: str) -> int:
    return group.gid if (group := stack.groups.get(stack.users[name].primary_group or "")) else stack.uids[name]


def _groups(stack: Stack) -> Iterator[tuple[str, int, list[str]]]:
    members: dict[str, list[str]] = {name: [] for name in stack.groups}
    for name, args in stack.local_users.items():
        for group in {*args.groups, args.primary_group or ""} & members.keys():
            members[group].append(name)
    yield from ((name, args.gid, members[name]) for name, args in stack.groups.items())
    yield from ((name, stack.uids[name], []) for name, args in stack.local_users.items() if not args.primary_group)


def files(stack: Stack) -> dict[str, list[str]]:
    """The lines of each. A key is there by its fingerprint, so that thousands fit one ConfigMap."""
    users, homes = stack.local_users.items(), stack.cluster.homes
    return {
        "passwd": [f"{n}:{_MARK}:{args.uid}:{_gid(stack, n)}::{homes}/{n}:{args.shell}" for n, args in users],
        "group": [f"{name}:{_MARK}:{gid}:{','.join(members)}" for name, gid, members in _groups(stack)],
        "ssh-keys": [f"{n} {each}" for n, args in users for key in args.ssh_keys for each in fingerprints(str(key))],
        "forgotten": list(stack.cluster.forget_users),
    }
