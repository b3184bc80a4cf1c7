"""Slinky's kinds, and the sections that they share."""

from slurm_components.backends.common import pods
from slurm_components.backends.common.objects import manifest
from slurm_components.kube.manifests import compact
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod, Service
from slurm_components.model.site import Site

API_VERSION = "slinky.slurm.net/v1beta1"
KINDS = dict.fromkeys(("Accounting", "Controller", "LoginSet", "NodeSet", "RestApi", "Token"), API_VERSION)

# The operator's own script ignores SIGTERM while it waits for a line, and holds its pod for the whole grace period.
_RELAY_LOG = """trap 'exit 0' TERM
test -p "$SOCKET" || { rm -f "$SOCKET" && mkfifo -m 777 "$SOCKET"; }
cat 0<>"$SOCKET" &
wait
"""
LOGFILE_COMMAND = ["sh", "-c", _RELAY_LOG]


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


def logfile(site: Site, args: Pod) -> Json:
    """The container that prints a daemon's log."""
    return pods.helper(site, args) | {"command": LOGFILE_COMMAND}
