"""The writes that keep a shared cluster whole: the members' files, and the owner's fields of outside NodeSets.

They are not Pulumi's, since the engine would delete or recreate an object that is somebody else's. Each is
derived from the live objects alone and made under a `resourceVersion`, so stacks that run at once lose nothing.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from slurm_components.backends import site_of
from slurm_components.backends.common.conditions import Condition, RefusedError
from slurm_components.backends.common.configless import stock_images
from slurm_components.backends.common.objects import Stage
from slurm_components.backends.common.slurm_client import Slurm
from slurm_components.deploy import member_upgrades, members, survey
from slurm_components.deploy.inspection import Inspection
from slurm_components.deploy.members import Roster
from slurm_components.deploy.snapshot import Survey, snapshot_of
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import merge_patch
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.site import Declared
from slurm_components.model.teams import Team
from slurm_components.rules.sharing import OWNER
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import members as member_files
from slurm_components.slurmconf import parsing, profiles


@dataclass(frozen=True)
class _Look:
    """The cluster as it is now."""

    found: Survey
    snapshot: Snapshot
    roster: Roster


@dataclass
class MemberWrites:
    """One stack's part, during one `up`."""

    run: Inspection
    cluster: Declared
    """The cluster's own declarations: as planned in the owner's run, and else as published."""
    changed: set[tuple[str, str]] = field(default_factory=set)

    def _look(self) -> _Look:
        kube, site, before = self.run.kube, self.run.site, self.run.snapshot
        found = survey.survey_members(kube, site)
        snapshot = snapshot_of(site, [], found, before.run)
        if self.run.holder == OWNER:
            snapshot = replace(snapshot, planned=before.planned)
        return _Look(found, snapshot, members.read_roster(site, found, snapshot))

    def _busy_partitions(self, look: _Look) -> set[str]:
        """Of those that no team declares any more. If Slurm cannot say, all of them."""
        site, written = self.run.site, look.roster.files.get(profiles.MEMBERS_FILES["slurm.conf"], "")
        taken = {*look.roster.registry.holders, *(member.key for member in look.roster.members)}
        left = {name for name in member_files.partition_lines(written) if f"Partition/{name}" not in taken}
        left -= {*site.cluster.force_removal, *self.cluster.partitions}
        if not left or not look.found.get("Pod", site.names.controller_pod):
            return left if self.run.site.cluster.wait != "none" else set()
        try:
            return left & {
                name for job in Slurm(self.run.kube, site.names.controller_pod).jobs() for name in job.partitions
            }
        except UnavailableError:
            return left

    def _registry(self, roster: Roster, releases: bool) -> members.Registry:
        registry = roster.registry
        own = members.keys_of(self.run.site)
        if self.run.holder == OWNER:
            kept = {key: holder for key, holder in registry.holders.items() if holder != OWNER or not releases}
            live = self.run.snapshot.live.controller
            images = {*registry.images, stock_images.current(site_of(self.cluster)), live.worker_image if live else ""}
            # This run takes over slurm.conf, after which Kubernetes no longer says who added a line.
            at_first = {member.key: member.added_by for member in self.run.snapshot.sharing.members}
            seen = {member.key: at_first.get(member.key, member.added_by) for member in roster.members}
            registry = members.Registry(dict.fromkeys(own, OWNER) | kept, seen, images - {""})
        if lost := sorted(key for key in own if registry.holders.get(key) != self.run.holder):
            raise RefusedError(f"Someone else has just taken {', '.join(lost)}. Choose another name.")
        return registry

    def _files(self, look: _Look, teams: Collection[Team]) -> dict[str, str]:
        roster, workers = look.roster, [pod for pod in look.snapshot.pods if pod.daemon == "slurmd"]
        owners = roster.registry.owners_keys | members.keys_of(self.cluster)
        of_teams = [pod for pod in workers if pod.node_set and f"NodeSet/{pod.node_set}" not in owners]
        outside_sets = (member.name for member in roster.members if member.kind == "NodeSet")
        in_use = member_files.InUse(
            node_sets={*outside_sets, *(pod.node_set for pod in of_teams)},
            has_unprivileged_workers=any(pod.profile == "unprivileged" for pod in of_teams),
            partitions=self._busy_partitions(look),
            portal_lines=list(parsing.lines(roster.portal_conf)),
        )
        return member_files.files(site_of(self.cluster), teams, roster.files, in_use)

    def planned_files(self) -> dict[str, str]:
        """The members' files as they will be once this stack's declarations are written."""
        look, site, holder = self._look(), self.run.site, self.run.holder
        own = [] if holder == OWNER else [Team(holder, self.run.snapshot.run.stack, site.node_sets, site.partitions)]
        return self._files(look, [*(team for team in look.roster.teams if team.id != holder), *own])

    def write_files(self, releases: bool = False) -> None:
        """With `releases`, the owner gives up the names that it no longer declares."""
        look = self._look()
        if not (roster := look.roster).config_map:  # before the owner's first `up` has written it
            return
        files = self._files(look, roster.teams)
        wanted = merge(
            roster.config_map,
            {"data": files, "metadata": {"annotations": self._registry(roster, releases).annotations()}},
        )
        self._patch("ConfigMap", roster.config_map, wanted)

    def _patch(self, kind: str, live: Json, wanted: Json) -> None:
        if changes := merge_patch(live, wanted):
            unchanged = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}}
            self.run.kube.patch(kind, live["metadata"]["name"], merge(changes, unchanged))

    def mount_profiles(self) -> str | None:
        """Running workers would die of the first unprivileged set's `Include`, unless they have its file."""
        look, site = self._look(), self.run.site
        is_included = look.roster.includes_profiles or profiles.DIRECTORY in look.snapshot.live.conf
        if is_included or not site.unprivileged:
            return None
        workers = look.snapshot.pods_of("slurmd")
        views = [member.node_set for member in look.roster.members if member.node_set]
        for view in views:
            if not view.has_profile_files:
                live = look.found.objects[view.key[0]][view.object_name]
                self._patch(view.key[0], live, member_upgrades.with_profile_files(site, live))
        lacking = [pod.name for view in views for pod in workers.get(view.object_name, []) if not pod.profile]
        return f"{', '.join(lacking[:5])} must be replaced, once the jobs there have ended" if lacking else None

    def upgrade(self) -> None:
        """To what is published, which is only ever a version that slurmctld has. A team upgrades only its own."""
        look = self._look()
        if not (published := look.roster.published) or not self.run.site.cluster.external_members:
            return
        for member in members.with_upgrades(look.roster, published):
            is_due = (member.new_image or member.new_settings) and self.run.holder in (OWNER, member.team)
            if is_due and (view := member.node_set):
                live = look.found.objects[view.key[0]][view.object_name]
                self._patch(view.key[0], live, member_upgrades.upgraded(self.run.site, look.roster, member, live))
                self.changed.add(view.key)

    def unsettled(self) -> str | None:
        """Only the sets that this `up` has changed, so that a team's own trouble does not fail it."""
        views = self._look().snapshot.members if self.changed else []
        return next(
            (f"{view.name} is rolling out" for view in views if view.key in self.changed and not view.is_settled), None
        )

    def first_conditions(self, stage: Stage) -> Iterator[Condition]:
        """Those that come before the back end's own, after each stage."""
        files = "the members' files to be written"
        if stage == Stage.NAMESPACE:
            yield Condition(f"outside workers to get {profiles.DIRECTORY}", self.mount_profiles, wait="none")
        # The owner takes its names before it writes any, and a team's are in its declaration.
        if stage == Stage.CONFIGURATION or (stage == Stage.NAMESPACE and self.run.holder == OWNER):
            yield Condition(files, self.write_files, wait="none")
        if stage == Stage.MEMBERS:
            yield Condition("the outside NodeSets to be upgraded", self.upgrade, wait="none")
            if self.run.holder == OWNER:
                yield Condition(files, lambda: self.write_files(releases=True), wait="none")

    def last_conditions(self, stage: Stage) -> Iterator[Condition]:
        if stage == Stage.MEMBERS:
            yield Condition("the outside workers", self.unsettled, wait="workers")
