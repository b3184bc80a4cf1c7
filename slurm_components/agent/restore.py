"""Puts a backup in the place of slurmctld's state, just before slurmctld starts.

Any job in it may have ended since. So a first slurmctld holds them all, which starts none and which nobody reaches.
Each step can be repeated, and the backup's archive goes last.
"""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from . import isolation, state_copy
from .actions import RefusalError, cancel, hold
from .commands import LocalSlurm

ARCHIVE, EARLIER = ".restore.tar.gz", ".before-restore"
"""In the state directory. scripts/backup.sh puts the first there."""
_FILES = Path("/etc/slurm")


def _slurms_own(state: Path) -> list[Path]:
    return [each for each in state.iterdir() if not each.name.startswith((".", "lost+found"))]


def _unpack(state: Path) -> None:
    if not (state / EARLIER).exists():
        (aside := state / f"{EARLIER}.partial").mkdir(exist_ok=True)
        for each in _slurms_own(state):
            each.rename(aside / each.name)
        aside.rename(state / EARLIER)
    for each in _slurms_own(state):
        shutil.rmtree(each) if each.is_dir() else each.unlink()
    subprocess.run(["tar", "-xzf", ARCHIVE], cwd=state, check=True)


def _hold_all(slurm: LocalSlurm) -> None:
    for job in (each for each in slurm.jobs() if each.nodes and not each.is_ending):
        with suppress(RefusalError):  # an interactive job, or one with --no-requeue
            slurm.run("scontrol", "requeuehold", job.number)
    jobs = [job for job in slurm.jobs() if not job.is_ending]
    waiting = [job for job in jobs if not job.nodes]
    for start in range(0, len(waiting), 1000):
        for action in hold(waiting[start : start + 1000]):
            slurm.run(*action.command)
    for action in cancel([job for job in jobs if job.nodes]):
        slurm.run(*action.command)


def take_up(state: Path, scratch: Path) -> None:
    """Raises OSError if slurmctld cannot read the backup."""
    _unpack(state)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        for file, text in isolation.for_a_restore(state_copy.files_in(_FILES), state_copy.free_port()).items():
            (folder / file).touch(0o700)
            (folder / file).write_text(text, "utf-8")
        for key in ("slurm.jwks", "slurm.key"):
            (folder / key).symlink_to(_FILES / key)
        conf, log = str(folder / "slurm.conf"), folder / "slurmctld.log"
        with log.open("wb") as output:
            daemon = subprocess.Popen(["slurmctld", "-D", "-f", conf], stdout=output, stderr=output)
        try:
            if fatal := state_copy.await_start(daemon, log):
                raise OSError(f"it cannot read the restored state: {fatal}")
            _hold_all(LocalSlurm(SLURM_CONF=conf))
        finally:
            daemon.terminate()
            daemon.wait()  # it saves its state first
    (state / ARCHIVE).unlink()
