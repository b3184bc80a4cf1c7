"""Rules for what the overrides of a pod refer to."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache

from slurm_components.backends.shared.objects import Object
from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.kube.manifests import dig
from slurm_components.model.inputs import holds_output
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error


def _containers(args: Pod) -> Iterator[tuple[KeyPath, Json]]:
    yield from ((("container",), args.container), (("helpers",), args.helpers))
    for key in ("initContainers", "containers"):
        yield from ((("pod", key, index), each) for index, each in enumerate(dig(args.pod, key) or []))


def _repeated(items: list[Json], key: str) -> list[str]:
    return [value for value, count in Counter(dig(each, key) for each in items).items() if value and count > 1]


def unknown_volumes(
    stack: Stack, objects: Callable[[Stack], Iterable[Object]], operators: Collection[str] = ()
) -> Problems:
    """`objects` are the back end's, and `operators` are the volumes that an operator adds to some of their pods."""

    @cache
    def rendered() -> dict[KeyPath, set[str]]:
        return {
            path: {dig(each, "name") for each in dig(item.manifest, "spec", "template", "spec", "volumes") or []}
            for item in objects(stack)
            for path in (item.runs if item.role else [item.owner])
        }

    for at, args in stack.pods():
        if not (args.container or args.helpers or args.pod) or holds_output(args.pod.get("volumes")):
            continue
        declared = [*(each.get("name") for each in args.pod.get("volumes", [])), *getattr(args, "volume_claims", ())]
        for path, container in _containers(args):
            for key in ("volumeMounts", "volumeDevices"):
                for index, name in enumerate(dig(use, "name") for use in dig(container, key) or []):
                    if name and name not in (*declared, *operators) and name not in rendered().get(at, [name]):
                        remedy = suggest(name, filter(None, declared), "Add it to pod.volumes, or use mounts.")
                        yield Problem((*at, *path, key, index), f"there is no volume {quoted(name)}", remedy)


def _references(stack: Stack, at: KeyPath, args: Pod) -> Problems:
    mounts = {**stack.cluster.mounts, **getattr(args, "mounts", {})} if at[0] != "cluster" else {}
    claims = {dig(each, "name") for each in dig(args.pod, "resourceClaims") or []}
    for path, container in _containers(args):
        for name in (dig(use, "name") for use in dig(container, "resources", "claims") or []):
            if name and name not in claims:
                remedy = "Add it to pod.resourceClaims."
                yield Problem((*at, *path, "resources"), f"the pod has no resource claim {quoted(name)}", remedy)
        taken = [{"mountPath": mount.path} for mount in mounts.values()] if path == ("container",) else []
        uses = dig(container, "volumeMounts") or []
        for twice in _repeated([*taken, *uses], "mountPath") if uses else ():
            yield Problem((*at, *path, "volumeMounts"), f"{quoted(twice)} is mounted twice", "Keep one of the two.")
    own = [*(dig(args.pod, "initContainers") or []), *(dig(args.pod, "containers") or [])]
    for what, items in (("volumes", dig(args.pod, "volumes") or []), ("containers", own)):
        for twice in _repeated(items, "name"):
            yield Problem((*at, "pod"), f"two {what} are called {quoted(twice)}", "Rename one of them.")


@error
def invalid_pod(stack: Stack) -> Problems:
    """An override that Kubernetes would refuse in the pod, such as two mounts at one path."""
    for at, args in stack.pods():
        is_known = not holds_output(args.pod.get("resourceClaims"))
        if (args.container or args.helpers or args.pod) and is_known:
            yield from _references(stack, at, args)
