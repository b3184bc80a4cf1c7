"""Warnings of what a stack's files seem to say and do not."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from slurm_components.findings import Finding
from slurm_components.model.stack import SECTIONS
from slurm_components.model.text import UnreadableError, read_text
from slurm_components.stackfile import document
from slurm_components.stackfile.declarations import ADDED_TO_CLUSTER, SINGLE, Declarations
from slurm_components.stackfile.retired_keys import retired_keys

# What leaving out each of these keys means.
_WHEN_BLANK = {
    "replicas": "one pod",
    "gpus": "no GPU",
    "cpus": "no limit",
    "memory": "no limit",
    "max_time": "no limit",
    "max_nodes": "no limit",
    "max_wall": "no limit",
    "users": "no user",
}


def _blank_values(declarations: Declarations) -> Iterator[Finding]:
    for path, entry in declarations.entries.items():
        for key in _WHEN_BLANK if path[0] in SECTIONS and isinstance(entry.value, Mapping) else ():
            if entry.value.get(key, "") is None and (place := entry.place((key,))) != "overrides":
                problem, remedy = f"this has no value, which means {_WHEN_BLANK[key]}", "Fill it in, or remove the key."
                yield Finding("blank-value", "warning", (*path, key), problem, remedy, place)


def _retired_keys(declarations: Declarations) -> Iterator[Finding]:
    for path, entry in declarations.entries.items():
        for key, reason in retired_keys(path[0], entry.value):
            problem = f"this has no effect, since {reason}"
            yield Finding("retired-key", "warning", (*path, *key), problem, "Remove it.", entry.place(key))


def _sections_in(file: Path) -> set[str]:
    with suppress(UnreadableError):
        tops = [top for top in document.parse(read_text(file))[0] if isinstance(top, dict)]
        return {key for top in tops for key in top if key in (*SINGLE, *SECTIONS, *ADDED_TO_CLUSTER, "extends")}
    return set()


def _unread_files(folder: Path, read: set[Path]) -> Iterator[Finding]:
    others = (file for file in folder.rglob("*") if file.resolve() not in read)
    visible = (file for file in others if not any(part[0] == "." for part in file.relative_to(folder).parts))
    sections = {file: _sections_in(file) for file in visible if file.suffix.lower() in (".json", ".yaml", ".yml")}
    other_stacks = {
        file.parent for file, found in sections.items() if found & {"cluster", "existing_cluster", "extends"}
    }
    for file, found in sorted(sections.items()):
        if found and file.parent not in other_stacks - {folder}:
            problem = f"this file is not read, so its {' and '.join(sorted(found))} count as removed"
            remedy = f"Put it directly in {folder}, with the ending .yaml. To set it aside, begin its name with a dot."
            yield Finding("unread-file", "warning", (), problem, remedy, f"{file}:1")


def ignored_declarations(declarations: Declarations) -> list[Finding]:
    source, read = declarations.source, {file.resolve() for file in declarations.files}
    unread = _unread_files(source, read) if source.is_dir() else ()
    return [*_blank_values(declarations), *_retired_keys(declarations), *unread]
