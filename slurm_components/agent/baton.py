"""The baton: one file on the state volume, whose name says which pod may run slurmctld.

Every change to the baton is a rename. Of two pods that rename one file only one succeeds, on a network file system too,
and no cache can feign that. So the holder renames it each second, and thereby learns whether it is still the holder.
"""

from __future__ import annotations

import errno
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FOLDER = ".baton"
"""In slurmctld's state directory."""

HELD, FREE = "held", "free"
CUT_OFF = "cut-off"
"""Its holder reaches the volume, but not Kubernetes."""


class Baton(NamedTuple):
    holder: str
    """The uid of the pod that has it, or that had it last."""
    state: str
    moves: int

    @property
    def file_name(self) -> str:
        return "_".join(map(str, self))


def find(folder: Path) -> Baton | None:
    """None if a rename has hidden it from this look."""
    for file in folder.iterdir():
        with suppress(ValueError):
            holder, state, moves = file.name.split("_")
            return Baton(holder, state, int(moves))
    return None


def create(folder: Path, pod: str) -> None:
    """Unless it exists. No folder can be renamed onto one that holds a file, so two pods never make two."""
    if not folder.exists() or not any(folder.iterdir()):
        draft = folder.with_name(f"{folder.name}-{pod}")
        draft.mkdir(exist_ok=True)
        (first := draft / Baton(pod, FREE, 0).file_name).touch()
        try:
            draft.rename(folder)
        except OSError:
            first.unlink()
            draft.rmdir()


def move(folder: Path, baton: Baton, holder: str, state: str) -> Baton | None:
    """None if it is no longer as `baton` has it. Raises OSError if the volume does not answer."""
    moved = Baton(holder, state, baton.moves + 1)
    try:
        # NFS also finds no such file when it has repeated a rename whose answer got lost.
        with suppress(FileNotFoundError):
            (folder / baton.file_name).rename(folder / moved.file_name)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)  # a disk that was taken from the machine still has its folders in memory
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or baton.holder != holder:
            raise
        return find(folder)  # a volume that is full has answered, and nobody else can rename there either
    return moved if find(folder) == moved else None
