"""Finds the values of Slinky's `slurm` chart in a file, or says what else the file is."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from slurm_components.findings import KeyPath, dotted
from slurm_components.importers import chart_keys
from slurm_components.kube.manifests import dig
from slurm_components.model.text import UnreadableError
from slurm_components.stackfile import document

_SHAPES = [chart_keys.shape(series) for series in ("1.0", "1.1", "1.2")]
# Keys that say what a mapping is. Any chart has such others as nameOverride.
_TELLING = {
    "accounting",
    "clusterName",
    "configFiles",
    "controller",
    "loginsets",
    "nodesetDefaults",
    "nodesets",
    "partitions",
    "restapi",
}
_OF_OLD_CHARTS = ("compute", "worker.nodesets", "authcred", "jwt.hs256", "slurm.auth", "slurm.extraSlurmConf")
_OF_SOPERATOR = ("slurmNodes", "populateJail", "k8sNodeFilters", "volumeSources", "partitionConfiguration")
_YAML_AS_TEXT = ("values", "valuesContent", "values.yaml")
_HOLDING_VALUES = ("slurm", "valuesObject", *_YAML_AS_TEXT)
_FEW_VALUES, _LEAST_SHARE = 5, 0.2

Nested = tuple[KeyPath, document.Mapping]


def _count(value: Any) -> int:
    return sum(map(_count, value.values())) if isinstance(value, dict) and value else 1


def _is_understood(values: document.Mapping, least_share: float) -> bool:
    """Keys that only hold anchors, or that the chart once had, count neither way."""
    known = {key for shape in _SHAPES for key in shape}
    neutral = (values.with_anchors | chart_keys.GONE.keys()) - known
    given = {key: value for key, value in values.items() if key not in neutral}
    if given and known.isdisjoint(given):
        return False
    lost = (
        sum(_count(dig(given, *map(str, path))) for path, _ in chart_keys.split(copy.deepcopy(given), shape))
        for shape in _SHAPES
    )
    return _count(given) < _FEW_VALUES or 1 - min(lost) / _count(given) >= least_share


def _mappings(value: Any, path: KeyPath = ()) -> Iterator[Nested]:
    """Outermost first, also those in YAML that a GitOps object holds as text."""
    if isinstance(value, document.Mapping):
        yield path, value
    for key, line in getattr(value, "lines", {}).items() if len(path) < document.MAX_DEPTH else ():
        inner = value[key]
        if key in _YAML_AS_TEXT and isinstance(inner, str):
            with suppress(UnreadableError):
                inner = next(iter(document.parse("\n" * line + inner)[0]), None)
        yield from _mappings(inner, (*path, key))


def _refuse_other_charts(values: document.Mapping) -> None:
    node_sets, line = values.get("nodesets"), min(values.lines.values(), default=1)
    if isinstance(node_sets, dict) or isinstance(dig(values, "slurm", "nodesets"), dict):  # the rest is not ours
        return
    if old := next((key for key in _OF_OLD_CHARTS if isinstance(dig(values, *key.split(".")), dict | list)), None):
        problem = f"with {old!r}, these are values of a 0.x release of Slinky's chart, which cannot be imported"
        raise UnreadableError(problem, "Rewrite them for chart 1.0 or later, or write the stack by hand.", line)
    is_listed = isinstance(node_sets, list) and any(isinstance(each, dict) and "name" in each for each in node_sets)
    if is_listed or not values.keys().isdisjoint(_OF_SOPERATOR):
        problem = "these are Soperator's values, and only those of Slinky's chart can be imported"
        raise UnreadableError(problem, "Write a stack with 'operator: soperator' by hand.", line)


def _nested(top: document.Mapping) -> list[Nested]:
    found: list[Nested] = []
    for path, values in _mappings(top):
        if any(path[: len(outer)] == outer for outer, _ in found):
            continue
        if not path or path[-1] in _HOLDING_VALUES:  # before looking inside, where a part may pass for the whole
            _refuse_other_charts(values)
        if _TELLING.isdisjoint(values):
            continue
        # Other charts have a controller too.
        is_alone = len(_TELLING & values.keys()) == 1 and "nodesets" not in values
        is_named = not path or "slurm" in path
        if (is_named or not is_alone) and (path or not is_alone or "slurm" not in values):
            _refuse_other_charts(values)
            found += [(path, values)] * _is_understood(values, 0.5 if path else _LEAST_SHARE)
    return found


def chart_values(documents: list[document.Mapping]) -> list[Nested]:
    """In the order in which they are merged, each with its path in its document. Raises if the file has none."""
    found = [each for top in documents for each in _nested(top)]
    if len({path[:-1] for path, _ in found}) > 1:
        places = " and ".join(dotted(path) or "the top" for path, _ in found[:3])
        raise UnreadableError(f"the chart's values stand at {places}", "Pass a file with one release's values.")
    if any(path for path, _ in found):
        return found
    for top in documents:
        if not _is_understood(top, _LEAST_SHARE):
            problem = f"Slinky's slurm chart reads almost nothing of this file, which has {', '.join(list(top)[:4])}"
            raise UnreadableError(problem, "Pass that chart's values: 'helm get values <release>' prints them.")
    return [((), top) for top in documents]
