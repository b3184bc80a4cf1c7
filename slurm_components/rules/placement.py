"""The pods that a stack declares, each with the machines that it fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import dig
from slurm_components.kube.scheduling import LINUX, Machine, Needs
from slurm_components.model.inputs import holds_output, known
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Placement, Pod
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import nodes

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@dataclass(frozen=True)
class Workload:
    """Pods of one shape."""

    path: KeyPath
    args: Placement
    needs: Needs
    count: int | None
    """None for one on every machine, or if it is not known."""
    alone: bool
    """Whether each worker needs a machine to itself."""

    @property
    def shape(self) -> str:
        """Equal for workloads that fit the same machines."""
        return repr(self.needs)


class Placed(NamedTuple):
    workload: Workload
    machines: list[Machine]


def _requests(stack: Stack, args: Pod) -> dict[str, object]:
    requests: dict[str, object] = {"cpu": args.cpus, "memory": args.memory}
    if isinstance(args, NodeSetArgs):
        requests = {name: given or stack.conventions.worker_size.get(name) for name, given in requests.items()}
        requests |= nodes.devices(stack, args)
    for kind in ("limits", "requests"):
        requests |= dig(args.container, "resources", kind) or {}
    return {name: wanted for name, wanted in requests.items() if known(wanted) is not None}


def _workloads(stack: Stack) -> Iterator[Workload]:
    """Those that are to have pods, and whose placement is known."""
    pods: list[tuple[KeyPath, Placement]] = [
        (path, args) for path, args in stack.pods() if not getattr(args, "external", None)
    ]
    if stack.cluster.accounting and (database := stack.cluster.accounting.own_database):
        pods.append((("cluster", "accounting", "mariadb"), database))
    for path, args in pods:
        override = args.pod if isinstance(args, Pod) else {}
        if holds_output(
            [args.node_selector, args.affinity, *map(override.get, ("nodeSelector", "affinity", "tolerations"))]
        ):
            continue
        count, alone = known(getattr(args, "replicas", 1)), False
        if isinstance(args, NodeSetArgs):
            count = None if args.daemon_set and not args.retire else known(args.wanted)
            alone = not stack.shares_machines(args)
        needs = Needs(
            {**LINUX, **cast(Json, args.node_selector), **override.get("nodeSelector", {})},
            dig(override, "affinity", "nodeAffinity", _REQUIRED) or dig(args.affinity, "nodeAffinity", _REQUIRED),
            [*(each.in_kubernetes() for each in args.tolerations), *override.get("tolerations", [])],
            _requests(stack, args) if isinstance(args, Pod) else {"memory": getattr(args, "memory", 0)},
        )
        if count != 0:
            yield Workload(path, args, needs, count, alone)


def place(stack: Stack, machines: Sequence[Machine]) -> list[Placed]:
    by_shape: dict[str, list[Machine]] = {}
    found = []
    for workload in _workloads(stack):
        if (shape := workload.shape) not in by_shape:
            by_shape[shape] = list(filter(workload.needs.fits, machines))
        found.append(Placed(workload, by_shape[shape]))
    return found
