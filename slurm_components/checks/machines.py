"""Rules for whether the Kubernetes cluster has machines for the pods."""

from collections import Counter, defaultdict
from decimal import Decimal

from slurm_components.checks import scheduling, shapes
from slurm_components.checks.facts import Facts
from slurm_components.checks.rule import Problems, live_error, live_warning
from slurm_components.checks.scheduling import Workload, amount, capacity
from slurm_components.checks.shapes import Json
from slurm_components.findings import KeyPath, nearest
from slurm_components.model.site import Site

_FIELDS = {"cpu": "cpus", "memory": "memory"}


def _is_as_it_runs(site: Site, facts: Facts, path: KeyPath) -> bool:
    """A machine that went away must not block changes to the rest."""
    names, member = site.names, str(path[-1])
    key = (names.controller_kind, names.controller)
    if path[0] == "node_sets":
        key = ("NodeSet", names.node_set(member, site.node_sets[member]))
    elif path[0] == "login_sets" and site.cluster.operator == "slinky":
        key = ("LoginSet", names.login_set(member, site.login_sets[member]))
    elif member == "mariadb":
        key = ("StatefulSet", names.of("mariadb"))
    elif member != "controller" and site.cluster.operator == "slinky":
        key = ("RestApi", names.rest_api) if member == "rest_api" else ("Accounting", names.accounting)
    return shapes.is_applied(facts.planned[key]["spec"], shapes.dig(facts.get(*key), "spec"))


def excuse(site: Site, facts: Facts, workload: Workload) -> str:
    excuses = {
        "an autoscaler may still add machines": facts.has_autoscaler or getattr(workload.args, "autoscaled", False),
        facts.excuse: facts.excuse,
        "it is deployed already": _is_as_it_runs(site, facts, workload.path),
    }
    return next((text for text, applies in excuses.items() if applies), "")


def _unselected(workload: Workload, machines: list[Json]) -> tuple[KeyPath, str, str]:
    for key, wanted in workload.selector.items():
        values = {labels[key] for labels in map(scheduling.labels, machines) if key in labels}
        if wanted not in values:
            match = nearest(key, (name for node in machines for name in scheduling.labels(node)))
            remedy = f"Did you mean {match!r}?" if match else "Label the machines, or correct the selector."
            remedy = f"The machines have: {', '.join(sorted(values)[:8])}." if values else remedy
            return ("node_selector", key), f"no machine has the label {key}={wanted}", remedy
    field = "affinity" if workload.affinity else "node_selector"
    return (field,), "no machine meets all of these conditions", "Compare them with: kubectl get nodes --show-labels"


def _cause(workload: Workload, machines: list[Json]) -> tuple[KeyPath, str, str]:
    if not (selected := list(filter(workload.is_selected, machines))):
        return _unselected(workload, machines)
    if not (open_to_it := [node for node in selected if not workload.repelled_by(node)]):
        problem = (
            f"every matching machine has a taint that is not tolerated, such as {workload.repelled_by(selected[0])}"
        )
        return ("tolerations",), problem, "Add a toleration for it."
    resource = Counter(str(workload.lacking(node)) for node in open_to_it).most_common(1)[0][0]
    largest = max(open_to_it, key=lambda node: capacity(node, resource))
    most = shapes.dig(largest, "status", "allocatable", resource) or 0
    problem = f"each pod needs {workload.requests[resource]} {resource}, and the matching machines have at most {most}"
    if "/" not in resource:
        return (_FIELDS.get(resource, "container"),), problem, "Ask for less, or select larger machines."
    offered = {
        name
        for node in open_to_it
        for name, n in (shapes.dig(node, "status", "allocatable") or {}).items()
        if "/" in name and amount(n)
    }
    remedy = (
        f"They offer {', '.join(sorted(offered)) or 'no devices'}. Check the device plugin, and cluster.mig_strategy."
    )
    return ("resources" if resource in getattr(workload.args, "resources", ()) else "gpus",), problem, remedy


@live_warning
def no_machines(site: Site, facts: Facts) -> Problems:
    """The Kubernetes cluster has no node at all, so placement and volumes cannot be checked."""
    if facts.live.get("Node") == {} and site.cluster.wait != "none":
        yield (
            ("cluster",),
            "Kubernetes has no node to run on",
            "Add machines. For a bare control plane, set 'wait: none'.",
        )


@live_error
def unschedulable(site: Site, facts: Facts) -> Problems:
    """No machine has the labels, the tolerated taints, and the CPUs, memory, GPUs or MIG slices for one pod."""
    for workload, fitting in facts.placed(site):
        if not fitting:
            field, problem, remedy = _cause(workload, list(facts.live["Node"].values()))
            yield (*workload.path, *field), problem, remedy, excuse(site, facts, workload)


@live_warning
def too_few_machines(site: Site, facts: Facts) -> Problems:
    """The machines cannot hold all replicas at once, even without other tenants. The rest would stay pending."""
    used: dict[str, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    has_worker, taken, full = set[str](), set[str](), set[tuple[str, bool]]()
    # Those with the least choice go first, so that the others do not take their machines.
    for workload, fitting in sorted(facts.placed(site), key=lambda pair: len(pair[1])):
        if not fitting or not workload.count or workload.path[0] != "node_sets":
            continue
        left, wanted = workload.count, {name: amount(n) for name, n in workload.requests.items() if amount(n)}
        for node in () if (workload.shape, workload.alone) in full else fitting:
            name = node["metadata"]["name"]
            if left and name not in (has_worker if workload.alone else taken):
                room = [(capacity(node, key) - used[name][key]) / each for key, each in wanted.items()]
                count = int(min([Decimal(1 if workload.alone else left), *room]))
                left -= count
                for key, each in wanted.items():
                    used[name][key] += count * each
                if count:
                    has_worker.add(name)
                    taken |= {name} if workload.alone else set()
        if left:
            full.add((workload.shape, workload.alone))
            problem = (
                f"only {workload.count - left} of {workload.count} workers fit on the {len(fitting)} matching machines"
            )
            sharing = " Each worker takes a whole machine, unless oversubscribe_node is set." if workload.alone else ""
            yield (*workload.path, "replicas"), problem, f"Add machines, or lower replicas.{sharing}"
