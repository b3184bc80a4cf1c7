"""Upgrades outside NodeSets. Only the owner's fields change.

No resource of Pulumi's stands for such an object, since the engine would delete or recreate what is somebody else's.
"""

import copy
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from slurm_components.agent.duties.members import REGISTRY
from slurm_components.backends import backend_of, stack_of, teams
from slurm_components.backends.shared import sharing
from slurm_components.backends.shared.conditions import Condition
from slurm_components.backends.shared.hooks import AFTER, BEFORE, Hook, holds_lines
from slurm_components.backends.shared.labels import SETTINGS_ANNOTATION, START_HOOKS_ANNOTATION
from slurm_components.backends.slinky_images import outside_workers, stock_images
from slurm_components.kube.manifests import compact, dig, merge_patch
from slurm_components.live import members, waits
from slurm_components.live.inspection import Inspection
from slurm_components.live.members import Membership
from slurm_components.model.names import ObjectKey
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack
from slurm_components.model.teams import ExistingClusterArgs
from slurm_components.rules.sharing import OutsideMember
from slurm_components.slurmconf import profiles

_OF_CONTAINER = ("imagePullPolicy", "volumeMounts", "command", "lifecycle", "resources")
_OF_POD = ("volumes", "initContainers", "imagePullSecrets", "priorityClassName")


def _copy_keys(source: Json, target: Json, keys: Collection[str]) -> None:
    for key in keys:
        target.pop(key, None)
    target |= {key: source[key] for key in keys if key in source}


def _with_shared_settings(stack: Stack, live: Json, rendered: Json) -> Json:
    """A team's NodeSet, with the fields that the cluster's settings reach taken from `rendered`."""
    item, containers = copy.deepcopy(live), backend_of(stack).worker_containers
    for source, target in zip(containers(rendered), containers(item), strict=False):
        _copy_keys(source, target, _OF_CONTAINER if target is containers(item)[0] else ("image", "imagePullPolicy"))
    source, target = rendered["spec"]["template"], item["spec"]["template"]
    _copy_keys(source["spec"], target["spec"], _OF_POD)
    annotations = target.setdefault("metadata", {}).get("annotations", {})
    _copy_keys(dig(source, "metadata", "annotations") or {}, annotations, [START_HOOKS_ANNOTATION])
    target["metadata"] |= {"annotations": annotations} if annotations else {}
    _copy_keys(rendered["spec"], item["spec"], ["ssh"] if "ssh" in rendered["spec"] else [])
    item["metadata"]["annotations"] |= {SETTINGS_ANNOTATION: sharing.settings_checksum(stack.cluster)}
    return item


def _completed(stack: Stack, live: Json) -> Json:
    item = copy.deepcopy(live)
    outside_workers.complete(stack, item, backend_of(stack).worker_containers(item)[0])
    return item


def _upgraded(stack: Stack, membership: Membership, member: OutsideMember, live: Json) -> Json:
    """The member's object `live`, with the image and the settings that it lacks."""
    item = copy.deepcopy(live)
    team = next((team for team in membership.teams if team.id == member.team), None)
    if member.new_settings and team and membership.published:
        alone = replace(team, node_sets={member.name: team.node_sets[member.name]}, partitions={})
        existing = ExistingClusterArgs(namespace=live["metadata"]["namespace"])
        teams_stack = teams.team_stack(membership.published, alone, existing)
        rendered = next(each for each in teams.worker_objects(teams_stack, alone) if each.is_main)
        if member.node_set and rendered.kind == member.node_set.key[0]:  # else the team is changing its kind
            # Completed first, for the variables, which are otherwise the team's own.
            item = _with_shared_settings(teams_stack, _completed(teams_stack, item), rendered.manifest)
    elif member.new_settings:
        item = _completed(stack, item)
    if member.new_image:
        backend_of(stack).worker_containers(item)[0]["image"] = member.new_image
    return item


@dataclass
class Upgrades:
    """Of one `up`. Each write is made under a `resourceVersion`, so stacks that run at once lose nothing."""

    live: Inspection
    changed: set[str] = field(default_factory=set)
    """The names of the objects."""

    def _patch(self, kind: str, item: Json, wanted: Json) -> None:
        if changes := merge_patch(item, wanted):
            unchanged = {"metadata": {"resourceVersion": item["metadata"]["resourceVersion"]}}
            self.live.kube.patch(kind, item["metadata"]["name"], merge(changes, unchanged))

    @cached_property
    def _membership(self) -> Membership:
        return self.live.membership_now()[2]

    @cached_property
    def _due(self) -> dict[str, OutsideMember]:
        """Towards what is published, which is only ever a version that slurmctld has. By the names of the objects."""
        published = self._membership.published
        listed = members.with_upgrades(self._membership, published) if published else []
        return {
            each.node_set.object_name: each
            for each in listed
            if each.node_set and (each.new_image or each.new_settings)
        }

    def _upgrade(self, key: ObjectKey, annotations: dict[str, str]) -> None:
        member = self._due.get(key[1])
        if item := self.live.kube.get(*key):
            wanted = _upgraded(self.live.stack, self._membership, member, item) if member else item
            self._patch(key[0], item, merge(wanted, compact({"metadata": compact({"annotations": annotations})})))
            self.changed.update([key[1]] if member else [])

    def of(self, key: ObjectKey, moments: Iterable[str], annotations: dict[str, str]) -> Hook:
        step = Condition(f"{key[1]} to be upgraded", partial(self._upgrade, key, annotations), wait="none")
        return Hook(f"upgrade/{key[0]}/{key[1]}", lambda item: item.is_main and item.name == key[1], moments, [step])

    def _mount_profiles(self) -> str | None:
        """Running workers would die of the first unprivileged set's `Include`, unless they have its file."""
        found, snapshot, membership = self.live.membership_now()
        if membership.includes_profiles or profiles.DIRECTORY in snapshot.live.conf:
            return None
        workers = snapshot.pods_of("slurmd")
        views = [member.node_set for member in membership.members if member.node_set]
        for view in (view for view in views if not view.has_profile_files):
            item = found.objects[view.key[0]][view.object_name]
            self._patch(view.key[0], item, _completed(self.live.stack, item))
        lacking = [pod.name for view in views for pod in workers.get(view.object_name, []) if not pod.profile]
        return f"{', '.join(lacking[:5])} must be replaced, once the jobs there have ended" if lacking else None

    def _follow_owner(self, key: ObjectKey) -> None:
        Upgrades(self.live, self.changed)._upgrade(key, {})

    def hooks(self) -> Iterator[Hook]:
        stack = self.live.stack
        mounting = Condition(f"outside workers to get {profiles.DIRECTORY}", self._mount_profiles, wait="none")
        steps = [waits.own_names(self.live), *[mounting] * bool(stack.unprivileged)]
        yield Hook("members", holds_lines, BEFORE, steps)
        # The owner may have upgraded since a team's run began.
        for each in self.live.snapshot.planned.node_sets if stack.existing else ():
            step = Condition(f"{each.name} to follow the cluster", partial(self._follow_owner, each.key), wait="none")
            yield self.of(each.key, AFTER, {})._replace(steps=[step])

    def remember(self) -> None:
        """For the owner's next `up`: who has added each outside member, and which images the cluster has used."""
        live, name = self.live, sharing.files_name(self.live.stack.name)
        if live.stack.existing or not live.cluster or not (item := live.kube.get("ConfigMap", name)):
            return
        registry, running = (
            json.loads(dig(item, "metadata", "annotations", REGISTRY) or "{}"),
            live.snapshot.live.controller,
        )
        images = {*registry.get("images", ()), stock_images.current(stack_of(live.cluster))}
        registry["images"] = sorted(filter(None, {*images, running.worker_image if running else ""}))
        registry["seen"] = {member.key: member.added_by for member in live.snapshot.sharing.members}
        annotations = {REGISTRY: json.dumps(registry, sort_keys=True)}
        self._patch("ConfigMap", item, merge(item, {"metadata": {"annotations": annotations}}))
