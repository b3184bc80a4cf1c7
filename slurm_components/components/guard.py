"""What happens just before and after Pulumi writes an object that someone else may have touched.

These are resource hooks, so they run only if the engine really makes the change: not in a preview,
a refresh or a destroy, and not for what `--target` leaves out.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

import pulumi

from slurm_components import checks
from slurm_components.checks.facts import Facts, fingerprints
from slurm_components.checks.shapes import dig
from slurm_components.live import handover, ledger
from slurm_components.live.kube import Kube
from slurm_components.model.site import Site
from slurm_components.operators.objects import Object


@dataclass
class Guard:
    kube: Kube
    site: Site
    facts: Facts

    @property
    def _lines(self) -> frozenset[str]:
        return fingerprints(self.facts.planned_controller(self.site))

    @property
    def _node_sets(self) -> frozenset[str]:
        return frozenset(name for kind, name in self.facts.planned if kind == "NodeSet")

    def _record(self, lines: frozenset[str]) -> None:
        facts = self.facts
        # One that is being removed stays ours until it is gone.
        node_sets = self._node_sets | facts.ledger.node_sets.intersection(facts.live["NodeSet"])
        ledger.write(self.kube, self.site, replace(facts.ledger, stack=facts.stack, lines=lines, node_sets=node_sets))

    def _before_controller(self) -> None:
        kind, name = self.site.names.controller_kind, self.site.names.controller
        if live := self.kube.get(kind, name):
            # Waiting for slurmdbd may have given a portal minutes to add a line.
            self.facts.live[kind][name] = live
            for finding in checks.check_live(self.site, self.facts, only="outside-lines"):
                raise pulumi.RunError(str(finding))
            handover.release_spec(self.kube, kind, live)
        # Both old and new lines are ours until the write is known to have happened.
        self._record(self.facts.ledger.lines | self._lines)

    def _after_controller(self) -> None:
        for name, item in self.facts.members("NodeSet", self.site).items():
            if ("NodeSet", name) in self.facts.planned and dig(item, "spec", "partition", "enabled"):
                handover.drop_own_partition(self.kube, name)
        self._record(self._lines)

    def _release(self, item: Object) -> None:
        if live := self.kube.get(item.kind, item.name):
            handover.release_spec(self.kube, item.kind, live)

    def after_members(self) -> None:
        """Catch up if the NodeSets changed and the Controller did not, as with a new `object_name`."""
        current = ledger.decode(self.kube.get("ConfigMap", self.site.names.ledger))
        if current.stack and (self._node_sets - current.node_sets or current.stack != self.facts.stack):
            self._record(current.lines)

    def hooks(self, name: str, item: Object) -> pulumi.ResourceHookBinding | None:
        def hook(moment: str, action: Callable[[], None]) -> list[pulumi.ResourceHook | pulumi.ResourceHookFunction]:
            async def run(_: pulumi.ResourceHookArgs) -> None:
                await asyncio.to_thread(action)

            return [pulumi.ResourceHook(f"{name}/{item.kind}/{moment}", run)]

        if item.role == "controller":
            before, after = hook("before", self._before_controller), hook("after", self._after_controller)
            return pulumi.ResourceHookBinding(
                before_create=before, before_update=before, after_create=after, after_update=after
            )
        live = self.facts.get(item.kind, item.name) if item.is_operators else None
        if live and (handover.has_other_managers(live) or dig(live, "spec", "partition", "enabled")):
            return pulumi.ResourceHookBinding(before_update=hook("before", lambda: self._release(item)))
        return None
