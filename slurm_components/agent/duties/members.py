"""Writes the files that Slurm includes for the members that teams and portals add.

Each line holds whatever exists, so the files stay valid when somebody leaves.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import protocol
from ..actions import NotYetError, Patch, Plan, Step
from ..observation import Observation
from ..protocol import WORKING, Json, Note
from ..workers import name_and_owner

FILES = {"slurm.conf": "members.conf", "gres.conf": "members-gres.conf", "cgroup.conf": "members-cgroup.conf"}
"""What each of Slurm's files includes. A team's ConfigMap has its own lines under the first two names."""
REGISTRY = f"{protocol.PREFIX}/registry"
"""On the ConfigMap of these files. Its `holders` say who has each name, such as `Partition/vision`."""
OWNER = "the cluster's own stack"
PROFILE_DIRECTORY = "/etc/slurm-profile"

_NOTICE = "# Written by slurm-components from what teams declare. An edit will be lost."


class Team(NamedTuple):
    id: str
    keys: Collection[str]
    has_unprivileged_workers: bool
    files: Mapping[str, str]
    """Empty if a release wrote the declaration that put its lines straight into the cluster's files."""


class InUse(NamedTuple):
    """What must stay in the files although no team declares it."""

    node_sets: Collection[str] = ()
    """Those of portals, and those of departed teams that still have workers."""
    partitions: Collection[str] = ()
    """Those that still have jobs."""
    other_lines: str = ""
    """slurm.conf, and a portal's file."""


def _keys(declarations: Json) -> set[str]:
    sections = (("NodeSet", "node_sets"), ("Partition", "partitions"))
    return {f"{kind}/{name}" for kind, section in sections for name in declarations.get(section, ())}


def team_of(config_map: Json) -> Team:
    data = config_map["data"]
    declarations = json.loads(data[protocol.DECLARATIONS])
    is_unprivileged = any(each.get("profile") == "unprivileged" for each in declarations["node_sets"].values())
    own = {name: data[name] for name in FILES.values() if name in data}
    return Team(config_map["metadata"]["labels"][protocol.TEAM_LABEL], _keys(declarations), is_unprivileged, own)


def _named(key: str, text: str) -> dict[str, str]:
    """The lines that begin with this key, by its value."""
    return {match[1]: match[0].strip() for match in re.finditer(rf'(?im)^\s*{key}\s*=\s*"?([^\s"#]+).*', text)}


def assign_names(
    holders: Mapping[str, str], teams: Sequence[Team], owners: Collection[str], conf: str
) -> dict[str, str]:
    """Each name stays with its holder while that declares it. A free one goes to the oldest team that asks."""
    declared = {team.id: team.keys for team in teams}
    found = dict.fromkeys(owners, OWNER) | {key: by for key, by in holders.items() if key in declared.get(by, ())}
    taken = {f"Partition/{name}" for name in _named("PartitionName", conf)}
    for team in teams:
        found = {key: team.id for key in team.keys if key not in taken} | found
    return found


def _key_of(line: str) -> str:
    """Of the member that a line is for. Empty for a line of gres.conf that names machines."""
    if match := re.match(r"PartitionName=(\S+)", line):
        return f"Partition/{match[1]}"
    match = re.match(r"NodeName=(\S+?)(?:-|_spare)\[0-", line)
    return f"NodeSet/{match[1]}" if match else ""


def _teams_lines(file: str, teams: Sequence[Team], holders: Mapping[str, str], previous: str) -> list[str]:
    lines = (
        line
        for team in teams
        for line in team.files.get(file, previous).splitlines()
        if line.startswith(("NodeName=", "PartitionName="))
        if not _key_of(line) or holders.get(_key_of(line)) == team.id
    )
    return list(dict.fromkeys(lines))


def _named_nodes(lines: Iterable[str]) -> set[str]:
    found = (re.search(r'(?i)\sNodes\s*=\s*(?:"([^"]*)"|(\S+))', line) for line in lines)
    return {name.strip() for match in found if match for name in (match[2] or match[1]).split(",")}


def unheld_partitions(previous: Mapping[str, str], holders: Mapping[str, str], conf: str) -> dict[str, str]:
    """The lines of those that no team declares any more."""
    lines = _named("PartitionName", previous.get(FILES["slurm.conf"], ""))
    taken = {*holders, *(f"Partition/{name}" for name in _named("PartitionName", conf))}
    return {name: line for name, line in lines.items() if f"Partition/{name}" not in taken}


def files(
    teams: Sequence[Team], holders: Mapping[str, str], previous: Mapping[str, str], in_use: InUse
) -> dict[str, str]:
    old_conf, old_gres = (previous.get(FILES[name], "") for name in ("slurm.conf", "gres.conf"))
    left = unheld_partitions(previous, holders, in_use.other_lines).items()
    closed = [re.sub(r"(?i) State=\S+", "", line) + " State=DRAIN" for name, line in left if name in in_use.partitions]
    lines = sorted([*_teams_lines(FILES["slurm.conf"], teams, holders, old_conf), *closed])
    # A portal's line may name a NodeSet without the prefix. That name stays defined after the set is gone.
    by_others = _named_nodes(_named("PartitionName", in_use.other_lines).values())
    named = _named_nodes(lines) | (by_others - _named("NodeSet", in_use.other_lines).keys())
    held = {key.partition("/")[2] for key, holder in holders.items() if key.startswith("NodeSet/") and holder != OWNER}
    names = {*held, *in_use.node_sets, *(n for n in named if n.startswith("ns_") or n in _named("NodeSet", old_conf))}
    leaving = {f"NodeSet/{name}" for name in in_use.node_sets if name not in held}
    found = {
        "slurm.conf": [
            *(line for line in lines if line.startswith("NodeName=")),
            *(f"NodeSet={name} Feature={name.removeprefix('ns_')}" for name in sorted(names)),
            *(line for line in lines if line.startswith("PartitionName=")),
        ],
        "gres.conf": [
            *_teams_lines(FILES["gres.conf"], teams, holders, old_gres),
            *(line for line in old_gres.splitlines() if _key_of(line) in leaving),
        ],
        "cgroup.conf": [],
    }
    if any(team.has_unprivileged_workers for team in teams) or (leaving and PROFILE_DIRECTORY in old_conf):
        for file in ("slurm.conf", "cgroup.conf"):
            found[file].insert(0, f"Include {PROFILE_DIRECTORY}/{file}")
    return {FILES[file]: "".join(f"{line}\n" for line in (_NOTICE, *own)) for file, own in found.items()}


def _teams(seen: Observation, holders: Mapping[str, str], instead: Team | None) -> list[Team]:
    """Oldest first. A team whose declaration cannot be read keeps the names and the lines that it has."""
    found = {}
    for metadata in sorted(
        seen.config_map_metadata.values(), key=lambda each: (each["creationTimestamp"], each["name"])
    ):
        labels = metadata.get("labels", {})
        if labels.get(protocol.SHARES_LABEL) == seen.settings.cluster and (team := labels.get(protocol.TEAM_LABEL)):
            found[team] = Team(team, [key for key, holder in holders.items() if holder == team], False, {})
            with suppress(AttributeError, KeyError, TypeError, ValueError):
                found[team] = team_of(seen.config_map(metadata["name"]) or {})
    return list((found | ({instead.id: instead} if instead else {})).values())


def _busy(seen: Observation, partitions: Collection[str]) -> Collection[str]:
    """If Slurm cannot say, all of them."""
    try:
        return {name for job in seen.jobs for name in job.partitions} if partitions else ()
    except NotYetError:
        return partitions


def wanted(seen: Observation, config_map: Json, instead: Team | None = None) -> tuple[dict[str, str], Json]:
    """The files and the registry. `instead` is a declaration that a team is about to write."""
    settings, previous = seen.settings, config_map.get("data") or {}
    registry = json.loads(config_map["metadata"].get("annotations", {}).get(REGISTRY, "{}"))
    published = json.loads(seen.data(f"{settings.cluster}-published").get(protocol.DECLARATIONS, "{}"))
    portal = (seen.declarations("declared") or {}).get("portal_file")
    conf = seen.data(f"{settings.controller}-config").get("slurm.conf", "")
    conf += f"\n{seen.data(portal[0]).get(portal[1], '')}" if portal else ""
    teams = _teams(seen, registry.get("holders", {}), instead)
    holders = assign_names(registry.get("holders", {}), teams, _keys(published), conf)
    with_workers = {pod["metadata"]["labels"].get(protocol.NODE_SET_LABEL) for pod in seen.worker_pods}
    node_sets = {name for name, owner in map(name_and_owner, seen.workloads) if owner}
    node_sets |= with_workers & _named("NodeSet", previous.get(FILES["slurm.conf"], "")).keys()
    in_use = InUse(node_sets, _busy(seen, unheld_partitions(previous, holders, conf)), conf)
    return files(teams, holders, previous, in_use), registry | {"holders": holders}


def plan(seen: Observation) -> Plan:
    if not (config_map := seen.config_map(f"{seen.settings.cluster}-members")):
        return Plan()
    metadata, (data, registry) = config_map["metadata"], wanted(seen, config_map)
    annotations = {REGISTRY: json.dumps(registry, sort_keys=True)}
    if config_map.get("data") == data and metadata.get("annotations", {}).items() >= annotations.items():
        return Plan()
    changes = {"data": data, "metadata": {"annotations": annotations, "resourceVersion": metadata["resourceVersion"]}}
    writing = Step([Patch("ConfigMap", metadata["name"], changes)])
    return Plan([writing], [Note(WORKING, "the members' files", "the agent is writing them", is_for_teams=True)])
