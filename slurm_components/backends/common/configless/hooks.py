"""Scripts at container start and after the cluster's creation."""

from collections.abc import Iterator

from slurm_components.backends.common import mounts, pods, start_hooks
from slurm_components.backends.common.configless import daemons, jobs
from slurm_components.backends.common.objects import Object, Stage, config_map
from slurm_components.findings import KeyPath
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.site import Site

_WRAPPER = f'for hook in {pods.SCRIPTS}/*; do "$hook"; done; exec "$@"'


def add_start(site: Site, path: KeyPath, args: NodeSetArgs | LoginSetArgs, parts: pods.Parts) -> None:
    """Run the hooks before the image's entry point, so that no job or user arrives first."""
    if not start_hooks.mount(site, path, args, parts):
        return
    entry_point = args.container.get("command", ["entrypoint.sh"])
    command = derive(lambda rest: ["sh", "-ec", _WRAPPER, "start-hooks", *rest], entry_point)
    parts.add({"command": command})


def objects(site: Site) -> Iterator[Object]:
    cluster = site.cluster
    if cluster.hooks.once is not None:
        name = site.names.of("once")
        yield config_map(site, "once-script", name, {"once": cluster.hooks.once})
        # It runs where the cluster's mounts are known to work, if there is such a place.
        host = next(iter(site.login_sets.values()), cluster.controller)
        parts = daemons.with_profile(site)
        mounts.add(site, host, cluster.mounts, parts)
        # Any change to a Job would run it again.
        yield Object(
            "once", jobs.job(site, name, host, parts, name, f"{pods.SCRIPTS}/once"), Stage.FINAL, ignore=("spec",)
        )
