"""Makes converted sections into files that pass their checks, saying what that took."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slurm_components.backends import RULES, check_folder
from slurm_components.findings import Finding, KeyPath, errors
from slurm_components.importers.notes import Notes, pruned
from slurm_components.importers.values import Written
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS, Declared
from slurm_components.rules.static.pod_files import is_placeholder
from slurm_components.stackfile.folder import read_folder
from slurm_components.stackfile.writing import stack_file

_ATTEMPTS = 8
_TWO_DEFAULTS = "several-default-partitions"  # the other one is in a file that is not ours to change


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return str(value) if isinstance(value, Written) else value


def tidy(stack: Json) -> Json:
    """Without what is empty, though a member with nothing to say is still a member."""
    found = {}
    for key, section in _plain(stack).items():
        if key in SECTIONS:
            section = {name: fields for name, fields in section.items() if fields is not None}
        if key == "partitions":
            section = {name: {"node_sets": [], **pruned(fields)} for name, fields in section.items()}
        else:
            section = {name: pruned(fields) for name, fields in section.items()} if key in SECTIONS else pruned(section)
        if section:
            found[key] = section
    return found


def holder_of(stack: Any, path: KeyPath) -> tuple[Any, Any] | None:
    """The deepest collection on the path that exists, and its key on the path."""
    found = None
    for key in path:
        keys = range(len(stack)) if isinstance(stack, list) else stack if isinstance(stack, dict) else ()
        if key not in keys:
            break
        found, stack = (stack, key), stack[key]
    return found


def _drop(stack: Json, finding: Finding, notes: Notes) -> None:
    if len(finding.path) < 2 or not (found := holder_of(stack, finding.path)):
        return
    holder, key = found
    value = holder[key]
    if isinstance(value, str) and is_placeholder(value):
        if finding.path[-1] in ("host", "claim", "storage_class", "secret", "image", "helper", "namespace"):
            # Left out, it would mean a default that nobody chose.
            holder[key] = re.sub(r"[^a-z0-9]+", "-", value.lower()).strip("-")[:50] + "-here"
            notes.add(
                "placeholder", finding.path, f"{value!r} was never filled in", f"Replace {holder[key]!r} in the stack."
            )
            return
        notes.add(
            "placeholder", finding.path, f"{value!r} was never filled in, and is left out", "Set it in the stack."
        )
    else:
        notes.add("left-out", finding.path, f"{finding.problem}, so it is left out", finding.remedy)
    holder[key] = None


def suppress(stack: Json, finding: Finding, notes: Notes, place: str = "") -> None:
    path = finding.path
    owner = stack.get(str(path[0]), {}).get(path[1]) if path[0] in SECTIONS else stack.get("cluster")
    if owner is not None and finding.rule not in owner.setdefault("suppress", []):
        owner["suppress"].append(finding.rule)
        notes.add(
            finding.rule,
            path,
            f"{finding.problem}; it was so before, so the stack suppresses this rule",
            finding.remedy,
            place,
        )


@contextmanager
def _as_file(text: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "new.yaml")).write_text(text, encoding="utf-8")
        yield file


def findings_of(text: str, beside: Iterable[Path] = ()) -> list[Finding]:
    with _as_file(text) as file:
        return [each for each in check_folder(read_folder(file, beside=beside)) if each.place.startswith(str(file))]


def read_back(text: str) -> Declared | None:
    with _as_file(text) as file:
        return read_folder(file).declared


def finish(stack: Json, comment: str, notes: Notes, beside: Iterable[Path] = ()) -> str:
    """The file's text. What would stop slurmctld stays in it, as an error for its author to mend."""
    for _ in range(_ATTEMPTS):
        stack = tidy(stack)
        text = stack_file(comment, stack)
        found = errors(findings_of(text, beside))
        malformed = [finding for finding in found if finding.rule not in RULES and finding.rule != "invalid-name"]
        for finding in malformed:
            _drop(stack, finding, notes)
        for finding in [] if malformed else found:
            if finding.rule in RULES and not RULES[finding.rule].fatal and finding.rule != _TWO_DEFAULTS:
                suppress(stack, finding, notes)
        if stack_file(comment, tidy(stack)) == text:
            break
    return text
