"""Runs beside slurmctld just before each reconfigure, whoever has changed the files.

It prints why slurmctld must keep its earlier files, or nothing. Not knowing is a refusal.
"""

from __future__ import annotations

import os
import sys
import time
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
    slurm, files = LocalSlurm(SLURM_CONF=str(folder / "slurm.conf")), state_copy.files_in(folder)
    _await_canary_jobs(slurm)
    start_copy = partial(state_copy.start, files, Path(slurm.configuration().state_directory))
    outcome = losses.rehearse(slurm, start_copy, losses.accepted_in(files))
    # After a fatal error the real slurmctld goes on with its earlier files too, and says why in its own log.
    if outcome.fatal and "fatal:" not in outcome.fatal:
        return [f"a slurmctld on a copy of the queue has not started: {' '.join(outcome.fatal.split())}"]
    return list(losses.sentences(outcome.losses))


if __name__ == "__main__":
    try:
        print(*objections(Path("/etc/slurm")), sep="; ", end="")
    except (NotYetError, RefusalError) as error:
        print(error, file=sys.stderr)
        sys.exit(os.EX_TEMPFAIL)
