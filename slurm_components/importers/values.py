"""Values files, read and merged as Helm does."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from slurm_components.findings import Finding, KeyPath
from slurm_components.importers import recognition
from slurm_components.importers.notes import Notes
from slurm_components.kube.manifests import dig
from slurm_components.model.overrides import Unquoted
from slurm_components.model.plain_data import Json, merge, replacing
from slurm_components.model.text import UnreadableError, read_text
from slurm_components.stackfile import document

_BOOLEANS = {
    case(word): meaning
    for meaning, words in ((True, ("y", "yes", "on", "true")), (False, ("n", "no", "off", "false")))
    for word in words
    for case in (str.lower, str.upper, str.title)
}


class Written(float):
    """A decimal number that remembers its text, since the tag 25.10 is not 25.1."""

    text: str

    def __str__(self) -> str:
        return self.text


def scalar(text: str) -> Any:
    """Go's YAML 1.1: `NO` is false and `0644` is octal, but `24:00:00` is text."""
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    digits = text.replace("_", "") if text[:1] != "_" else text
    if re.fullmatch(r"[-+]?0[0-7]+", digits):
        return int(digits, 8)
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,30}|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+)", digits):
        return int(digits, 0)
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", digits):
        number = Written(digits)
        number.text = text
        return number
    return str(text)


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    return scalar(value) if isinstance(value, Unquoted) else value


@dataclass
class ValuesFiles:
    merged: Json = field(default_factory=dict)
    sources: list[tuple[Path, Any]] = field(default_factory=list)

    def place(self, path: KeyPath) -> str:
        """Where the value that won was written."""
        for length in range(len(path), 0, -1):
            for file, top in reversed(self.sources):
                if (line := document.line_of(top, path[:length], 0)) and _has(top, path[:length]):
                    return f"{file}:{line}"
        return ""

    def holds_anchor(self, path: KeyPath) -> bool:
        parents = (dig(top, *map(str, path[:-1])) for _, top in self.sources)
        return any(path[-1] in getattr(parent, "with_anchors", ()) for parent in parents)


def _has(value: Any, path: KeyPath) -> bool:
    return not path or (path[0] in getattr(value, "lines", ()) and _has(value[path[0]], path[1:]))


def read_values(files: list[Path], notes: Notes) -> ValuesFiles:
    """A file that cannot be read becomes a finding of severity error."""
    values = ValuesFiles()
    for file in files:
        try:
            documents, duplicates = document.parse(read_text(file))
            if not all(isinstance(top, dict | None) for top in documents):
                raise UnreadableError("the file is not a mapping", "Name a values file of the slurm chart.")
            found = recognition.chart_values(list(filter(None, documents)))
        except UnreadableError as error:
            notes.keep(Finding("unreadable-file", "error", (), error.problem, error.remedy, f"{file}:{error.line}"))
            continue
        for path, first, again in duplicates:
            notes.add(
                "no-effect", path, f"line {again} sets this key again, and wins", "Merge the two.", f"{file}:{first}"
            )
        for path, top in found:
            if path:
                remedy = (
                    "Pass any valueFiles, valuesFrom or parameters as further files. Check --release and --namespace."
                )
                notes.add("differs", path, "only these values of the file are read", remedy, str(file))
            values.sources.append((file, top))
            values.merged = merge(values.merged, _typed(top), replacing)
    return values
