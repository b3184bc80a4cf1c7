"""What a cluster and its members have in common as Pulumi components."""

import asyncio
import sys
from pathlib import Path
from typing import Any

import pulumi

from slurm_components.components import runtime
from slurm_components.findings import Finding, errors

_PACKAGE = str(Path(__file__).parent.parent)


def caller() -> str:
    """The file and line of the user's code."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def report(findings: list[Finding], resource: pulumi.Resource | None = None) -> None:
    """Log the warnings, and raise all errors as one."""
    for finding in findings:
        if finding.severity == "warning":
            pulumi.log.warn(str(finding).replace(" warning:", "", 1), resource)
    if found := errors(findings):
        count = "1 mistake" if len(found) == 1 else f"{len(found)} mistakes"
        raise pulumi.RunError("\n".join([f"The Slurm cluster has {count}; nothing was changed.", *map(str, found)]))


class Component(pulumi.ComponentResource):
    """Its Kubernetes objects are registered when the cluster is complete, so its outputs are promises."""

    def __init__(self, kind: str, name: str, props: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        super().__init__(f"slurm:index:{kind}", name, props, opts)
        self._place = f"{caller()} ({kind} {name})"
        self._promises: dict[str, asyncio.Future[Any]] = {}
        self._given = opts

    def _promise(self, key: str) -> "asyncio.Future[Any]":
        future = self._promises[key] = asyncio.get_event_loop().create_future()
        return future

    def _output(self, key: str) -> pulumi.Output[Any]:
        return pulumi.Output.from_input(self._promise(key))

    def _expect_objects(self) -> None:
        runtime.promise_child(self, self._promise("object"))

    def _keep(self, **values: Any) -> None:
        for key, value in values.items():
            if not self._promises[key].done():
                self._promises[key].set_result(value)

    def _break(self, error: BaseException) -> None:
        for future in self._promises.values():
            if not future.done():
                future.set_exception(error)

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
