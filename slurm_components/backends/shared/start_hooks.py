"""The ConfigMaps that hold scripts for container start."""

from collections.abc import Iterator, Mapping

from slurm_components.backends.shared import pods
from slurm_components.backends.shared.labels import START_HOOKS_ANNOTATION
from slurm_components.backends.shared.objects import Object, config_map
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import checksum
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.stack import Stack


def _files(scripts: Mapping[str, object], order: int) -> dict[str, object]:
    return {f"{order}-{name}": text for name, text in scripts.items()}


def _own_name(stack: Stack, path: KeyPath) -> str:
    return stack.names.of(f"start-{'worker' if path[0] == 'node_sets' else 'login'}-{path[1]}")


def mount(stack: Stack, path: KeyPath, args: NodeSetArgs | LoginSetArgs, parts: pods.Parts) -> str | None:
    """Put the pod's hooks, if it has any, in `pods.SCRIPTS`. Returns their checksum."""
    if not stack.cluster.hooks.start and not args.start_hooks:
        return None
    maps = {stack.names.of("start"): stack.cluster.hooks.start, _own_name(stack, path): args.start_hooks}
    sources = [{"configMap": {"name": name}} for name, scripts in maps.items() if scripts]
    parts.mount("start-hooks", {"projected": {"defaultMode": 0o755, "sources": sources}}, pods.SCRIPTS, readOnly=True)
    # An edited hook takes a new container.
    version = str(checksum(list(maps.values())))
    parts.add(metadata={"annotations": {START_HOOKS_ANNOTATION: version}})
    return version


def objects(stack: Stack) -> Iterator[Object]:
    if shared := stack.cluster.hooks.start:
        yield config_map(stack, "start-hooks", stack.names.of("start"), _files(shared, 1))
    for path, args in stack.job_pods():
        if args.start_hooks:
            yield config_map(stack, "start-hooks", _own_name(stack, path), _files(args.start_hooks, 2), path)
