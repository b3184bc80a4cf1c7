"""What the object of an outside NodeSet becomes in an upgrade. Only the owner's fields change."""

import copy
from collections.abc import Collection
from dataclasses import replace

from slurm_components.backends import backend_of, teams
from slurm_components.backends.common import sharing
from slurm_components.backends.common.configless import daemons
from slurm_components.backends.common.labels import SETTINGS_ANNOTATION, START_HOOKS_ANNOTATION
from slurm_components.deploy.members import Roster
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.site import Site
from slurm_components.model.teams import ExistingClusterArgs
from slurm_components.rules.sharing import OutsideMember

_OF_CONTAINER = ("imagePullPolicy", "volumeMounts", "command", "lifecycle")
_OF_POD = ("volumes", "initContainers", "imagePullSecrets", "priorityClassName")


def _copy_keys(source: Json, target: Json, keys: Collection[str]) -> None:
    for key in keys:
        target.pop(key, None)
    target |= {key: source[key] for key in keys if key in source}


def _with_shared_settings(site: Site, live: Json, rendered: Json) -> Json:
    """A team's NodeSet, with the fields that the cluster's settings reach taken from `rendered`."""
    item, containers = copy.deepcopy(live), backend_of(site).worker_containers
    for source, target in zip(containers(rendered), containers(item), strict=False):
        _copy_keys(source, target, _OF_CONTAINER if target is containers(item)[0] else ("image", "imagePullPolicy"))
    source, target = rendered["spec"]["template"], item["spec"]["template"]
    _copy_keys(source["spec"], target["spec"], _OF_POD)
    annotations = target.setdefault("metadata", {}).get("annotations", {})
    _copy_keys(dig(source, "metadata", "annotations") or {}, annotations, [START_HOOKS_ANNOTATION])
    target["metadata"] |= {"annotations": annotations} if annotations else {}
    _copy_keys(rendered["spec"], item["spec"], ["ssh"] if "ssh" in rendered["spec"] else [])
    item["metadata"]["annotations"] |= {SETTINGS_ANNOTATION: sharing.settings_checksum(site.cluster)}
    return item


def with_profile_files(site: Site, live: Json) -> Json:
    item, parts = copy.deepcopy(live), daemons.with_profile(site)
    container = backend_of(site).worker_containers(item)[0]
    container |= merge(container, parts.container)
    item["spec"] = merge(item["spec"], {"template": {"spec": parts.pod}})
    return item


def upgraded(site: Site, roster: Roster, member: OutsideMember, live: Json) -> Json:
    """The member's object `live`, with the image and the settings that it lacks."""
    item = copy.deepcopy(live)
    team = next((team for team in roster.teams if team.id == member.team), None)
    if member.new_settings and team and roster.published:
        alone = replace(team, node_sets={member.name: team.node_sets[member.name]}, partitions={})
        existing = ExistingClusterArgs(namespace=live["metadata"]["namespace"])
        teams_site = teams.team_site(roster.published, alone, existing)
        rendered = next(each for each in teams.worker_objects(teams_site, alone) if each.is_main)
        if member.node_set and rendered.kind == member.node_set.key[0]:  # else the team is changing its kind
            item = _with_shared_settings(teams_site, item, rendered.manifest)
    elif member.new_settings:
        item = with_profile_files(site, item)
    if member.new_image:
        backend_of(site).worker_containers(item)[0]["image"] = member.new_image
    return item
