"""Reads who has added what to a shared cluster, from raw objects."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from slurm_components.agent.duties import members as members_duty
from slurm_components.agent.duties.members import OWNER
from slurm_components.agent.protocol import DECLARATIONS, TEAM_LABEL
from slurm_components.backends import stack_of
from slurm_components.backends.shared import sharing
from slurm_components.backends.slinky_images import outside_workers, stock_images
from slurm_components.kube import field_managers
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.live.snapshot import LiveObjects
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Declared, Stack
from slurm_components.model.teams import Team
from slurm_components.rules.live.drift import own_partition_lines
from slurm_components.rules.sharing import OutsideMember, Sharing
from slurm_components.rules.snapshot import Snapshot, fingerprint
from slurm_components.rules.views import NodeSetView
from slurm_components.slurmconf import members, parsing, profiles, syntax
from slurm_components.slurmconf.partitions import NODE_SET_PREFIX

_UNREADABLE = (ValueError, AttributeError, TypeError)


@dataclass(frozen=True)
class Registry:
    """What the agent and the owner's stack remember, on the ConfigMap of the members' files."""

    holders: Mapping[str, str] = field(default_factory=dict)
    """Who holds each name, such as `Partition/vision`: `OWNER` or a team's id. The first to ask keeps it."""
    seen: Mapping[str, str] = field(default_factory=dict)
    """The outside members at the owner's last `up`, each with who added it."""
    images: Collection[str] = ()
    """The worker images that the cluster has used."""

    @property
    def owners_keys(self) -> set[str]:
        return {key for key, holder in self.holders.items() if holder == OWNER}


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
        text = dig(config_maps.get(name), "data", DECLARATIONS)
        return sharing.read_published(cluster, namespace, text) if text else None
    except _UNREADABLE:
        raise _unreadable(name) from None


def teams_in(config_maps: Mapping[str, Json]) -> Iterator[Team]:
    """Oldest first."""
    for name, item in sorted(config_maps.items(), key=lambda each: (each[1]["metadata"]["creationTimestamp"], each[0])):
        team_id, text = dig(item, "metadata", "labels", TEAM_LABEL), dig(item, "data", DECLARATIONS)
        try:
            if team_id and text:
                yield sharing.read_team(team_id, text)
        except _UNREADABLE:
            raise _unreadable(name) from None


def registry_in(config_map: Json | None) -> Registry:
    try:
        data = json.loads(dig(config_map, "metadata", "annotations", members_duty.REGISTRY) or "{}")
        return Registry(data.get("holders", {}), data.get("seen", {}), data.get("images", ()))
    except _UNREADABLE:
        raise _unreadable(dig(config_map, "metadata", "name")) from None


def _held(team: Team, holders: Mapping[str, str]) -> Team:
    return replace(
        team,
        node_sets={name: args for name, args in team.node_sets.items() if holders.get(f"NodeSet/{name}") == team.id},
        partitions={n: args for n, args in team.partitions.items() if holders.get(f"Partition/{n}") == team.id},
    )


@dataclass(frozen=True)
class Membership:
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
        return profiles.DIRECTORY in self.files.get(members_duty.FILES["slurm.conf"], "")


def _portal_lines(snapshot: Snapshot, owners_partitions: Collection[str]) -> list[str]:
    """A line for a partition of the owner's is an edit of that partition, and no member."""
    added = [line for line in parsing.lines(snapshot.live.conf) if fingerprint(line.text) not in snapshot.ledger.lines]
    return [
        line.text
        for line in added
        if members.defined_node_sets(line.text) or members.partition_lines(line.text).keys() - set(owners_partitions)
    ]


def _settings(line: parsing.Line | None) -> dict[str, str]:
    return {key: value for key, value in (line.pairs[1:] if line else ()) if key.lower() != "nodes"}


def _partitions(conf: str, added_by: str) -> Iterator[OutsideMember]:
    features = members.defined_node_sets(conf)
    for name, line in members.partition_lines(conf).items():
        if name.upper() != "DEFAULT":
            needs = [features.get(each) or each.removeprefix(NODE_SET_PREFIX) for each in members.named_nodes(line)]
            yield OutsideMember("Partition", name, added_by, needs=needs, settings=_settings(line))


def _of_team(
    team: Team, views: Mapping[tuple[str | None, str], NodeSetView], lines: Mapping[str, parsing.Line]
) -> Iterator[OutsideMember]:
    added_by = f"stack {team.stack}"
    for name in team.node_sets:
        yield OutsideMember("NodeSet", name, added_by, team.id, node_set=views.get((team.id, name)))
    for name, args in team.partitions.items():
        yield OutsideMember(
            "Partition", name, added_by, team.id, needs=args.members, settings=_settings(lines.get(name))
        )


def _of_portals(
    stack: Stack, found: LiveObjects, snapshot: Snapshot, lines: list[str], file: str
) -> Iterator[OutsideMember]:
    for view in snapshot.outsiders:
        if not view.team:
            added_by = field_managers.other_writer(found.objects[view.key[0]][view.object_name]) or "someone else"
            yield OutsideMember("NodeSet", view.name, added_by, node_set=view)
            yield from _partitions(own_partition_lines([view]), added_by)
    holder = found.get(*stack.names.slurm_conf)
    yield from _partitions(
        syntax.text(lines), (holder and field_managers.other_writer(holder, last=True)) or "someone else"
    )
    if portal := stack.cluster.external_partitions:
        yield from _partitions(file, f"ConfigMap {portal.config_map}")


def read_membership(stack: Stack, found: LiveObjects, snapshot: Snapshot) -> Membership:
    """`snapshot` has the owner's ledger, and what the owner plans if this is the owner's run."""
    config_map = found.shared.get(sharing.files_name(stack.name))
    registry, published = registry_in(config_map), published_in(found.shared, stack.name, found.namespace)
    owners = [key.removeprefix("Partition/") for key in registry.owners_keys if key.startswith("Partition/")]
    # Lines on a cluster that the stack has never written are for `adopt`.
    lines = (
        _portal_lines(snapshot, {*owners, *(() if stack.existing else stack.partitions)})
        if snapshot.ledger.stack
        else []
    )
    portal = stack.cluster.external_partitions
    file = (portal and (found.external_partitions or {}).get(portal.key)) or ""
    # Once the owner has rewritten a portal's line, Kubernetes no longer knows who wrote it first.
    of_portals = [
        replace(member, added_by=registry.seen.get(member.key, member.added_by))
        for member in _of_portals(stack, found, snapshot, lines, file)
    ]
    declared = list(teams_in(found.shared))
    asking = [members_duty.Team(team.id, keys_of(team), False, {}) for team in declared]
    conf = syntax.text([snapshot.live.conf, file])
    holders = members_duty.assign_names(registry.holders, asking, keys_of(published) if published else (), conf)
    teams = [_held(team, holders) for team in declared]
    views = {(view.team, view.name): view for view in snapshot.members}
    in_force = members.partition_lines(dig(config_map, "data", members_duty.FILES["slurm.conf"]) or "")
    everyone = [*(member for team in teams for member in _of_team(team, views, in_force)), *of_portals]
    return Membership(
        config_map, replace(registry, holders=holders), published, teams, everyone, lines, syntax.text([*lines, file])
    )


def with_upgrades(membership: Membership, wanted: Declared, used_images: Collection[str] = ()) -> list[OutsideMember]:
    """The members, each with what it lacks of the cluster's settings `wanted`."""
    stack, settings = stack_of(wanted), sharing.settings_checksum(wanted.cluster)
    used = [*membership.registry.images, *used_images, stock_images.current(stack)]
    declared = {name: args for team in membership.teams for name, args in team.node_sets.items()}
    newer = {name for team in membership.teams for name in team.newer_node_sets}

    def upgraded(member: OutsideMember, view: NodeSetView) -> OutsideMember:
        args = declared[member.name] if member.team else None
        follows = stock_images.is_stock(view.image, used) and not (args and (args.image or args.slurm_version))
        image = stock_images.current(stack, "" if args else view.image)
        return replace(
            member,
            follows=follows,
            new_image=image if follows and image != view.image else None,
            new_settings=member.name not in newer
            and bool((args and view.shared_settings != settings) or outside_workers.missing(stack, view.mount_paths)),
        )

    return [upgraded(member, member.node_set) if member.node_set else member for member in membership.members]


def as_sharing(membership: Membership, listed: list[OutsideMember]) -> Sharing:
    defined = members.defined_node_sets(membership.files.get(members_duty.FILES["slurm.conf"], ""))
    sets = (member.name for member in listed if member.kind == "NodeSet")
    return Sharing(listed, membership.teams, membership.published, membership.portal_lines, {*defined, *sets})
