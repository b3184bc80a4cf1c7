"""A running cluster moves to another back end, whose objects have the same names and take over its pods."""

from collections.abc import Iterator
from dataclasses import replace

from slurm_components import backends
from slurm_components.agent.protocol import PREFIX
from slurm_components.backends import BACKENDS, backend_of
from slurm_components.backends.shared.objects import Object
from slurm_components.kube.manifests import ByKind, dig
from slurm_components.live import ledger
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.rules.snapshot import Move
from slurm_components.rules.views import ClusterView

NOTE = "moving-from"
"""On the ledger's ConfigMap, from the first write of a move until an `up` has ended."""
MOVED = f"{PREFIX}/moved"
"""On an object of the operator's that has lost its owner, with the ledger's name. Also the finalizer of that owner."""
WORKLOADS = ("Deployment", "StatefulSet")
TAKEN_OVER = ("ConfigMap", "Service", *WORKLOADS)


def _ledger(stack: Stack, live: ByKind) -> Json | None:
    return live.get("ConfigMap", {}).get(stack.names.ledger)


def move_of(stack: Stack, live: ByKind) -> Move | None:
    if begun_from := dig(_ledger(stack, live), "metadata", "annotations", f"{PREFIX}/{NOTE}"):
        return Move(begun_from, has_begun=True)
    earlier = ledger.decode(_ledger(stack, live)).operator
    return Move(earlier) if earlier in backend_of(stack).takes_over_from and not stack.existing else None


def _as_before(stack: Stack, move: Move) -> Stack:
    """The same declarations on the earlier back end."""
    cluster = stack.cluster.model_copy(update={"operator": move.earlier, "slurm_version": stack.cluster.version})
    return replace(stack, cluster=cluster, conventions=BACKENDS[move.earlier].conventions)


def _is_to_an_operator(stack: Stack) -> bool:
    return bool(backend_of(stack).custom_kinds)


def view(stack: Stack, move: Move, live: ByKind) -> ClusterView:
    """What runs, as both back ends read it. Where they differ, the operator's objects count."""
    before = _as_before(stack, move)
    sides = (stack, before) if _is_to_an_operator(stack) else (before, stack)
    of_operator, plain = (backend_of(side).read(side, live) for side in sides)
    versions = {daemon: version or plain.versions[daemon] for daemon, version in of_operator.versions.items()}
    return replace(of_operator, controller=of_operator.controller or plain.controller, versions=versions)


def is_the_earlier_operators(move: Move | None, item: Json) -> bool:
    if not move:
        return False
    kinds, owners = BACKENDS[move.earlier].custom_kinds, item["metadata"].get("ownerReferences", [])
    return bool(kinds) and (MOVED in item["metadata"].get("annotations", {}) or any(o["kind"] in kinds for o in owners))


def _in_the_way(move: Move | None, item: Object, live: ByKind) -> bool:
    found = live.get(item.kind, {}).get(item.name) if isinstance(item.name, str) else None
    return bool(found and is_the_earlier_operators(move, found))


def replaces_a_workload(move: Move | None, item: Object, live: ByKind) -> bool:
    """The operator's is deleted first, since Kubernetes would merge the two templates."""
    return item.kind in WORKLOADS and _in_the_way(move, item, live)


def taking_over(move: Move, objects: list[Object], live: ByKind) -> Iterator[Object]:
    """The planned objects, such that they overwrite the operator's, and a Service keeps its address."""
    for item in objects:
        if item.kind in TAKEN_OVER and _in_the_way(move, item, live):
            item = replace(item, takes_over=True, import_if_present=item.kind == "Service")
        yield item


def left_to_the_operator(stack: Stack, move: Move, objects: list[Object], live: ByKind, mark: Json) -> Iterator[Object]:
    """The stack's objects that the operator adopts. Retained in this run, they only leave the state in the next."""
    planned = {(item.kind, item.name) for item in objects if isinstance(item.name, str)}
    for item in backends.plan(_as_before(stack, move)) if _is_to_an_operator(stack) else ():
        is_of_workers = item.role == "worker-service" or (item.owner[0] == "node_sets" and item.is_main)
        if isinstance(item.name, str) and (item.kind, item.name) not in planned and not is_of_workers:
            annotations = dig(live.get(item.kind, {}).get(item.name), "metadata", "annotations") or {}
            if mark.items() <= annotations.items():
                yield replace(item, retain=True, ignore=("data", "metadata", "spec"))
