"""Has the earlier back end let go of a cluster that moves. Every pod stays, for the new back end to adopt."""

import time
from collections.abc import Iterator
from functools import partial

from slurm_components.backends import BACKENDS
from slurm_components.backends.shared.conditions import Condition
from slurm_components.backends.shared.hooks import BEFORE, Hook
from slurm_components.backends.shared.objects import Stage
from slurm_components.components.hooks.ledger_entries import write_note
from slurm_components.kube.client import Kube
from slurm_components.kube.manifests import dig
from slurm_components.live import ledger, moves
from slurm_components.live.inspection import Inspection
from slurm_components.model.names import ObjectKey
from slurm_components.model.plain_data import Json
from slurm_components.rules.snapshot import Move

_LAST_PASS_SECONDS = 30
"""Slinky makes new SSH keys in each pass over a LoginSet, which can take ten seconds. Nothing shows the pass's end."""


def _leaving(live: Inspection, move: Move) -> list[ObjectKey]:
    """The stack's objects of the operator's kinds, and the workloads whose pods the new back end adopts."""
    snapshot, mark = live.snapshot, ledger.mark(live.snapshot.run.stack, live.stack.name)
    of_operator = [
        (kind, name)
        for kind in BACKENDS[move.earlier].custom_kinds
        for name, item in live.found.objects.get(kind, {}).items()
        if kind != "NodeSet" and mark.items() <= (dig(item, "metadata", "annotations") or {}).items()
    ]
    planned = snapshot.planned_sets
    objects = live.found.objects
    of_daemons = [
        *(item for item in live.objects if moves.replaces_a_workload(move, item, objects)),
        *moves.left_to_the_operator(live.stack, move, live.objects, objects, mark),
    ]
    return [
        *of_operator,
        *((item.kind, str(item.name)) for item in of_daemons if item.kind in moves.WORKLOADS),
        *(old.key for old in snapshot.members if planned.get(old.object_name, old).key != old.key),
    ]


def _dependents(kube: Kube) -> Iterator[tuple[str, Json]]:
    """The kind and the metadata of each object that an operator may have made."""
    for kind in (*moves.TAKEN_OVER, "PodDisruptionBudget", "Secret"):
        yield from ((kind, item["metadata"]) for item in kube.find(kind, bare=True))


def _hold(kube: Kube, key: ObjectKey, is_held: bool) -> None:
    if metadata := dig(kube.get(*key), "metadata"):
        finalizers = [
            *(each for each in metadata.get("finalizers", []) if each != moves.MOVED),
            *[moves.MOVED] * is_held,
        ]
        kube.patch(*key, {"metadata": {"finalizers": finalizers, "resourceVersion": metadata["resourceVersion"]}})


def _delete_alone(kube: Kube, key: ObjectKey) -> None:
    kube.read(kube.path(*key), "DELETE", params={"propagationPolicy": "Orphan"})


def _dismiss_operator(live: Inspection, owners: list[ObjectKey]) -> None:
    """Its last pass may give an orphan its owner back, and Kubernetes would then delete both. So the owners wait."""
    kube, notebook = live.kube, live.found.objects["ConfigMap"][live.notebook]["metadata"]
    for kind, metadata in _dependents(kube):
        if any((each["kind"], each["name"]) in owners for each in metadata.get("ownerReferences", [])):
            kube.patch(kind, metadata["name"], {"metadata": {"annotations": {moves.MOVED: live.notebook}}})
    for key in owners:
        _hold(kube, key, True)
        _delete_alone(kube, key)
    time.sleep(_LAST_PASS_SECONDS)
    # What the stack does not take over serves the operator's pods, so it stays until `destroy`.
    until_destroy = [{"apiVersion": "v1", "kind": "ConfigMap", "name": notebook["name"], "uid": notebook["uid"]}]
    planned = {(item.kind, item.name) for item in live.objects if isinstance(item.name, str)}
    for kind, metadata in _dependents(kube):
        if dig(metadata, "annotations", moves.MOVED) == live.notebook:  # the namespace may have other clusters
            new_owners = None if (kind, metadata["name"]) in planned else until_destroy
            kube.patch(kind, metadata["name"], {"metadata": {"ownerReferences": new_owners}})
    for key in owners:
        _hold(kube, key, False)


def _let_go(live: Inspection, earlier: str, leaving: list[ObjectKey]) -> str | None:
    present = [key for key in leaving if live.kube.get(*key)]
    if of_operator := [key for key in present if key[0] in BACKENDS[earlier].custom_kinds]:
        _dismiss_operator(live, of_operator)
    else:
        for key in present:
            _delete_alone(live.kube, key)
    return f"{' '.join(present[0])} is being deleted" if present else None


def hooks(live: Inspection) -> Iterator[Hook]:
    if move := live.snapshot.move:
        steps = [
            Condition("the ledger to be written", partial(write_note, live, moves.NOTE, [move.earlier]), wait="none"),
            Condition(
                "the earlier back end to let go",
                partial(_let_go, live, move.earlier, _leaving(live, move)),
                wait="none",
            ),
        ]
        yield Hook("move", lambda item: item.stage > Stage.NAMESPACE, BEFORE, steps)
