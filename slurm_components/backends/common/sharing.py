"""The ConfigMaps through which stacks share a cluster. Their contents are a stored format.

The cluster's stack publishes what teams need, and creates the ConfigMap of the files that Slurm includes
for them. Each team declares its members in one of its own.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from slurm_components.backends.common import sssd
from slurm_components.backends.common.configless import keys
from slurm_components.backends.common.labels import TEAM_LABEL
from slurm_components.backends.common.objects import Object, Stage, manifest
from slurm_components.kube.manifests import PREFIX, checksum, compact
from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.inputs import Input, derive
from slurm_components.model.plain_data import Json
from slurm_components.model.site import SECTIONS, Declared, Site
from slurm_components.model.teams import Team
from slurm_components.slurmconf import members, partitions, syntax

LABEL = f"{PREFIX}/shares"
"""On all of these ConfigMaps, with the cluster's name."""
DECLARATIONS, PARTITION_LINES = "declarations.json", "partitions.conf"

_FOR_WORKERS = {"images", "slurm_version", "mounts", "hooks", "sssd", "pyxis", "dcgm", "priority_class"}
_FOR_TEAMS = _FOR_WORKERS | {
    *("operator", "operator_version", "cluster_name", "names", "slurm_conf", "cgroup_conf", "mig_strategy"),
    *("external_members", "external_node_sets", "external_partitions", "wait"),
}
_OF_NODE_SETS = {
    *("replicas", "daemon_set", "host_network", "profile", "gpus", "features", "memory", "slurm_version"),
    *("retire", "object_name", "cpus"),
}


def published_name(cluster: str) -> str:
    return f"{cluster}-published"


def files_name(cluster: str) -> str:
    return f"{cluster}-members"


def _dump(model: Model, fields: set[str] | None = None) -> Json:
    return model.model_dump(include=fields, exclude_defaults=True, warnings=False)


def _as_json(value: Json) -> "Input[str]":
    """One value on a line, so that a preview shows just those that change."""
    return derive(lambda plain: json.dumps(plain, indent=1, sort_keys=True) + "\n", value)


def _secret(reference: Json) -> Json:
    return {"secret": reference["name"], "key": reference["key"]}


def published(site: Site) -> "Input[str]":
    """What a team's workers take from the cluster, and what rules must know. It names secrets, and holds none."""
    given, directory = site.cluster, sssd.slot(site)
    cluster = _dump(given, _FOR_TEAMS - {"hooks", "sssd", "priority_class"}) | compact(
        {
            "slurm_version": given.version,
            "slurm_key": _secret(keys.slurm_key(site).reference),
            "hooks": _dump(given.hooks, {"start"}),
            "sssd": directory and given.sssd and {"conf": _secret(directory.reference), "ca": given.sssd.ca},
            "priority_class": given.priority_class and given.priority_class.name,
            "controller": _dump(given.controller, {"image"}),
            "accounting": bool(given.accounting),
        }
    )
    sections = {
        "node_sets": {name: _dump(args, _OF_NODE_SETS) for name, args in site.node_sets.items()},
        "partitions": {name: _dump(args) for name, args in site.partitions.items()},
        "qos": {name: {} for name in site.qos},
        "accounts": {name: {} for name in site.accounts},
    }
    return _as_json({"cluster": cluster, **sections})


def _members(data: Mapping[str, Any], section: str) -> Json:
    model = SECTIONS[section].model
    return {
        name: model.model_validate(fields, context={"folder": None}) for name, fields in data.get(section, {}).items()
    }


def read_published(name: str, namespace: str, text: str) -> Declared:
    """Raises ValueError if this release of the library cannot read it."""
    data = json.loads(text)
    cluster = ClusterArgs.model_validate({**data.get("cluster", {}), "namespace": namespace}, context={"folder": None})
    sections: Json = {section: _members(data, section) for section in SECTIONS}
    return Declared(name, cluster, **sections)


def read_team(team_id: str, text: str) -> Team:
    """Raises ValueError if this release of the library cannot read it."""
    data = json.loads(text)
    return Team(team_id, str(data.get("stack")), _members(data, "node_sets"), _members(data, "partitions"))


def settings_checksum(cluster: ClusterArgs) -> str:
    return str(checksum(_dump(cluster, _FOR_WORKERS)))


def _config_map(site: Site, name: str, data: Json, **labels: str) -> Json:
    body = manifest(site, "v1", "ConfigMap", name, data=data)
    body["metadata"]["labels"] = {LABEL: site.name, **labels}
    return body


def declaration(site: Site, team: Team) -> Object:
    sets = {name: _dump(args) for name, args in team.node_sets.items()}
    for fields in sets.values():
        fields.get("container", {}).pop("env", None)  # nobody else needs it, and it may hold credentials
    sections = {"node_sets": sets, "partitions": {name: _dump(args) for name, args in team.partitions.items()}}
    data = {DECLARATIONS: _as_json({"stack": team.stack, **sections}), PARTITION_LINES: partition_text(team) or "\n"}
    body = _config_map(site, f"{site.name}-team-{team.id}", data, **{TEAM_LABEL: team.id})
    return Object("team", body, Stage.CONFIGURATION)


def partition_text(team: Team | Site) -> str:
    return syntax.text(partitions.partition_line(name, args) for name, args in team.partitions.items())


def objects(site: Site) -> Iterator[Object]:
    if site.serves_members:
        empty = members.files(site, [], {}, members.InUse())
        yield Object("members", _config_map(site, files_name(site.name), empty), Stage.CONFIGURATION, ignore=("data",))
    if site.cluster.external_members:
        # After slurmctld, so that no team's worker is ever newer than it.
        body = _config_map(site, published_name(site.name), {DECLARATIONS: published(site)})
        yield Object("published", body, Stage.SLURMRESTD)
