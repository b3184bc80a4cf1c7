"""Rules for users and groups."""

from collections.abc import Iterator

from slurm_components.findings import KeyPath, suggest
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error, warning
from slurm_components.slurmconf.records import USER_LIMITS

_OF_USERS = """
    _apt adm backup bin daemon dbus ftp games halt irc list lp mail man messagebus news nobody operator proxy root
    shutdown slurm sshd sssd sync sys uucp www-data
"""
_OF_GROUPS = """
    audio cdrom dialout dip disk fax floppy input kmem kvm lock mem nogroup plugdev render sasl shadow src staff sudo
    tape tty users utmp video voice wheel
"""
SYSTEM_USERS = frozenset(_OF_USERS.split())
"""Of upstream's images, on Ubuntu or on Rocky Linux."""
SYSTEM_GROUPS = SYSTEM_USERS.union(_OF_GROUPS.split())


@error
def duplicate_id(stack: Stack) -> Problems:
    """Two users have one uid, or two groups one gid. A user without a `primary_group` has a group of their own."""
    uids = [(("users", name, "uid"), uid) for name, uid in stack.uids.items()]
    gids = [(("groups", name, "gid"), args.gid) for name, args in stack.groups.items()]
    own_groups = [(path, uid) for path, uid in uids if not stack.users[path[1]].primary_group]
    reported = set()
    for kind, ids in (("uid", uids), ("gid", [*own_groups, *gids])):
        first: dict[int, str] = {}
        for path, number in ids:
            if (other := first.setdefault(number, path[1])) != path[1] and path not in reported:
                reported.add(path)
                yield Problem(path, f"{kind} {number} is also that of {other!r}", "Give each its own.")


@error
def taken_name(stack: Stack) -> Problems:
    """A user or a group has the name of one of the system's, or a group that of a user's own group."""
    for name, args in stack.local_users.items():
        if name in (SYSTEM_USERS if args.primary_group else SYSTEM_GROUPS):
            yield Problem(("users", name), f"the images have a user or a group {name!r}", "Choose another name.")
    for name in stack.groups:
        if name in SYSTEM_GROUPS:
            yield Problem(("groups", name), f"the images have a group {name!r}", "Choose another name.")
        elif name in stack.local_users and not stack.users[name].primary_group:
            remedy = "Choose another name, or make this group their primary_group."
            yield Problem(("groups", name), f"the user {name!r} has a group of this name", remedy)


@error
def unknown_group(stack: Stack) -> Problems:
    """A user is in a group that the stack does not declare."""
    for name, args in stack.users.items():
        named = [("groups", each) for each in args.groups] + [("primary_group", args.primary_group)]
        for field, group in named:
            if group and group not in stack.groups:
                remedy = suggest(group, stack.groups, "Declare it under groups, with its gid.")
                yield Problem(("users", name, field), f"there is no group {group!r}", remedy)


def _has_other_users(stack: Stack) -> bool:
    """Whether anything but the stack's `users` may bring some to where jobs are submitted."""
    cluster = stack.cluster
    if cluster.sssd or cluster.hooks.start or cluster.images.registry or not stack.conventions.is_configless:
        return True
    if not (stack.users or stack.login_sets):  # people submit from elsewhere
        return True
    has_own_file = any(mount.path == "/etc/passwd" for _, mount in stack.mounts())
    return has_own_file or any(pod.image or getattr(pod, "start_hooks", None) for _, pod in stack.pods())


def _named_users(stack: Stack) -> Iterator[tuple[KeyPath, str, str]]:
    """Where, who, and what else could supply them."""
    for name, account in stack.accounts.items() if not _has_other_users(stack) else ():
        yield from ((("accounts", name, "users"), user, "add a directory with cluster.sssd") for user in account.users)
    for name in sorted(stack.users.keys() - stack.uids.keys()) if not _has_other_users(stack) else ():
        yield ("users", name, "from_directory"), name, "add a directory with cluster.sssd"
    controller = stack.cluster.controller
    for name, args in stack.reservations.items() if not (controller.image or controller.container) else ():
        yield from ((("reservations", name, "users"), user, "name their account instead") for user in args.users)


@error
def undeclared_user(stack: Stack) -> Problems:
    """An account lists someone whom no pod could know, or a reservation someone whom slurmctld could not."""
    for path, user, otherwise in _named_users(stack):
        if user not in stack.uids and user not in SYSTEM_USERS:
            remedy = suggest(user, stack.uids, f"Declare them under users with a uid, or {otherwise}.")
            yield Problem(path, f"there is no user {user!r}", remedy)


def _with_accounts(stack: Stack) -> set[str]:
    return {user for users in stack.users_by_account.values() for user in users}


@error
def needs_account(stack: Stack) -> Problems:
    """Limits or an admin level for a user who has no account, where Slurm would keep them."""
    with_accounts = _with_accounts(stack)
    for name, args in stack.users.items():
        given = [field for field in (*USER_LIMITS, "admin_level") if getattr(args, field) not in (None, {})]
        if given and name not in with_accounts and not args.default_account:
            yield Problem(("users", name, given[0]), f"{name!r} has no account", "Give them a default_account.")


@warning
def cannot_submit(stack: Stack) -> Problems:
    """A user has no account, on a cluster whose accounts make Slurm refuse such a user's jobs."""
    with_accounts = _with_accounts(stack)
    for name, args in stack.users.items() if stack.accounts else ():
        if name not in with_accounts and not args.default_account:
            yield Problem(("users", name), f"Slurm refuses the jobs of {name!r}", "Give them a default_account.")


@error
def homes_not_kept(stack: Stack) -> Problems:
    """No shared and writable mount holds the users' homes, so each pod would have its own, and lose it."""
    cluster = stack.cluster
    mount = cluster.mounts.get(cluster.home_mount or "")
    if stack.uids and (not mount or mount.memory or mount.is_projected or mount.read_only or mount.file):
        remedy = f"Add to cluster.mounts: home: {{path: {cluster.homes}, size: 100Gi}}"
        yield Problem(("users", next(iter(stack.uids))), f"no shared mount holds {cluster.homes}", remedy)
