"""Reads what the live rules need, in a number of requests that does not grow with the stack."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

from slurm_components.agent import revocations
from slurm_components.agent.duties.records import APPLIED, PURPOSE
from slurm_components.agent.duties.users import KNOWN
from slurm_components.agent.protocol import SHARES_LABEL, checksum
from slurm_components.backends import BACKENDS, backend_of
from slurm_components.backends.shared import agent, sharing
from slurm_components.backends.shared.objects import Object
from slurm_components.backends.shared.slurm_client import PodSlurm, active_pod, in_slurmctld
from slurm_components.kube import crds
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.kube.target import Target
from slurm_components.live import moves
from slurm_components.live.snapshot import LiveObjects
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.rules.live import platform, removals, settings
from slurm_components.rules.queue import Offer
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import records

_KINDS = ("Pod", "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "Node")
_BARE_KINDS = ("ConfigMap", "Secret", "PriorityClass")
_AUTOSCALERS = ("apis/karpenter.sh", "api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status")


def connect(target: Target, namespace: str, stack: Stack) -> Kube:
    backend = backend_of(stack)
    of_others = {
        kind: version for each in backend.takes_over_from for kind, version in BACKENDS[each].custom_kinds.items()
    }
    return Kube(target, namespace, of_others | dict(backend.custom_kinds))


def shared_config_maps(kube: Kube, cluster: str) -> dict[str, Json]:
    """In one request, so that they are all of one moment."""
    return {item["metadata"]["name"]: item for item in kube.find("ConfigMap", {SHARES_LABEL: cluster})}


def read_objects(kube: Kube, stack: Stack, objects: list[Object], only: Collection[str] | None = None) -> LiveObjects:
    """What access denies is noted in `skipped`; a cluster that cannot be reached raises."""
    backend, found = backend_of(stack), LiveObjects(kube.namespace, kube.version())
    reads = backend.reads(stack)

    def listing(kind: str) -> None:
        items = {item["metadata"]["name"]: item for item in kube.find(kind, bare=kind in _BARE_KINDS)}
        for own_kind, name in (stack.names.slurm_conf, ("ConfigMap", stack.names.of(KNOWN))):
            if kind == own_kind and kind in _BARE_KINDS and name in items:
                items[name] = kube.get(kind, name) or items[name]
        found.objects[kind] = items
        if kind == "ConfigMap" and sharing.files_name(stack.name) in items:
            found.shared = shared_config_maps(kube, stack.name)

    def namespace() -> None:
        found.objects["Namespace"] = {kube.namespace: item} if (item := kube.get("Namespace", kube.namespace)) else {}

    def served(version: str) -> None:
        found.served[version] = [each["kind"] for each in (kube.read(f"apis/{version}") or {}).get("resources", [])]

    def portal() -> None:
        if given := stack.cluster.external_partitions:
            found.external_partitions = (kube.get("ConfigMap", given.config_map) or {}).get("data", {})

    def crd(name: str) -> None:
        found.crds[name] = kube.crd(name)

    def autoscaler() -> None:
        try:
            found.has_autoscaler = any(kube.read(path) for path in _AUTOSCALERS)
        except DeniedError:
            found.has_autoscaler = True  # there may be one

    def attempt(subject: str, read: Callable[[], None]) -> None:
        try:
            read()
        except DeniedError as error:
            found.skipped[subject] = str(error)

    kinds = (*backend.custom_kinds, *reads.essential, *_KINDS, *_BARE_KINDS)
    own_crds = (crds.crd_name(item.manifest) for item in objects if item.is_of(backend.custom_kinds))
    readers: dict[str, Callable[[], None]] = {
        **{kind: partial(listing, kind) for kind in kinds},
        **{f"CRD {name}": partial(crd, name) for name in (*own_crds, *platform.other_crds(stack))},
        **{version: partial(served, version) for version in reads.api_versions},
        "Namespace": namespace,
        "external partitions": portal,
        "autoscaler": autoscaler,
    }
    readers = {subject: read for subject, read in readers.items() if only is None or subject in only}
    with ThreadPoolExecutor(len(readers)) as pool:
        list(pool.map(attempt, readers, readers.values()))
    if (move := moves.move_of(stack, found.objects)) and move.earlier in backend.takes_over_from:
        earlier = BACKENDS[move.earlier]
        for kind in {*earlier.custom_kinds, *earlier.reads(stack).essential} - found.objects.keys():
            listing(kind)
        kind, name = earlier.conventions.names(stack.name, stack.cluster).slurm_conf
        found.objects[kind] |= {name: item} if (item := kube.get(kind, name)) else {}
    return found


def _essentials(stack: Stack) -> list[str]:
    of_members = ["Pod", "external partitions"] if stack.serves_members else []
    return ["ConfigMap", *backend_of(stack).reads(stack).essential, *of_members]


def read_members(kube: Kube, stack: Stack) -> LiveObjects:
    """Only what says who has added what."""
    found = read_objects(kube, stack, [], only=_essentials(stack))
    if found.skipped:
        raise DeniedError(next(iter(found.skipped.values())))
    return found


def require_essentials(stack: Stack, found: LiveObjects) -> None:
    """Raise unless it is known what `up` would overwrite."""
    for kind in _essentials(stack):
        if kind in found.skipped:
            raise UnavailableError(found.skipped[kind])


def slurm_of(kube: Kube, stack: Stack, snapshot: Snapshot) -> PodSlurm:
    """A slurmctld outside Kubernetes is asked from a worker."""
    if not stack.cluster.controller.external:
        return in_slurmctld(kube, stack.names)
    workers = snapshot.pods_of("slurmd")
    ready = [pod.name for each in snapshot.members for pod in workers.get(each.object_name, []) if pod.is_ready]
    if not ready:
        raise UnavailableError("no worker is ready to reach the external slurmctld")
    return PodSlurm(kube, ready[0], "slurmd")


def is_bare(stack: Stack, snapshot: Snapshot) -> bool:
    """Whether no pod is meant to run, and none does. Then there is no job either."""
    owners = {stack.names.controller, *(each.object_name for each in snapshot.members)}
    has_pods = "Pod" in snapshot.skipped or any(pod.owner in owners for pod in snapshot.pods)
    return stack.cluster.wait == "none" and not has_pods


def with_jobs(kube: Kube, stack: Stack, snapshot: Snapshot) -> Snapshot:
    """With what Slurm says of its jobs and nodes, or with why it does not."""
    if is_bare(stack, snapshot):
        return snapshot
    try:
        slurm = slurm_of(kube, stack, snapshot)
        return replace(snapshot, jobs=slurm.jobs(), nodes=slurm.nodes())
    except UnavailableError as error:
        return replace(snapshot, skipped={**snapshot.skipped, "jobs": str(error)})


def offer_of(slurm: PodSlurm, stack: Stack, snapshot: Snapshot) -> Offer:
    has_records = (stack.qos or stack.accounts) and snapshot.live.versions.get("slurmdbd")
    query = ("association", "where", f"cluster={stack.names.cluster_name.lower()}", "format=user,account")
    associations: list[tuple[str, str]] | None = None
    with suppress(UnavailableError):
        associations = [(row[0], row[1]) for row in slurm.records(*query)] if has_records else []
    partitions = {
        name: {key.lower(): value for key, value in each.items()} for name, each in slurm.partitions().items()
    }
    return Offer(slurm.nodes(with_hidden=True), partitions, associations=associations)


def _bears_on_jobs(stack: Stack, found: LiveObjects, snapshot: Snapshot) -> bool:
    applied = dig(found.get("ConfigMap", stack.names.of(PURPOSE)), "metadata", "annotations", APPLIED)
    has_new_records = (stack.qos or stack.accounts) and applied != checksum(records.entries(stack))
    has_new_workers = any(("node_sets", name) not in snapshot.deployed for name in stack.node_sets)
    return bool(has_new_records or has_new_workers or snapshot.live.conf != snapshot.planned.conf)


def with_jobs_at_risk(kube: Kube, stack: Stack, found: LiveObjects, snapshot: Snapshot) -> Snapshot:
    """Slurm is asked only if the change could lose jobs, or keep them from starting."""
    snapshot = replace(snapshot, interruptions=list(backend_of(stack).interruptions(stack, snapshot)))
    is_removing = removals.removed_node_sets(snapshot) or removals.removed_partitions(stack, snapshot)
    is_disturbing = snapshot.interruptions or any(settings.disruptive_changes(snapshot))
    is_run = bool(snapshot.run.clusters) and snapshot.has_slurmctld
    bears_on_jobs = is_run and _bears_on_jobs(stack, found, snapshot)
    slurm, trouble, offer = PodSlurm(kube, active_pod(found.objects.get("Pod", {}).values(), stack.names)), "", None
    with ThreadPoolExecutor(1) as pool, suppress(UnavailableError):
        probe = pool.submit(slurm.saving_trouble) if is_run and not snapshot.run.is_preview else None
        if is_removing or is_disturbing or bears_on_jobs:
            snapshot = with_jobs(kube, stack, snapshot)
        trouble = probe.result() if probe else ""
        if bears_on_jobs and not all(job.nodes for job in snapshot.jobs):
            offer = offer_of(slurm, stack, snapshot)
    return replace(snapshot, saving_trouble=trouble, offer=offer)


def with_revoked(kube: Kube, stack: Stack, found: LiveObjects, snapshot: Snapshot) -> Snapshot:
    """With the records that the stack has dropped. If slurmdbd cannot be asked now, the agent still loses no job."""
    listing = found.get("ConfigMap", stack.names.of(PURPOSE))
    has_changed = dig(listing, "metadata", "annotations", agent.RECORD_NAMES) != records.names_version(stack)
    if stack.cluster.accounting and has_changed and snapshot.ledger.stack and snapshot.pods:
        with suppress(UnavailableError):
            slurm, cluster = slurm_of(kube, stack, snapshot), stack.names.cluster_name.lower()
            if revoked := revocations.read(slurm, cluster, records.entries(stack)):
                return replace(with_jobs(kube, stack, snapshot), revoked=revoked)
    return snapshot
