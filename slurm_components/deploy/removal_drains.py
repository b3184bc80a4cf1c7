"""Closes what is being removed to new jobs, so that none arrives between asking Slurm and deleting."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from slurm_components import rules
from slurm_components.backends.common.conditions import Condition, RefusedError
from slurm_components.backends.common.objects import Stage
from slurm_components.backends.common.slurm_client import Slurm
from slurm_components.deploy import survey
from slurm_components.deploy.inspection import Inspection
from slurm_components.kube.errors import UnavailableError
from slurm_components.rules.live import removals, settings
from slurm_components.rules.queue import Node
from slurm_components.slurmconf import members

_NOTE = "closed"
_GUARDS = (removals.still_has_jobs, removals.interrupts_jobs, settings.change_loses_jobs)
_NODES = "(nodes)"
"""Stands in the note beside the names of partitions."""


@dataclass
class RemovalDrains:
    live: Inspection
    has_closed: bool = False

    @cached_property
    def _slurm(self) -> Slurm:
        return survey.slurm_of(self.live.kube, self.live.site, self.live.snapshot)

    @property
    def _reason(self) -> str:
        return f"slurm-components: being removed by {self.live.holder}"

    def _is_guarded(self, name: str) -> bool:
        cluster = self.live.site.cluster
        return name not in cluster.force_removal and removals.still_has_jobs.name not in cluster.suppress

    @cached_property
    def _partitions(self) -> list[str]:
        site, snapshot = self.live.site, self.live.snapshot
        if any(settings.disruptive_changes(snapshot)) and settings.change_loses_jobs.name not in site.cluster.suppress:
            return [name for name in members.partition_lines(snapshot.live.conf) if name.upper() != "DEFAULT"]
        return list(filter(self._is_guarded, removals.removed_partitions(site, snapshot)))

    @cached_property
    def _interrupted(self) -> set[str]:
        site = self.live.site
        found = removals.unforced_interruptions(site, self.live.snapshot)
        is_guarded = removals.interrupts_jobs.name not in site.cluster.suppress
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

    def _close(self, is_conf_written: bool) -> None:
        live, self.has_closed = self.live, True
        if is_conf_written:  # under ReconfigFlags, those that stay would keep their state
            self._restore(live.snapshot.planned.conf, self._partitions)
        live.write_note(_NOTE, [_NODES, *([] if is_conf_written else self._partitions)])
        for name in () if is_conf_written else self._partitions:
            self._set_state(name, "DRAIN")
        nodes = self._slurm.nodes()
        restarting = [node for node in nodes if node.name in self._interrupted and not is_conf_written]
        open_nodes = [node for node in (*self._leaving(nodes), *restarting) if "DRAIN" not in node.state]
        self._update_nodes(open_nodes, "state=drain", f"reason={self._reason}")
        now = replace(live.snapshot, jobs=self._slurm.jobs(), nodes=nodes)
        if is_conf_written:
            now = replace(now, live=replace(now.live, controller=now.planned.controller), interruptions=())
        if findings := rules.run(_GUARDS, live.site, now):
            raise RefusedError(
                "\n".join(["A job has arrived since up began. Nothing was removed.", *map(str, findings)])
            )

    def _reopen(self, noted: set[str]) -> None:
        self._update_nodes([node for node in self._slurm.nodes() if node.reason == self._reason], "state=undrain")
        self._restore(self.live.snapshot.live.conf, noted)
        self.live.write_note(_NOTE, [])

    def _reopen_restarted(self) -> None:
        drained = (node for node in self._slurm.nodes() if node.reason == self._reason)
        self._update_nodes([node for node in drained if node.name in self._interrupted], "state=undrain")

    def reopen(self) -> None:
        """After this run has failed, or one before it was killed. What cannot be done now, the next run does."""
        if noted := {_NODES, *self._partitions} if self.has_closed else self.live.note(_NOTE):
            with suppress(UnavailableError):
                self._reopen(noted)

    def conditions(self, stage: Stage) -> Iterator[Condition]:
        """Before anything is written, before slurm.conf is, and before Pulumi deletes."""
        snapshot = self.live.snapshot
        if stage == Stage.MEMBERS and self.has_closed and self._interrupted:  # the back end has waited for them
            yield Condition("Slurm to open the restarted workers", self._reopen_restarted, wait="none")
        # Where Slurm did not answer, the rules have let pass only what has no worker.
        if stage not in (Stage.NAMESPACE, Stage.RECORDS, Stage.FINAL) or "jobs" in snapshot.skipped:
            return
        has_nodes = self._leaving(list(snapshot.nodes)) or (stage != Stage.FINAL and self._interrupted)
        if not survey.is_bare(self.live.site, snapshot) and (has_nodes or self._partitions):
            yield Condition(
                "Slurm to close what is being removed", partial(self._close, stage == Stage.FINAL), wait="none"
            )
