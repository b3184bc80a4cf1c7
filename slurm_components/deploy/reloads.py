"""Checks that the running workers have read the new files too."""

import time

from slurm_components.backends import backend_of
from slurm_components.backends.common import fatal_errors
from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.deploy import survey
from slurm_components.deploy.snapshot import snapshot_of
from slurm_components.kube import diagnosis
from slurm_components.rules.live import removals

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


def condition(progress: Progress) -> Condition:
    slurm, start, is_reminded = progress.slurm, time.monotonic(), False

    def pending() -> str | None:
        nonlocal is_reminded
        loaded, now = map(int, slurm.run("sh", "-c", _LOADED_AT).split()[:2])
        # A worker's clock may be a little behind slurmctld's.
        behind = [node for node in slurm.nodes() if 0 < node.started < loaded - 1]
        pods = _staying_workers(progress) if behind else {}
        behind = [node for node in behind if node.name in pods]
        for node in behind[:3]:
            if log := diagnosis.fatal_log(progress.kube, pods[node.name], "slurmd", now - loaded + 1):
                raise fatal_errors.refusal(progress.site, f"Worker {node.name}", log, _STATE)
        if not (waiting := [node.name for node in behind if node.works]):
            return None
        if not is_reminded and time.monotonic() - start > _REMINDER_SECONDS:  # one that was starting misses it
            is_reminded = True
            slurm.run("scontrol", "reconfigure")
        return f"{', '.join(waiting[:5])} still run with the earlier files"

    return Condition("the workers to read the new files", pending, optional=True)
