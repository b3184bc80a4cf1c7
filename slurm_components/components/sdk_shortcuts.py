"""Spares the library's own resources the SDK's work that nobody would read.

For each resource the SDK captures a stack trace, sends debug lines to the engine one by one, and converts the
whole live object. With a thousand NodeSets that is half of a preview. Other resources of the program are
untouched, and where a later SDK lacks one of these functions, the library is only slower.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

from pulumi import log
from pulumi.runtime import resource, rpc
from pulumi.runtime.proto import source_pb2

# The task that registers a resource inherits this from its constructor.
_ours = ContextVar("registering the library's resource", default=False)


@contextmanager
def registering() -> Iterator[None]:
    token = _ours.set(True)
    try:
        yield
    finally:
        _ours.reset(token)


def _divert(module: Any, name: str, instead: Callable[..., Any]) -> None:
    if usual := getattr(module, name, None):

        @wraps(usual)
        def choose(*args: Any, **keywords: Any) -> Any:
            return instead(usual, *args, **keywords) if _ours.get() else usual(*args, **keywords)

        setattr(module, name, choose)


def _unread(usual: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Of a Kubernetes object, the library uses only the URN and the id."""
    if args and hasattr(args[0], "id"):
        args = tuple(type(each)() if type(each).__name__ == "Struct" else each for each in args)
    return usual(*args, **keywords)


_divert(resource, "_get_stack_trace", lambda *_: source_pb2.StackTrace())
_divert(log, "debug", lambda *_, **__: None)
_divert(rpc, "resolve_outputs", _unread)
