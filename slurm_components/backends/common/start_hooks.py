"""The ConfigMaps that hold scripts for container start."""

from collections.abc import Iterator, Mapping

from slurm_components.backends.common import pods
from slurm_components.backends.common.labels import START_HOOKS_ANNOTATION
from slurm_components.backends.common.objects import Object, config_map
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import checksum
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.site import Site


def _files(scripts: Mapping[str, object], order: int) -> dict[str, object]:
    return {f"{order}-{name}": text for name, text in scripts.items()}


def _own_name(site: Site, path: KeyPath) -> str:
    return site.names.of(f"start-{'worker' if path[0] == 'node_sets' else 'login'}-{path[1]}")


def mount(site: Site, path: KeyPath, args: NodeSetArgs | LoginSetArgs, parts: pods.Parts) -> str | None:
    """Put the pod's hooks, if it has any, in `pods.SCRIPTS`. Returns their checksum."""
    if not site.cluster.hooks.start and not args.start_hooks:
        return None
    maps = {site.names.of("start"): site.cluster.hooks.start, _own_name(site, path): args.start_hooks}
    sources = [{"configMap": {"name": name}} for name, scripts in maps.items() if scripts]
    parts.mount("start-hooks", {"projected": {"defaultMode": 0o755, "sources": sources}}, pods.SCRIPTS, readOnly=True)
    # An edited hook takes a new container.
    version = str(checksum(list(maps.values())))
    parts.add(metadata={"annotations": {START_HOOKS_ANNOTATION: version}})
    return version


def objects(site: Site) -> Iterator[Object]:
    if shared := site.cluster.hooks.start:
        yield config_map(site, "start-hooks", site.names.of("start"), _files(shared, 1))
    for path, args in site.job_pods():
        if args.start_hooks:
            yield config_map(site, "start-hooks", _own_name(site, path), _files(args.start_hooks, 2), path)
