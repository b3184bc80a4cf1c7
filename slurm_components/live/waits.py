"""What `up` waits for after each stage."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import get_args

from slurm_components import rules
from slurm_components.agent.duties.members import OWNER
from slurm_components.agent.revocations import Revoked
from slurm_components.backends import backend_of
from slurm_components.backends.shared import agent, agent_reports, fatal_errors
from slurm_components.backends.shared.conditions import Condition, Progress, RefusedError
from slurm_components.backends.shared.objects import Stage
from slurm_components.kube import diagnosis
from slurm_components.kube.manifests import dig
from slurm_components.live import members, reading
from slurm_components.live.inspection import Inspection
from slurm_components.live.snapshot import snapshot_of
from slurm_components.model.cluster import Wait
from slurm_components.model.stack import Stack
from slurm_components.rules.live import removals

_STATE = "It goes on with its earlier files if it can, but would not survive a restart. slurmctld has the new files."


def included(stack: Stack, conditions: Iterable[Condition]) -> Iterator[Condition]:
    """Those that `cluster.wait` asks for."""
    levels = get_args(Wait)
    return (each for each in conditions if levels.index(each.wait) <= levels.index(stack.cluster.wait))


def own_names(live: Inspection) -> Condition:
    """Two stacks may have asked for one name at the same moment."""

    def pending() -> None:
        holders = live.membership_now()[2].registry.holders
        if lost := sorted(key for key in members.keys_of(live.stack) if holders.get(key, live.holder) != live.holder):
            raise RefusedError(f"Someone else has just taken {', '.join(lost)}. Choose another name.")

    return Condition("the members' names", pending, wait="none")


def _staying_workers(progress: Progress) -> dict[str, str]:
    """The pod of each node that was ready before this `up`, and that no roll or removal is about to replace."""
    stack, before = progress.stack, progress.snapshot
    found = reading.read_objects(progress.kube, stack, [], only=["Pod", *backend_of(stack).reads(stack).essential])
    now, earlier = snapshot_of(stack, [], found, before.run), {pod.uid for pod in before.pods if pod.is_ready}
    leaving = {each.key for each in removals.removed_node_sets(before)}
    staying = {each.object_name for each in now.members if not each.is_rolling and each.key not in leaving}
    return {
        pod.node_name: pod.name
        for pod in now.pods
        if pod.daemon == "slurmd" and pod.owner in staying and pod.uid in earlier and pod.is_ready
    }


def reloads(progress: Progress, started_before: dict[str, int]) -> Condition:
    """`started_before` says when each worker had last read its files, by its own clock, which may differ."""

    def pending() -> str | None:
        slurm = progress.slurm
        loaded, now = slurm.configuration().loaded, int(slurm.run("date", "+%s"))
        # A reconfigure makes slurmctld forget that time until the worker registers.
        behind = [
            node
            for node in slurm.nodes()
            if node.started < loaded - 1 and node.started in (0, started_before.get(node.name) or node.started)
        ]
        pods = _staying_workers(progress) if behind else {}
        behind = [node for node in behind if node.name in pods]
        for node in behind[:3]:
            if log := diagnosis.fatal_log(progress.kube, pods[node.name], "slurmd", now - loaded + 1):
                raise fatal_errors.refusal(progress.stack, f"Worker {node.name}", log, _STATE)
        waiting = [node.name for node in behind if node.works]
        return f"{', '.join(waiting[:5])} still run with the earlier files" if waiting else None

    return Condition("the workers to read the new files", pending, optional=True)


def _nothing_removed_has_jobs(live: Inspection) -> Condition:
    """Pulumi deletes NodeSets last. Their nodes are drained by now, unless an earlier `up` has written slurm.conf."""

    def pending() -> None:
        slurm, before = reading.slurm_of(live.kube, live.stack, live.snapshot), live.snapshot
        written = replace(before.live, controller=before.planned.controller)
        now = replace(before, live=written, jobs=slurm.jobs(), nodes=slurm.nodes(), revoked=Revoked())
        if findings := rules.run([removals.still_has_jobs], live.stack, now):
            raise RefusedError(
                "\n".join(["A job has arrived since up began. No NodeSet was removed.", *map(str, findings)])
            )

    return Condition("Slurm to say what jobs it has", pending, wait="none")


def after_stage(live: Inspection, progress: Progress) -> Iterator[Condition]:
    if progress.stage == Stage.CONFIGURATION and live.holder != OWNER:
        has_reported = dig(live.kube.get("ConfigMap", live.stack.names.of(agent.STATUS)), "data")
        yield replace(agent_reports.of_teams_files(progress), wait="none" if has_reported else "controller")
        yield own_names(live)
    yield from backend_of(live.stack).conditions(progress)
    if progress.stage == Stage.GUARD and live.snapshot.nodes and removals.removed_node_sets(live.snapshot):
        yield _nothing_removed_has_jobs(live)
