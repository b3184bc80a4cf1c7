"""Slinky's kinds, and the sections that they share."""

from slurm_components import scripts
from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import manifest
from slurm_components.kube.manifests import compact
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod, Service
from slurm_components.model.stack import Stack

API_VERSION = "slinky.slurm.net/v1beta1"
KINDS = dict.fromkeys(("Accounting", "Controller", "LoginSet", "NodeSet", "RestApi", "Token"), API_VERSION)

LOGFILE_COMMAND = ["sh", "-c", scripts.code("relay-log.sh")]


def resource(stack: Stack, kind: str, name: str, spec: Json) -> Json:
    return manifest(stack, API_VERSION, kind, name, spec=compact(spec))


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


def logfile(stack: Stack, args: Pod) -> Json:
    """The container that prints a daemon's log."""
    return pods.helper(stack, args) | {"command": LOGFILE_COMMAND}
