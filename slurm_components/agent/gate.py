"""Runs beside slurmctld just before each reconfigure, whoever has changed the files.

It prints why slurmctld must keep its earlier files, or nothing.
"""

from __future__ import annotations

import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from . import losses, state_copy
from .actions import NotYetError, RefusalError
from .commands import LocalSlurm

_CANARY_SECONDS = 30


def _await_canary_jobs(slurm: LocalSlurm) -> None:
    """A reconfigure ends them, and a slurmd whose job ends in its prolog reads no new files for minutes."""
    deadline = time.monotonic() + _CANARY_SECONDS
    while time.monotonic() < deadline and slurm.runs_a_canary_job():
        time.sleep(0.3)


def objections(folder: Path) -> list[str]:
    """If a slurmctld cannot read the files at all, the real one says so itself, and goes on with the earlier ones."""
    slurm, files = LocalSlurm(SLURM_CONF=str(folder / "slurm.conf")), state_copy.files_in(folder)
    with suppress(NotYetError, RefusalError):
        _await_canary_jobs(slurm)
        start_copy = partial(state_copy.start, files, Path(slurm.configuration().state_directory))
        return list(losses.sentences(losses.rehearse(slurm, start_copy, losses.accepted_in(files)).losses))
    return []


if __name__ == "__main__":
    print(*objections(Path("/etc/slurm")), sep="; ", end="")
