"""Claims that outlive the cluster."""

from collections.abc import Iterator

from slurm_components.backends.common.objects import Object, Stage, manifest
from slurm_components.kube.manifests import compact
from slurm_components.model.daemons import ClaimSettings
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site


def spec(given: ClaimSettings) -> Json:
    size = {"requests": {"storage": given.size}}
    return compact({"storageClassName": given.storage_class, "accessModes": given.access_modes, "resources": size})


def retained(site: Site, role: str, name: str, given: ClaimSettings) -> Iterator[Object]:
    if given.claim is None:
        body = manifest(site, "v1", "PersistentVolumeClaim", name, spec=spec(given))
        keep = site.cluster.keep_on_destroy
        yield Object(role, body, Stage.CONFIGURATION, retain=keep, import_if_present=True, ignore=("spec",))


def state(site: Site, role: str) -> Iterator[Object]:
    args = site.cluster.controller
    if args.state.persistent and not args.external:
        yield from retained(site, role, site.names.state_claim, args.state)
