"""What the library needs from the inside of Pulumi's SDK. tests/components/test_runtime.py fails if that changes."""

import asyncio
import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import pulumi
from pulumi.runtime import mocks, settings

Ending = Callable[[BaseException | None], None]

_endings: WeakKeyDictionary[pulumi.Resource, list[Ending]] = WeakKeyDictionary()


def at_program_end(ending: Ending) -> None:
    """Call `ending` once the program's own code has run, with the exception that it died of, if any.

    Pulumi has no such hook, but it registers the stack's outputs at that moment, in a `finally`.
    """
    root = pulumi.runtime.get_root_resource()
    if root is None or root._outputs_registered:  # type: ignore[attr-defined]
        asyncio.get_event_loop().call_soon(ending, None)  # under mocks, or inside a late apply
        return
    if root not in _endings:
        endings = _endings[root] = []
        register_outputs = root.register_outputs  # type: ignore[attr-defined]

        def finish(outputs: Any) -> None:
            crash = sys.exc_info()[1]
            clean = crash is None or (isinstance(crash, SystemExit) and not crash.code)
            for each in endings:
                each(None if clean else crash)
            register_outputs(outputs)

        root.register_outputs = finish  # type: ignore[attr-defined]
    _endings[root].append(ending)


class _Promised(pulumi.CustomResource):
    def __init__(self, child: Callable[[], pulumi.Output[Any]]) -> None:
        super().__init__("", "", None, None, dependency=True)
        self._child = child

    @property
    def urn(self) -> pulumi.Output[str]:
        return self._child().apply(lambda found: found and found.urn)


def promise_child(component: pulumi.ComponentResource, child: Callable[[], pulumi.Output[Any]]) -> None:
    """Make `depends_on=[component]` wait for a child that will be registered later."""
    component._childResources.add(_Promised(child))


def is_mocked() -> bool:
    return isinstance(settings.get_monitor(), mocks.MockMonitor)


def outlast(task: "asyncio.Task[None]") -> None:
    """Have the SDK count `task` among its requests.

    Once those are done it turns to the Outputs, and looks through all that are pending each time one resolves.
    """
    manager = settings._get_rpc_manager()

    async def wait() -> None:
        while not task.done() and manager.unhandled_exception is None:
            await asyncio.wait([task], timeout=1)

    manager.rpcs.append(asyncio.ensure_future(wait()))
