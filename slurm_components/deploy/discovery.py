"""Reads a cluster of which no declarations are at hand."""

from slurm_components import backends
from slurm_components.deploy import ledger
from slurm_components.deploy.inspection import Inspection, inspect_own
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.target import Target
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.operators import OPERATORS
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Declared, Site
from slurm_components.rules.snapshot import Ledger, Run


def _site(config_map: str, noted: Ledger, namespace: str) -> Site | None:
    """The back end and the names under which the ledger would be on this ConfigMap."""
    for name, operator in OPERATORS.items():
        versions = {"operator_version": operator.newest.tested} if operator.has_versions else {}
        fields: Json = {"operator": name, "namespace": namespace, "slurm_version": operator.newest.slurm, **versions}
        probe = backends.BACKENDS[name].conventions.names(noted.cluster, ClusterArgs.model_validate(fields))
        suffix = probe.ledger.removeprefix(noted.cluster)
        # The first release noted no back end, and had only those with an operator.
        if config_map.endswith(suffix) and (noted.operator == name or (not noted.operator and operator.has_versions)):
            fields["names"] = {"prefix": config_map.removesuffix(suffix), "controller": noted.controller}
            return backends.site_of(Declared(noted.cluster, ClusterArgs.model_validate(fields)))
    return None


def inspect_live(target: Target, namespace: str, name: str | None) -> Inspection:
    """Its site has the names and the back end, and no member."""
    ledgers = {
        item["metadata"]["name"]: ledger.decode(item) for item in Kube(target, namespace).find("ConfigMap", bare=True)
    }
    sites = {
        site.name: site for key, noted in ledgers.items() if noted.stack and (site := _site(key, noted, namespace))
    }
    if not sites:
        raise UnavailableError(f"no stack has deployed a cluster in namespace {namespace!r}. Give --namespace.")
    if name not in sites and (name or len(sites) > 1):
        raise UnavailableError(f"namespace {namespace!r} has {' and '.join(sites)}. Choose one with --cluster.")
    return inspect_own(target, namespace, sites[name or next(iter(sites))], [], Run(), None)
