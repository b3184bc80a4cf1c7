"""Checks that the running workers have read the new files too."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from slurm_components.backends import backend_of
from slurm_components.backends.common import fatal_errors
from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.objects import Stage
from slurm_components.deploy import survey
from slurm_components.deploy.snapshot import snapshot_of
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import UnavailableError
from slurm_components.rules.live import removals
from slurm_components.rules.queue import Node

_REMINDER_SECONDS = 15
_STATE = "It goes on with its earlier files if it can, but would not survive a restart. slurmctld has the new files."
_LOADED_AT = "SLURM_TIME_FORMAT=%s scontrol show config | sed -n 's/^BOOT_TIME *= *//p' | grep . && date +%s"


def _staying_workers(progress: Progress) -> dict[str, str]:
    """The pod of each node that was ready before this `up`, and that no roll or removal is about to replace."""
    site, before = progress.site, progress.snapshot
    found = survey.survey(progress.kube, site, [], only=["Pod", *backend_of(site).reads(site).essential])
    now, earlier = snapshot_of(site, [], found, before.run), {pod.uid for pod in before.pods if pod.is_ready}
    leaving = {each.key for each in removals.removed_node_sets(before)}
    staying = {each.object_name for each in now.members if not each.is_rolling and each.key not in leaving}
    return {
        pod.node_name: pod.name
        for pod in now.pods
        if pod.daemon == "slurmd" and pod.owner in staying and pod.uid in earlier and pod.is_ready
    }


@dataclass
class Reloads:
    """Of one `up` that changes Slurm's files."""

    before: dict[str, int] = field(default_factory=dict)
    """When each worker had last read its files, by its own clock."""
    remind_at: float = math.inf

    def _note(self, progress: Progress) -> None:
        with suppress(UnavailableError):
            self.before = {node.name: node.started for node in progress.slurm.nodes()}

    def _has_reloaded(self, node: Node, loaded: int) -> bool:
        """A reconfigure makes slurmctld forget this time until the worker registers, and their clocks may differ."""
        earlier = self.before.get(node.name)
        return node.started >= loaded - 1 or bool(node.started and earlier and node.started != earlier)

    def _pending(self, progress: Progress) -> str | None:
        slurm = progress.slurm
        loaded, now = map(int, slurm.run("sh", "-c", _LOADED_AT).split()[:2])
        behind = [node for node in slurm.nodes() if not self._has_reloaded(node, loaded)]
        pods = _staying_workers(progress) if behind else {}
        behind = [node for node in behind if node.name in pods]
        for node in behind[:3]:
            if log := diagnosis.fatal_log(progress.kube, pods[node.name], "slurmd", now - loaded + 1):
                raise fatal_errors.refusal(progress.site, f"Worker {node.name}", log, _STATE)
        if not (waiting := [node.name for node in behind if node.works]):
            return None
        if time.monotonic() > self.remind_at:  # a worker that was starting has missed it
            self.remind_at = math.inf
            slurm.run("scontrol", "reconfigure")
        return f"{', '.join(waiting[:5])} still run with the earlier files"

    def conditions(self, progress: Progress) -> Iterator[Condition]:
        if progress.stage == Stage.NAMESPACE and progress.snapshot.pods_of("slurmd"):
            yield Condition("Slurm to list its workers", partial(self._note, progress))
        if progress.stage == Stage.MEMBERS and self.before:
            self.remind_at = time.monotonic() + _REMINDER_SECONDS
            yield Condition("the workers to read the new files", partial(self._pending, progress), optional=True)
