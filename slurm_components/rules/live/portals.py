"""Rules for the partition lines that a portal writes, to a ConfigMap or to the live slurm.conf."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pydantic import ValidationError

from slurm_components.findings import KeyPath, quoted
from slurm_components.model.inputs import known
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.stack import Stack
from slurm_components.rules import static
from slurm_components.rules.live.drift import own_partition_lines
from slurm_components.rules.rule import Problem, Problems, live_error, live_warning
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import members, parsing, syntax
from slurm_components.slurmconf.partitions import NODE_SET_PREFIX


class _Source(NamedTuple):
    path: KeyPath
    title: str
    text: str

    def place(self, line: parsing.Line) -> str:
        is_whole_file = self.path[-1] == "external_partitions"
        return f"line {line.number} of {self.title}, " * is_whole_file + quoted(line.text)


def _sources(stack: Stack, snapshot: Snapshot) -> Iterator[_Source]:
    if snapshot.sharing.portal_lines:
        title = f"the live {stack.names.slurm_conf[0]}"
        yield _Source(("cluster", "external_members"), title, syntax.text(snapshot.sharing.portal_lines))
    portal = stack.cluster.external_partitions
    if portal and (text := (snapshot.external_partitions or {}).get(portal.key)):
        yield _Source(("cluster", "external_partitions"), portal.config_map, text)


def _is_node(name: str) -> bool:
    return bool(re.search(r"[]\d]$", name))


def _faults(stack: Stack, snapshot: Snapshot, text: str, taken: set[str]) -> Iterator[tuple[parsing.Line, str]]:
    own = members.defined_node_sets(text)
    defined = {*own, *members.defined_node_sets(snapshot.planned.conf), *snapshot.sharing.defined_node_sets}
    defined |= {*stack.node_sets, *(each.name for each in snapshot.outsiders)}
    parsed = parsing.parse(text, defined)
    for line in (*parsed.others, *(line for _, line in parsed.settings.values())):
        if not members.defined_node_sets(line.text):
            yield line, "it is not a partition"
    yield from ((line, f"{name!r} is defined twice") for name, line in parsed.repeated)
    theirs = {}
    for name, (fields, line) in parsed.partitions.items():
        if name in taken:
            yield line, f"the cluster already has a partition {name!r}"
        for each in members.named_nodes(line):
            will_be_defined = stack.serves_members and each.startswith(NODE_SET_PREFIX)
            if each not in defined and not will_be_defined and not _is_node(each):
                yield line, f"there is no NodeSet {each!r}"
        try:
            theirs[name] = PartitionArgs.model_validate({**fields, "node_sets": []})
        except ValidationError as error:
            yield line, error.errors()[0]["msg"]
    for rule in static.RULES:
        for finding in rule.findings(replace(stack, partitions=theirs)) if rule.fatal else ():
            if finding.path[0] == "partitions":
                yield parsed.partitions[str(finding.path[1])][1], finding.problem


@live_error
def external_partitions(stack: Stack, snapshot: Snapshot) -> Problems:
    """The ConfigMap of external partitions is missing, or a portal has written a line that would stop slurmctld."""
    portal = stack.cluster.external_partitions
    if portal and snapshot.external_partitions is not None and portal.key not in snapshot.external_partitions:
        namespace = known(stack.cluster.namespace) or "<namespace>"
        command = f"kubectl -n {namespace} create configmap {portal.config_map} --from-literal={portal.key}=#"
        problem = f"there is no ConfigMap {portal.config_map!r} with {portal.key!r}"
        yield Problem(("cluster", "external_partitions"), problem, f"Create it first: {command}")
    taken = {*stack.partitions, *members.partition_lines(own_partition_lines(snapshot.outsiders))}
    taken.update(name for team in snapshot.sharing.teams for name in team.partitions)
    for source in _sources(stack, snapshot):
        for line, fault in _faults(stack, snapshot, source.text, set(taken)):
            yield Problem(source.path, f"{source.place(line)}: {fault}", f"Correct it in {source.title}.")
        taken.update(members.partition_lines(source.text))


@live_warning
def fragile_partition(stack: Stack, snapshot: Snapshot) -> Problems:
    """A portal's partition line names something that can go away, and slurmctld would not start without it."""
    # node-set-in-use keeps the cluster's own NodeSets from going away.
    own_node_sets = {prefix + name for name in stack.node_sets for prefix in ("", NODE_SET_PREFIX)}
    for source in _sources(stack, snapshot) if stack.cluster.external_members else ():
        safe = {*own_node_sets, *members.defined_node_sets(source.text)}
        for line in members.partition_lines(source.text).values():
            for name in (name for name in members.named_nodes(line) if name not in safe):
                bare = name.removeprefix(NODE_SET_PREFIX)
                safe_name = NODE_SET_PREFIX + bare
                remedy = f"Write 'NodeSet={safe_name} Feature={bare}' above it, and name {safe_name}."
                problem = f"{source.place(line)} stops slurmctld whenever {name!r} does not exist"
                yield Problem(source.path, problem, "Name NodeSets, and not nodes." if "[" in name else remedy)
