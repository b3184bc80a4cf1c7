"""Asks Slurm itself, by running its commands in the controller's pod."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from slurm_components import scripts
from slurm_components.agent.protocol import ACTIVE_LABEL, SLURMCTLD_PROCESS
from slurm_components.agent.slurm import Slurm
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.model.names import Names
from slurm_components.model.plain_data import Json

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube

_WATCHER_SECONDS = 8
"""Within this time, whatever watches slurmctld's files has seen a change and reconfigured."""
_WHY_SILENT = f"timeout 2 scontrol ping; pgrep -f '{SLURMCTLD_PROCESS}' >/dev/null && echo it runs"


class FatalError(Exception):
    """slurmctld has tried its files, and refused them."""

    def __init__(self, log: str, is_running: bool) -> None:
        super().__init__()
        self.log, self.is_running = log, is_running


class HeldBackError(Exception):
    """The container beside slurmctld keeps the files from it, for the reason that is given."""


@dataclass(frozen=True)
class PodSlurm(Slurm):
    kube: "Kube"
    pod: str
    container: str = "slurmctld"
    wrapper: tuple[str, ...] = ()

    def run(self, *command: str) -> str:
        status, output = self.kube.run(self.pod, self.container, *self.wrapper, "env", "SLURM_TIME_FORMAT=%s", *command)
        if status:
            raise UnavailableError(f"{command[0]} failed: {output.strip()[-300:]}")
        return output

    def saving_trouble(self) -> str:
        return self.run("sh", "-c", scripts.code("mounted/can-save.sh")).strip()

    def held_back(self) -> str:
        return self.run("sh", "-c", scripts.code("held-back.sh")).strip()

    def lacks(self, files: dict[str, str]) -> str | None:
        """What keeps slurmctld from running with these files, if anything."""
        words = self.run("sh", "-c", scripts.code("loaded-files.sh"), "-", *files).split()
        wanted = [word for name, text in files.items() for word in (hashlib.sha256(text.encode()).hexdigest(), name)]
        if words[3:] != wanted:
            return "the new files have not yet reached slurmctld's pod"
        started, changed, now = map(int, words[:3])
        if started > changed or (started == changed and now > changed + _WATCHER_SECONDS):
            return None
        if not started:
            # Slurm's commands refuse a slurm.conf that they cannot parse, so then nothing asks slurmctld to read it.
            _, said = self.kube.run(self.pod, self.container, "sh", "-c", _WHY_SILENT)
            seconds = now - changed + 1
            if log := said if "fatal:" in said else diagnosis.fatal_log(self.kube, self.pod, self.container, seconds):
                raise FatalError(log, is_running="it runs" in said)
            return "slurmctld does not answer"
        if now > changed + 2 and (objection := self.held_back()):
            raise HeldBackError(objection)
        # The watcher keeps trying. What slurmctld said in the first seconds may still be about the earlier files.
        if now > changed + 2 and (log := diagnosis.fatal_log(self.kube, self.pod, self.container, now - changed - 2)):
            raise FatalError(log, is_running=True)
        return "slurmctld has not yet read the new files"


def active_pod(pods: Iterable[Json], names: Names) -> str:
    """The name of the pod that runs slurmctld, and does not only stand by."""
    active = (pod for pod in pods if dig(pod, "metadata", "labels", ACTIVE_LABEL) == names.controller)
    return next((str(pod["metadata"]["name"]) for pod in active), names.controller_pod)


def in_slurmctld(kube: "Kube", names: Names) -> PodSlurm:
    """For the next few seconds, since a standby may take over."""
    try:
        return PodSlurm(kube, active_pod(kube.find("Pod", {ACTIVE_LABEL: names.controller}, bare=True), names))
    except DeniedError:  # one may be allowed into a pod, and not to list them
        return PodSlurm(kube, names.controller_pod)
