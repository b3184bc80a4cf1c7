"""All that leans on the inside of Pulumi's SDK. tests/unit/test_runtime.py fails if that changes."""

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
    def __init__(self, urn: pulumi.Output[str]) -> None:
        super().__init__("", "", None, None, dependency=True)
        self.__dict__["urn"] = urn


def promise_child(component: pulumi.ComponentResource, child: "asyncio.Future[Any]") -> None:
    """Make `depends_on=[component]` wait for a child that will be registered later."""
    resource: pulumi.Output[Any] = pulumi.Output.from_input(child)
    component._childResources.add(_Promised(resource.apply(lambda found: found.urn)))


def is_mocked() -> bool:
    return isinstance(settings.get_monitor(), mocks.MockMonitor)
