"""Every use of the inside of Pulumi's SDK. Nothing here changes a module or a class of the SDK."""

import asyncio
import gc
import sys
from collections.abc import Callable, Coroutine
from importlib.metadata import version
from traceback import walk_stack
from typing import Any
from weakref import WeakKeyDictionary

import pulumi
from google.protobuf.struct_pb2 import Struct  # type: ignore[import-untyped]
from pulumi.runtime import mocks, settings
from pulumi.runtime.proto.resource_pb2 import ResourceInvokeRequest

Ending = Callable[[BaseException | None], None]

TESTED_SDK = "3.272.0"
SECRET_SIGNATURE = ("4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270")
"""In Pulumi's protocol, a mapping with this entry is a secret."""
_POLL_SECONDS = 0.5
_endings: WeakKeyDictionary[pulumi.Resource, list[Ending]] = WeakKeyDictionary()


def _unsupported(lack: str) -> pulumi.RunError:
    return pulumi.RunError(
        f"slurm-components cannot work with version {version('pulumi')} of the package 'pulumi', which {lack}. "
        f"Nothing was changed. Upgrade slurm-components, or run: pip install 'pulumi=={TESTED_SDK}'"
    )


def require_sdk_support() -> None:
    """Raise if this release of the SDK lacks anything that a cluster needs of it."""
    if (root := pulumi.runtime.get_root_resource()) is None:
        return
    needs: list[tuple[object, str]] = [
        (root, "_outputs_registered"),
        (root, "_childResources"),
        (settings, "_get_rpc_manager"),
        (settings.get_monitor(), "Invoke"),
    ]
    if hasattr(settings, "_get_rpc_manager"):
        needs += [(settings._get_rpc_manager(), name) for name in ("rpcs", "unhandled_exception")]
    if missing := [name for holder, name in needs if not hasattr(holder, name)]:
        raise _unsupported(f"has no {' and no '.join(missing)}")


def is_mocked() -> bool:
    return isinstance(settings.get_monitor(), mocks.MockMonitor)


def _has_ended(root: pulumi.Resource) -> bool:
    return bool(getattr(root, "_outputs_registered", False))


def current_program() -> pulumi.Resource | None:
    """A key for what belongs to one run. None under `set_mocks`, where all tests share one stack."""
    root = pulumi.runtime.get_root_resource()
    return None if root is None or (is_mocked() and _has_ended(root)) else root


def _after_blocking_invokes(ending: Ending) -> None:
    """A blocking invoke runs the event loop in the middle of the user's code, which may then add more members."""
    if any(frame.f_globals.get("__name__") == "pulumi.runtime.invoke" for frame, _ in walk_stack(sys._getframe())):
        asyncio.get_event_loop().call_later(0.001, _after_blocking_invokes, ending)
    else:
        ending(None)


def at_program_end(ending: Ending) -> None:
    """Call `ending` once the program's own code has run, with the exception that it died of, if any.

    Pulumi has no such hook, but it registers the stack's outputs at that moment, in a `finally`.
    """
    root, loop = pulumi.runtime.get_root_resource(), asyncio.get_event_loop()
    if root is None or _has_ended(root):  # under set_mocks, or inside a late apply
        loop.call_soon(_after_blocking_invokes, ending)
        return
    if root in _endings:
        _endings[root].append(ending)
        return
    endings = _endings[root] = [ending]
    register_outputs = root.register_outputs  # type: ignore[attr-defined]

    def end_all(error: BaseException | None) -> None:
        while endings:
            endings.pop(0)(error)

    def finish(outputs: Any) -> None:
        crash = sys.exc_info()[1]
        is_clean = crash is None or (isinstance(crash, SystemExit) and not crash.code)
        end_all(None if is_clean else crash)
        register_outputs(outputs)

    def notice_a_missed_end() -> None:
        if _has_ended(root):
            end_all(_unsupported("ends a program in another way"))
        else:
            loop.call_later(_POLL_SECONDS, notice_a_missed_end)

    root.register_outputs = finish  # type: ignore[attr-defined]
    notice_a_missed_end()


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


def is_remote(resource: pulumi.Resource) -> bool:
    """Whether a provider makes the component's children."""
    return bool(getattr(resource, "_remote", False))


def count_as_request(work: Coroutine[Any, Any, None]) -> None:
    """Have the SDK wait for `work` as it does for a request to the engine."""
    settings._get_rpc_manager().rpcs.append(asyncio.ensure_future(work))


def has_failed() -> bool:
    """Whether a request to the engine has failed, after which the SDK ends the program."""
    return settings._get_rpc_manager().unhandled_exception is not None


def invoke(token: str, args: dict[str, str], provider_version: str = "") -> Any:
    """Call a function of the engine or of a default provider, from any thread. Read the answer with `part_of`.

    The SDK's `invoke` needs the event loop, and converts the whole answer, which for a large state takes seconds.
    """
    request = ResourceInvokeRequest(tok=token, args=args, version=provider_version, acceptResources=True)
    response = settings.get_monitor().Invoke(request)  # type: ignore[union-attr]
    if response.failures:
        raise pulumi.RunError(f"{token} failed: {response.failures[0].reason}")
    return getattr(response, "return")


def part_of(mapping: Any, key: str) -> Any:
    """An entry of a mapping in Pulumi's protocol, whether or not it is a secret. None if there is none."""
    value = mapping[key] if isinstance(mapping, Struct) and key in mapping else None
    is_secret = isinstance(value, Struct) and part_of(value, SECRET_SIGNATURE[0]) == SECRET_SIGNATURE[1]
    return part_of(value, "value") if is_secret else value


def all_resources() -> list[pulumi.Resource]:
    """Pulumi keeps no list of them."""
    return [each for each in gc.get_objects() if issubclass(type(each), pulumi.Resource)]


def types_in_urn(parent: pulumi.Resource | None) -> list[str]:
    """Those of `parent` and its ancestors, which tell apart the URNs of two children of one name."""
    parents = {child: each for each in all_resources() for child in getattr(each, "_childResources", ())}
    types = []
    while parent is not None and parent is not pulumi.runtime.get_root_resource():
        types.append(parent.pulumi_resource_type)
        parent = parents.get(parent)
    return types


async def run_mocked(program: Callable[[], Any], monitor: Any, config: dict[str, str], **names: Any) -> None:
    """Run `program` as the language host does, but against a mock monitor. It needs a `Context` of its own."""
    settings.configure(settings.Settings(monitor=monitor, engine=mocks.MockEngine(None), **names))
    pulumi.runtime.set_all_config(config)
    await pulumi.runtime.run_in_stack(program)
