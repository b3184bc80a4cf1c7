"""Overrides in Kubernetes' own types, checked against them because the operators' CRDs check nothing."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import AfterValidator, BeforeValidator
from pydantic_core import PydanticCustomError

from slurm_components.findings import KeyPath, quoted
from slurm_components.model.base import invalid, several, unknown_key
from slurm_components.model.inputs import is_output
from slurm_components.model.plain_data import Json

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WANTED: dict[Any, str] = {bool: "true or false", int: "a whole number", list: "a list", str: "text"}

Mismatches = list[tuple[KeyPath, PydanticCustomError]]


@cache
def _fields(kind: type) -> Json:
    fields = {}
    for name, hint in get_type_hints(kind).items():
        options = [option for option in get_args(hint) if option is not type(None)]
        optional = get_origin(hint) is Union and len(options) == 1
        fields[name.removesuffix("_")] = options[0] if optional else hint
    return fields


def _scalar(value: Any, kind: Any) -> Any:
    """The value as `kind`, or None. Stack files deliver every scalar as text."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if kind is bool:
        return _BOOLEANS.get(text.lower())
    if kind is int or int in get_args(kind):
        if re.fullmatch(r"0o?[0-7]+", text):
            return int(text, 8)
        if re.fullmatch(r"-?[0-9]+", text):
            return int(text)
    return None if kind is int else text


def _conform(value: Any, kind: Any, path: KeyPath, problems: Mismatches) -> Any:
    origin = get_origin(kind) or kind
    structured = origin is dict or hasattr(kind, "from_dict")
    if is_output(value) or kind is Any:
        return value
    if origin is list and isinstance(value, list | tuple):
        return [_conform(item, get_args(kind)[0], (*path, i), problems) for i, item in enumerate(value)]
    if structured and isinstance(value, Mapping):
        fields = dict.fromkeys(value, str) if origin is dict else _fields(kind)
        problems += [((*path, key), unknown_key(key, fields)) for key in value if key not in fields]
        return {
            key: _conform(item, fields[key], (*path, key), problems)
            for key, item in value.items()
            if key in fields and item is not None and not (isinstance(item, list) and not item)
        }
    is_scalar = not structured and origin is not list and isinstance(value, str | int | float)
    if is_scalar and (result := _scalar(value, kind)) is not None:
        return result
    wanted = "a mapping" if structured else _WANTED.get(origin, "a number or text")
    shown = quoted(value) if is_scalar else "this value"
    problems.append((path, invalid(f"{shown} is not valid here", f"Write {wanted}.")))
    return None


def fields_of(kind: str | type) -> Json | None:
    """The fields of a type of Kubernetes' core API, given it or its name. None for a type without fields."""
    from lightkube.models import core_v1

    kind = getattr(core_v1, kind) if isinstance(kind, str) else kind
    return _fields(kind) if hasattr(kind, "from_dict") else None


def conforming(type_name: str) -> AfterValidator:
    """Check keys and types against a type of Kubernetes' core API."""

    def validate(value: Json) -> Any:
        from lightkube.models import core_v1  # slow to import, and most stacks have no override

        problems: Mismatches = []
        result = _conform(value, getattr(core_v1, type_name), (), problems)
        if problems:
            raise several(type_name, problems)
        return result

    return AfterValidator(validate)


class Unquoted(str):
    """A scalar that a stack file did not quote. Only a value of no known type needs the difference."""


def untyped(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): untyped(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [untyped(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if re.fullmatch(r"-?[0-9]+|0o[0-7]+", value):
        return _scalar(value, int)
    if re.fullmatch(r"-?[0-9]+\.[0-9]*[1-9]", value):
        return float(value)
    return {"true": True, "false": False}.get(value.lower(), str(value))


def _manifest(value: Json) -> Json:
    metadata = value.get("metadata")
    name = metadata.get("name") if isinstance(metadata, dict) else None
    if not all(isinstance(item, str) and item for item in (value.get("apiVersion"), value.get("kind"), name)):
        raise invalid("this is not a whole object", "Give it apiVersion, kind and metadata.name.")
    if value["kind"] == "Secret":
        raise invalid("a Secret here would be printed", "Create the Secret elsewhere and refer to it by name.")
    return value


Affinity = Annotated[Json, conforming("Affinity")]
ClaimSpec = Annotated[Json, conforming("PersistentVolumeClaimSpec")]
Container = Annotated[Json, conforming("Container")]
PodSpec = Annotated[Json, conforming("PodSpec")]
ServiceSpec = Annotated[Json, conforming("ServiceSpec")]
Manifest = Annotated[Json, BeforeValidator(untyped), AfterValidator(_manifest)]
