"""Waiting for slurmctld's files and for the workers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared import agent_reports, fatal_errors
from slurm_components.backends.shared.conditions import Condition, Progress, node_trouble, refused
from slurm_components.backends.slinky_images.daemons import agents_files, selector
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.kube.workloads import Rollout
from slurm_components.model.plain_data import Json
from slurm_components.rules.views import NodeSetView

RETIRED = f"{PREFIX}/retired"
"""A node selector with this key matches no machine."""


def files_beside_slurm_conf(progress: Progress) -> dict[str, str] | None:
    """As they are live. None if --target has left them out."""
    stack = progress.stack
    names = [stack.names.config, *agents_files(stack)]
    found = [progress.kube.get("ConfigMap", name) for name in names]
    return {key: text for each in found for key, text in (dig(each, "data") or {}).items()} if all(found) else None


def configuration_loaded(progress: Progress, pending: Callable[[], str | None]) -> Condition:
    name = progress.stack.names.controller
    explain = partial(diagnosis.explain, progress.kube, selector("slurmctld", name), name)
    return fatal_errors.new_configuration(progress, pending, explain)


def workers(progress: Progress, rollout_of: Callable[[Json], Rollout] = Rollout.read) -> Condition:
    """For their canary jobs, and if `wait` says so for all of them."""
    kube, stack, planned = progress.kube, progress.stack, progress.snapshot.planned.node_sets
    stuck = ""

    def pending() -> str | None:
        nonlocal stuck
        kinds = {each.key[0] for each in planned}
        live = {(kind, item["metadata"]["name"]): item for kind in kinds for item in kube.find(kind)}
        is_external = stack.cluster.controller.external
        nodes = [] if is_external else progress.slurm.nodes()
        for each in planned:
            stuck, args = each.object_name, stack.node_sets[each.name]
            if args.retire or each.key not in live:
                continue
            rollout, members = rollout_of(live[each.key]), [node for node in nodes if each.name in node.features]
            # The other strategies leave old pods in place on purpose.
            rolls = args.strategy.type == "rolling"
            if not (rollout.is_complete if rolls else rollout.is_ready):
                invalid = (refused(node) for node in members if "INVALID" in node.state)
                pods = kube.find("Pod", selector("slurmd", stuck))
                return f"{each.name}: {next(invalid, None) or diagnosis.summary(pods)}"
            if rolls and not is_external and (trouble := node_trouble(stack, each.name, members, rollout.wanted)):
                return f"{each.name}: {trouble}"
        for each in (each for each in progress.snapshot.members if each.object_name in progress.upgraded):
            stuck, item = each.object_name, kube.get(*each.key)
            if item and not (rollout_of(item).is_complete if each.is_replaced else rollout_of(item).is_ready):
                return f"{each.name} is rolling out"
        return None

    rollout = Condition("the workers", pending, lambda: diagnosis.explain(kube, selector("slurmd", stuck), stuck))
    return agent_reports.of_workers(progress, rollout)


def _resized(node_set: NodeSetView, has_workers: bool) -> Json:
    if node_set.is_on_every_machine:
        return {"spec": {"template": {"spec": {"nodeSelector": {RETIRED: None if has_workers else "true"}}}}}
    return {"spec": {"replicas": node_set.replicas if has_workers else 0}}


def _delete_drained(progress: Progress, pods: list[str]) -> None:
    """An operator that meets another's pod under a name of its own may do nothing for five minutes."""
    earlier = [pod for pod in progress.snapshot.pods if pod.name in pods]
    drained = {node.name for node in progress.slurm.nodes() if node.is_closed and not node.is_busy} if earlier else ()
    for pod in earlier:
        if pod.node_name in drained and dig(progress.kube.get("Pod", pod.name), "metadata", "uid") == pod.uid:
            progress.kube.delete("Pod", pod.name)


def _handover(progress: Progress, old: NodeSetView, new: NodeSetView) -> Condition:
    kube, is_retired = progress.kube, progress.stack.node_sets[new.name].retire

    def pending() -> str | None:
        if not (successor := kube.get(*new.key)):  # left out by --target
            return None
        # An earlier `up` may have begun a handover in the other direction.
        if not is_retired and not dig(successor, "spec", "replicas") and (new.is_on_every_machine or new.replicas):
            kube.patch(*new.key, _resized(new, has_workers=True))
        kube.patch(*old.key, _resized(old, has_workers=False))
        pods = (pod["metadata"] for pod in kube.find("Pod", selector("slurmd", old.object_name)))
        left = [pod["name"] for pod in pods if old.key[0] in (ref["kind"] for ref in pod.get("ownerReferences", []))]
        with suppress(UnavailableError):
            _delete_drained(progress, left)
        # A StatefulSet that has met a taken name waits up to 16 minutes to try again, unless it changes.
        note = {f"{PREFIX}/earlier-workers": str(len(left)) if left else None}
        kube.patch(*new.key, {"metadata": {"annotations": note}})
        return f"{', '.join(left[:5])} will stop when the jobs there have ended" if left else None

    return Condition(f"the earlier workers of NodeSet {new.name!r}", pending, wait="none")


def handovers(progress: Progress) -> Iterator[Condition]:
    """Empty each NodeSet's object that one of another kind replaces, before Pulumi deletes it without draining."""
    snapshot = progress.snapshot
    for old in () if snapshot.move else snapshot.members:
        if (new := snapshot.planned_sets.get(old.object_name)) and new.key != old.key:
            yield _handover(progress, old, new)
