"""Slinky's kinds, and the Service section that they share."""

from slurm_components.backends.common.objects import manifest
from slurm_components.kube.manifests import compact
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Service
from slurm_components.model.site import Site

API_VERSION = "slinky.slurm.net/v1beta1"
KINDS = dict.fromkeys(("Accounting", "Controller", "LoginSet", "NodeSet", "RestApi", "Token"), API_VERSION)


def resource(site: Site, kind: str, name: str, spec: Json) -> Json:
    return manifest(site, API_VERSION, kind, name, spec=compact(spec))


def service(given: Service | None) -> Json:
    given = given or Service()
    return compact(
        {
            "metadata": compact({"labels": given.labels, "annotations": given.annotations}),
            "spec": compact({"type": given.type, **given.spec}),
            "port": given.port,
            "nodePort": given.node_port,
        }
    )
