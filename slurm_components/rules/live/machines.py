"""Rules for whether the Kubernetes cluster has machines for the pods."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal

from slurm_components.agent.quantities import amount
from slurm_components.findings import KeyPath, nearest
from slurm_components.kube.scheduling import Machine, Needs
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.stack import Stack
from slurm_components.rules.placement import Workload
from slurm_components.rules.rule import Problem, Problems, live_error, live_warning
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import nodes

_FIELDS = {"cpu": "cpus", "memory": "memory"}


def may_fit_since(snapshot: Snapshot, workload: Workload) -> str:
    """Why a pod that fits no machine now need not be a mistake, if so."""
    if snapshot.has_autoscaler or getattr(workload.args, "is_autoscaled", False):
        return "an autoscaler may still add machines"
    # A machine that went away must not block changes to the rest.
    return snapshot.may_appear_since("Node") or ("it is deployed already" if workload.path in snapshot.deployed else "")


def _unselected(needs: Needs, machines: Sequence[Machine]) -> tuple[KeyPath, str, str]:
    for key, wanted in needs.selector.items():
        values = {machine.labels[key] for machine in machines if key in machine.labels}
        if wanted not in values:
            match = nearest(key, (name for machine in machines for name in machine.labels))
            remedy = f"Did you mean {match!r}?" if match else "Label the machines, or correct the selector."
            remedy = f"The machines have: {', '.join(sorted(values)[:8])}." if values else remedy
            return ("node_selector", key), f"no machine has the label {key}={wanted}", remedy
    field = "affinity" if needs.affinity else "node_selector"
    return (field,), "no machine meets all of these conditions", "Compare them with: kubectl get nodes --show-labels"


def _cause(workload: Workload, machines: Sequence[Machine]) -> tuple[KeyPath, str, str]:
    needs = workload.needs
    if not (selected := list(filter(needs.selects, machines))):
        return _unselected(needs, machines)
    if not (open_to_it := [machine for machine in selected if not needs.repelled_by(machine)]):
        problem = f"every matching machine has a taint that is not tolerated, such as {needs.repelled_by(selected[0])}"
        return ("tolerations",), problem, "Add a toleration for it."
    resource = Counter(str(needs.lacking(machine)) for machine in open_to_it).most_common(1)[0][0]
    most = max(open_to_it, key=lambda machine: machine.capacity(resource)).allocatable.get(resource, 0)
    problem = f"each pod needs {needs.requests[resource]} {resource}, and the matching machines have at most {most}"
    if "/" not in resource:
        return (_FIELDS.get(resource, "container"),), problem, "Ask for less, or select larger machines."
    offered = {name for machine in open_to_it for name, n in machine.allocatable.items() if "/" in name and amount(n)}
    remedy = (
        f"They offer {', '.join(sorted(offered)) or 'no devices'}. Check the device plugin, and cluster.mig_strategy."
    )
    return ("resources" if resource in getattr(workload.args, "resources", ()) else "gpus",), problem, remedy


@live_warning
def no_machines(stack: Stack, snapshot: Snapshot) -> Problems:
    """The Kubernetes cluster has no node at all, so placement and volumes cannot be checked."""
    if snapshot.machines == [] and stack.cluster.wait != "none":
        yield Problem(
            ("cluster",),
            "Kubernetes has no node to run on",
            "Add machines. For a bare control plane, set 'wait: none'.",
        )


@live_error
def unschedulable(stack: Stack, snapshot: Snapshot) -> Problems:
    """No machine has the labels, the tolerated taints, and the CPUs, memory, GPUs or MIG slices for one pod."""
    for workload, fitting in snapshot.placed:
        if not fitting:
            field, problem, remedy = _cause(workload, snapshot.machines or [])
            yield Problem((*workload.path, *field), problem, remedy, may_fit_since(snapshot, workload))


@live_warning
def too_few_machines(stack: Stack, snapshot: Snapshot) -> Problems:
    """The machines cannot hold all replicas at once, even without other tenants. The rest would stay pending."""
    used: dict[str, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    has_worker, taken, full = set[str](), set[str](), set[tuple[str, bool]]()
    # Those with the least choice go first, so that the others do not take their machines.
    for workload, fitting in sorted(snapshot.placed, key=lambda placed: len(placed.machines)):
        if not fitting or not workload.count or workload.path[0] != "node_sets":
            continue
        left, wanted = workload.count, {name: amount(n) for name, n in workload.needs.requests.items() if amount(n)}
        for machine in () if (workload.shape, workload.alone) in full else fitting:
            name = machine.name
            if left and name not in (has_worker if workload.alone else taken):
                room = [(machine.capacity(key) - used[name][key]) / each for key, each in wanted.items()]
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
            yield Problem((*workload.path, "replicas"), problem, f"Add machines, or lower replicas.{sharing}")


@live_error
def part_of_the_gpus(stack: Stack, snapshot: Snapshot) -> Problems:
    """A privileged worker asks for fewer GPUs than its machine has. It takes the lowest-numbered, whoever has them."""
    for workload, machines in snapshot.placed:
        if isinstance(args := workload.args, NodeSetArgs) and args.profile == "privileged" and (gpus := args.gpus):
            most = int(max((machine.capacity(nodes.gpu_resource(stack, gpus)) for machine in machines), default=0))
            if most > gpus.count:
                problem = f"it takes the first {gpus.count} of its machine's {most} GPUs, even if other pods have them"
                otherwise = "" if stack.conventions.is_all_privileged else ", or use 'profile: unprivileged'"
                yield Problem((*workload.path, "gpus"), problem, f"Ask for all of them{otherwise}.")
