"""Writes YAML that people can read, and that Kubernetes reads back as the same values."""

import re
from typing import Any

import yaml

from slurm_components.model.plain_data import Json

# YAML 1.1 and 1.2 disagree on what looks like a number or a switch; these are quoted for both.
_AMBIGUOUS = re.compile(r"[-+.]?[0-9][0-9a-fA-F_.:xo+-]*|[yYnN]")


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: Any, text: str) -> Any:
    style = "|" if "\n" in text else '"' if _AMBIGUOUS.fullmatch(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(str, _text)


def to_yaml(value: Any) -> str:
    return str(yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20))


class _Compact(_Dumper):
    """Puts a short collection of plain values on one line."""


def _collection(dumper: Any, value: Any) -> Any:
    items = list(value.values() if isinstance(value, dict) else value)
    flat = all(not isinstance(item, dict | list) and "\n" not in str(item) for item in items) and len(str(value)) < 90
    if isinstance(value, dict):
        return dumper.represent_mapping("tag:yaml.org,2002:map", value, flow_style=flat)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", value, flow_style=flat)


_Compact.add_representer(dict, _collection)
_Compact.add_representer(list, _collection)


def stack_file(comment: str, sections: Json) -> str:
    dumped = (
        yaml.dump({k: v}, Dumper=_Compact, sort_keys=False, allow_unicode=True, width=2**20)
        for k, v in sections.items()
    )
    return f"# {comment}\n" + "\n".join(dumped)
