"""Nested mappings and lists, as in a Kubernetes object or a chart's values."""

from collections.abc import Callable, Mapping
from typing import Any

from slurm_components.model.inputs import derive, is_output

Json = dict[str, Any]


def appending(base: Any, override: Any) -> Any:
    """Lists are joined, and anything else is replaced. An Output is merged once it is known."""
    is_base_nested, is_override_nested = isinstance(base, dict | list), isinstance(override, dict | list)
    if (is_base_nested and is_output(override)) or (is_output(base) and is_override_nested):
        return derive(merge, base, override)
    if isinstance(base, list) and isinstance(override, list):
        return [*base, *override]
    return override


def replacing(base: Any, override: Any) -> Any:
    """As Helm does. A None stays, so that it can remove one of the chart's defaults later."""
    return override


def replacing_unless_none(base: Any, override: Any) -> Any:
    return base if override is None else override


def merge(base: Any, override: Any, combine: Callable[[Any, Any], Any] = appending) -> Any:
    """Two mappings are merged key by key. `combine` decides between any other two values."""
    if not isinstance(base, Mapping) or not isinstance(override, Mapping):
        return combine(base, override)
    return {**base, **{key: merge(base.get(key), value, combine) for key, value in override.items()}}
