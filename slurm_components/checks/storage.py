"""Rules for what the pods need to find in the Kubernetes cluster: objects, classes and volumes."""

from collections.abc import Iterator
from typing import Any

from slurm_components.checks import machines, scheduling
from slurm_components.checks.facts import Facts
from slurm_components.checks.rule import Problems, live_error, live_warning
from slurm_components.checks.scheduling import Workload, amount
from slurm_components.checks.shapes import Json, dig
from slurm_components.findings import KeyPath, suggest
from slurm_components.model.daemons import State
from slurm_components.model.inputs import holds_output, known
from slurm_components.model.mounts import Mounts
from slurm_components.model.secrets import Secret
from slurm_components.model.site import Site
from slurm_components.model.soperator import Jail

_CLAIM = "PersistentVolumeClaim"
_MOUNTED = {"claim": _CLAIM, "config_map": "ConfigMap", "secret": "Secret"}
_VOLUMES = {
    "persistentVolumeClaim": (_CLAIM, "claimName"),
    "configMap": ("ConfigMap", "name"),
    "secret": ("Secret", "secretName"),
}
_DEFAULT_CLASS = [f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta.")]
_BY_HAND = "kubernetes.io/no-provisioner"
_ONE_MACHINE = ("ebs.csi.aws.com", "disk.csi.azure.com", "pd.csi.storage.gke.io", "rancher.io/local-path")

References = Iterator[tuple[KeyPath, str, Any]]
"""Where, which kind, and the name if one is given."""


def _mounted(path: KeyPath, mounts: Mounts) -> References:
    for name, mount in mounts.items():
        yield from (((*path, "mounts", name, field), kind, getattr(mount, field)) for field, kind in _MOUNTED.items())


def _references(site: Site) -> References:
    cluster, at = site.cluster, ("cluster",)
    database = cluster.accounting and cluster.accounting.database
    secrets: dict[KeyPath, object] = {
        ("slurm_key",): cluster.slurm_key,
        ("jwt_key",): cluster.jwt_key,
        ("sssd", "conf"): cluster.sssd and cluster.sssd.conf,
        ("accounting", "database", "password"): database and database.password,
    }
    yield from (((*at, *path), "Secret", given.secret) for path, given in secrets.items() if isinstance(given, Secret))
    yield from (((*at, "images", "pull_secrets"), "Secret", name) for name in cluster.images.pull_secrets)
    yield (*at, "jwks"), "ConfigMap", cluster.jwks and cluster.jwks.config_map
    yield from (((*at, "external_config_files", name), "ConfigMap", name) for name in cluster.external_config_files)
    for hook, names in cluster.hooks.config_maps.items():
        yield from (((*at, "hooks", "config_maps", hook), "ConfigMap", name) for name in names)
    yield (*at, "priority_class"), "PriorityClass", cluster.priority_class and cluster.priority_class.name
    yield (*at, "controller", "state", "claim"), _CLAIM, cluster.controller.state.claim
    yield (*at, "soperator", "jail", "claim"), _CLAIM, cluster.soperator.jail.claim
    yield from _mounted(at, cluster.mounts)
    for path, pod in site.pods():
        yield (*path, "priority_class"), "PriorityClass", pod.priority_class
        yield from _mounted(path, getattr(pod, "mounts", {}))
        for index, volume in enumerate(dig(pod.pod, "volumes") or []):
            for source, (kind, key) in _VOLUMES.items():
                if not dig(volume, source, "optional"):
                    yield (*path, "pod", "volumes", index), kind, dig(volume, source, key)


@live_error
def missing_object(site: Site, facts: Facts) -> Problems:
    """A Secret, ConfigMap, claim or priority class that the stack names does not exist."""
    groups = (item["apiVersion"].rpartition("/")[0] for item in site.cluster.extra_objects)
    has_custom = any("." in group and not group.endswith("k8s.io") for group in groups)
    excuse = facts.excuse or ("a custom resource in extra_objects may make it" if has_custom else "")
    for path, kind, name in _references(site):
        if known(name) and kind in facts.live and not facts.find(kind, name):
            remedy = suggest(name, facts.live[kind], "Create it first.")
            yield path, f"there is no {kind} {name!r}", remedy, excuse


def _own(facts: Facts, name: str, given: State | Jail) -> Json | None:
    return facts.find(_CLAIM, name if given.claim is None else known(given.claim) or "")


def _claims(site: Site, facts: Facts, workload: Workload) -> Iterator[tuple[KeyPath, Json | None, bool]]:
    """The claims of a workload's pods, and whether all of them share it."""
    cluster, path, args = site.cluster, workload.path, workload.args
    if cluster.operator == "soperator" and path[-1] != "mariadb":
        yield ("cluster", "soperator", "jail"), _own(facts, site.names.of("jail"), cluster.soperator.jail), True
    if path == ("cluster", "controller") and cluster.controller.state.persistent:
        yield (*path, "state"), _own(facts, site.names.state_claim, cluster.controller.state), False
    if path == ("cluster", "accounting", "mariadb") and (
        database := facts.planned.get(("StatefulSet", site.names.of("mariadb")))
    ):
        yield (
            path,
            facts.get(_CLAIM, site.names.database_claim) or database["spec"]["volumeClaimTemplates"][0],
            False,
        )
    if path[0] != "cluster":
        for at, kind, name in (*_mounted(("cluster",), cluster.mounts), *_mounted(path, getattr(args, "mounts", {}))):
            if kind == _CLAIM and known(name):
                yield at, facts.find(kind, name), True
    for name, spec in getattr(args, "volume_claims", {}).items():
        first = f"{name}-{site.names.node_set(str(path[1]), site.node_sets[str(path[1])])}-0"
        yield (
            (*path, "volume_claims", name),
            facts.get(_CLAIM, first) or {"metadata": {"name": name}, "spec": spec},
            False,
        )


def _class_name(classes: dict[str, Json], claim: Json) -> str:
    marked = [
        (dig(item, "metadata", "creationTimestamp") or "9", name)  # a planned one will be the newest
        for name, item in classes.items()
        if any(dig(item, "metadata", "annotations", key) == "true" for key in _DEFAULT_CLASS)
    ]
    default = max(marked)[1] if marked else ""
    return str(claim["spec"].get("storageClassName", default))


def _could_take(volume: Json, claim: Json, storage_class: str) -> bool:
    spec, wanted = volume["spec"], claim["spec"]
    return (
        dig(spec, "claimRef", "name") in (None, claim["metadata"]["name"])
        and dig(volume, "status", "phase") != "Released"
        and spec.get("storageClassName", "") == storage_class
        and set(wanted.get("accessModes", [])) <= set(spec.get("accessModes", []))
        and amount(dig(spec, "capacity", "storage")) >= amount(dig(wanted, "resources", "requests", "storage"))
    )


def _places(claim: Json, volumes: dict[str, Json], classes: dict[str, Json]) -> list[Json | None] | tuple[str, str]:
    """The node selector of each volume that the claim has or could get, or else a problem and its remedy."""
    name = _class_name(classes, claim)
    if bound := claim["spec"].get("volumeName"):
        found = [volumes[bound]] if bound in volumes else []
    else:
        found = [volume for volume in volumes.values() if _could_take(volume, claim, name)]
    places = [dig(volume, "spec", "nodeAffinity", "required") for volume in found]
    if not bound and (provisioner := dig(classes.get(name), "provisioner")) not in (None, _BY_HAND):
        if not places and provisioner in _ONE_MACHINE and "ReadWriteMany" in claim["spec"].get("accessModes", []):
            return (
                f"class {name!r} makes disks for one machine, and this must be ReadWriteMany",
                "Name a shared file system's class.",
            )
        zones = [
            [{**test, "operator": "In"} for test in term["matchLabelExpressions"]]
            for term in classes[name].get("allowedTopologies") or []
        ]
        places.append({"nodeSelectorTerms": [{"matchExpressions": tests} for tests in zones]} if zones else None)
    if places:
        return places
    if bound or name in classes:
        return (
            f"no free volume fits claim {claim['metadata']['name']!r}",
            "Create one with its class, size and access modes.",
        )
    remedy = suggest(
        name, classes, f"Set storage_class to one of: {', '.join(classes)}." if classes else "Install a provisioner."
    )
    return f"there is no storage class {name!r}" if name else "Kubernetes has no default storage class", remedy


@live_error
def unbindable_volume(site: Site, facts: Facts) -> Problems:
    """A claim has no storage class and no volume, or its volume cannot be reached from where the pods go."""
    if not {_CLAIM, "PersistentVolume", "StorageClass"} <= facts.live.keys():
        return
    volumes, classes, seen = facts.every("PersistentVolume"), facts.every("StorageClass"), set()
    for workload, fitting in facts.placed(site):
        for path, claim, _ in _claims(site, facts, workload):
            if not claim or holds_output(claim["spec"]) or path in seen:
                continue
            places = _places(claim, volumes, classes)
            if isinstance(places, tuple):
                seen.add(path)
                yield path, *places, facts.excuse
            elif fitting and not any(scheduling.satisfies(node, place) for place in places for node in fitting):
                seen.add(path)
                problem = f"no machine for {workload.path[-1]!r} can reach the volume of {claim['metadata']['name']!r}"
                remedy = "Correct the volume's node affinity, in which an empty term matches nothing, or the placement."
                yield path, problem, remedy, machines.excuse(site, facts, workload)


@live_warning
def claim_not_shared(site: Site, facts: Facts) -> Problems:
    """Pods that may land on different machines mount a claim that only one machine can have."""
    users: dict[KeyPath, tuple[Json, list[int], set[str]]] = {}
    for workload, fitting in facts.placed(site):
        for path, claim, shared in _claims(site, facts, workload):
            if claim and shared and not {"ReadWriteMany", "ReadOnlyMany"} & set(claim["spec"].get("accessModes", [])):
                _, counts, where = users.setdefault(path, (claim, [], set()))
                counts.append(workload.count or len(fitting))
                where.update(node["metadata"]["name"] for node in fitting)
    for path, (claim, counts, where) in users.items():
        if sum(counts) > 1 and len(where) > 1:
            problem = f"claim {claim['metadata']['name']!r} serves one machine, and {sum(counts)} pods mount it"
            yield path, problem, "Use a ReadWriteMany claim, or keep the pods on one machine."
