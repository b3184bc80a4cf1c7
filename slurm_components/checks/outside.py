"""Rules for what others have put into the cluster."""

import re
from dataclasses import replace

from pydantic import ValidationError

from slurm_components.checks import shapes
from slurm_components.checks.facts import Facts, fingerprint, fingerprints
from slurm_components.checks.rule import RULES, Problems, live_error, live_warning
from slurm_components.checks.shapes import Json, dig, slurm_name
from slurm_components.conf import parsing, partitions, slurm, syntax
from slurm_components.findings import KeyPath, masked, quoted
from slurm_components.model.inputs import known
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.site import Site
from slurm_components.model.versions import is_newer, version_in

_SHOWN = 20


def adopt_command(facts: Facts) -> str:
    return f"slurm-components adopt --stack {facts.stack.rpartition('/')[2]}"


def live_conf(site: Site, facts: Facts) -> str:
    return shapes.conf(facts.controller(site))


def own_partition_lines(node_sets: list[Json]) -> str:
    """The lines that the operator writes for NodeSets that ask for a partition of their own."""
    asking = sorted(
        (s for s in node_sets if dig(s, "spec", "partition", "enabled")), key=lambda s: s["metadata"]["name"]
    )
    return syntax.text(
        f"PartitionName={slurm_name(s)} Nodes={slurm_name(s)} {s['spec']['partition'].get('config', '')}"
        for s in asking
    )


def _same_partition(site: Site, name: str, fields: dict[str, object]) -> bool:
    try:
        line = partitions.partition_line(name, PartitionArgs.model_validate(fields))
    except ValidationError:
        return False
    return name in site.partitions and partitions.partition_line(name, site.partitions[name]).lower() == line.lower()


def unknown_parts(site: Site, facts: Facts) -> parsing.Parsed:
    """What the live Controller says that the stack neither wrote earlier nor declares now, in any spelling."""
    if fingerprints(facts.controller(site)) <= facts.ledger.lines:
        return parsing.Parsed()
    sets = {
        *site.node_sets,
        *site.cluster.external_node_sets,
        *map(slurm_name, facts.members("NodeSet", site).values()),
    }
    parsed = parsing.parse(live_conf(site, facts), sets)
    declared = {key.lower(): value.lower() for key, value in slurm.settings(site).items()}
    ours = facts.ledger.lines | fingerprints(facts.planned_controller(site))

    def is_new(line: parsing.Line) -> bool:
        return fingerprint(line.text) not in ours

    def is_declared(key: str, value: str) -> bool:
        given = declared.get(key.lower(), "")
        within = key in slurm.MERGED and set(value.lower().split(",")) <= set(given.split(","))
        return given == value.lower() or within or (key == "MetricsType" and bool(site.cluster.metrics))

    return parsing.Parsed(
        settings={k: (v, line) for k, (v, line) in parsed.settings.items() if is_new(line) and not is_declared(k, v)},
        partitions={
            n: (f, line)
            for n, (f, line) in parsed.partitions.items()
            if is_new(line) and not _same_partition(site, n, f)
        },
        others=list(filter(is_new, parsed.others)),
        repeated=[(name, line) for name, line in parsed.repeated if is_new(line)],
    )


def unknown_lines(site: Site, facts: Facts) -> list[str]:
    parts = unknown_parts(site, facts)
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
def outside_lines(site: Site, facts: Facts) -> Problems:
    """The live Controller or SlurmCluster has partitions or settings that the stack never wrote, and would erase."""
    lines = unknown_lines(site, facts)
    if lines and site.cluster.discard_outside_lines != discard_token(lines):
        remedy = (
            f"To keep what was added, run: {adopt_command(facts)}. "
            f"To erase all of it, set cluster.discard_outside_lines to {discard_token(lines)}."
        )
        for line in shown(lines[:_SHOWN]) + [f"and {len(lines) - _SHOWN} more"] * (len(lines) > _SHOWN):
            yield (
                ("cluster",),
                f"the live {site.names.controller_kind} has a line that this stack never wrote: {line}",
                remedy,
            )


def is_pulumis(item: Json) -> bool:
    return bool(shapes.pulumis_entries(item))


@live_error
def not_adopted(site: Site, facts: Facts) -> Problems:
    """An object of that name exists, and something else made it."""
    cluster, names = site.cluster, site.names
    if cluster.adopt:
        return
    remedy = f"To take it over, run {adopt_command(facts)}, or set 'adopt: true' here. Otherwise choose another name."
    if facts.ledger.stack not in ("", facts.stack):
        yield ("cluster", "name"), f"a cluster of this name belongs to stack {facts.ledger.stack!r}", remedy
    wanted: list[tuple[KeyPath, str, str]] = [(("cluster", "name"), names.controller_kind, names.controller)]
    wanted += [(("node_sets", n), "NodeSet", names.node_set(n, a)) for n, a in site.node_sets.items() if not a.adopt]
    wanted += [
        (("login_sets", n), "LoginSet", names.login_set(n, a)) for n, a in site.login_sets.items() if not a.adopt
    ]
    for path, kind, name in wanted:
        if (item := facts.get(kind, name)) and not is_pulumis(item):
            yield path, f"{kind} {name!r} exists, and Pulumi did not create it", remedy


def outsiders(site: Site, facts: Facts) -> dict[str, Json]:
    """NodeSet objects of this cluster that are neither in the state nor declared."""
    members = facts.members("NodeSet", site).items()
    return {n: item for n, item in members if n not in facts.ledger.node_sets and ("NodeSet", n) not in facts.planned}


@live_warning
def left_behind(site: Site, facts: Facts) -> Problems:
    """A NodeSet outside the state, on an older Slurm than the cluster's or on the image that the cluster is leaving."""
    old = shapes.image(facts.controller(site), "slurmctld")
    new = shapes.image(facts.planned_controller(site), "slurmctld") or old
    leaving = (
        old.replace("controller_slurmctld", "worker_slurmd").replace("slurmctld", "slurmd") if old != new else None
    )
    for name, item in outsiders(site, facts).items():
        image = shapes.image(item, "slurmd")
        version = version_in(image)
        if (version and is_newer(site.cluster.version, version)) or image == leaving:
            problem = f"NodeSet {name!r} is outside the state and stays on {image}"
            yield ("cluster", "slurm_version"), problem, f"Upgrade it yourself, or run: {adopt_command(facts)}"


@live_warning
def drifted(site: Site, facts: Facts) -> Problems:
    """Someone removed one of the stack's lines, or scaled one of its NodeSets, on the live objects."""
    remedy = "'pulumi up --refresh' sets it back. To keep it, change the stack."
    present = {line.text for line in parsing.lines(live_conf(site, facts))}
    for line in parsing.lines(shapes.conf(facts.planned_controller(site))) if facts.controller(site) else ():
        if fingerprint(line.text) in facts.ledger.lines and line.text not in present:
            yield ("cluster",), f"the live cluster has lost the line {quoted(masked(line.text))}", remedy
    for name, args in site.node_sets.items():
        live = facts.get("NodeSet", site.names.node_set(name, args))
        count, entries = dig(live, "spec", "replicas"), dig(live, "metadata", "managedFields") or []
        scalers = [entry["manager"] for entry in entries if entry.get("subresource") == "scale"]
        if (
            scalers
            and not (args.autoscaled or args.daemon_set or args.retire)
            and known(args.wanted) not in (None, count)
        ):
            advice = "A change to this set, or 'up --refresh', sets it back. To keep it, set replicas or autoscaled."
            yield ("node_sets", name, "replicas"), f"{scalers[0]} has scaled it to {count}", advice


@live_error
def partition_taken(site: Site, facts: Facts) -> Problems:
    """A NodeSet outside the state has a partition of its own by that name. Two of one name stop slurmctld."""
    for name, item in outsiders(site, facts).items():
        if dig(item, "spec", "partition", "enabled") and slurm_name(item) in site.partitions:
            problem = f"NodeSet {name!r} already gives the cluster a partition of this name"
            yield ("partitions", slurm_name(item)), problem, f"Rename yours, or run: {adopt_command(facts)}"


def _faults(site: Site, parsed: parsing.Parsed, taken: set[str]) -> list[tuple[parsing.Line, str]]:
    faults = [
        (line, "it is not a partition") for line in (*parsed.others, *(line for _, line in parsed.settings.values()))
    ]
    faults += [(line, f"{name!r} is defined twice") for name, line in parsed.repeated]
    theirs = {}
    for name, (fields, line) in parsed.partitions.items():
        if name in taken:
            faults.append((line, f"the cluster already has a partition {name!r}"))
        faults += [
            (line, f"there is no NodeSet {n!r}")
            for n in syntax.split_hosts(fields.get("nodes", ""))
            if not re.search(r"[]\d]$", n)
        ]
        try:
            theirs[name] = PartitionArgs.model_validate({**fields, "node_sets": []})
        except ValidationError as error:
            faults.append((line, error.errors()[0]["msg"]))
    for rule in RULES.values():
        for finding in rule.findings(replace(site, partitions=theirs)) if rule.fatal else ():
            if finding.path[0] == "partitions":
                faults.append((parsed.partitions[str(finding.path[1])][1], finding.problem))
    return faults


@live_error
def external_partitions(site: Site, facts: Facts) -> Problems:
    """The ConfigMap of external partitions is missing, or has a line that would stop slurmctld."""
    portal, path = site.cluster.external_partitions, ("cluster", "external_partitions")
    if not portal or facts.external_partitions is None:
        return
    if portal.key not in facts.external_partitions:
        namespace = known(site.cluster.namespace) or "<namespace>"
        command = f"kubectl -n {namespace} create configmap {portal.config_map} --from-literal={portal.key}=#"
        yield path, f"there is no ConfigMap {portal.config_map!r} with {portal.key!r}", f"Create it first: {command}"
        return
    others = list(outsiders(site, facts).values())
    parsed = parsing.parse(facts.external_partitions[portal.key], {*site.node_sets, *map(slurm_name, others)})
    taken = {*site.partitions, *parsing.parse(own_partition_lines(others), ()).partitions}
    for line, fault in _faults(site, parsed, taken):
        yield path, f"line {line.number} of {portal.config_map}, {quoted(line.text)}: {fault}", "Correct the ConfigMap."
