"""Claims that outlive the cluster."""

from collections.abc import Iterator

from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.kube.manifests import compact
from slurm_components.model.daemons import ClaimSettings
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack


def spec(given: ClaimSettings) -> Json:
    size = {"requests": {"storage": given.size}}
    return compact({"storageClassName": given.storage_class, "accessModes": given.access_modes, "resources": size})


def retained(stack: Stack, role: str, name: str, given: ClaimSettings) -> Iterator[Object]:
    if given.claim is None:
        body = manifest(stack, "v1", "PersistentVolumeClaim", name, spec=spec(given))
        keep = stack.cluster.keep_on_destroy
        yield Object(role, body, Stage.CONFIGURATION, retain=keep, import_if_present=True, ignore=("spec",))


def state(stack: Stack, role: str) -> Iterator[Object]:
    args = stack.cluster.controller
    if args.state.persistent and not args.external:
        yield from retained(stack, role, stack.names.state_claim, args.state)
