"""Has the earlier back end let go of a cluster that moves. Every pod stays, for the new back end to adopt."""

from collections.abc import Iterator
from functools import partial

from slurm_components.backends import BACKENDS
from slurm_components.backends.shared.conditions import Condition
from slurm_components.backends.shared.hooks import BEFORE, Hook
from slurm_components.backends.shared.objects import Stage
from slurm_components.components.hooks.ledger_entries import write_note
from slurm_components.kube.manifests import dig
from slurm_components.live import ledger, moves
from slurm_components.live.inspection import Inspection
from slurm_components.model.names import ObjectKey

_LEFT_BEHIND = ("ConfigMap", "PodDisruptionBudget", "Secret", "Service")


def _leaving(live: Inspection, earlier: str) -> list[ObjectKey]:
    """The stack's objects of the operator's kinds, and its workers' objects that one of another kind replaces."""
    snapshot, mark = live.snapshot, ledger.mark(live.snapshot.run.stack, live.stack.name)
    of_operator = [
        (kind, name)
        for kind in BACKENDS[earlier].custom_kinds
        for name, item in live.found.objects.get(kind, {}).items()
        if kind != "NodeSet" and mark.items() <= (dig(item, "metadata", "annotations") or {}).items()
    ]
    planned = snapshot.planned_sets
    return [*of_operator, *(old.key for old in snapshot.members if planned.get(old.object_name, old).key != old.key)]


def _keep_until_destroy(live: Inspection, leaving: list[ObjectKey]) -> None:
    """What the operator has made serves its pods, which stay as long as their jobs and sessions."""
    kube, notebook = live.kube, live.found.objects["ConfigMap"][live.notebook]["metadata"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": notebook["name"], "uid": notebook["uid"]}
    for kind in _LEFT_BEHIND:
        for metadata in (item["metadata"] for item in kube.find(kind, bare=True)):
            if any((each["kind"], each["name"]) in leaving for each in metadata.get("ownerReferences", [])):
                kube.patch(kind, metadata["name"], {"metadata": {"ownerReferences": [owner]}})


def _let_go(live: Inspection, leaving: list[ObjectKey]) -> str | None:
    present = [key for key in leaving if live.kube.get(*key)]
    if present:
        _keep_until_destroy(live, present)
    for key in present:
        live.kube.read(live.kube.path(*key), "DELETE", params={"propagationPolicy": "Orphan"})
    return f"{' '.join(present[0])} is being deleted" if present else None


def hooks(live: Inspection) -> Iterator[Hook]:
    if move := live.snapshot.move:
        steps = [
            Condition("the ledger to be written", partial(write_note, live, moves.NOTE, [move.earlier]), wait="none"),
            Condition(
                "the earlier back end to let go", partial(_let_go, live, _leaving(live, move.earlier)), wait="none"
            ),
        ]
        yield Hook("move", lambda item: item.stage > Stage.NAMESPACE, BEFORE, steps)
