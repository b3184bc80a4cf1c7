"""A mock of the engine that notes what a program registers, for `slurm_components.testing`."""

from typing import Any

import pulumi
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from pulumi.runtime import MockCallArgs, MockResourceArgs
from pulumi.runtime.mocks import MockMonitor

from slurm_components.components.runtime import SECRET_SIGNATURE
from slurm_components.model.plain_data import Json, merge

SECRET = "[secret]"


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return SECRET if SECRET_SIGNATURE in value.items() else {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value  # the protocol has only floats


class _Echo(pulumi.runtime.Mocks):
    def new_resource(self, args: MockResourceArgs) -> tuple[str, Json]:
        named = {"metadata": {"name": args.name}} if args.typ.startswith("kubernetes:") else {}
        return args.name, merge(named, args.inputs)

    def call(self, args: MockCallArgs) -> tuple[Json, list[tuple[str, str]]]:
        return {}, []


class Recorder(MockMonitor):
    def __init__(self, mocks: pulumi.runtime.Mocks | None = None) -> None:
        super().__init__(mocks or _Echo())
        self.requests: list[Any] = []
        self.outputs: Json = {}

    def RegisterResource(self, request: Any) -> Any:
        self.requests.append(request)
        return super().RegisterResource(request)  # type: ignore[no-untyped-call]

    def RegisterResourceOutputs(self, request: Any) -> Any:
        if "::pulumi:pulumi:Stack::" in request.urn:
            self.outputs = _plain(MessageToDict(request.outputs))
        return super().RegisterResourceOutputs(request)  # type: ignore[no-untyped-call]

    def objects(self) -> list[Json]:
        """In order of kind and name. A patch of the same name as an object is merged into that object."""
        found: dict[tuple[str, str], Json] = {}
        for request in self.requests:
            body = _plain(MessageToDict(request.object))
            if request.custom and request.type.startswith("kubernetes:") and "kind" in body:
                key = (request.type.removesuffix("Patch"), request.name)
                found[key] = merge(found.get(key, {"metadata": {"name": request.name}}), body)
        return sorted(found.values(), key=lambda item: (item["kind"], item["metadata"]["name"]))
