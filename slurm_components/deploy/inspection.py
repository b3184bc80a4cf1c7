"""Reads a cluster for the stack that owns it, or for a team's stack."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from slurm_components import backends
from slurm_components.backends import teams
from slurm_components.backends.common import sharing
from slurm_components.backends.common.labels import TEAM_LABEL
from slurm_components.backends.common.objects import Object
from slurm_components.deploy import members, survey
from slurm_components.deploy.snapshot import Survey, snapshot_of
from slurm_components.findings import Finding
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import PREFIX, dig
from slurm_components.kube.target import Target
from slurm_components.model.site import Declared, Site
from slurm_components.model.teams import Team
from slurm_components.rules.sharing import OWNER, OutsideMember
from slurm_components.rules.snapshot import Ledger, Run, Snapshot, fingerprints
from slurm_components.rules.views import ControllerView
from slurm_components.slurmconf import members as member_files


@dataclass(frozen=True)
class Inspection:
    kube: Kube
    site: Site
    """With what the live cluster adds to it."""
    objects: list[Object]
    found: Survey
    snapshot: Snapshot
    cluster: Declared | None = None
    """The declarations of the cluster's own stack, if others share the cluster."""
    holder: str = OWNER
    """Of this stack's names: `OWNER`, or a team's id."""

    @property
    def _notebook(self) -> str:
        """The ConfigMap on which the stack keeps notes from one `up` to the next."""
        return str(self.objects[0].name) if self.site.existing else self.site.names.ledger

    def note(self, subject: str) -> set[str]:
        """As it was when this run began."""
        notes = dig(self.found.get("ConfigMap", self._notebook), "metadata", "annotations") or {}
        return set(notes.get(f"{PREFIX}/{subject}", "").split())

    def write_note(self, subject: str, words: Iterable[str]) -> None:
        notes = {f"{PREFIX}/{subject}": " ".join(sorted(words)) or None}
        self.kube.patch("ConfigMap", self._notebook, {"metadata": {"annotations": notes}})

    def findings(self) -> list[Finding]:
        return (teams.check_team if self.site.existing else backends.check_live)(self.site, self.snapshot)


def inspect_own(
    target: Target, namespace: str, site: Site, objects: list[Object], run: Run, published: str | None
) -> Inspection:
    """`published` is the text that the stack would publish, if it is known. Without it, no outside line is kept."""
    kube = survey.connect(target, namespace, site)
    found = survey.survey(kube, site, objects)
    if not run.is_preview or site.cluster.external_members:
        survey.require_essentials(site, found)
    snapshot, wanted = snapshot_of(site, objects, found, run), None
    if (running := backends.backend_of(site).as_running(site, snapshot)) is not site:
        site, objects = running, backends.plan(running)
        snapshot = snapshot_of(site, objects, found, run)
    if published and (site.cluster.external_members or found.shared):
        wanted = sharing.read_published(site.name, namespace, published)
        roster = members.read_roster(site, found, snapshot)
        if site.cluster.external_members:
            live_image = [snapshot.live.controller.worker_image] if snapshot.live.controller else []
            listed, lines = members.with_upgrades(roster, wanted, live_image), roster.portal_lines
            site = replace(site, kept_lines=tuple(lines))
        else:
            # Those that came while it was on. A later line stops the run, as on any other cluster.
            listed = [member for member in roster.members if member.team or member.key in roster.registry.seen]
            known = {member.name for member in listed if member.kind == "Partition"}
            lines = [
                line for line in roster.portal_lines if known and member_files.partition_lines(line).keys() <= known
            ]
            site = replace(site, kept_lines=tuple(lines), has_remaining_members=bool(listed))
        present = {member.key for member in listed} | members.keys_of(site)
        departed = {key: added_by for key, added_by in roster.registry.seen.items() if key not in present}
        shared = replace(members.as_sharing(roster, listed), portal_lines=lines, departed=departed)
        objects = backends.plan(site)
        snapshot = replace(snapshot_of(site, objects, found, run), sharing=shared)
    snapshot = survey.with_jobs_at_risk(kube, site, snapshot)
    return Inspection(kube, site, objects, found, snapshot, wanted if site.serves_members else None)


def _published(kube: Kube, name: str) -> tuple[Declared, list[Team]]:
    config_maps = survey.shared_config_maps(kube, name)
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


def _owners_members(roster: members.Roster, published: Declared, snapshot: Snapshot) -> list[OutsideMember]:
    held = roster.registry.owners_keys | members.keys_of(published)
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
    site = teams.team_site(published, team, declared.existing)
    kube, objects = survey.connect(target, namespace, site), teams.plan_team(site, team)
    found = survey.survey(kube, site, objects)
    survey.require_essentials(site, found)
    unplanned = snapshot_of(site, [], found, run)
    roster = members.read_roster(site, found, unplanned)
    listed = [*_owners_members(roster, published, unplanned), *(m for m in roster.members if m.team != team.id)]
    earlier = next((each for each in roster.teams if each.id == team.id), None)
    shared = replace(members.as_sharing(roster, listed), teams=[each for each in roster.teams if each is not earlier])
    taken = {
        item.owner: (item.kind, item.name)
        for item in objects
        if item.is_main
        and (live := found.get(item.kind, item.name))
        and dig(live, "metadata", "labels", TEAM_LABEL) != team.id
    }
    snapshot = replace(snapshot_of(site, objects, found, run), sharing=shared, foreign_objects=taken)
    snapshot = survey.with_jobs_at_risk(kube, site, _as_its_own_cluster(snapshot, team, earlier))
    return Inspection(kube, site, objects, found, snapshot, published, team.id)
