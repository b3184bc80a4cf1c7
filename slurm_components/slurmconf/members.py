"""The files that Slurm includes for members that others add. Whichever stack runs writes all three anew.

Each line holds whatever exists, so the files stay valid when a team leaves without rewriting them.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from slurm_components.model.partition import ALL
from slurm_components.model.site import Site
from slurm_components.model.teams import Team
from slurm_components.slurmconf import nodes, parsing, partitions, profiles, spare_nodes, syntax
from slurm_components.slurmconf.partition_defaults import completed
from slurm_components.slurmconf.partitions import NODE_SET_PREFIX

_NOTICE = "# Written by slurm-components from what teams declare. An edit will be lost."


def defined_node_sets(conf: str) -> dict[str, str]:
    """The name that each `NodeSet=` line defines, with its feature if that is all that it selects by."""
    found = {}
    for pairs in (line.pairs for line in parsing.lines(conf)):
        if pairs and pairs[0][0].lower() == "nodeset":
            found[pairs[0][1]] = next((value for key, value in pairs if key.lower() == "feature"), "")
    return found


def partition_lines(conf: str) -> dict[str, parsing.Line]:
    heads = ((line.pairs[0], line) for line in parsing.lines(conf) if line.pairs)
    return {name: line for (key, name), line in heads if key.lower() == "partitionname"}


def named_nodes(line: parsing.Line) -> list[str]:
    """The NodeSets and nodes of a partition, as its line spells them."""
    given = next((value for key, value in line.pairs if key.lower() == "nodes"), "")
    return [name for name in syntax.split_hosts(given.replace(" ", "")) if name.upper() != ALL]


@dataclass(frozen=True)
class InUse:
    """What must stay in the files although no team declares it."""

    node_sets: Collection[str] = ()
    """Those of portals, and those that still have workers."""
    has_unprivileged_workers: bool = False
    partitions: Collection[str] = ()
    """Those that still have jobs."""
    portal_lines: Iterable[parsing.Line] = ()


def _closed(line: parsing.Line) -> str:
    return syntax.line({key: value for key, value in line.pairs if key.lower() != "state"} | {"State": "DRAIN"})


def _slurm_conf(site: Site, teams: Collection[Team], previous: str, in_use: InUse) -> list[str]:
    of_teams = {name: args for team in teams for name, args in team.node_sets.items()}
    declared = {
        name: partitions.partition_line(name, completed(site, args, {**site.node_sets, **of_teams}), NODE_SET_PREFIX)
        for team in teams
        for name, args in team.partitions.items()
    }
    left = {name: _closed(line) for name, line in partition_lines(previous).items() if name in in_use.partitions}
    lines = [line for _, line in sorted((left | declared).items())]
    named = {name for line in (*parsing.lines(syntax.text(lines)), *in_use.portal_lines) for name in named_nodes(line)}
    # A portal's line may name a NodeSet without the prefix. That name stays defined after the set is gone.
    sets = {*(name for team in teams for name in team.node_sets), *in_use.node_sets}
    sets |= named & defined_node_sets(previous).keys()
    names = {*sets, *(name for name in named if name.startswith(NODE_SET_PREFIX))}
    definitions = (syntax.line({"NodeSet": n, "Feature": n.removeprefix(NODE_SET_PREFIX)}) for n in sorted(names))
    return [*sorted(spare_nodes.lines(site, of_teams)), *definitions, *lines]


def _gres_conf(site: Site, teams: Collection[Team], previous: str, in_use: InUse) -> list[str]:
    declared = {name: args for team in teams for name, args in team.node_sets.items()}
    leaving = tuple(f"NodeName={name}-[" for name in in_use.node_sets if name not in declared)
    kept = [line.text for line in parsing.lines(previous) if line.text.startswith(leaving)]
    return [*nodes.gres_lines(site, dict(sorted(declared.items()))), *kept]


def has_unprivileged_sets(teams: Iterable[Team]) -> bool:
    return any(args.profile == "unprivileged" for team in teams for args in team.node_sets.values())


def files(site: Site, teams: Collection[Team], previous: Mapping[str, str], in_use: InUse) -> dict[str, str]:
    names = profiles.MEMBERS_FILES
    needs_profiles = in_use.has_unprivileged_workers or has_unprivileged_sets(teams)
    found = {
        "slurm.conf": _slurm_conf(site, teams, previous.get(names["slurm.conf"], ""), in_use),
        "gres.conf": _gres_conf(site, teams, previous.get(names["gres.conf"], ""), in_use),
        "cgroup.conf": [],
    }
    for file in ("slurm.conf", "cgroup.conf") if needs_profiles else ():
        found[file].insert(0, f"Include {profiles.DIRECTORY}/{file}")
    return {names[file]: syntax.text([_NOTICE, *lines]) for file, lines in found.items()}
