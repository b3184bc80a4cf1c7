"""Runs what blocks, such as a request to Kubernetes, beside the program's event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# The SDK fills the loop's own threads with registrations, and those may be waiting for one of our resource hooks.
_THREADS = ThreadPoolExecutor(32, "slurm-components")


async def in_thread(work: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
    call = partial(work, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(_THREADS, copy_context().run, call)
