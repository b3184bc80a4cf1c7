"""Notices a program that waits for ever.

A cluster is written after the program's end, so a program can make its resources wait for each other in a circle, which
the SDK cannot see. In a preview no resource takes long, so there a standstill is such a circle. During `up` it may as
well be a slow resource.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import pulumi

from slurm_components.components import other_resources, runtime

_TICK_SECONDS = 0.25
_MOCKED_SECONDS = 1.5


async def _quietly(awaited: Awaitable[Any]) -> None:
    await asyncio.gather(awaited, return_exceptions=True)


def has_arrived(output: pulumi.Output[Any]) -> "asyncio.Future[None]":
    """Done once the Output has a value or an error, or is known to have none in this preview."""
    return asyncio.ensure_future(_quietly(output.future()))


def title(resource: pulumi.Resource) -> str:
    return f"{resource.pulumi_resource_type.rpartition(':')[2]} {resource.pulumi_resource_name!r}"


async def watch(is_over: Callable[[], bool], is_held_up: Callable[[], bool], seconds: float) -> list[str] | None:
    """Returns the program's unregistered resources, once none has moved for so long. None if the wait is over first."""
    registrations: dict[pulumi.Resource, asyncio.Future[None]] = {}
    state, still = (0, 0), 0.0
    while not is_over():
        await asyncio.sleep(_TICK_SECONDS)
        if not is_held_up():
            still = 0
            continue
        # Most waits end by themselves, and watching every resource has its cost.
        for resource in other_resources.constructed() if still else ():
            if resource not in registrations:
                registrations[resource] = has_arrived(resource.urn)
        now = (len(registrations), sum(each.done() for each in registrations.values()))
        state, still = now, _TICK_SECONDS + (still if now == state else 0)
        if still > (_MOCKED_SECONDS if runtime.is_mocked() else seconds) and not is_over():
            waiting = (resource for resource, registration in registrations.items() if not registration.done())
            return list(dict.fromkeys(map(title, waiting)))[:10]
    return None


def is_certain() -> bool:
    return runtime.is_mocked() or pulumi.runtime.is_dry_run()
