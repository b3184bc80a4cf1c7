"""Which machines a pod could run on, judged as Kubernetes' scheduler would."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import cast

from slurm_components.checks.shapes import Json, dig
from slurm_components.conf import nodes
from slurm_components.findings import KeyPath
from slurm_components.model.inputs import holds_output, known
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.pod import Placement, Pod
from slurm_components.model.site import Site
from slurm_components.model.soperator import WORKER_SIZE

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def _number(text: str | None) -> float:
    return int(text) if text and text.removeprefix("-").isdecimal() else float("nan")


_OPERATORS: dict[str, Callable[[str | None, list[str]], bool]] = {
    "In": lambda value, values: value in values,
    "NotIn": lambda value, values: value not in values,
    "Exists": lambda value, _: value is not None,
    "DoesNotExist": lambda value, _: value is None,
    "Gt": lambda value, values: any(_number(value) > _number(bound) for bound in values),
    "Lt": lambda value, values: any(_number(value) < _number(bound) for bound in values),
}


@cache
def amount(quantity: object) -> Decimal:
    from lightkube.utils.quantity import parse_quantity  # slow to import, and `check` has no use for it

    try:
        return parse_quantity(str(quantity)) or Decimal(0)
    except ValueError:
        return Decimal(0)


def labels(node: Json) -> dict[str, str]:
    return {"kubernetes.io/os": "linux", **node["metadata"].get("labels", {})}


def satisfies(node: Json, selector: Json | None) -> bool:
    """Kubernetes' `NodeSelector`: any one term, of which an empty one matches nothing."""

    def fits(term: Json) -> bool:
        given = {"matchExpressions": labels(node), "matchFields": {"metadata.name": node["metadata"]["name"]}}
        tests = [(test, values) for key, values in given.items() for test in term.get(key) or []]
        return bool(tests) and all(
            test.get("operator") in _OPERATORS
            and _OPERATORS[test["operator"]](values.get(test.get("key")), test.get("values") or [])
            for test, values in tests
        )

    return selector is None or any(map(fits, selector.get("nodeSelectorTerms") or []))


@dataclass(frozen=True)
class Workload:
    """Pods of one shape."""

    path: KeyPath
    args: Placement
    selector: dict[str, str]
    affinity: Json | None
    tolerations: list[Json]
    requests: dict[str, object]
    count: int | None
    """None for one on every machine, or if it is not known."""
    alone: bool
    """Whether each worker needs a machine to itself."""

    def is_selected(self, node: Json) -> bool:
        return self.selector.items() <= labels(node).items() and satisfies(node, self.affinity)

    def repelled_by(self, node: Json) -> str | None:
        """A lasting taint that is not tolerated. Kubernetes' own come and go with a machine's health."""
        for taint in dig(node, "spec", "taints") or []:
            lasting = taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith("node.kubernetes.io/")
            if lasting and not any(_tolerates(toleration, taint) for toleration in self.tolerations):
                return f"{taint['key']}={taint.get('value', '')}:{taint['effect']}"
        return None

    def lacking(self, node: Json) -> str | None:
        """A resource of which this machine has too little for even one pod."""
        return next((name for name, wanted in self.requests.items() if capacity(node, name) < amount(wanted)), None)

    def fits(self, node: Json) -> bool:
        return self.is_selected(node) and not self.repelled_by(node) and not self.lacking(node)

    @property
    def shape(self) -> str:
        """Equal for workloads that fit the same machines."""
        return repr((self.selector, self.affinity, self.tolerations, self.requests))


def capacity(node: Json, resource: str) -> Decimal:
    found = dig(node, "status", "allocatable", resource)
    return Decimal("Infinity") if found is None and "/" not in resource else amount(found)


def _tolerates(toleration: Json, taint: Json) -> bool:
    any_value = toleration.get("operator") == "Exists"
    same = toleration.get("key") in (None, "", taint["key"]) and toleration.get("effect") in (None, "", taint["effect"])
    return same and (any_value or toleration.get("value", "") == taint.get("value", ""))


def _requests(site: Site, args: Pod) -> dict[str, object]:
    requests: dict[str, object] = {"cpu": args.cpus, "memory": args.memory}
    if isinstance(args, NodeSetArgs):
        if site.cluster.operator == "soperator":
            requests = {name: given or WORKER_SIZE[name] for name, given in requests.items()}
        requests |= nodes.devices(site, args)
    for kind in ("limits", "requests"):
        requests |= dig(args.container, "resources", kind) or {}
    return {name: wanted for name, wanted in requests.items() if known(wanted) is not None}


def workloads(site: Site) -> Iterator[Workload]:
    """Those that are to have pods, and whose placement is known."""
    pods: list[tuple[KeyPath, Placement]] = [
        (path, args) for path, args in site.pods() if not getattr(args, "external", None)
    ]
    if site.cluster.accounting and (database := site.cluster.accounting.own_database):
        pods.append((("cluster", "accounting", "mariadb"), database))
    for path, args in pods:
        override = args.pod if isinstance(args, Pod) else {}
        if holds_output(
            [args.node_selector, args.affinity, *map(override.get, ("nodeSelector", "affinity", "tolerations"))]
        ):
            continue
        count, alone = known(getattr(args, "replicas", 1)), False
        if isinstance(args, NodeSetArgs):
            count, alone = (
                None if args.daemon_set and not args.retire else known(args.wanted),
                not site.shares_machines(args),
            )
        if count != 0:
            yield Workload(
                path,
                args,
                {"kubernetes.io/os": "linux", **cast(Json, args.node_selector), **override.get("nodeSelector", {})},
                dig(override, "affinity", "nodeAffinity", _REQUIRED) or dig(args.affinity, "nodeAffinity", _REQUIRED),
                [*(each.in_kubernetes() for each in args.tolerations), *override.get("tolerations", [])],
                _requests(site, args) if isinstance(args, Pod) else {"memory": getattr(args, "memory", 0)},
                count,
                alone,
            )


def placed(site: Site, machines: list[Json]) -> list[tuple[Workload, list[Json]]]:
    """Each workload with the machines that it fits."""
    by_shape: dict[str, list[Json]] = {}
    found = []
    for workload in workloads(site):
        if (shape := workload.shape) not in by_shape:
            by_shape[shape] = list(filter(workload.fits, machines))
        found.append((workload, by_shape[shape]))
    return found
