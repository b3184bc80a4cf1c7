"""What a cluster and its members have in common as Pulumi components."""

import sys
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import pulumi

from slurm_components.components import runtime
from slurm_components.components.promises import Promise
from slurm_components.findings import Finding, errors, quoted
from slurm_components.model.plain_data import Json

_PACKAGE = str(Path(__file__).parent.parent)


def caller() -> str:
    """The file and line of the user's code."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class FindingsError(pulumi.RunError):
    """The checks found errors."""


all_findings: ContextVar[list[Finding]] = ContextVar("findings")
"""If a test has set this, every finding that is reported is added to it."""


def report(findings: list[Finding]) -> None:
    """Log the warnings, and raise all errors as one.

    What checks say names no resource: the SDK would hold it until that has a URN, and lose it to an error.
    """
    all_findings.get([]).extend(findings)
    for finding in findings:
        if finding.severity == "warning":
            pulumi.log.warn(str(finding).replace(" warning:", "", 1))
    if found := errors(findings):
        count = "1 mistake" if len(found) == 1 else f"{len(found)} mistakes"
        raise FindingsError("\n".join([f"The Slurm cluster has {count}; nothing was changed.", *map(str, found)]))


def require_instance(argument: str, value: object, kind: type, remedy: str) -> None:
    if not isinstance(value, kind):
        given = f"the text {quoted(value)}" if isinstance(value, str) else f"of type {type(value).__name__}"
        raise pulumi.RunError(f"{caller()}: {argument}= is {given}. {remedy}")


class Component(pulumi.ComponentResource):
    """Its Kubernetes objects are registered when the cluster is complete, so its outputs are promises."""

    def __init__(self, kind: str, name: str, props: Json, opts: pulumi.ResourceOptions) -> None:
        super().__init__(f"slurm:index:{kind}", name, props, opts)
        self._place = f"{caller()} ({kind} {name})"
        self._promises: dict[str, Promise] = {}
        self._resolved: Json = {}
        self._error: BaseException | None = None
        self._given = opts

    def _output(self, key: str) -> pulumi.Output[Any]:
        """Made when it is asked for, since most members' outputs never are."""
        if key not in self._promises:
            self._promises[key] = Promise()
            self._settle()
        return pulumi.Output.from_input(self._promises[key])

    def _expect_objects(self) -> None:
        runtime.promise_child(self, lambda: self._output("object"))

    def _settle(self) -> None:
        for key, promise in self._promises.items():
            if key in self._resolved and not promise.has_value and not promise.done():
                promise.keep(self._resolved[key])
            if self._error:
                promise.fail(self._error)

    def _resolve(self, **values: Any) -> None:
        self._resolved = values | self._resolved
        self._settle()

    def _reject(self, error: BaseException) -> None:
        self._error = self._error or error
        self._settle()

    def _stop_if_aborted(self) -> None:
        if self._error:
            raise self._error

    def _child_options(self, after: list[pulumi.Resource], main: bool) -> pulumi.ResourceOptions:
        """The options that Pulumi does not hand down by itself. Those that name fields go to the main object."""
        given = self._given
        inherited = pulumi.ResourceOptions(
            parent=self,
            depends_on=given.depends_on,
            custom_timeouts=given.custom_timeouts,
            deleted_with=given.deleted_with,
            ignore_changes=given.ignore_changes if main else None,
            replace_on_changes=given.replace_on_changes if main else None,
        )
        return inherited.merge(pulumi.ResourceOptions(depends_on=after))
