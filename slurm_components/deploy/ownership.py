"""What happens just before and after Pulumi writes an object that someone else may have touched."""

from dataclasses import dataclass, replace
from functools import cached_property

from slurm_components import rules
from slurm_components.backends import backend_of
from slurm_components.backends.common.objects import Object
from slurm_components.deploy import ledger
from slurm_components.deploy.snapshot import Survey
from slurm_components.findings import Finding, quoted
from slurm_components.kube import field_managers
from slurm_components.kube.client import Kube
from slurm_components.model.names import ObjectKey
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.rules.live import drift
from slurm_components.rules.snapshot import Snapshot, fingerprint, fingerprints
from slurm_components.slurmconf import parsing


@dataclass(frozen=True)
class Ownership:
    kube: Kube
    site: Site
    found: Survey
    snapshot: Snapshot

    @property
    def _lines(self) -> frozenset[str]:
        """Those of portals stay theirs, although this stack writes them again."""
        return fingerprints(self.snapshot.planned.conf) - set(map(fingerprint, self.site.kept_lines))

    def _record(self, lines: frozenset[str]) -> None:
        snapshot = self.snapshot
        # One that is being removed stays ours until it is gone.
        leaving = snapshot.ledger.node_sets.intersection(each.object_name for each in snapshot.live.node_sets)
        node_sets = leaving.union(snapshot.planned_sets)
        ledger.write(
            self.kube, self.site, replace(snapshot.ledger, stack=snapshot.run.stack, lines=lines, node_sets=node_sets)
        )

    def _release(self, kind: str, live: Json) -> None:
        if field_managers.has_other_managers(live):
            self.kube.patch(kind, live["metadata"]["name"], field_managers.release_of_spec(live))

    def before_slurm_conf(self) -> list[Finding]:
        """Why it must not be written, if so."""
        kind, name = self.site.names.slurm_conf
        if live := self.kube.get(kind, name):
            # Waiting for slurmdbd may have given a portal minutes to add a line.
            now = backend_of(self.site).read(self.site, {**self.found.objects, kind: {name: live}})
            if findings := rules.run([drift.outside_lines], self.site, replace(self.snapshot, live=now)):
                return findings
            if gone := set(self.site.kept_lines) - {line.text for line in parsing.lines(now.conf)}:
                problem = f"a portal has just removed the line {quoted(min(gone))}, which this run would write again"
                return [Finding(drift.outside_lines.name, "error", ("cluster",), problem, "Run up again.")]
            self._release(kind, live)
        # Both old and new lines are ours until the write is known to have happened.
        self._record(self.snapshot.ledger.lines | self._lines)
        return []

    def after_slurm_conf(self) -> None:
        backend_of(self.site).after_slurm_conf(self.kube, self.snapshot)
        self._record(self._lines)

    def is_shared(self, item: Object) -> bool:
        """Whether others own fields of it, or will once its own partition is dropped."""
        if not item.takes_over or not (live := self.found.get(item.kind, item.name)):
            return False
        return field_managers.has_other_managers(live) or (item.kind, item.name) in self._with_own_partition

    @cached_property
    def _with_own_partition(self) -> set[ObjectKey]:
        return {each.key for each in self.snapshot.members if each.own_partition is not None}

    def before_update(self, item: Object) -> None:
        if live := self.kube.get(item.kind, item.name):
            self._release(item.kind, live)

    def after_members(self) -> None:
        """Catch up if the NodeSets changed and slurm.conf did not, as with a new `object_name`."""
        current = ledger.decode(self.kube.get("ConfigMap", self.site.names.ledger))
        is_behind = self.snapshot.planned_sets.keys() - current.node_sets or current.stack != self.snapshot.run.stack
        if current.stack and is_behind:
            self._record(current.lines)
