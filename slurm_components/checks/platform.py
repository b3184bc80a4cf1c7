"""Rules for whether this Kubernetes cluster's API can take the stack."""

from collections.abc import Iterator
from typing import Any

from slurm_components.checks.facts import Facts
from slurm_components.checks.node_sets import host_access
from slurm_components.checks.rule import Problems, live_error, only
from slurm_components.checks.shapes import Json, dig
from slurm_components.findings import KeyPath, dotted
from slurm_components.model.site import Site
from slurm_components.model.versions import is_newer

_ENFORCE = "pod-security.kubernetes.io/enforce"


@live_error
@only("slinky")
def admission_unavailable(site: Site, facts: Facts) -> Problems:
    """The cluster lacks the mechanism that would take privilege from unprivileged workers."""
    wanted = site.cluster.admission
    if site.unprivileged and facts.admission is not None and wanted not in facts.admission:
        remedy = "It has none: enable MutatingAdmissionPolicy or install Kyverno, and name it in cluster.admission."
        if facts.admission:
            remedy = f"Set cluster.admission to one that it has: {', '.join(facts.admission)}."
        problem = f"NodeSet {site.unprivileged[0]!r} needs {wanted!r}, which this Kubernetes cluster does not serve"
        yield ("cluster", "admission"), problem, remedy


@live_error
def kubernetes_too_old(site: Site, facts: Facts) -> Problems:
    """Kubernetes is older than the operator needs. Before 1.29 it has no sidecars, and slurmctld never starts."""
    cluster = site.cluster
    if facts.version and is_newer(oldest := cluster.release.oldest_kubernetes, facts.version):
        problem = f"{cluster.operator.title()} {cluster.series} needs Kubernetes {oldest}, and this is {facts.version}"
        yield ("cluster", "operator_version"), problem, f"Upgrade Kubernetes to {oldest} or newer."


def _schema(crd: Json, manifest: Json) -> Json | None:
    version = manifest["apiVersion"].partition("/")[2]
    served = (each for each in crd["spec"]["versions"] if each["name"] == version and each["served"])
    return next((each["schema"]["openAPIV3Schema"] for each in served), None)


def _ours(facts: Facts) -> Iterator[tuple[str, Json]]:
    """The planned objects whose CRDs were looked up."""
    for manifest in facts.planned.values():
        if (name := crd_name(manifest)) in facts.crds:
            yield name, manifest


def crd_name(manifest: Json) -> str:
    return f"{manifest['kind'].lower()}s.{manifest['apiVersion'].partition('/')[0]}"


def other_crds(site: Site) -> dict[str, tuple[KeyPath, str]]:
    """What the operator itself needs for this stack: for which field, and who supplies it."""
    cluster, needed = site.cluster, dict[str, tuple[KeyPath, str]]()
    if cluster.operator == "soperator":
        needed["statefulsets.apps.kruise.io"] = (("cluster", "operator"), "OpenKruise")
    if cluster.metrics and cluster.metrics.service_monitor:
        needed["servicemonitors.monitoring.coreos.com"] = (("cluster", "metrics"), "the Prometheus operator")
    return needed


def _may_install(facts: Facts) -> str:
    return "the same up may install that" if facts.installs_operator or facts.has_other_resources else ""


@live_error
def missing_crd(site: Site, facts: Facts) -> Problems:
    """The CRDs of the operator, or of something that it needs, are not installed."""
    missing = {name for name, manifest in _ours(facts) if not (crd := facts.crds[name]) or not _schema(crd, manifest)}
    if missing and not facts.installs_operator:
        title = f"{site.cluster.operator.title()} {site.cluster.operator_version}"
        remedy = f"Install the CRDs and the operator of {title}, or add 'install_operator: true' to the stack."
        excuse = _may_install(facts) or (facts.excuse if facts.is_preview else "")
        yield ("cluster", "operator_version"), f"Kubernetes does not serve {', '.join(sorted(missing))}", remedy, excuse
    for name, (path, supplier) in other_crds(site).items():
        if name in facts.crds and not facts.crds[name]:
            yield path, f"Kubernetes does not serve {name}", f"Install {supplier}.", _may_install(facts) or facts.excuse


def _unknown(value: Any, schema: Json, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, list):
        for item in value:
            yield from _unknown(item, schema.get("items", {}), path)
    elif isinstance(value, dict) and "properties" in schema:
        for key, item in value.items():
            if key in schema["properties"]:
                yield from _unknown(item, schema["properties"][key], (*path, key))
            elif not schema.get("x-kubernetes-preserve-unknown-fields"):
                yield *path, key


@live_error
def crd_lacks_field(site: Site, facts: Facts) -> Problems:
    """The installed CRDs are of another release, and would drop or refuse a field that the stack sends."""
    unknown: dict[str, set[KeyPath]] = {}
    for name, manifest in _ours(facts):
        if (crd := facts.crds[name]) and (schema := dig(_schema(crd, manifest), "properties", "spec")):
            unknown.setdefault(manifest["kind"], set()).update(_unknown(manifest["spec"], schema, ("spec",)))
    for kind, paths in unknown.items():
        if paths and not facts.installs_operator:
            problem = f"the installed {kind} has no {', '.join(sorted(map(dotted, paths))[:6])}"
            remedy = (
                f"Install the CRDs and operator of {site.cluster.operator_version}, or state the version that runs."
            )
            yield ("cluster", "operator_version"), problem, remedy, _may_install(facts)


def _beyond_baseline(site: Site) -> Iterator[tuple[KeyPath, str, str]]:
    cluster = site.cluster
    if cluster.operator == "soperator":
        yield ("cluster", "operator"), "Soperator's pods are privileged", "use Slinky with unprivileged NodeSets"
        return
    for name, args in site.node_sets.items():
        if args.profile == "privileged":
            yield ("node_sets", name, "profile"), "these workers are privileged", "give them 'profile: unprivileged'"
    if cluster.pyxis and site.login_sets:
        yield ("cluster", "pyxis"), "pyxis makes login pods privileged", "do without pyxis"
    for path, pod in site.job_pods():
        if getattr(pod, "profile", None) != "privileged":
            yield from ((path, f"these pods have {what}", "remove it") for what in host_access(site, pod))


@live_error
def pod_security(site: Site, facts: Facts) -> Problems:
    """The namespace's Pod Security level would refuse the pods."""
    for name, namespace in facts.live.get("Namespace", {}).items():
        level = dig(namespace, "metadata", "labels", _ENFORCE)
        relabel = f"Run: kubectl label --overwrite namespace {name} {_ENFORCE}="
        excuse = facts.excuse if facts.has_other_resources else ""
        if level == "restricted":
            needed = "privileged" if any(_beyond_baseline(site)) else "baseline"
            problem = f"{name!r} enforces the restricted level, and Slurm's pods need root"
            yield ("cluster", "namespace"), problem, relabel + needed, excuse
        for path, problem, otherwise in _beyond_baseline(site) if level == "baseline" else ():
            yield (
                path,
                f"{problem}, and namespace {name!r} enforces baseline",
                f"{relabel}privileged, or {otherwise}.",
                excuse,
            )
