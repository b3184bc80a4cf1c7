"""Reads what the live rules need, in a number of requests that does not grow with the stack."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from slurm_components.checks import changes, platform
from slurm_components.checks.facts import Facts
from slurm_components.live import ledger
from slurm_components.live.kube import DeniedError, Kube, UnavailableError
from slurm_components.live.slurm import Slurm
from slurm_components.model.site import Site
from slurm_components.operators.objects import Object
from slurm_components.operators.slinky import admission

_KINDS = ("Pod", "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "Node")
_BARE_KINDS = ("ConfigMap", "Secret", "PriorityClass")
_AUTOSCALERS = ("apis/karpenter.sh", "api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status")

ESSENTIAL = ("Controller", "SlurmCluster", "ConfigMap", "NodeSet")
"""Without these, `up` cannot know what it would overwrite."""


def _admission(kube: Kube) -> list[str]:
    def serves(version: str) -> bool:
        resources = (kube.read(f"apis/{version}") or {}).get("resources", [])
        return any(resource["kind"] in ("MutatingAdmissionPolicy", "ClusterPolicy") for resource in resources)

    return [name for name, version in admission.VERSIONS.items() if serves(version)]


def _jobs(kube: Kube, site: Site, facts: Facts) -> None:
    removing = changes.removed_node_sets(site, facts) or changes.removed_partitions(site, facts)
    # Where slurmctld has no pod, as on a bare control plane, no job can run.
    if removing and ("Pod" in facts.skipped or facts.get("Pod", site.names.controller_pod)):
        try:
            facts.jobs = Slurm(kube, site.names.controller_pod).jobs()
        except UnavailableError as error:
            facts.skipped["jobs"] = str(error)


def survey(kube: Kube, site: Site, objects: list[Object], stack: str) -> Facts:
    """What access denies is noted in `skipped`; a cluster that cannot be reached raises."""
    facts = Facts(stack, {(item.kind, item.name): item.manifest for item in objects if isinstance(item.name, str)})
    facts.version = kube.version()

    def listing(kind: str) -> None:
        facts.live[kind] = {item["metadata"]["name"]: item for item in kube.find(kind, bare=kind in _BARE_KINDS)}

    def namespace() -> None:
        facts.live["Namespace"] = {kube.namespace: found} if (found := kube.get("Namespace", kube.namespace)) else {}

    def mechanisms() -> None:
        facts.admission = _admission(kube) if site.unprivileged else None

    def portal() -> None:
        if given := site.cluster.external_partitions:
            facts.external_partitions = (kube.get("ConfigMap", given.config_map) or {}).get("data", {})

    def crd(name: str) -> None:
        facts.crds[name] = kube.crd(name)

    def autoscaler() -> None:
        try:
            facts.has_autoscaler = any(kube.request(path) for path in _AUTOSCALERS)
        except DeniedError:
            facts.has_autoscaler = True  # there may be one

    def attempt(subject: str, read: Callable[[], None]) -> None:
        try:
            read()
        except DeniedError as error:
            facts.skipped[subject] = str(error)

    readers: dict[str, Callable[[], None]] = {
        kind: partial(listing, kind) for kind in (*kube.operator_kinds, *_KINDS, *_BARE_KINDS)
    }
    readers |= {
        "Namespace": namespace,
        "admission": mechanisms,
        "external partitions": portal,
        "autoscaler": autoscaler,
    }
    crds = {*(platform.crd_name(item.manifest) for item in objects if item.is_operators), *platform.other_crds(site)}
    readers |= {f"CRD {name}": partial(crd, name) for name in crds}
    with ThreadPoolExecutor(len(readers)) as pool:
        list(pool.map(attempt, readers, readers.values()))
    facts.ledger = ledger.decode(facts.get("ConfigMap", site.names.ledger))
    ledgers = map(ledger.decode, facts.live.get("ConfigMap", {}).values())
    facts.earlier_clusters = {each.cluster: each.controller for each in ledgers if each.stack == stack}
    _jobs(kube, site, facts)
    return facts
