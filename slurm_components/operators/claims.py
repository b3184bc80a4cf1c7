"""Claims that outlive the cluster."""

from collections.abc import Iterator

from slurm_components.model.daemons import State
from slurm_components.model.site import Site
from slurm_components.model.soperator import Jail
from slurm_components.operators.objects import Json, Object, Stage, compact, manifest


def spec(given: State | Jail) -> Json:
    size = {"requests": {"storage": given.size}}
    return compact({"storageClassName": given.storage_class, "accessModes": given.access_modes, "resources": size})


def lasting(site: Site, role: str, name: str, given: State | Jail) -> Iterator[Object]:
    if given.claim is None:
        body = manifest(site, "v1", "PersistentVolumeClaim", name, spec=spec(given))
        keep = site.cluster.keep_on_destroy
        yield Object(role, body, Stage.CONFIGURATION, retain=keep, lasting=True, ignore=("spec",))


def state(site: Site, role: str) -> Iterator[Object]:
    args = site.cluster.controller
    if args.state.persistent and not args.external:
        yield from lasting(site, role, site.names.state_claim, args.state)
