"""Files for the jail's /etc/slurm, and the rights of the controller that writes them."""

from collections.abc import Iterable, Iterator

from slurm_components.backends.shared import rights
from slurm_components.backends.shared.objects import Object, Stage, config_map, manifest
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import files

_RIGHTS = (
    ("", "configmaps secrets", "get list watch"),
    ("", "events", "create patch"),
    ("coordination.k8s.io", "leases", "get list watch create update patch"),
    ("slurm.nebius.ai", "jailedconfigs", "get list watch create update patch delete"),
    ("slurm.nebius.ai", "jailedconfigs/status", "get update patch"),
    ("slurm.nebius.ai", "jailedconfigs/finalizers", "update"),
)


def writer(stack: Stack) -> str:
    return stack.names.of("sconfigcontroller")


def _jailed(stack: Stack, role: str, source: str, names: Iterable[str]) -> Object:
    items = [{"key": name, "path": f"/etc/slurm/{name}"} for name in sorted(names)]
    spec = {"configMap": {"name": source}, "items": items, "defaultMode": 0o755, "updateActions": ["Reconfigure"]}
    body = manifest(stack, "slurm.nebius.ai/v1alpha1", "JailedConfig", source, spec=spec)
    # Written together with slurm.conf, so that Slurm never reloads between the two.
    body["metadata"]["labels"] = {"slurm.nebius.ai/jailed-aggregation": "common"}
    return Object(role, body, Stage.DATABASE)


def objects(stack: Stack) -> Iterator[Object]:
    cluster = stack.cluster
    yield from rights.service_account(stack, "sconfigcontroller", [rights.right(*each) for each in _RIGHTS])
    yield config_map(stack, "ledger", stack.names.ledger, {})
    if own := files.config_files(stack):
        yield config_map(stack, "config", stack.names.config, own)
        yield _jailed(stack, "config", stack.names.config, own)
    others = dict(cluster.external_config_files)
    if portal := cluster.external_partitions:
        others[portal.config_map] = [*others.get(portal.config_map, []), portal.key]
    yield from (_jailed(stack, f"config/{name}", name, names) for name, names in others.items())
