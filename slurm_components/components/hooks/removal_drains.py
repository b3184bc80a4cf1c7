"""Closes what is being removed to new jobs, so that none arrives between asking Slurm and deleting."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from slurm_components import rules
from slurm_components.agent.slurm import Node
from slurm_components.backends.shared.conditions import Condition, RefusedError
from slurm_components.backends.shared.hooks import BEFORE, Hook, holds_lines
from slurm_components.backends.shared.slurm_client import PodSlurm
from slurm_components.components.hooks.ledger_entries import write_note
from slurm_components.kube.errors import UnavailableError
from slurm_components.live import reading
from slurm_components.live.inspection import Inspection
from slurm_components.rules.live import removals, settings
from slurm_components.slurmconf import accepted_losses, members

_NOTE = "closed"
_GUARDS = (removals.still_has_jobs, removals.interrupts_jobs, settings.change_loses_jobs)
_NODES = "(nodes)"
"""Stands in the note beside the names of partitions."""


@dataclass
class RemovalDrains:
    live: Inspection
    has_closed: bool = False

    @cached_property
    def _slurm(self) -> PodSlurm:
        return reading.slurm_of(self.live.kube, self.live.stack, self.live.snapshot)

    @property
    def _reason(self) -> str:
        return f"slurm-components: being removed by {self.live.holder}"

    def _is_guarded(self, name: str) -> bool:
        cluster = self.live.stack.cluster
        return name not in cluster.force_removal and removals.still_has_jobs.name not in cluster.suppress

    @cached_property
    def _partitions(self) -> list[str]:
        stack, snapshot = self.live.stack, self.live.snapshot
        if any(settings.disruptive_changes(snapshot)) and not accepted_losses.is_everything(stack):
            return [name for name in members.partition_lines(snapshot.live.conf) if name.upper() != "DEFAULT"]
        return list(filter(self._is_guarded, removals.removed_partitions(stack, snapshot)))

    @cached_property
    def _interrupted(self) -> set[str]:
        stack = self.live.stack
        found = removals.unforced_interruptions(stack, self.live.snapshot)
        is_guarded = removals.interrupts_jobs.name not in stack.cluster.suppress
        return {node for each in found if is_guarded and each.path[0] == "node_sets" for node in each.nodes}

    def _leaving(self, nodes: list[Node]) -> list[Node]:
        snapshot = replace(self.live.snapshot, nodes=nodes)
        sets = [each for each in removals.removed_node_sets(snapshot) if self._is_guarded(each.name)]
        names = {name for each in sets for name in removals.nodes_of(snapshot, each)}
        return [node for node in nodes if node.name in names]

    def _update_nodes(self, nodes: list[Node], *changes: str) -> None:
        if nodes:
            self._slurm.run("scontrol", "update", f"nodename={','.join(node.name for node in nodes)}", *changes)

    def _set_state(self, partition: str, state: str) -> None:
        command = ("scontrol", "update", f"partitionname={partition}", f"state={state}")
        status, output = self.live.kube.run(self._slurm.pod, self._slurm.container, *command)
        if status and "Invalid partition" not in output:
            raise UnavailableError(f"scontrol failed: {output.strip()[-300:]}")

    def _restore(self, conf: str, partitions: Collection[str]) -> None:
        for name, line in members.partition_lines(conf).items():
            if name in partitions:
                self._set_state(name, next((value for key, value in line.pairs if key.lower() == "state"), "UP"))

    def _close(self) -> None:
        live, self.has_closed = self.live, True
        write_note(live, _NOTE, [_NODES, *self._partitions])
        for name in self._partitions:
            self._set_state(name, "DRAIN")
        nodes = self._slurm.nodes()
        restarting = [node for node in nodes if node.name in self._interrupted]
        open_nodes = [node for node in (*self._leaving(nodes), *restarting) if not node.is_closed]
        self._update_nodes(open_nodes, "state=drain", f"reason={self._reason}")
        if findings := rules.run(_GUARDS, live.stack, replace(live.snapshot, jobs=self._slurm.jobs(), nodes=nodes)):
            self._reopen({*self._partitions}, live.snapshot.live.conf, keeps_leaving=False)
            raise RefusedError(
                "\n".join(["A job has arrived since up began. Nothing was removed.", *map(str, findings)])
            )

    def _reopen(self, partitions: Collection[str], conf: str, keeps_leaving: bool = True) -> None:
        drained = [node for node in self._slurm.nodes() if node.reason == self._reason]
        leaving = self._leaving(drained) if keeps_leaving else []
        self._update_nodes([node for node in drained if node not in leaving], "state=undrain")
        self._restore(conf, partitions)
        write_note(self.live, _NOTE, [_NODES] * bool(leaving))
        self.has_closed = False

    def reopen(self, is_written: bool) -> None:
        """What this run has closed and stays, or what a run has left that was killed. The next run tries again.

        `is_written` says whether slurmctld has the stack's new lines.
        """
        snapshot = self.live.snapshot
        conf = snapshot.planned.conf if is_written else snapshot.live.conf
        if noted := {_NODES, *self._partitions} if self.has_closed else self.live.note(_NOTE):
            with suppress(UnavailableError):
                self._reopen(noted, conf)

    def hooks(self) -> Iterator[Hook]:
        """A NodeSet or a partition cannot go unless the stack's lines change first."""
        snapshot = self.live.snapshot
        # Where Slurm did not answer, the rules have let pass only what has no worker.
        can_ask = "jobs" not in snapshot.skipped and not reading.is_bare(self.live.stack, snapshot)
        if can_ask and (self._leaving(list(snapshot.nodes)) or self._interrupted or self._partitions):
            interrupted = {each.path[:2] for each in snapshot.interruptions}
            step = Condition("Slurm to close what is being removed", self._close, wait="none")
            yield Hook("close", lambda item: holds_lines(item) or item.owner in interrupted, BEFORE, [step])
