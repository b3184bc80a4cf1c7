"""Plain Kubernetes as a back end."""

from collections.abc import Iterator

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
from slurm_components.backends.plain import (
    accounting,
    conditions,
    controller,
    day_two,
    effects,
    login,
    reading,
    rest_api,
    rules,
    workers,
    workloads,
)
from slurm_components.model.site import Site
from slurm_components.rules.rule import Problems, error, rules_in


def _objects(site: Site) -> Iterator[Object]:
    yield workloads.scripts(site)
    for part in (keys, accounting, controller, rest_api, login, hooks, day_two):
        yield from part.objects(site)
    yield from workers.objects(site, site.node_sets)


@error
def unknown_volume(site: Site) -> Problems:
    """A container of an override mounts a volume that its pod does not have."""
    return pod_rules.unknown_volumes(site, _objects)


PLAIN = Backend(
    conventions=conventions.conventions(
        slurm_conf=lambda name: ("ConfigMap", f"{name}-config"),
        slurm_settings=controller.slurm_settings,
        plain_node_sets=lambda site: {*site.node_sets, *site.cluster.external_node_sets},
    ),
    supported=rules.SUPPORTED,
    rules=(*rules_in(rules), *CONFIGLESS_RULES, unknown_volume),
    custom_kinds={},
    objects=_objects,
    reads=lambda _: Reads((*reading.WORKER_KINDS, "Deployment", "Service")),
    read=reading.read,
    read_pod=reading.read_pod,
    conditions=conditions.conditions,
    effects=effects.EFFECTS,
    shell=usage.shell,
    first_job=usage.first_job,
    worker_containers=reading.worker_containers,
    trials=trials.trials,
)
