"""Rules for what others have put into the cluster."""

from collections.abc import Iterable

from pydantic import ValidationError

from slurm_components.findings import masked, quoted
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.stack import Stack
from slurm_components.model.versions import is_newer, version_in
from slurm_components.rules.rule import Problem, Problems, live_error, live_warning
from slurm_components.rules.snapshot import Snapshot, fingerprint, fingerprints
from slurm_components.rules.views import NodeSetView
from slurm_components.slurmconf import parsing, partitions, slurm, syntax

_SHOWN = 20


def adopt_command(snapshot: Snapshot) -> str:
    return f"slurm-components adopt --stack {snapshot.run.stack.rpartition('/')[2]}"


def own_partition_lines(node_sets: Iterable[NodeSetView]) -> str:
    """The lines that the operator writes for NodeSets that ask for a partition of their own."""
    asking = sorted((each for each in node_sets if each.own_partition is not None), key=lambda each: each.object_name)
    return syntax.text(f"PartitionName={each.name} Nodes={each.name} {each.own_partition}" for each in asking)


def _same_partition(stack: Stack, name: str, fields: dict[str, object]) -> bool:
    try:
        line = partitions.partition_line(name, PartitionArgs.model_validate(fields))
    except ValidationError:
        return False
    return name in stack.partitions and partitions.partition_line(name, stack.partitions[name]).lower() == line.lower()


def unknown_parts(stack: Stack, snapshot: Snapshot) -> parsing.Parsed:
    """What the live slurm.conf says that the stack neither wrote earlier nor declares now, in any spelling."""
    if fingerprints(snapshot.live.conf) <= snapshot.ledger.lines:
        return parsing.Parsed()
    sets = {*stack.node_sets, *stack.cluster.external_node_sets, *(each.name for each in snapshot.members)}
    parsed = parsing.parse(snapshot.live.conf, sets)
    declared = {key.lower(): value.lower() for key, value in slurm.settings(stack).items()}
    ours = snapshot.ledger.lines | fingerprints(snapshot.planned.conf)

    def is_new(line: parsing.Line) -> bool:
        return fingerprint(line.text) not in ours

    def is_declared(key: str, value: str) -> bool:
        given = declared.get(key.lower(), "")
        within = key in slurm.MERGED and set(value.lower().split(",")) <= set(given.split(","))
        return given == value.lower() or within or (key == "MetricsType" and bool(stack.cluster.metrics))

    return parsing.Parsed(
        settings={k: (v, line) for k, (v, line) in parsed.settings.items() if is_new(line) and not is_declared(k, v)},
        partitions={
            n: (f, line)
            for n, (f, line) in parsed.partitions.items()
            if is_new(line) and not _same_partition(stack, n, f)
        },
        others=list(filter(is_new, parsed.others)),
        repeated=[(name, line) for name, line in parsed.repeated if is_new(line)],
    )


def unknown_lines(stack: Stack, snapshot: Snapshot) -> list[str]:
    parts = unknown_parts(stack, snapshot)
    found = {
        *parts.others,
        *(line for _, line in (*parts.settings.values(), *parts.partitions.values(), *parts.repeated)),
    }
    return [line.text for line in sorted(found, key=lambda line: line.number)]


def shown(lines: list[str]) -> list[str]:
    return list(map(masked, lines))


def discard_token(lines: list[str]) -> str:
    return f"x{fingerprint(syntax.text(lines))}"


@live_error
def damaged_ledger(stack: Stack, snapshot: Snapshot) -> Problems:
    """The stack's record of what it wrote cannot be read, so a removal of a busy NodeSet would go unnoticed."""
    if snapshot.ledger.is_damaged:
        name = stack.names.ledger
        problem = f"the annotation slurm-components/ledger of ConfigMap {name!r} cannot be read"
        removal = f"kubectl --namespace={snapshot.namespace} annotate configmap {name} slurm-components/ledger-"
        yield Problem(("cluster",), problem, f"Run '{removal}', and then up with the stack as it was last deployed.")


@live_error
def outside_lines(stack: Stack, snapshot: Snapshot) -> Problems:
    """The live slurm.conf has partitions or settings that the stack never wrote, and would erase."""
    has_operators_lines = snapshot.move and snapshot.move.has_begun  # the run that began the move has looked
    lines = [] if has_operators_lines else unknown_lines(stack, snapshot)
    if lines and stack.cluster.discard_outside_lines != discard_token(lines):
        remedy = (
            f"To keep what was added, run: {adopt_command(snapshot)}. "
            f"To erase all of it, set cluster.discard_outside_lines to {discard_token(lines)}."
        )
        for line in shown(lines[:_SHOWN]) + [f"and {len(lines) - _SHOWN} more"] * (len(lines) > _SHOWN):
            yield Problem(
                ("cluster",),
                f"the live {stack.names.slurm_conf[0]} has a line that this stack never wrote: {line}",
                remedy,
            )


@live_error
def not_adopted(stack: Stack, snapshot: Snapshot) -> Problems:
    """An object of that name exists, and something else made it."""
    if stack.cluster.adopt:
        return
    remedy = (
        f"To take it over, run {adopt_command(snapshot)}, or set 'adopt: true' here. Otherwise choose another name."
    )
    if snapshot.ledger.stack not in ("", snapshot.run.stack):
        yield Problem(("cluster", "name"), f"a cluster of this name belongs to stack {snapshot.ledger.stack!r}", remedy)
    for path, kind, name, is_another_members in snapshot.foreign_objects:
        problem = f"{kind} {name!r} exists, and this stack did not create it"
        if path == ("cluster",):
            yield Problem(("cluster", "name"), problem, remedy)
        elif not is_another_members and not stack.members(str(path[0]))[str(path[1])].adopt:
            yield Problem(path, problem, remedy)


@live_warning
def left_behind(stack: Stack, snapshot: Snapshot) -> Problems:
    """Without `external_members`, a NodeSet outside the state stays on an older Slurm or the cluster's old image."""
    live, planned = snapshot.live.controller, snapshot.planned.controller
    leaving = live.worker_image if live and planned and planned.image not in ("", live.image) else None
    for each in () if stack.cluster.external_members else snapshot.outsiders:
        version = version_in(each.image)
        if (version and is_newer(stack.cluster.version, version)) or each.image == leaving:
            problem = f"NodeSet {each.object_name!r} is outside the state and stays on {each.image}"
            yield Problem(
                ("cluster", "slurm_version"), problem, f"Upgrade it yourself, or run: {adopt_command(snapshot)}"
            )


@live_warning
def drifted(stack: Stack, snapshot: Snapshot) -> Problems:
    """Someone removed one of the stack's lines, or scaled one of its NodeSets, on the live objects."""
    remedy = "'pulumi up --refresh' sets it back. To keep it, change the stack."
    present = {line.text for line in parsing.lines(snapshot.live.conf)}
    for line in parsing.lines(snapshot.planned.conf) if snapshot.live.controller else ():
        if fingerprint(line.text) in snapshot.ledger.lines and line.text not in present:
            yield Problem(("cluster",), f"the live cluster has lost the line {quoted(masked(line.text))}", remedy)
    for planned, live in snapshot.declared_sets:
        args = stack.node_sets[planned.name]
        is_fixed = planned.replicas is not None and not (args.is_autoscaled or args.retire)
        if live and live.scaled_by and is_fixed and planned.replicas != live.replicas:
            advice = "A change to this set, or 'up --refresh', sets it back. To keep it, set replicas or autoscaled."
            yield Problem(
                ("node_sets", planned.name, "replicas"), f"{live.scaled_by} has scaled it to {live.replicas}", advice
            )


@live_error
def partition_taken(stack: Stack, snapshot: Snapshot) -> Problems:
    """A NodeSet outside the state has a partition of its own by that name. Two of one name stop slurmctld."""
    for each in () if stack.cluster.external_members else snapshot.outsiders:
        if each.own_partition is not None and each.name in stack.partitions:
            problem = f"NodeSet {each.object_name!r} already gives the cluster a partition of this name"
            yield Problem(("partitions", each.name), problem, f"Rename yours, or run: {adopt_command(snapshot)}")
