"""Keeps the ledger, and what others have written to the stack's objects."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from slurm_components import rules
from slurm_components.agent.protocol import PREFIX
from slurm_components.backends import backend_of
from slurm_components.backends.shared.conditions import Condition, RefusedError
from slurm_components.backends.shared.hooks import AFTER, BEFORE, Hook, holds_slurm_conf
from slurm_components.backends.shared.objects import Object
from slurm_components.findings import masked, quoted
from slurm_components.kube import field_managers
from slurm_components.kube.manifests import dig
from slurm_components.live import ledger
from slurm_components.live.inspection import Inspection
from slurm_components.rules.live import drift
from slurm_components.rules.snapshot import fingerprint, fingerprints
from slurm_components.slurmconf import parsing


def write_note(live: Inspection, subject: str, words: Iterable[str]) -> None:
    """For the stack's next `up`, which reads it with `Inspection.note`."""
    notes = {f"{PREFIX}/{subject}": " ".join(sorted(words)) or None}
    live.kube.patch("ConfigMap", live.notebook, {"metadata": {"annotations": notes}})


def _own_lines(live: Inspection) -> frozenset[str]:
    """Those of portals stay theirs, although this stack writes them again."""
    return fingerprints(live.snapshot.planned.conf) - set(map(fingerprint, live.stack.kept_lines))


def _record(live: Inspection, lines: frozenset[str]) -> None:
    snapshot = live.snapshot
    # One that is being removed stays ours until it is gone.
    leaving = snapshot.ledger.node_sets.intersection(each.object_name for each in snapshot.live.node_sets)
    entries = replace(
        snapshot.ledger, stack=snapshot.run.stack, lines=lines, node_sets=leaving.union(snapshot.planned_sets)
    )
    live.kube.patch(
        "ConfigMap", live.stack.names.ledger, {"metadata": {"annotations": ledger.encode(live.stack, entries)}}
    )


def _release(live: Inspection, kind: str, name: str) -> None:
    if (item := live.kube.get(kind, name)) and field_managers.has_other_managers(item):
        live.kube.patch(kind, name, field_managers.release_of_spec(item))


def _before_slurm_conf(live: Inspection) -> None:
    stack, (kind, name) = live.stack, live.stack.names.slurm_conf
    if not live.snapshot.move and (item := live.kube.get(kind, name)):
        # Waiting for slurmdbd may have given a portal minutes to add a line.
        now = backend_of(stack).read(stack, {**live.found.objects, kind: {name: item}})
        lines, earlier = ({line.text for line in parsing.lines(each.conf)} for each in (now, live.snapshot.live))
        if stack.serves_members and (edited := (lines - earlier) | (set(stack.kept_lines) - lines)):
            raise RefusedError(f"A portal has just edited the line {quoted(masked(min(edited)))}. Run up again.")
        if findings := rules.run([drift.outside_lines], stack, replace(live.snapshot, live=now)):
            raise RefusedError(str(findings[0]))
        _release(live, kind, name)
    # Both old and new lines are ours until the write is known to have happened.
    _record(live, live.snapshot.ledger.lines | _own_lines(live))


def _enter_node_sets(live: Inspection) -> None:
    """They may change while slurm.conf does not, as with a new `object_name`."""
    current = ledger.decode(live.kube.get("ConfigMap", live.stack.names.ledger))
    if current.stack and live.snapshot.planned_sets.keys() - current.node_sets:
        _record(live, current.lines)


def _hook(name: str, concerns: Callable[[Object], bool], moments: Iterable[str], write: Callable[[], None]) -> Hook:
    return Hook(name, concerns, moments, [Condition("the ledger to be written", write, wait="none")])


def hooks(live: Inspection) -> Iterator[Hook]:
    if not live.stack.existing:
        yield _hook("ledger-before", holds_slurm_conf, BEFORE, partial(_before_slurm_conf, live))
        yield _hook("ledger-after", holds_slurm_conf, AFTER, lambda: _record(live, _own_lines(live)))
    # A first `up` needs none, and the engine would write its whole state anew for each object that loses a hook.
    if live.snapshot.ledger.stack and not live.stack.existing:
        new = live.snapshot.planned_sets.keys() - live.snapshot.ledger.node_sets
        yield _hook("ledger", lambda item: not item.role and item.name in new, BEFORE, partial(_enter_node_sets, live))


def releasing(live: Inspection, item: Object) -> Iterator[Hook]:
    """If others own fields of the object, or will once its own partition is dropped."""
    found = live.found.get(item.kind, item.name) if item.takes_over and not holds_slurm_conf(item) else None
    if found and (field_managers.has_other_managers(found) or dig(found, "spec", "partition", "enabled")):
        release = partial(_release, live, item.kind, item.name)
        yield _hook(f"release/{item.kind}/{item.name}", lambda _: True, ["before_update"], release)
