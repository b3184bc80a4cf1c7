"""Reads a cluster for the stack that owns it, or for a team's stack."""

from dataclasses import dataclass, replace

from slurm_components import backends
from slurm_components.agent.duties.members import OWNER
from slurm_components.agent.protocol import PREFIX, TEAM_LABEL
from slurm_components.backends import teams
from slurm_components.backends.shared import agent, sharing
from slurm_components.backends.shared.objects import Object
from slurm_components.findings import Finding
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.kube.target import Target
from slurm_components.live import members, moves, reading
from slurm_components.live.snapshot import LiveObjects, snapshot_of
from slurm_components.model.stack import Declared, Stack
from slurm_components.model.teams import Team
from slurm_components.rules.sharing import OutsideMember
from slurm_components.rules.snapshot import ForeignObject, Ledger, Run, Snapshot, fingerprints
from slurm_components.rules.views import ControllerView
from slurm_components.slurmconf import members as member_files


@dataclass(frozen=True)
class Inspection:
    kube: Kube
    stack: Stack
    """With what the live cluster adds to it."""
    objects: list[Object]
    found: LiveObjects
    snapshot: Snapshot
    cluster: Declared | None = None
    """The declarations of the cluster's own stack, if others share the cluster."""
    holder: str = OWNER
    """Of this stack's names: `OWNER`, or a team's id."""

    @property
    def notebook(self) -> str:
        """The ConfigMap on which the stack keeps notes from one `up` to the next."""
        return str(self.objects[0].name) if self.stack.existing else self.stack.names.ledger

    def note(self, subject: str) -> set[str]:
        """As it was when this run began."""
        notes = dig(self.found.get("ConfigMap", self.notebook), "metadata", "annotations") or {}
        return set(notes.get(f"{PREFIX}/{subject}", "").split())

    def membership_now(self) -> tuple[LiveObjects, Snapshot, members.Membership]:
        """Others may have come or gone since this run began."""
        found = reading.read_members(self.kube, self.stack)
        snapshot = snapshot_of(self.stack, [], found, self.snapshot.run)
        if self.holder == OWNER:
            snapshot = replace(snapshot, planned=self.snapshot.planned)
        return found, snapshot, members.read_membership(self.stack, found, snapshot)

    def findings(self) -> list[Finding]:
        return (teams.check_team if self.stack.existing else backends.check_live)(self.stack, self.snapshot)


def inspect_own(
    target: Target, namespace: str, stack: Stack, objects: list[Object], run: Run, published: str | None
) -> Inspection:
    """`published` is the text that the stack would publish, if it is known. Without it, no outside line is kept."""
    kube = reading.connect(target, namespace, stack)
    found = reading.read_objects(kube, stack, objects)
    if not run.is_preview or stack.cluster.external_members:
        reading.require_essentials(stack, found)
    snapshot, wanted = snapshot_of(stack, objects, found, run), None
    if (running := backends.backend_of(stack).as_running(stack, snapshot)) is not stack:
        stack, objects = running, backends.plan(running)
        snapshot = snapshot_of(stack, objects, found, run)
    if published and (stack.cluster.external_members or found.shared):
        wanted = sharing.read_published(stack.name, namespace, published)
        membership = members.read_membership(stack, found, snapshot)
        if stack.cluster.external_members:
            live_image = [snapshot.live.controller.worker_image] if snapshot.live.controller else []
            listed, lines = members.with_upgrades(membership, wanted, live_image), membership.portal_lines
            stack = replace(stack, kept_lines=tuple(lines))
        else:
            # Those that came while it was on. A later line stops the run, as on any other cluster.
            listed = [member for member in membership.members if member.team or member.key in membership.registry.seen]
            known = {member.name for member in listed if member.kind == "Partition"}
            lines = [
                line for line in membership.portal_lines if known and member_files.partition_lines(line).keys() <= known
            ]
            stack = replace(stack, kept_lines=tuple(lines), has_remaining_members=bool(listed))
        present = {member.key for member in listed} | members.keys_of(stack)
        departed = {key: added_by for key, added_by in membership.registry.seen.items() if key not in present}
        shared = replace(members.as_sharing(membership, listed), portal_lines=lines, departed=departed)
        objects = backends.plan(stack)
        snapshot = replace(snapshot_of(stack, objects, found, run), sharing=shared)
    if snapshot.move:
        objects = list(moves.taking_over(snapshot.move, objects, found.objects))
    snapshot = reading.with_jobs_at_risk(kube, stack, found, snapshot)
    snapshot = reading.with_revoked(kube, stack, found, snapshot) if run.clusters else snapshot
    return Inspection(kube, stack, objects, found, snapshot, wanted if stack.serves_members else None)


def _published(kube: Kube, name: str) -> tuple[Declared, list[Team]]:
    config_maps = reading.shared_config_maps(kube, name)
    if not (published := members.published_in(config_maps, name, kube.namespace)):
        raise UnavailableError(
            f"namespace {kube.namespace!r} has no cluster {name!r} that takes members. Check both names, "
            "and ask for 'external_members: true' in the cluster's own stack."
        )
    return published, list(members.teams_in(config_maps))


def _likeliest(declared: Declared, stack: str, others: list[Team]) -> str:
    """The id of this stack's team, for a command that has no Pulumi state to ask."""
    named = [team for team in others if team.stack.rpartition("/")[2] == stack]
    sharing_names = [team for team in named if members.keys_of(team) & members.keys_of(declared)]
    return sharing_names[0].id if sharing_names else "new"


def _owners_members(membership: members.Membership, published: Declared, snapshot: Snapshot) -> list[OutsideMember]:
    held = membership.registry.owners_keys | members.keys_of(published)
    views = {view.name: view for view in snapshot.members if not view.team}
    found = []
    for kind, _, name in (key.partition("/") for key in sorted(held)):
        needs = published.partitions[name].members if kind == "Partition" and name in published.partitions else []
        found.append(
            OutsideMember(kind, name, OWNER, needs=needs, node_set=views.get(name) if kind == "NodeSet" else None)
        )
    return found


def _as_its_own_cluster(snapshot: Snapshot, team: Team, earlier: Team | None) -> Snapshot:
    """The rules for removals and drift read a ledger and slurm.conf. A team's are its objects and its lines."""
    old, new = sharing.partition_text(earlier) if earlier else "", sharing.partition_text(team)
    own = frozenset(view.object_name for view in snapshot.members if view.team == team.id)
    return replace(
        snapshot,
        ledger=Ledger(snapshot.run.stack, lines=fingerprints(old), node_sets=own),
        live=replace(snapshot.live, controller=ControllerView(old, "", "", {})),
        planned=replace(snapshot.planned, controller=ControllerView(new, "", "", {})),
    )


def inspect_joined(target: Target, namespace: str, declared: Declared, run: Run, team_id: str | None) -> Inspection:
    assert declared.existing
    published, others = _published(Kube(target, namespace), declared.name)
    team = Team(team_id or _likeliest(declared, run.stack, others), run.stack, declared.node_sets, declared.partitions)
    stack = teams.team_stack(published, team, declared.existing)
    kube, objects = reading.connect(target, namespace, stack), teams.plan_team(stack, team, published)
    found = reading.read_objects(kube, stack, objects)
    reading.require_essentials(stack, found)
    if not found.get("ConfigMap", stack.names.of(agent.STATUS)):
        raise UnavailableError(
            f"cluster {stack.name!r} has no agent to take up members. Ask for an up of its own stack with this release."
        )
    unplanned = snapshot_of(stack, [], found, run)
    membership = members.read_membership(stack, found, unplanned)
    listed = [*_owners_members(membership, published, unplanned), *(m for m in membership.members if m.team != team.id)]
    earlier = next((each for each in membership.teams if each.id == team.id), None)
    shared = replace(
        members.as_sharing(membership, listed), teams=[each for each in membership.teams if each is not earlier]
    )
    taken = [
        ForeignObject(item.owner, item.kind, item.name, is_another_members=True)
        for item in objects
        if item.is_main and (live := found.get(item.kind, item.name))
        if dig(live, "metadata", "labels", TEAM_LABEL) != team.id
    ]
    snapshot = replace(snapshot_of(stack, objects, found, run), sharing=shared, foreign_objects=taken)
    snapshot = reading.with_jobs_at_risk(kube, stack, found, _as_its_own_cluster(snapshot, team, earlier))
    return Inspection(kube, stack, objects, found, snapshot, published, team.id)
