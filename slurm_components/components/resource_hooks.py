"""Ties `Ownership` to the engine.

Resource hooks run only if the engine really makes the change: not in a preview, a refresh or a
destroy, and not for what `--target` leaves out.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import pulumi

from slurm_components.backends.common.objects import Object
from slurm_components.deploy.ownership import Ownership
from slurm_components.kube.client import Kube


def hooks(ownership: Ownership, name: str, item: Object) -> pulumi.ResourceHookBinding | None:
    def hook(moment: str, action: Callable[[], None]) -> list[Any]:
        async def run(_: pulumi.ResourceHookArgs) -> None:
            await asyncio.to_thread(action)

        return [pulumi.ResourceHook(f"{name}/{item.kind}/{moment}", run)]

    def refuse_outside_lines() -> None:
        if findings := ownership.before_slurm_conf():
            raise pulumi.RunError(str(findings[0]))

    if item.role == "controller":
        before, after = hook("before", refuse_outside_lines), hook("after", ownership.after_slurm_conf)
        # The engine refuses to delete what has such a hook unless the program runs, which then asks Slurm.
        demands_program = hook("delete", lambda: None) if ownership.site.cluster.guard_destroy else None
        return pulumi.ResourceHookBinding(
            before_create=before,
            before_update=before,
            after_create=after,
            after_update=after,
            before_delete=demands_program,
        )
    if ownership.is_shared(item):
        return pulumi.ResourceHookBinding(before_update=hook("before", partial(ownership.before_update, item)))
    return None


def making_room(kube: Kube, name: str, kind: str, path: str) -> pulumi.ResourceHookBinding:
    """Deletes the object at `path` just before its successor is created. A workload's pods stay, for the successor."""
    policy = "Orphan" if kind in ("DaemonSet", "Deployment", "StatefulSet") else "Background"

    async def run(_: pulumi.ResourceHookArgs) -> None:
        await asyncio.to_thread(kube.read, path, "DELETE", params={"propagationPolicy": policy})
        async with asyncio.timeout(120):
            while await asyncio.to_thread(kube.read, path):
                await asyncio.sleep(0.2)

    return pulumi.ResourceHookBinding(before_create=[pulumi.ResourceHook(f"{name}/{kind}/make-room", run)])
