"""Reads a stack over the bases that it `extends`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.hooks import JobHook
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS
from slurm_components.model.values import switched
from slurm_components.stackfile import document
from slurm_components.stackfile.declarations import Declaration, Declarations, stack_files

DEEPEST_BASE = 16

# The keys under which a script alone is short for a mapping, each with the script's key in that.
_SHORT_FORMS = dict.fromkeys((*get_args(JobHook), "start", "start_hooks"), "main") | {"health_check": "script"}


def _read(source: Path, beside: Iterable[Path] = ()) -> Declarations:
    layer = Declarations(source)
    for file in (*beside, *(stack_files(source) if source.is_dir() else [source])):
        layer.add_file(file)
    return layer


def _bases(layer: Declarations, chain: list[Path]) -> list[Path]:
    """`chain` is the way from the stack to this layer."""
    if not (entry := layer.extends):
        return []
    found = []
    for given in entry.value if isinstance(entry.value, list) else [entry.value]:
        if not isinstance(given, str) or not given or not given.isprintable():
            problem, remedy = "this is not a path", "Write a folder or a file, or a list of them, such as ../base."
        elif not os.path.exists(base := entry.file.parent / given):  # noqa: PTH110 (it never raises)
            siblings = (os.path.relpath(each, entry.file.parent) for each in entry.file.parent.glob("../*/"))
            problem = f"there is no file or folder {quoted(given)}"
            remedy = suggest(given, siblings, f"Write it relative to {entry.file.parent}.")
        elif base.resolve() in (*(each.resolve() for each in chain), *(each.resolve() for each in layer.files)):
            problem = f"this is a loop: {' extends '.join(map(str, (*chain, given)))}"
            remedy = "Keep the base in a folder of its own, and have it extend none of its environments."
        elif len(chain) > DEEPEST_BASE:
            problem = f"this makes a chain of more than {DEEPEST_BASE} bases, each of which extends the next"
            remedy = "Merge some of them, or list several in one 'extends'."
        elif base.is_dir() and not stack_files(base):
            problem, remedy = f"the folder {quoted(given)} has no .yaml file", "Name the folder that has the base."
        else:
            found.append(base.resolve() if base.is_absolute() else Path(os.path.relpath(base.resolve())))
            continue
        layer.refuse("invalid-base", entry.place(), ("extends",), problem, remedy)
        layer.complete = False
    return found


def _with_bases(layer: Declarations, chain: list[Path], seen: set[Path]) -> list[Declarations]:
    """Lowest first. A base that several layers extend counts once, where it first appears."""
    below = []
    for base in _bases(layer, chain):
        if base not in seen:
            seen.add(base)
            below += _with_bases(_read(base), [*chain, base], seen)
    return [*below, layer]


def _is_script(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and value.keys() == {"file"})


def _in_full(script: Any, key: str, line: int) -> document.Mapping:
    mapping = document.Mapping({key: script})
    mapping.lines = {key: line}
    return mapping


def _is_whole(own: document.Mapping, base: document.Mapping, path: KeyPath) -> bool:
    """A mapping that stands for one text or one secret replaces the base's."""
    is_other_secret = {"config", "secret"} <= {*own, *base} <= {"config", "secret", "key"}
    return "mounts" not in path and (_is_script(own) or _is_script(base) or is_other_secret)


def _extended(base: Any, base_file: Path, own: Any, own_file: Path, path: KeyPath) -> Any:
    if isinstance(base, document.Mapping) and isinstance(own, str) and switched(own) == {}:
        own = document.Mapping()  # `true` adds nothing to the base's settings
        own.lines = {}
    if not isinstance(base, document.Mapping) or not isinstance(own, document.Mapping) or _is_whole(own, base, path):
        return own
    merged = document.Mapping(base)
    merged.lines = base.lines | own.lines
    merged.files = dict.fromkeys(base, base_file) | getattr(base, "files", {})
    for key, value in own.items():
        if key in base and key in own.blank:
            continue
        if key in _SHORT_FORMS and _is_script(base.get(key)) and isinstance(value, dict) and not _is_script(value):
            merged[key] = _in_full(base[key], _SHORT_FORMS[key], base.lines[key])
        if value is None and key in base:
            del merged[key], merged.lines[key]
        else:
            merged[key] = _extended(merged.get(key), merged.files.get(key, base_file), value, own_file, (*path, key))
            merged.files[key] = own_file
    return merged


def _forget_settings(whole: Declarations, layer: Declarations) -> None:
    """A key of slurm.conf may stand in the cluster in one layer, and in a section of its own in the other."""

    def in_cluster(declarations: Declarations) -> Json:
        cluster = declarations.entries.get(("cluster",))
        given = cluster.value.get("slurm_conf") if cluster and isinstance(cluster.value, dict) else None
        return given if isinstance(given, dict) else {}

    for key, value in list(in_cluster(layer).items()):
        if whole.entries.pop(("slurm_conf", key), None) and value is None:
            del in_cluster(layer)[key]
    for path, entry in list(layer.entries.items()):
        if path[0] == "slurm_conf" and in_cluster(whole).pop(str(path[1]), None) is not None and entry.value is None:
            del layer.entries[path]


def _lay_over(whole: Declarations, layer: Declarations) -> None:
    _forget_settings(whole, layer)
    for path in layer.emptied:
        whole.entries.pop(path, None)
    for path, own in layer.entries.items():
        base = whole.entries.get(path)
        if path[0] == "slurm_conf_lines":
            whole.entries["slurm_conf_lines", f"{own.file}:{path[1]}"] = own
        elif base and own.is_blank:
            continue
        elif base and own.value is None:
            del whole.entries[path]
        elif base:
            whole.entries[path] = Declaration(
                _extended(base.value, base.file, own.value, own.file, path), own.file, own.line
            )
        elif own.value is None and layer.extends and path[0] in SECTIONS:
            declared = (str(other[1]) for other in whole.entries if other[0] == path[0])
            remedy = suggest(str(path[1]), declared, "Remove this line, or give it settings.")
            if whole.complete:
                whole.refuse("unknown-key", own.place(), path, "no base declares this, so null removes nothing", remedy)
        else:
            whole.entries[path] = own


def gather(source: Path, overrides: Mapping[str, Any] | None, beside: Iterable[Path]) -> Declarations:
    """Read one file, or every `*.yaml` and `*.yml` of a folder, after the files `beside` it."""
    whole = Declarations(source)
    for layer in _with_bases(_read(source, beside), [source], set()):
        whole.files += layer.files
        whole.findings += layer.findings
        whole.complete &= layer.complete
        _lay_over(whole, layer)
    whole.override(overrides or {})
    return whole
