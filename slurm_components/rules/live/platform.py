"""Rules for whether this Kubernetes cluster's API can take the stack."""

from collections.abc import Iterator

from slurm_components.findings import KeyPath, dotted
from slurm_components.model.operators import OPERATORS
from slurm_components.model.stack import Stack
from slurm_components.model.versions import is_newer
from slurm_components.rules.rule import Problem, Problems, live_error
from slurm_components.rules.snapshot import Run, Snapshot
from slurm_components.rules.static.node_sets import host_access

ENFORCE_LABEL = "pod-security.kubernetes.io/enforce"
_CRD = "CustomResourceDefinition"


@live_error
def kubernetes_too_old(stack: Stack, snapshot: Snapshot) -> Problems:
    """Kubernetes is older than the back end needs. Before 1.29 it has no sidecars, and slurmctld never starts."""
    cluster, version = stack.cluster, snapshot.api.version
    if version and is_newer(oldest := cluster.release.oldest_kubernetes, version):
        problem = f"{cluster.operator_title} needs Kubernetes {oldest}, and this is {version}"
        path = ("cluster", "operator_version" if cluster.operator_version else "operator")
        yield Problem(path, problem, f"Upgrade Kubernetes to {oldest} or newer.")


def other_crds(stack: Stack) -> dict[str, tuple[KeyPath, str]]:
    """Those of other projects that this stack needs: for which field, and who supplies it."""
    needed: dict[str, tuple[KeyPath, str]] = {
        name: (("cluster", "operator"), supplier) for name, supplier in stack.conventions.required_crds.items()
    }
    if stack.cluster.metrics and stack.cluster.metrics.service_monitor:
        needed["servicemonitors.monitoring.coreos.com"] = (("cluster", "metrics"), "the Prometheus operator")
    if stack.cluster.metrics and stack.cluster.metrics.alerts:
        needed["prometheusrules.monitoring.coreos.com"] = (("cluster", "metrics", "alerts"), "the Prometheus operator")
    return needed


def _may_install(run: Run) -> str:
    return "the same up may install that" if run.installs_operator or run.may_supply(_CRD) else ""


@live_error
def missing_crd(stack: Stack, snapshot: Snapshot) -> Problems:
    """The CRDs of the operator, or of something else that the stack needs, are not installed."""
    run, api = snapshot.run, snapshot.api
    if api.missing_operator_crds and not run.installs_operator:
        title = f"{OPERATORS[stack.cluster.operator].title} {stack.cluster.operator_version}"
        yield Problem(
            ("cluster", "operator_version"),
            f"Kubernetes does not serve {', '.join(sorted(api.missing_operator_crds))}",
            f"Install the CRDs and the operator of {title}, or add 'install_operator: true' to the stack.",
            _may_install(run) or (snapshot.may_appear_since(_CRD) if run.is_preview else ""),
        )
    for name, (path, supplier) in other_crds(stack).items():
        if name in api.missing_crds:
            reason = _may_install(run) or snapshot.may_appear_since(_CRD)
            yield Problem(path, f"Kubernetes does not serve {name}", f"Install {supplier}.", reason)


@live_error
def crd_lacks_field(stack: Stack, snapshot: Snapshot) -> Problems:
    """The installed CRDs are of another release, and would drop or refuse a field that the stack sends."""
    for kind, paths in snapshot.api.unknown_fields.items():
        if paths and not snapshot.run.installs_operator:
            yield Problem(
                ("cluster", "operator_version"),
                f"the installed {kind} has no {', '.join(sorted(map(dotted, paths))[:6])}",
                f"Install the CRDs and operator of {stack.cluster.operator_version}, or state the version that runs.",
                _may_install(snapshot.run),
            )


def _beyond_baseline(stack: Stack) -> Iterator[tuple[KeyPath, str, str]]:
    """Where, why, and what to do instead of allowing it."""
    cluster = stack.cluster
    if stack.conventions.is_all_privileged:
        problem = f"{OPERATORS[cluster.operator].title}'s pods are privileged"
        yield ("cluster", "operator"), problem, "choose a back end that has unprivileged NodeSets"
        return
    for name, args in stack.node_sets.items():
        if args.profile == "privileged":
            yield ("node_sets", name, "profile"), "these workers are privileged", "give them 'profile: unprivileged'"
    if cluster.pyxis and stack.login_sets:
        yield ("cluster", "pyxis"), "pyxis makes login pods privileged", "do without pyxis"
    for path, pod in stack.job_pods():
        if getattr(pod, "profile", None) != "privileged":
            yield from ((path, f"these pods have {what}", "remove it") for what in host_access(stack, pod))


@live_error
def pod_security(stack: Stack, snapshot: Snapshot) -> Problems:
    """The namespace's Pod Security level would refuse the pods."""
    name, level = snapshot.namespace, snapshot.pod_security
    relabel = f"Run: kubectl label --overwrite namespace {name} {ENFORCE_LABEL}="
    reason = snapshot.may_appear_since("Namespace") if snapshot.run.may_supply("Namespace", name) else ""
    if level == "restricted":
        needed = "privileged" if any(_beyond_baseline(stack)) else "baseline"
        problem = f"{name!r} enforces the restricted level, and Slurm's pods need root"
        yield Problem(("cluster", "namespace"), problem, relabel + needed, reason)
    for path, cause, otherwise in _beyond_baseline(stack) if level == "baseline" else ():
        problem = f"{cause}, and namespace {name!r} enforces baseline"
        yield Problem(path, problem, f"{relabel}privileged, or {otherwise}.", reason)
