"""Reading, building and comparing objects as plain data."""

from collections.abc import Mapping
from typing import Any

from slurm_components.agent import protocol
from slurm_components.model.inputs import Input, derive, holds_output, known
from slurm_components.model.plain_data import Json

ByKind = Mapping[str, Mapping[str, Json]]
"""Objects by kind, then by name."""


def dig(value: Any, *keys: str) -> Any:
    """What stands at `keys` in an object or an override, if that is known."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return known(value)


def compact(mapping: Mapping[str, Any]) -> Json:
    """Without empty entries: an empty list would replace an operator's, and an empty map is always a diff."""
    return {
        key: value
        for key, value in mapping.items()
        if value is not None and not (isinstance(value, dict | list | str) and not value)
    }


def merge_patch(old: Json, new: Json) -> Json:
    """The JSON merge patch from one object to the other."""
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if value != old.get(key):
            is_nested = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = merge_patch(old[key], value) if is_nested else value
    return patch


def checksum(value: Any) -> "Input[str]":
    return derive(protocol.checksum, value)


def is_applied(planned: Any, live: Any) -> bool:
    """Whether `live` has all that is planned. What is not known yet counts as a change."""
    if isinstance(planned, dict) and isinstance(live, dict):
        return all(is_applied(value, live.get(key)) for key, value in planned.items())
    if isinstance(planned, list) and isinstance(live, list):
        return len(planned) == len(live) and all(map(is_applied, planned, live))
    return not holds_output(planned) and bool(planned == live)
