"""Reads a cluster of which no declarations are at hand."""

from slurm_components import backends
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.target import Target
from slurm_components.live import ledger
from slurm_components.live.inspection import Inspection, inspect_own
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.operators import OPERATORS
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Declared, Stack
from slurm_components.rules.snapshot import Ledger, Run


def _stack(config_map: str, noted: Ledger, namespace: str) -> Stack | None:
    """The back end and the names under which the ledger would be on this ConfigMap."""
    for name, operator in OPERATORS.items():
        versions = {"operator_version": operator.newest.tested} if operator.has_versions else {}
        fields: Json = {"operator": name, "namespace": namespace, "slurm_version": operator.newest.slurm, **versions}
        probe = backends.BACKENDS[name].conventions.names(noted.cluster, ClusterArgs.model_validate(fields))
        suffix = probe.ledger.removeprefix(noted.cluster)
        # The first release noted no back end, and had only those with an operator.
        if config_map.endswith(suffix) and (noted.operator == name or (not noted.operator and operator.has_versions)):
            fields["names"] = {"prefix": config_map.removesuffix(suffix), "controller": noted.controller}
            return backends.stack_of(Declared(noted.cluster, ClusterArgs.model_validate(fields)))
    return None


def inspect_live(target: Target, namespace: str, name: str | None) -> Inspection:
    """Its stack has the names and the back end, and no member."""
    ledgers = {
        item["metadata"]["name"]: ledger.decode(item) for item in Kube(target, namespace).find("ConfigMap", bare=True)
    }
    stacks = {
        stack.name: stack for key, noted in ledgers.items() if noted.stack and (stack := _stack(key, noted, namespace))
    }
    if not stacks:
        raise UnavailableError(f"no stack has deployed a cluster in namespace {namespace!r}. Give --namespace.")
    if name not in stacks and (name or len(stacks) > 1):
        raise UnavailableError(f"namespace {namespace!r} has {' and '.join(stacks)}. Choose one with --cluster.")
    return inspect_own(target, namespace, stacks[name or next(iter(stacks))], [], Run(), None)
