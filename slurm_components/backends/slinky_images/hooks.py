"""Scripts at container start and after the cluster's creation."""

from collections.abc import Iterator

from slurm_components import scripts
from slurm_components.backends.shared import mounts, pods, start_hooks
from slurm_components.backends.shared.objects import Object, Stage, config_map
from slurm_components.backends.slinky_images import daemons, jobs
from slurm_components.findings import KeyPath
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.stack import Stack


def add_start(stack: Stack, path: KeyPath, args: NodeSetArgs | LoginSetArgs, parts: pods.Parts) -> None:
    """Run the hooks before the image's entry point, so that no job or user arrives first."""
    if not start_hooks.mount(stack, path, args, parts):
        return
    entry_point = args.container.get("command", ["entrypoint.sh"])
    command = derive(lambda rest: [*scripts.command("sh", "start-hooks.sh", pods.SCRIPTS), *rest], entry_point)
    parts.add({"command": command})


def objects(stack: Stack) -> Iterator[Object]:
    cluster = stack.cluster
    if cluster.hooks.once is not None:
        name = stack.names.of("once")
        yield config_map(stack, "once-script", name, {"once": cluster.hooks.once})
        # It runs where the cluster's mounts are known to work, if there is such a place.
        host = next(iter(stack.login_sets.values()), cluster.controller)
        parts = daemons.with_profile(stack)
        mounts.add(stack, host, cluster.mounts, parts)
        # Any change to a Job would run it again.
        yield Object(
            "once", jobs.job(stack, name, host, parts, name, f"{pods.SCRIPTS}/once"), Stage.FINAL, ignore=("spec",)
        )
