"""What every worker must have of its cluster, whoever has added it: the profiles' files, the users and the keyring."""

from collections.abc import Collection, Iterator

from slurm_components.backends.shared import mounts, pod_views, pods
from slurm_components.backends.slinky_images import daemons, keyring, lifecycle, users, workloads
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack


def _needs(stack: Stack) -> Iterator[pods.Parts]:
    """Each has one mount."""
    scripts, declared_users, keys, homes = (pods.Parts() for _ in range(4))
    workloads.mount_scripts(stack, scripts)
    users.add(stack, "slurmd", declared_users)
    keyring.add(stack, keys)
    yield from (daemons.with_profile(stack), scripts, declared_users, keys)
    mount = stack.cluster.mounts.get(stack.cluster.home_mount or "")
    if mount and not (mount.is_projected or mount.file or mount.read_only):  # no declared user's home is on those
        homes.mount("slurm-homes", mounts.source_of(mount), mount.path, subPath=mount.directory)
        yield homes


def missing(stack: Stack, mount_paths: Collection[str]) -> list[pods.Parts]:
    return [parts for parts in _needs(stack) if pod_views.mount_paths(parts.container)[0] not in mount_paths]


def complete(stack: Stack, item: Json, container: Json) -> None:
    """Changes a NodeSet's object, and slurmd's container in it."""
    for parts in missing(stack, pod_views.mount_paths(container)):
        container |= merge(container, parts.container)
        container |= {"lifecycle": lifecycle.hooks(parts, container.get("lifecycle", {}))} if parts.steps else {}
        template = item["spec"].setdefault("template", {}).setdefault("spec", {})
        template["volumes"] = [*template.get("volumes", []), *parts.pod["volumes"]]
