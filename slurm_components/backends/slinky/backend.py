"""Slinky as a back end."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slurm_components.backends.base import Backend, Reads
from slurm_components.backends.common.configless import (
    conventions,
    hooks,
    keys,
    pod_rules,
    trials,
    usage,
)
from slurm_components.backends.common.configless.all_rules import CONFIGLESS_RULES
from slurm_components.backends.common.objects import Object
from slurm_components.backends.plain import day_two
from slurm_components.backends.plain import rules as plain_rules
from slurm_components.backends.plain.reading import WORKER_KINDS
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
from slurm_components.model.site import Site
from slurm_components.rules.rule import Problems, error, rules_in
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import slurm

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube

_OPERATORS_PODS = {
    "namespaceSelector": {},
    "podSelector": {"matchLabels": {"app.kubernetes.io/name": "slurm-operator"}},
}
_OPERATORS_VOLUMES = (
    *("authorized-keys", "run", "sackd-dir", "slurm-authsocket", "slurm-config", "slurm-etc", "slurm-logfile"),
    *("ssh-config", "ssh-host-keys", "sssd-conf", "statesave"),
)


def _objects(site: Site) -> Iterator[Object]:
    for part in (keys, admission, accounting, controller, workers, login, hooks):
        yield from part.objects(site)
    yield from day_two.objects(site, _OPERATORS_PODS)


def _reads(site: Site) -> Reads:
    may_have_policy = admission.needs_policy(site) or admission.may_keep_policy(site)
    versions = list(admission.VERSIONS.values()) if may_have_policy else []
    if site.has_plain_workers:
        return Reads(("Controller", "NodeSet", *WORKER_KINDS), api_versions=versions)
    # The stack may have had plain workers until now.
    return Reads(("Controller", "NodeSet"), optional=WORKER_KINDS, api_versions=versions)


def _drop_own_partitions(kube: "Kube", snapshot: Snapshot) -> None:
    """Of adopted NodeSets, right after the Controller got the same partitions.

    For that moment each is defined twice, which slurmctld refuses to load and survives. In the other
    order it would be gone for a moment, with its jobs.
    """
    for each in snapshot.members:
        if each.object_name in snapshot.planned_sets and each.own_partition is not None:
            kube.patch(*each.key, {"spec": {"partition": {"enabled": False, "config": None}}})


@error
def unknown_volume(site: Site) -> Problems:
    """A container of an override mounts a volume that its pod does not have."""
    return pod_rules.unknown_volumes(site, _objects, _OPERATORS_VOLUMES)


SLINKY = Backend(
    conventions=conventions.conventions(
        slurm_conf=lambda name: ("Controller", name),
        slurm_settings=lambda site: conventions.SETTINGS | slurm.repeated_items(site, conventions.auth_settings(site)),
        plain_node_sets=admission.plain_node_sets,
    ),
    supported=rules.SUPPORTED,
    rules=(
        *rules_in(rules),
        *CONFIGLESS_RULES,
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
    first_job=usage.first_job,
    worker_containers=reading.worker_containers,
    trials=lambda site, snapshot: trials.trials(site, snapshot, "/var/log/slurm"),
    operators_lines=controller.operators_lines,
    as_implied=admission.as_implied,
    as_running=admission.as_running,
    after_slurm_conf=_drop_own_partitions,
)
