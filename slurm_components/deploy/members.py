"""Reads who has added what to a shared cluster, from raw objects."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from slurm_components.backends import site_of
from slurm_components.backends.common import sharing
from slurm_components.backends.common.configless import stock_images
from slurm_components.backends.common.labels import TEAM_LABEL
from slurm_components.deploy.snapshot import Survey
from slurm_components.kube import field_managers
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import PREFIX, dig
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Declared, Site
from slurm_components.model.teams import Team
from slurm_components.rules.live.drift import own_partition_lines
from slurm_components.rules.sharing import OWNER, OutsideMember, Sharing
from slurm_components.rules.snapshot import Snapshot, fingerprint
from slurm_components.rules.views import NodeSetView
from slurm_components.slurmconf import members, parsing, profiles, syntax
from slurm_components.slurmconf.partitions import NODE_SET_PREFIX

_ANNOTATION = f"{PREFIX}/registry"
_UNREADABLE = (ValueError, AttributeError, TypeError)


@dataclass(frozen=True)
class Registry:
    """What the stacks remember together, on the ConfigMap of the members' files."""

    holders: Mapping[str, str] = field(default_factory=dict)
    """Who holds each name, such as `Partition/vision`: `OWNER` or a team's id. The first to ask keeps it."""
    seen: Mapping[str, str] = field(default_factory=dict)
    """The outside members at the owner's last `up`, each with who added it."""
    images: Collection[str] = ()
    """The worker images that the cluster has used."""

    @property
    def owners_keys(self) -> set[str]:
        return {key for key, holder in self.holders.items() if holder == OWNER}

    def annotations(self) -> dict[str, str]:
        data = {"holders": self.holders, "seen": self.seen, "images": sorted(self.images)}
        return {_ANNOTATION: json.dumps(data, sort_keys=True)}


def keys_of(declared: Declared | Team) -> set[str]:
    return {*(f"NodeSet/{name}" for name in declared.node_sets), *(f"Partition/{name}" for name in declared.partitions)}


def _unreadable(name: str) -> UnavailableError:
    return UnavailableError(
        f"ConfigMap {name} is damaged, or a newer release of slurm-components wrote it. "
        "Upgrade the library, or have its stack run 'pulumi up --refresh'."
    )


def published_in(config_maps: Mapping[str, Json], cluster: str, namespace: str) -> Declared | None:
    name = sharing.published_name(cluster)
    try:
        text = dig(config_maps.get(name), "data", sharing.DECLARATIONS)
        return sharing.read_published(cluster, namespace, text) if text else None
    except _UNREADABLE:
        raise _unreadable(name) from None


def teams_in(config_maps: Mapping[str, Json]) -> Iterator[Team]:
    """Oldest first."""
    for name, item in sorted(config_maps.items(), key=lambda each: (each[1]["metadata"]["creationTimestamp"], each[0])):
        team_id, text = dig(item, "metadata", "labels", TEAM_LABEL), dig(item, "data", sharing.DECLARATIONS)
        try:
            if team_id and text:
                yield sharing.read_team(team_id, text)
        except _UNREADABLE:
            raise _unreadable(name) from None


def registry_in(config_map: Json | None) -> Registry:
    try:
        data = json.loads(dig(config_map, "metadata", "annotations", _ANNOTATION) or "{}")
        return Registry(data.get("holders", {}), data.get("seen", {}), data.get("images", ()))
    except _UNREADABLE:
        raise _unreadable(dig(config_map, "metadata", "name")) from None


def assign_names(holders: Mapping[str, str], teams: list[Team], portals: Collection[str]) -> dict[str, str]:
    """Each name stays with its holder while that declares it. A free one goes to the oldest team that asks."""
    declared = {team.id: keys_of(team) for team in teams}
    found = {key: holder for key, holder in holders.items() if holder == OWNER or key in declared.get(holder, ())}
    for team in teams:
        found = {key: team.id for key in declared[team.id] if key not in portals} | found
    return found


def _held(team: Team, holders: Mapping[str, str]) -> Team:
    return replace(
        team,
        node_sets={name: args for name, args in team.node_sets.items() if holders.get(f"NodeSet/{name}") == team.id},
        partitions={n: args for n, args in team.partitions.items() if holders.get(f"Partition/{n}") == team.id},
    )


@dataclass(frozen=True)
class Roster:
    """Everything that was added to the cluster from outside its own stack."""

    config_map: Json | None
    """That of the members' files."""
    registry: Registry
    published: Declared | None
    teams: list[Team]
    """Each with the members whose names it holds."""
    members: list[OutsideMember]
    portal_lines: list[str]
    """Those in the live slurm.conf."""
    portal_conf: str
    """Those, and the lines of the portal's ConfigMap."""

    @property
    def files(self) -> dict[str, str]:
        return dict(dig(self.config_map, "data") or {})

    @property
    def includes_profiles(self) -> bool:
        return profiles.DIRECTORY in self.files.get(profiles.MEMBERS_FILES["slurm.conf"], "")


def _portal_lines(snapshot: Snapshot, owners_partitions: Collection[str]) -> list[str]:
    """A line for a partition of the owner's is an edit of that partition, and no member."""
    added = [line for line in parsing.lines(snapshot.live.conf) if fingerprint(line.text) not in snapshot.ledger.lines]
    return [
        line.text
        for line in added
        if members.defined_node_sets(line.text) or members.partition_lines(line.text).keys() - set(owners_partitions)
    ]


def _partitions(conf: str, added_by: str) -> Iterator[OutsideMember]:
    features = members.defined_node_sets(conf)
    for name, line in members.partition_lines(conf).items():
        if name.upper() != "DEFAULT":
            needs = [features.get(each) or each.removeprefix(NODE_SET_PREFIX) for each in members.named_nodes(line)]
            yield OutsideMember("Partition", name, added_by, needs=needs)


def _of_team(team: Team, views: Mapping[tuple[str | None, str], NodeSetView]) -> Iterator[OutsideMember]:
    added_by = f"stack {team.stack}"
    for name in team.node_sets:
        yield OutsideMember("NodeSet", name, added_by, team.id, node_set=views.get((team.id, name)))
    for name, args in team.partitions.items():
        yield OutsideMember("Partition", name, added_by, team.id, needs=args.members)


def _of_portals(site: Site, found: Survey, snapshot: Snapshot, lines: list[str], file: str) -> Iterator[OutsideMember]:
    for view in snapshot.outsiders:
        if not view.team:
            added_by = field_managers.other_writer(found.objects[view.key[0]][view.object_name]) or "someone else"
            yield OutsideMember("NodeSet", view.name, added_by, node_set=view)
            yield from _partitions(own_partition_lines([view]), added_by)
    holder = found.get(*site.names.slurm_conf)
    yield from _partitions(
        syntax.text(lines), (holder and field_managers.other_writer(holder, last=True)) or "someone else"
    )
    if portal := site.cluster.external_partitions:
        yield from _partitions(file, f"ConfigMap {portal.config_map}")


def read_roster(site: Site, found: Survey, snapshot: Snapshot) -> Roster:
    """`snapshot` has the owner's ledger, and what the owner plans if this is the owner's run."""
    config_map = found.shared.get(sharing.files_name(site.name))
    registry, published = registry_in(config_map), published_in(found.shared, site.name, found.namespace)
    owners = [key.removeprefix("Partition/") for key in registry.owners_keys if key.startswith("Partition/")]
    # Lines on a cluster that the stack has never written are for `adopt`.
    lines = (
        _portal_lines(snapshot, {*owners, *(() if site.existing else site.partitions)}) if snapshot.ledger.stack else []
    )
    portal = site.cluster.external_partitions
    file = (portal and (found.external_partitions or {}).get(portal.key)) or ""
    # Once the owner has rewritten a portal's line, Kubernetes no longer knows who wrote it first.
    of_portals = [
        replace(member, added_by=registry.seen.get(member.key, member.added_by))
        for member in _of_portals(site, found, snapshot, lines, file)
    ]
    declared = list(teams_in(found.shared))
    holders = assign_names(registry.holders, declared, {member.key for member in of_portals if not member.node_set})
    teams = [_held(team, holders) for team in declared]
    views = {(view.team, view.name): view for view in snapshot.members}
    everyone = [*(member for team in teams for member in _of_team(team, views)), *of_portals]
    return Roster(
        config_map, replace(registry, holders=holders), published, teams, everyone, lines, syntax.text([*lines, file])
    )


def with_upgrades(roster: Roster, wanted: Declared, used_images: Collection[str] = ()) -> list[OutsideMember]:
    """The members, each with what it lacks of the cluster's settings `wanted`."""
    site, settings = site_of(wanted), sharing.settings_checksum(wanted.cluster)
    used = [*roster.registry.images, *used_images, stock_images.current(site)]
    declared = {name: args for team in roster.teams for name, args in team.node_sets.items()}
    needs_profiles = bool(site.unprivileged) or members.has_unprivileged_sets(roster.teams)

    def upgraded(member: OutsideMember, view: NodeSetView) -> OutsideMember:
        args = declared[member.name] if member.team else None
        follows = stock_images.is_stock(view.image, used) and not (args and (args.image or args.slurm_version))
        image = stock_images.current(site, "" if args else view.image)
        return replace(
            member,
            follows=follows,
            new_image=image if follows and image != view.image else None,
            new_settings=view.shared_settings != settings if args else needs_profiles and not view.has_profile_files,
        )

    return [upgraded(member, member.node_set) if member.node_set else member for member in roster.members]


def as_sharing(roster: Roster, listed: list[OutsideMember]) -> Sharing:
    defined = members.defined_node_sets(roster.files.get(profiles.MEMBERS_FILES["slurm.conf"], ""))
    sets = (member.name for member in listed if member.kind == "NodeSet")
    return Sharing(listed, roster.teams, roster.published, roster.portal_lines, {*defined, *sets})
