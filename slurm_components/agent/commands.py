"""Runs Slurm's commands in the agent's own pod."""

from __future__ import annotations

import re
import subprocess

from .actions import NotYetError, RefusalError
from .slurm import Slurm

# sbatch hands its environment to the job, so this is all of it.
_ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "SLURM_TIME_FORMAT": "%s"}
_UNANSWERED = re.compile(
    r"(?i)unable to contact|timed out|zero bytes|connection|missing socket|authentication|persist|standby"
    r"|incompatible version|temporarily unavailable|try again"
)
_UNCHANGED = re.compile("Nothing (new added|modified|changed|removed|deleted)")


class LocalSlurm(Slurm):
    """For one look at the cluster. A daemon that has not answered is not waited for a second time."""

    def __init__(self, **environment: str) -> None:
        self._environment = _ENVIRONMENT | environment
        self.silence: dict[str, str] = {}
        """Why a daemon cannot be asked, by its name."""

    def run(self, *command: str, stdin: str = "") -> str:
        daemon = "slurmdbd" if command[0] == "sacctmgr" else "slurmctld"
        if daemon not in self.silence:
            done = subprocess.run(
                command, input=stdin, capture_output=True, encoding="utf-8", errors="replace", env=self._environment
            )
            said = " ".join(f"{done.stdout[-500:]} {done.stderr[-500:]}".split())
            if not done.returncode or _UNCHANGED.search(said):
                return done.stdout
            if command[0] == "sbatch" and "invalid partition specified" in said:
                raise NotYetError("a reconfigure has just dropped the canary job's partition")
            if not _UNANSWERED.search(said):
                raise RefusalError(said)
            self.silence[daemon] = said
        raise NotYetError(f"{daemon} does not answer: {self.silence[daemon]}")
