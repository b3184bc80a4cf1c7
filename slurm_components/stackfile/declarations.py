"""Gathers what the files of a stack declare, before any of it is validated."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from slurm_components.findings import Finding, KeyPath, quoted, suggest
from slurm_components.model.stack import SECTIONS
from slurm_components.model.text import FileReference, UnreadableError, read_text
from slurm_components.stackfile import document

SINGLE = ("cluster", "existing_cluster", "install_operator")
ADDED_TO_CLUSTER = ("slurm_conf", "slurm_conf_lines")
"""Fields of the cluster that any file may add to, as a section of its own."""


@dataclass
class Declaration:
    """The cluster, or one member, as written."""

    value: Any
    file: Path
    line: int
    overrides: Any = None
    is_blank: bool = False
    """Nothing stands after its key, not even `null`."""

    def place(self, path: KeyPath = ()) -> str:
        given = self.overrides
        for key in path:
            given = given.get(key) if isinstance(given, Mapping) else given
        if path and given is not None:
            return "overrides"
        file, line, value = self.file, self.line, self.value
        for key in path:
            if key not in getattr(value, "lines", ()) or (isinstance(value, dict) and key not in value):
                break
            file, line, value = getattr(value, "files", {}).get(key, file), value.lines[key], value[key]
        return f"{file}:{line}"


def _note_folder(mapping: document.Mapping, folder: Path) -> None:
    """Each `{file: path}` stays relative to its own stack file, wherever `extends` takes it."""
    for key, value in mapping.items():
        if isinstance(value, document.Mapping):
            _note_folder(value, folder)
        elif key == "file" and isinstance(value, str) and len(mapping) == 1:
            mapping[key] = FileReference(value)
            mapping[key].folder = folder


@dataclass
class Declarations:
    """Keyed by `("cluster",)` or such as `("node_sets", "cpu")`."""

    source: Path
    entries: dict[KeyPath, Declaration] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    complete: bool = True
    """False if a file could not be read, so that nothing can be called missing."""
    files: list[Path] = field(default_factory=list)
    extends: Declaration | None = None
    emptied: list[KeyPath] = field(default_factory=list)
    """The sections that are `null`, which removes them from a base."""

    def place(self, path: KeyPath) -> str | None:
        if path[:1] == ("cluster",) and len(path) > 2 and (added := self.entries.get(path[1:3])):
            return added.place()
        if path[:1] == ("cluster",) and (joined := self.entries.get(("existing_cluster",))):
            return joined.place(path[1:])
        for length in (1, 2):
            if entry := self.entries.get(path[:length]):
                return entry.place(path[length:])
        return None

    def refuse(self, rule: str, place: str, path: KeyPath, problem: str, remedy: str) -> None:
        self.findings.append(Finding(rule, "error", path, problem, remedy, place))

    def _declare(self, path: KeyPath, entry: Declaration) -> None:
        if first := self.entries.get(path):
            problem = f"this is already declared at {first.place()}"
            remedy = "Rename or remove one of the two." if path[1:] else "Move these settings there."
            self.refuse("duplicate-name", entry.place(), path, problem, remedy)
        else:
            self.entries[path] = entry

    def _extend(self, entry: Declaration) -> None:
        if self.extends and self.extends.value != entry.value:
            problem, remedy = f"{self.extends.place()} names other bases", "List them all in one place."
            self.refuse("duplicate-key", entry.place(), ("extends",), problem, remedy)
        self.extends = self.extends or entry

    def _add_section(self, key: str, value: Any, file: Path, line: int) -> None:
        if key not in (known := (*SINGLE, *SECTIONS, *ADDED_TO_CLUSTER, "extends")):
            remedy = suggest(key, known)
            self.refuse("unknown-key", f"{file}:{line}", (key,), f"unknown key {quoted(key)}", remedy)
        elif value is None:
            return
        elif key == "extends":
            self._extend(Declaration(value, file, line))
        elif key in SINGLE:
            self._declare((key,), Declaration(value, file, line))
        elif key == "slurm_conf_lines":
            self.entries[key, len(self.entries)] = Declaration(value, file, line)
        elif isinstance(value, document.Mapping):
            for name, member in value.items():
                self._declare((key, name), Declaration(member, file, value.lines[name], is_blank=name in value.blank))
        elif value != []:
            remedy = "Write each name as a key, with its settings below it."
            self.refuse("invalid-value", f"{file}:{line}", (key,), "this is not a mapping", remedy)

    def add_file(self, file: Path) -> None:
        self.files.append(file)
        try:
            documents, duplicates = document.parse(read_text(file))
        except UnreadableError as error:
            self.refuse("unreadable-file", f"{file}:{error.line}", (), error.problem, error.remedy)
            self.complete = False
            return
        for path, first, again in duplicates:
            problem = f"this key is already set at {file}:{first}"
            self.refuse("duplicate-key", f"{file}:{again}", path, problem, "Keep one of the two.")
        for top in documents:
            if isinstance(top, document.Mapping):
                _note_folder(top, file.parent)
                for key, value in top.items():
                    if not key.startswith(("x-", ".", "_")):  # a home for anchors
                        self._add_section(key, value, file, top.lines[key])
                    if key == "install_operator" and value is None and key not in top.blank:
                        self.emptied.append((key,))
            elif top is not None:
                remedy = "Begin with a section such as 'cluster:' or 'node_sets:'."
                self.refuse("invalid-value", f"{file}:1", (), "the file is not a mapping", remedy)

    def override(self, overrides: Mapping[str, Any]) -> None:
        for key, value in overrides.items():
            several = key in SECTIONS and isinstance(value, Mapping)
            targets = {(key, name): item for name, item in value.items()} if several else {(key,): value}
            for path, item in targets.items():
                if entry := self.entries.get(path):
                    entry.overrides = item
                else:
                    declared = {
                        str(other[len(path) - 1]) for other in self.entries if other[: len(path) - 1] == path[:-1]
                    }
                    remedy = suggest(path[-1], declared, "Declare it in a file, or construct it in Python.")
                    self.refuse("unknown-key", "overrides", path, "no file declares this", remedy)


def stack_files(folder: Path) -> list[Path]:
    # Editors and macOS leave hidden companions with the same ending.
    return [
        file for file in sorted(folder.iterdir()) if file.suffix.lower() in (".yaml", ".yml") and file.name[0] != "."
    ]
