"""The stack file that is being made, with the place that each value came from."""

from dataclasses import dataclass, field
from typing import Any

from slurm_components.findings import KeyPath
from slurm_components.importers.notes import Notes
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS


@dataclass
class Draft:
    notes: Notes
    stack: Json = field(default_factory=lambda: {key: {} for key in ("cluster", *SECTIONS)})
    places: dict[KeyPath, str] = field(default_factory=dict)

    def put(self, path: KeyPath, value: Any, place: str = "") -> None:
        holder: Any = self.stack
        for key in path[:-1]:
            holder = holder.setdefault(key, {})
        holder[path[-1]] = value
        self.places |= {path: place} if place else {}

    def place_of(self, path: KeyPath) -> str:
        return next(filter(None, (self.places.get(path[:length]) for length in range(len(path), 0, -1))), "")

    def left_out(self, place: str, what: str, why: str) -> None:
        self.notes.add("left-out", (), f"{what} is left out", why, place)

    def changed(self, place: str, problem: str, remedy: str = "Check that this suits you.") -> None:
        self.notes.add("differs", (), problem, remedy, place)
