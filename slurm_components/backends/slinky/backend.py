"""Slinky as a back end."""

from collections.abc import Iterator
from functools import partial

from slurm_components.backends.base import Backend, Reads
from slurm_components.backends.plain import rules as plain_rules
from slurm_components.backends.plain.reading import WORKER_KINDS
from slurm_components.backends.shared.conditions import Condition, Progress
from slurm_components.backends.shared.hooks import AFTER, BEFORE, Hook, holds_slurm_conf
from slurm_components.backends.shared.objects import Object
from slurm_components.backends.slinky import (
    accounting,
    admission,
    conditions,
    controller,
    effects,
    login,
    reading,
    rules,
    sections,
    workers,
)
from slurm_components.backends.slinky_images import (
    backup,
    conventions,
    hooks,
    jobs,
    key_replacement,
    keyring,
    keys,
    metrics,
    network,
    pod_rules,
    resource_hooks,
    trials,
    usage,
    users,
)
from slurm_components.backends.slinky_images.all_rules import IMAGE_RULES
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problems, error, rules_in
from slurm_components.slurmconf import slurm

_OPERATORS_PODS = {
    "namespaceSelector": {},
    "podSelector": {"matchLabels": {"app.kubernetes.io/name": "slurm-operator"}},
}
_OPERATORS_VOLUMES = (
    *("authorized-keys", "run", "sackd-dir", "slurm-authsocket", "slurm-config", "slurm-etc", "slurm-logfile"),
    *("ssh-config", "ssh-host-keys", "sssd-conf", "statesave"),
)


def _objects(stack: Stack) -> Iterator[Object]:
    for part in (keys, keyring, users, admission, accounting, controller, workers, login, hooks, backup, metrics):
        yield from part.objects(stack)
    yield from network.objects(stack, _OPERATORS_PODS)
    yield from jobs.agent_objects(stack, renews_token=False)


def _reads(stack: Stack) -> Reads:
    may_have_policy = admission.needs_policy(stack) or admission.may_keep_policy(stack)
    versions = list(admission.VERSIONS.values()) if may_have_policy else []
    return Reads(("Controller", "NodeSet", *WORKER_KINDS), api_versions=versions)


def _drop_own_partitions(progress: Progress) -> None:
    """Of adopted NodeSets, right after the Controller got the same partitions.

    For that moment each is defined twice, which slurmctld refuses to load and survives. In the other
    order it would be gone for a moment, with its jobs.
    """
    for each in progress.snapshot.members:
        if each.object_name in progress.snapshot.planned_sets and each.own_partition is not None:
            progress.kube.patch(*each.key, {"spec": {"partition": {"enabled": False, "config": None}}})


def _label_plain_workers(progress: Progress) -> None:
    """The operator then counts them, and gives their successors the same names. Otherwise it would number on."""
    pods = progress.snapshot.pods_of("slurmd")
    for each in (each for each in progress.snapshot.planned.node_sets if each.key[0] == "NodeSet"):
        mode = {"nodeset.slinky.slurm.net/scaling-mode": "DaemonSet" if each.is_on_every_machine else "StatefulSet"}
        for pod in pods.get(each.object_name, []):
            progress.kube.patch("Pod", pod.name, {"metadata": {"labels": mode}})


def _hooks(progress: Progress) -> Iterator[Hook]:
    dropping = Condition(
        "adopted NodeSets to lose their partitions", partial(_drop_own_partitions, progress), wait="none"
    )
    yield Hook("own-partitions", holds_slurm_conf, AFTER, [dropping])
    if progress.snapshot.move:
        labelling = Condition("the workers to be labelled", partial(_label_plain_workers, progress), wait="none")
        yield Hook("plain-workers", lambda item: item.kind == "NodeSet", BEFORE, [labelling])
    yield from resource_hooks.hooks(progress)


@error
def unknown_volume(stack: Stack) -> Problems:
    """A container of an override mounts a volume that its pod does not have."""
    return pod_rules.unknown_volumes(stack, _objects, _OPERATORS_VOLUMES)


SLINKY = Backend(
    conventions=conventions.conventions(
        slurm_conf=lambda name: ("Controller", name),
        slurm_settings=lambda stack: (
            conventions.SETTINGS | slurm.repeated_items(stack, conventions.auth_settings(stack))
        ),
        plain_node_sets=admission.plain_node_sets,
        operators_kinds=("NodeSet",),
    ),
    supported=rules.SUPPORTED,
    rules=(
        *rules_in(rules),
        *IMAGE_RULES,
        plain_rules.immutable_field,
        unknown_volume,
    ),
    custom_kinds=sections.KINDS,
    objects=_objects,
    reads=_reads,
    read=reading.read,
    read_pod=reading.read_pod,
    conditions=conditions.conditions,
    effects=effects.EFFECTS,
    shell=usage.shell,
    host_keys=login.host_keys,
    before_writing=key_replacement.before_writing,
    first_job=usage.first_job,
    worker_containers=reading.worker_containers,
    trials=lambda stack, snapshot: trials.trials(stack, snapshot, "/var/log/slurm"),
    operators_lines=controller.operators_lines,
    as_implied=admission.as_implied,
    as_running=admission.as_running,
    hooks=_hooks,
    takes_over_from=("none",),
)
