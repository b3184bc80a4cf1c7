"""Puts a backup in the place of slurmctld's state, just before slurmctld starts.

Any job in it may have ended since. So a first slurmctld holds them all, which starts none and which nobody reaches.
Each step can be repeated for as long as the backup's archive is there.
"""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from . import isolation, state_copy
from .actions import RefusalError, Run, cancel, hold, update_nodes
from .commands import LocalSlurm
from .protocol import OUR_REASON, some_of
from .slurm import Job

# In the state directory.
ARCHIVE, _SET_ASIDE, _EARLIER = ".restore.tar.gz", ".restore.set-aside", ".before-restore"
STAGED = ".restore.staged"
"""Where scripts/backup.sh puts the archive while there is a state. Only the command `restore` takes it from there."""
NEXT_JOB_ID = ".restore.next-job-id"
"""That of the state that is replaced. A job that got an id again would overwrite the earlier one's output."""
_FILES = Path("/etc/slurm")


def _slurms_own(state: Path) -> list[Path]:
    return [each for each in state.iterdir() if not each.name.startswith((".", "lost+found"))]


def _unpack(state: Path) -> None:
    if not (state / _SET_ASIDE).exists():
        (aside := state / f"{_SET_ASIDE}.partial").mkdir(exist_ok=True)
        for each in _slurms_own(state):
            each.rename(aside / each.name)
        aside.rename(state / _SET_ASIDE)
    for each in _slurms_own(state):
        shutil.rmtree(each) if each.is_dir() else each.unlink()
    subprocess.run(["tar", "-xzf", ARCHIVE], cwd=state, check=True)


def _hold_all(slurm: LocalSlurm) -> None:
    def running() -> list[Job]:
        return [job for job in slurm.jobs() if job.nodes and not job.is_ending]

    def attempt(actions: list[Run]) -> None:
        for action in actions:
            with suppress(RefusalError):
                slurm.run(*action.command)

    # Slurm requeues neither an interactive job nor one with --no-requeue.
    attempt([Run(["scontrol", "requeuehold", job.number]) for job in running()])
    attempt(cancel(running()))
    # No worker has those jobs, and Slurm would wait minutes to hear of their end. A node returns as it registers.
    for node in slurm.nodes():
        if node.is_busy:
            reason = node.reason if node.is_closed else f"{OUR_REASON} restored from a backup"
            attempt(update_nodes([node.name], "state=down", f"reason={reason}"))
    attempt(hold(slurm.jobs()))
    if free := [job.id for job in slurm.jobs() if not job.is_held and not job.is_ending]:
        raise OSError(f"it would not hold these jobs of the restored state: {some_of(free)}")


def take_up(state: Path, scratch: Path) -> None:
    """Raises OSError if slurmctld cannot read the backup."""
    _unpack(state)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        next_id = (state / NEXT_JOB_ID).read_text().strip() if (state / NEXT_JOB_ID).exists() else ""
        for file, text in isolation.for_a_restore(state_copy.files_in(_FILES), state_copy.free_port(), next_id).items():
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


def keep_replaced_state(state: Path) -> None:
    """At every start, since one may have been cut short. A later restore would take the folder for its own copy."""
    if (state / _SET_ASIDE).exists():
        shutil.rmtree(state / _EARLIER, ignore_errors=True)
        (state / _SET_ASIDE).rename(state / _EARLIER)
