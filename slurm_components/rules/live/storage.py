"""Rules for what the pods need to find in the Kubernetes cluster: objects, classes and volumes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from slurm_components.findings import KeyPath, suggest
from slurm_components.kube.manifests import dig
from slurm_components.kube.storage import Claim
from slurm_components.model.accounting import MariaDb
from slurm_components.model.inputs import holds_output, known
from slurm_components.model.mounts import Mounts
from slurm_components.model.plain_data import Json
from slurm_components.model.secrets import Secret
from slurm_components.model.stack import OwnClaim, Stack
from slurm_components.rules.live.machines import may_fit_since
from slurm_components.rules.placement import Workload
from slurm_components.rules.rule import Problem, Problems, live_error, live_warning
from slurm_components.rules.snapshot import Snapshot, Storage

_CLAIM = "PersistentVolumeClaim"
_MOUNTED = {"claim": _CLAIM, "config_map": "ConfigMap", "secret": "Secret"}
_VOLUMES = {
    "persistentVolumeClaim": (_CLAIM, "claimName"),
    "configMap": ("ConfigMap", "name"),
    "secret": ("Secret", "secretName"),
}
_ONE_MACHINE = ("ebs.csi.aws.com", "disk.csi.azure.com", "pd.csi.storage.gke.io", "rancher.io/local-path")

References = Iterator[tuple[KeyPath, str, Any]]
"""Where, which kind, and the name if one is given."""


def _mounted(path: KeyPath, mounts: Mounts) -> References:
    for name, mount in mounts.items():
        yield from (((*path, "mounts", name, field), kind, getattr(mount, field)) for field, kind in _MOUNTED.items())


def _references(stack: Stack) -> References:
    cluster, at = stack.cluster, ("cluster",)
    database = cluster.accounting and cluster.accounting.database
    secrets: dict[KeyPath, object] = {
        ("slurm_key",): cluster.slurm_key,
        ("jwt_key",): cluster.jwt_key,
        ("sssd", "conf"): cluster.sssd and cluster.sssd.conf,
        ("accounting", "database", "password"): database and database.password,
        **{("secret_files", name): source for name, source in cluster.secret_files.items()},
    }
    yield from (((*at, *path), "Secret", given.secret) for path, given in secrets.items() if isinstance(given, Secret))
    yield from (((*at, "images", "pull_secrets"), "Secret", name) for name in cluster.images.pull_secrets)
    yield (*at, "jwks"), "ConfigMap", cluster.jwks and cluster.jwks.config_map
    yield from (((*at, "external_config_files", name), "ConfigMap", name) for name in cluster.external_config_files)
    for hook, names in cluster.hooks.config_maps.items():
        yield from (((*at, "hooks", "config_maps", hook), "ConfigMap", name) for name in names)
    yield (*at, "priority_class"), "PriorityClass", cluster.priority_class and cluster.priority_class.name
    for own in (stack.state_claim, *stack.conventions.shared_claims(stack)):
        yield (*own.path, "claim"), _CLAIM, own.settings.claim
    yield from _mounted(at, cluster.mounts)
    for path, pod in stack.pods():
        yield (*path, "priority_class"), "PriorityClass", pod.priority_class
        yield from _mounted(path, getattr(pod, "mounts", {}))
        for index, volume in enumerate(dig(pod.pod, "volumes") or []):
            for source, (kind, key) in _VOLUMES.items():
                if not dig(volume, source, "optional"):
                    yield (*path, "pod", "volumes", index), kind, dig(volume, source, key)


@live_error
def missing_object(stack: Stack, snapshot: Snapshot) -> Problems:
    """A Secret, ConfigMap, claim or priority class that the stack names does not exist."""
    groups = (item["apiVersion"].rpartition("/")[0] for item in stack.cluster.extra_objects)
    has_custom = any("." in group and not group.endswith("k8s.io") for group in groups)
    otherwise = "a custom resource in extra_objects may make it" if has_custom else ""
    for path, kind, name in _references(stack):
        if known(name) and kind in snapshot.names and name not in snapshot.names[kind]:
            remedy = suggest(name, snapshot.names[kind], "Create it first.")
            yield Problem(
                path, f"there is no {kind} {name!r}", remedy, snapshot.may_appear_since(kind, name=name) or otherwise
            )


class _Use(NamedTuple):
    path: KeyPath
    claim: Claim | None
    is_shared: bool
    """Whether all pods of the workload mount the same claim."""


def _own(storage: Storage, own: OwnClaim, is_shared: bool) -> _Use:
    name = own.name if own.settings.claim is None else known(own.settings.claim) or ""
    return _Use(own.path, storage.claim(name), is_shared)


def _uses(stack: Stack, storage: Storage, workload: Workload) -> Iterator[_Use]:
    cluster, path, args = stack.cluster, workload.path, workload.args
    if isinstance(args, MariaDb):
        storage_class, is_known = known(args.storage_class), not holds_output(args.storage_class)
        template = Claim("data", args.size, frozenset(["ReadWriteOnce"]), storage_class, None, is_known)
        yield _Use(path, storage.claims.get(stack.names.database_claim, template), False)
        return
    yield from (_own(storage, own, True) for own in stack.conventions.shared_claims(stack))
    if path == ("cluster", "controller") and cluster.controller.state.persistent:
        yield _own(storage, stack.state_claim, False)
    if path[0] != "cluster":
        for at, kind, name in (*_mounted(("cluster",), cluster.mounts), *_mounted(path, getattr(args, "mounts", {}))):
            if kind == _CLAIM and known(name):
                yield _Use(at, storage.claim(name), True)
    for name, spec in getattr(args, "volume_claims", {}).items():
        first = f"{name}-{stack.names.node_set(str(path[1]), stack.node_sets[str(path[1])])}-0"
        template = Claim.read({"metadata": {"name": name}, "spec": spec})
        yield _Use((*path, "volume_claims", name), storage.claims.get(first, template), False)


def _class_name(storage: Storage, claim: Claim) -> str:
    defaults = [(each.default_since, name) for name, each in storage.classes.items() if each.default_since]
    default = max(defaults)[1] if defaults else ""
    return default if claim.storage_class is None else claim.storage_class


def _places(storage: Storage, claim: Claim) -> list[Json | None] | tuple[str, str]:
    """The node selector of each volume that the claim has or could get, or else a problem and its remedy."""
    name, classes = _class_name(storage, claim), storage.classes
    if claim.volume:
        found = [storage.volumes[claim.volume]] if claim.volume in storage.volumes else []
    else:
        found = [volume for volume in storage.volumes.values() if volume.could_take(claim, name)]
    places = [volume.node_selector for volume in found]
    if not claim.volume and name in classes and classes[name].provisioner:
        if not places and classes[name].provisioner in _ONE_MACHINE and "ReadWriteMany" in claim.access_modes:
            problem = f"class {name!r} makes disks for one machine, and this must be ReadWriteMany"
            return problem, "Name a shared file system's class."
        places.append(classes[name].node_selector)
    if places:
        return places
    if claim.volume or name in classes:
        return f"no free volume fits claim {claim.name!r}", "Create one with its class, size and access modes."
    remedy = suggest(
        name, classes, f"Set storage_class to one of: {', '.join(classes)}." if classes else "Install a provisioner."
    )
    return f"there is no storage class {name!r}" if name else "Kubernetes has no default storage class", remedy


@live_error
def unbindable_volume(stack: Stack, snapshot: Snapshot) -> Problems:
    """A claim has no storage class and no volume, or its volume cannot be reached from where the pods go."""
    reported = set()
    for workload, fitting in snapshot.placed if snapshot.storage.is_complete else ():
        for path, claim, _ in _uses(stack, snapshot.storage, workload):
            if not claim or not claim.is_known or path in reported:
                continue
            places = _places(snapshot.storage, claim)
            if isinstance(places, tuple):
                reported.add(path)
                yield Problem(path, *places, snapshot.may_appear_since("PersistentVolume", "StorageClass"))
            elif fitting and not any(machine.satisfies(place) for place in places for machine in fitting):
                reported.add(path)
                problem = f"no machine for {workload.path[-1]!r} can reach the volume of {claim.name!r}"
                remedy = "Correct the volume's node affinity, in which an empty term matches nothing, or the placement."
                yield Problem(path, problem, remedy, may_fit_since(snapshot, workload))


@live_warning
def claim_not_shared(stack: Stack, snapshot: Snapshot) -> Problems:
    """Pods that may land on different machines mount a claim that only one machine can have."""
    users: dict[KeyPath, tuple[Claim, list[int], set[str]]] = {}
    for workload, fitting in snapshot.placed:
        for path, claim, is_shared in _uses(stack, snapshot.storage, workload):
            if claim and is_shared and not {"ReadWriteMany", "ReadOnlyMany"} & claim.access_modes:
                _, counts, where = users.setdefault(path, (claim, [], set()))
                counts.append(workload.count or len(fitting))
                where.update(machine.name for machine in fitting)
    for path, (claim, counts, where) in users.items():
        if sum(counts) > 1 and len(where) > 1:
            problem = f"claim {claim.name!r} serves one machine, and {sum(counts)} pods mount it"
            yield Problem(path, problem, "Use a ReadWriteMany claim, or keep the pods on one machine.")
