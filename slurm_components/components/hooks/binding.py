"""Ties hooks to the engine."""

import asyncio
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pulumi

from slurm_components.backends.shared.hooks import Hook
from slurm_components.components.base import Component
from slurm_components.components.waiting import wait_for
from slurm_components.live import waits
from slurm_components.model.stack import Stack


class BoundHook:
    def __init__(self, hook: Hook, stack: Stack, cluster: Component, scope: str) -> None:
        self.hook, self._stack, self._cluster, self._scope = hook, stack, cluster, scope

    async def _steps(self) -> None:
        try:
            for step in waits.included(self._stack, self.hook.steps):
                await wait_for(step, self._stack.cluster.wait_timeout, self._cluster)
        except Exception as error:
            # The engine goes on after a hook that follows a change.
            if any(moment.startswith("after") for moment in self.hook.moments):
                self._cluster._reject(error)
            raise

    @cached_property
    def _run(self) -> "asyncio.Future[None]":
        return asyncio.ensure_future(self._steps())

    @cached_property
    def registered(self) -> pulumi.ResourceHook:
        async def run(_: pulumi.ResourceHookArgs) -> None:
            await self._run

        return pulumi.ResourceHook(f"{self._scope}/{self.hook.name}", run)


def binding(hooks: Iterable[BoundHook], *before_create: pulumi.ResourceHook) -> pulumi.ResourceHookBinding | None:
    by_moment: dict[str, Any] = {}
    for each in hooks:
        for moment in each.hook.moments:
            by_moment.setdefault(moment, []).append(each.registered)
    for hook in before_create:
        by_moment.setdefault("before_create", []).append(hook)
    return pulumi.ResourceHookBinding(**by_moment) if by_moment else None
