"""YAML with line numbers, in which every scalar stays the text that was written.

The models know which value is a number or a switch. YAML 1.1 guesses, and makes 86400 of
`24:00:00`, 25.1 of `25.10` and false of `NO`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from slurm_components.findings import KeyPath, quoted
from slurm_components.model.overrides import Unquoted
from slurm_components.model.plain_data import Json
from slurm_components.model.text import UnreadableError

MAX_DEPTH = 64
MAX_VALUES = 500_000
MAX_CHARACTERS = 32 * 2**20
MAX_DIGITS = 250

_HUGE_NUMBER = re.compile(rf"\d{{{MAX_DIGITS + 1}}}")
_NULLS = {"", "~", "null", "Null", "NULL"}
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Mapping(Json):
    lines: dict[Any, int]
    with_anchors: set[str]
    """The keys under which an anchor is defined."""
    blank: set[str]
    """The keys with nothing after them, as against a written `null`."""
    files: dict[str, Path]
    """Where each key was written, if the mapping is merged from several files."""


class Sequence(list[Any]):
    lines: dict[Any, int]


def line_of(value: Any, path: KeyPath, line: int) -> int:
    """The line of the deepest part of `path` that was written."""
    for key in path:
        if key not in getattr(value, "lines", ()):
            break
        line, value = value.lines[key], value[key]
    return line


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Reader:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.duplicates: list[tuple[KeyPath, int, int]] = []
        # Counted as if aliases were written out, since that is what validation will walk.
        self.values = self.characters = self.deepest = 0
        self.anchor_count = 0

    def value(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                remedy = "Define the anchor earlier in the same file, or quote the value."
                raise UnreadableError("this alias names no complete anchor", remedy, _line(event))
            value, values, characters, depth = self.anchors[event.anchor]
            self.count(event, values, characters, len(path) + depth)
            return value
        if event.tag and event.tag != "!" and not event.tag.startswith("tag:yaml.org,2002:"):
            raise UnreadableError("YAML tags are not supported", "Quote a value that begins with '!'.", _line(event))
        values, characters, outer = self.values, self.characters, self.deepest
        self.deepest = 0
        if isinstance(event, yaml.ScalarEvent):
            self.count(event, 1, len(event.value), len(path))
            if len(event.value) > MAX_DIGITS and "\n" not in event.value and _HUGE_NUMBER.search(event.value):
                problem = f"{quoted(event.value[:12])} goes on to a number of over {MAX_DIGITS} digits"
                raise UnreadableError(problem, "Write a smaller number.", _line(event))
            plain = not event.style and event.tag != "tag:yaml.org,2002:str"
            value = (None if event.value in _NULLS else Unquoted(event.value)) if plain else event.value
        else:
            self.count(event, 1, 0, len(path))
            value = self.mapping(path) if isinstance(event, yaml.MappingStartEvent) else self.sequence(path)
        if event.anchor:
            size = (self.values - values, self.characters - characters, self.deepest - len(path))
            self.anchors[event.anchor] = (value, *size)
            self.anchor_count += 1
        self.deepest = max(outer, self.deepest)
        return value

    def count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise UnreadableError(f"values are nested more than {MAX_DEPTH} deep", "Flatten them.", _line(event))
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            problem = f"with its aliases written out, the file is over {MAX_VALUES} values or 32 MiB"
            raise UnreadableError(problem, "Split it, or use fewer nested aliases.", _line(event))

    def sequence(self, path: KeyPath) -> Sequence:
        items = Sequence()
        items.lines = {}
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.lines[len(items)] = _line(event)
            items.append(self.value(event, (*path, len(items))))
        return items

    def mapping(self, path: KeyPath) -> Mapping:
        entries = Mapping()
        entries.lines, entries.with_anchors, entries.blank = {}, set(), set()
        merged: list[Any] = []
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                remedy = "If this is a template's {{ placeholder }}, fill it in."
                raise UnreadableError("a key must be plain text", remedy, _line(event))
            key, anchor_count = event.value, self.anchor_count
            value = self.value(start := next(self.events), (*path, key))
            if value is None and getattr(start, "value", None) == "":
                entries.blank.add(key)
            if self.anchor_count > anchor_count:
                entries.with_anchors.add(key)
            if key == "<<" and not event.style:
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(source, Mapping) for source in merged):
                    raise UnreadableError("'<<' merges only mappings", "Name a mapping's anchor.", _line(event))
            else:
                if key in entries:
                    self.duplicates.append(((*path, key), entries.lines[key], _line(event)))
                entries[key], entries.lines[key] = value, _line(event)
        for source in merged:
            for key in source:
                if key not in entries:
                    entries[key], entries.lines[key] = source[key], source.lines[key]
        return entries


def parse(text: str) -> tuple[list[Any], list[tuple[KeyPath, int, int]]]:
    """A file's documents, and each repeated key with its first and its later line."""
    try:
        reader = _Reader(yaml.parse(text, _LOADER))
        documents = [
            reader.value(next(reader.events), ())
            for event in reader.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        indent = [*text.split("\n")[line - 1 : line], ""][0]
        indent = indent[: len(indent) - len(indent.lstrip())]
        remedy = "Check the indentation, brackets and quotes on this line and the one before it."
        if indent.strip(" "):
            remedy = f"Indent with spaces, not {quoted(indent.strip(' ')[0])}."
        elif odd := re.search(r"(?m)^(```)|:(\xa0)", text):
            line = text.count("\n", 0, odd.start()) + 1
            remedy = "Remove the Markdown fence." if odd[1] else "Put an ordinary space, not a no-break one, after ':'."
        raise UnreadableError(f"this is not valid YAML: {error.problem}", remedy, line) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise UnreadableError(f"the file holds the character {error.character:#x}", "Remove it.", line) from None
    return documents, reader.duplicates
