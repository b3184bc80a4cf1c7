"""An object's spec as a flat list of settings, named as a stack names them, and safe to show."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from slurm_components.findings import masked
from slurm_components.model.fields import PRIVATE
from slurm_components.report.preview import UNKNOWN
from slurm_components.slurmconf import parsing

SECRET = "[secret]"
_SECRET_MARK = "4dabf18193072939515e22adb298388d"

_DERIVED = re.compile(r"slurm-components/(revision|slurm-version)$")


class Value(NamedTuple):
    field: str
    """The key of the spec that it is under."""
    value: Any

    @property
    def is_unknown(self) -> bool:
        return UNKNOWN in str(self.value)


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and _SECRET_MARK in value:
        yield path, SECRET
    elif isinstance(value, dict) and value and not path.endswith("ffinity"):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}")
    elif isinstance(value, list) and value and all(isinstance(item, dict) and "name" in item for item in value):
        for item in value:
            yield (
                f"{path}.{item.get('mountPath', item['name'])}",
                {k: v for k, v in item.items() if k != "name"} or True,
            )
    elif path in ("extraConf", "nodeConfig.static") and (pairs := parsing.Line(1, str(value)).pairs):
        yield from ((f"{path}.{key}", item) for key, item in pairs)
    else:
        yield path, value


def flatten(spec: Any, names: Sequence[tuple[str, str]]) -> dict[str, Value]:
    if not isinstance(spec, dict):
        return {} if spec is None else {"spec": Value("spec", spec)}
    leaves = {path: Value(key, leaf) for key, value in spec.items() for path, leaf in _leaves(value, key)}
    found = {}
    for path, setting in leaves.items():
        repeats_limit = ".requests." in path and leaves.get(path.replace(".requests.", ".limits.")) == setting
        if not repeats_limit and not _DERIVED.search(path):
            name = next((match.expand(new) for old, new in names if (match := re.fullmatch(old, path))), path)
            found[name] = setting
    return found


def shown(name: str, value: Any) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    if UNKNOWN in text:
        return "(not known yet)"
    if PRIVATE.search(name) or _SECRET_MARK in text or PRIVATE.search(text if not isinstance(value, str) else ""):
        return "(not shown)"
    return shortened(text)


def shortened(text: str) -> str:
    text = masked(text)
    return text if len(text) <= 100 else f"{text[:48]}...{text[-48:]}"
