"""Before Pulumi creates an object that it cannot import, deletes the live one that has its name."""

from collections.abc import Awaitable, Callable

import pulumi

from slurm_components.backends.shared.conditions import Condition
from slurm_components.backends.shared.objects import Object
from slurm_components.components.resources import WORKLOADS
from slurm_components.components.untracked_objects import UntrackedObjects
from slurm_components.kube.client import Kube

_Wait = Callable[[list[Condition]], Awaitable[None]]


def _may_outlive_replacement(item: Object) -> bool:
    """State of the first format has a Job deleted in the foreground, and a generated key is retained."""
    return item.is_key or item.kind == "Job"


def _deletion(kube: Kube, kind: str, path: str) -> Condition:
    """A workload's pods stay, for its successor."""
    policy, uid = "Orphan" if kind in WORKLOADS else "Background", None

    def pending() -> str | None:
        nonlocal uid
        if (live := kube.read(path)) and uid != live["metadata"]["uid"]:
            kube.read(path, "DELETE", params={"propagationPolicy": policy})
            uid = live["metadata"]["uid"]
        return "it is being deleted" if live and kube.read(path) else None

    return Condition(f"the earlier {kind} {path.rpartition('/')[2]} to go", pending, wait="none")


class Predecessors:
    """One hook for all of a cluster's objects, so an `up` that creates nothing need not read the state."""

    def __init__(self, scope: str, kube: Kube, untracked: UntrackedObjects, wait: _Wait) -> None:
        self._kube, self._untracked, self._wait = kube, untracked, wait
        self._objects: dict[tuple[str, str], Object] = {}
        self._hook = pulumi.ResourceHook(f"{scope}/predecessors", self._delete)

    def hook_for(self, resource_name: str, item: Object) -> pulumi.ResourceHook:
        self._objects[item.kind, resource_name] = item
        return self._hook

    async def _delete(self, args: pulumi.ResourceHookArgs) -> None:
        item = self._objects[args.type.rpartition(":")[2], args.name]
        is_certain = _may_outlive_replacement(item)
        path = self._kube.path(item.kind, item.name) if is_certain else await self._untracked.path_of(item.manifest)
        if path:
            await self._wait([_deletion(self._kube, item.kind, path)])
