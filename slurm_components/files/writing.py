"""Writes YAML that people can read, and that Kubernetes reads back as the same values."""

import re
from typing import Any

import yaml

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
