"""Waits for a condition, with a bound and a progress line."""

import asyncio
import time
from contextlib import suppress

import pulumi

from slurm_components.backends.shared.conditions import Condition, RefusedError, seconds_until_next_look
from slurm_components.components.base import Component
from slurm_components.components.threads import in_thread
from slurm_components.findings import printable
from slurm_components.kube.errors import DeniedError, UnavailableError

_REMINDER = 30


async def wait_for(condition: Condition, timeout: int, cluster: Component) -> None:
    start, said, said_at = time.monotonic(), "", 0.0
    while True:
        cluster._stop_if_aborted()
        try:
            pending = await in_thread(condition.pending)
        except RefusedError as error:
            raise pulumi.RunError(str(error)) from None
        except DeniedError as error:
            if not condition.optional:
                remedy = "Grant that access." if condition.wait == "none" else "Grant that access, or set 'wait: none'."
                raise pulumi.RunError(f"Cannot wait for {condition.subject}: {error}. {remedy}") from None
            pulumi.log.warn(f"Did not wait for {condition.subject}: {error}", cluster)
            return
        except UnavailableError as error:
            pending = str(error)
        if pending is None:
            for remark in condition.remarks():
                pulumi.log.warn(printable(remark), cluster)
            return
        pending, waited = printable(pending), time.monotonic() - start
        if waited > timeout:
            break
        if pending != said or waited > said_at + _REMINDER:
            line = f"waiting for {condition.subject} ({waited:.0f} of {timeout} s): {pending[:160]}"
            pulumi.log.info(line, cluster, ephemeral=True)
            said, said_at = pending, waited
        await asyncio.sleep(seconds_until_next_look(waited))
    with suppress(UnavailableError):
        await in_thread(condition.give_up)
    cause = await in_thread(condition.explain)
    raise pulumi.RunError(
        f"Gave up waiting for {condition.subject} after {timeout} s: {pending}\n{cause}\n"
        "Nothing that comes after it was written. Fix the cause, or raise cluster.wait_timeout, and run up again."
    )
