"""Runs what blocks, such as a request to Kubernetes, beside the program's event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# The SDK fills the loop's own threads with registrations, and those may be waiting for one of our resource hooks.
_THREADS = ThreadPoolExecutor(32, "slurm-components")


def begin(work: Callable[[], Result]) -> Future[Result]:
    """At once, even while the program's own code keeps the event loop from running."""
    return _THREADS.submit(copy_context().run, work)


async def in_thread(work: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
    return await asyncio.wrap_future(begin(partial(work, *args, **kwargs)))
