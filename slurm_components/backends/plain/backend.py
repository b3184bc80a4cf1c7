"""Plain Kubernetes as a back end."""

from collections.abc import Iterator

from slurm_components.backends.base import Backend, Reads
from slurm_components.backends.plain import (
    accounting,
    conditions,
    controller,
    effects,
    login,
    reading,
    rest_api,
    rules,
    standby_rules,
)
from slurm_components.backends.shared.objects import Object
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
    ssh,
    trials,
    usage,
    users,
    workers,
    workloads,
)
from slurm_components.backends.slinky_images.all_rules import IMAGE_RULES
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problems, error, rules_in


def _objects(stack: Stack) -> Iterator[Object]:
    yield workloads.scripts(stack)
    for part in (keys, keyring, users, accounting, controller, rest_api, login, hooks, backup, metrics, network):
        yield from part.objects(stack)
    yield from jobs.agent_objects(stack, renews_token=bool(stack.cluster.rest_api.token))
    yield from workers.objects(stack, stack.node_sets)


@error
def unknown_volume(stack: Stack) -> Problems:
    """A container of an override mounts a volume that its pod does not have."""
    return pod_rules.unknown_volumes(stack, _objects)


PLAIN = Backend(
    conventions=conventions.conventions(
        slurm_conf=lambda name: ("ConfigMap", f"{name}-config"),
        slurm_settings=controller.slurm_settings,
        plain_node_sets=lambda stack: {*stack.node_sets, *stack.cluster.external_node_sets},
    ),
    supported=rules.SUPPORTED,
    rules=(*rules_in(rules, standby_rules), *IMAGE_RULES, unknown_volume),
    custom_kinds={},
    objects=_objects,
    reads=lambda _: Reads((*reading.WORKER_KINDS, "Deployment", "Service")),
    read=reading.read,
    read_pod=reading.read_pod,
    conditions=conditions.conditions,
    hooks=resource_hooks.hooks,
    effects=effects.EFFECTS,
    shell=usage.shell,
    host_keys=ssh.host_keys,
    before_writing=key_replacement.before_writing,
    first_job=usage.first_job,
    worker_containers=reading.worker_containers,
    trials=trials.trials,
    takes_over_from=("slinky",),
)
