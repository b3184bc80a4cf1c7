"""Scripts at container start and after the cluster's creation."""

from collections.abc import Iterator, Mapping

from slurm_components.findings import KeyPath
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.site import Site
from slurm_components.operators.objects import PREFIX, Object, Stage, checksum, config_map
from slurm_components.operators.slinky import jobs, mounts, pods

_WRAPPER = f'for hook in {jobs.SCRIPTS}/*; do "$hook"; done; exec "$@"'


def _files(scripts: Mapping[str, object], order: int) -> dict[str, object]:
    return {f"{order}-{name}": text for name, text in scripts.items()}


def _own_name(site: Site, path: KeyPath) -> str:
    return site.names.of(f"start-{'worker' if path[0] == 'node_sets' else 'login'}-{path[1]}")


def add_start(site: Site, path: KeyPath, args: NodeSetArgs | LoginSetArgs, parts: pods.Parts) -> None:
    """Run the hooks before the image's entry point, so that no job or user arrives first."""
    maps = {site.names.of("start"): site.cluster.hooks.start, _own_name(site, path): args.start_hooks}
    if not (sources := [{"configMap": {"name": name}} for name, scripts in maps.items() if scripts]):
        return
    parts.mount("start-hooks", {"projected": {"defaultMode": 0o755, "sources": sources}}, jobs.SCRIPTS, readOnly=True)
    entry_point = args.container.get("command", ["entrypoint.sh"])
    command = derive(lambda rest: ["sh", "-ec", _WRAPPER, "start-hooks", *rest], entry_point)
    # An edited hook takes a new container.
    parts.add(
        {"command": command},
        metadata={"annotations": {f"{PREFIX}/start-hooks": checksum(list(maps.values()))}},
    )


def objects(site: Site) -> Iterator[Object]:
    cluster = site.cluster
    if cluster.hooks.start:
        yield config_map(site, "start-hooks", site.names.of("start"), _files(cluster.hooks.start, 1))
    for path, args in site.job_pods():
        if args.start_hooks:
            yield config_map(site, "start-hooks", _own_name(site, path), _files(args.start_hooks, 2), path)
    if cluster.hooks.once is not None:
        name = site.names.of("once")
        yield config_map(site, "once-script", name, {"once": cluster.hooks.once})
        # It runs where the cluster's mounts are known to work, if there is such a place.
        host = next(iter(site.login_sets.values()), cluster.controller)
        parts = pods.with_profile(site)
        mounts.add(site, host, cluster.mounts, parts)
        # Any change to a Job would run it again.
        yield Object("once", jobs.job(site, name, host, parts, name, "once", None), Stage.FINAL, ignore=("spec",))
