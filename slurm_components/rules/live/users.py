"""The rule for users whom the cluster has known before."""

from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, live_error
from slurm_components.rules.snapshot import Snapshot


@live_error
def changed_uid(stack: Stack, snapshot: Snapshot) -> Problems:
    """A user's uid changes or goes, which would orphan their files, or was another's, whose files they would get."""
    known = {name: each.uid for name, each in snapshot.known_users.items() if name not in stack.cluster.forget_users}
    owners = {uid: name for name, uid in known.items()}
    for name, uid in stack.uids.items():
        path, earlier = ("users", name, "uid"), owners.get(uid, name)
        if known.get(name, uid) != uid:
            remedy = f"Set it back, or change their files' owner and add {name!r} to cluster.forget_users for one up."
            yield Problem(path, f"the files of {name!r} have uid {known[name]}, not {uid}", remedy)
        elif earlier != name:
            remedy = f"Choose another, or add {earlier!r} to cluster.forget_users if {name!r} should have those files."
            yield Problem(path, f"uid {uid} is that of the files of {earlier!r}", remedy)
    for name in (name for name, args in stack.users.items() if args.from_directory and name in known):
        problem = f"{name!r} had uid {known[name]} here, so they would count as removed, and their jobs be held"
        remedy = f"Give them that uid in the directory, and add {name!r} to cluster.forget_users for one up."
        yield Problem(("users", name, "from_directory"), problem, remedy)
