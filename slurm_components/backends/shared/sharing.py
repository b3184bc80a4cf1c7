"""The ConfigMaps through which stacks share a cluster. Their contents are a stored format.

The cluster's stack publishes what teams need, and creates the ConfigMap of the files that Slurm includes for them.
Each team declares its members in one of its own, from which the agent fills those files.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from slurm_components.agent.duties import members as members_duty
from slurm_components.agent.protocol import DECLARATIONS, SHARES_LABEL, TEAM_LABEL
from slurm_components.backends.shared import sssd
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.backends.slinky_images import keys
from slurm_components.kube.manifests import checksum, compact
from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.inputs import Input, derive
from slurm_components.model.mounts import Mount
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS, Declared, Stack
from slurm_components.model.teams import Team
from slurm_components.slurmconf import members, partitions, syntax

PARTITION_LINES = "partitions.conf"

_FOR_WORKERS = {"images", "slurm_version", "mounts", "hooks", "sssd", "pyxis", "dcgm", "priority_class", "mig_strategy"}
_FOR_TEAMS = _FOR_WORKERS | {
    *("operator", "operator_version", "cluster_name", "names", "slurm_conf", "cgroup_conf"),
    *("external_members", "external_node_sets", "external_partitions", "wait", "homes", "partition_defaults"),
}
_OF_MOUNTS = Mount.model_fields.keys() - {"size", "storage_class", "access_modes"}
"""To a team, a claim of the cluster's is one that exists."""
_OF_NODE_SETS = {
    *("replicas", "daemon_set", "host_network", "profile", "gpus", "features", "memory", "slurm_version"),
    *("retire", "object_name", "cpus", "node_names"),
}

M = TypeVar("M", bound=Model)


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


def published(stack: Stack) -> "Input[str]":
    """What a team's workers take from the cluster, and what rules must know. It names secrets, and holds none."""
    given, directory = stack.cluster, sssd.slot(stack)
    cluster = _dump(given, _FOR_TEAMS - {"hooks", "sssd", "priority_class"}) | compact(
        {
            "slurm_version": given.version,
            "mounts": {name: _dump(mount, _OF_MOUNTS) for name, mount in given.mounts.items()},
            "slurm_key": _secret(keys.slurm_key(stack).reference),
            "hooks": _dump(given.hooks, {"start"}),
            "sssd": directory and given.sssd and {"conf": _secret(directory.reference), "ca": given.sssd.ca},
            "priority_class": given.priority_class and given.priority_class.name,
            "controller": _dump(given.controller, {"image"}),
            "accounting": bool(given.accounting),
        }
    )
    sections = {
        "node_sets": {name: _dump(args, _OF_NODE_SETS) for name, args in stack.node_sets.items()},
        "partitions": {name: _dump(args) for name, args in stack.partitions.items()},
        "qos": {name: {} for name in stack.qos},
        "accounts": {name: {} for name in stack.accounts},
        "groups": {name: {"gid": args.gid} for name, args in stack.groups.items()},
    }
    return _as_json({"cluster": cluster, **sections})


def _understood(model: type[M], fields: Json) -> tuple[M, bool]:
    """Also whether that is all of it. A newer release may have written fields that this one does not know."""
    kept = dict(fields)
    while True:
        try:
            return model.model_validate(kept, context={"folder": None}), kept == fields
        except ValidationError as failure:
            if not (unknown := {error["loc"][0] for error in failure.errors() if error["loc"]} & kept.keys()):
                raise
            kept = {key: value for key, value in kept.items() if key not in unknown}


def _members(data: Mapping[str, Any], section: str) -> Json:
    return {name: _understood(SECTIONS[section].model, fields)[0] for name, fields in data.get(section, {}).items()}


def read_published(name: str, namespace: str, text: str) -> Declared:
    """Raises ValueError if this release of the library cannot read it. A team's workers must lack none of it."""
    data = json.loads(text)
    cluster = ClusterArgs.model_validate({**data.get("cluster", {}), "namespace": namespace}, context={"folder": None})
    sections: Json = {section: _members(data, section) for section in SECTIONS}
    return Declared(name, cluster, **sections)


def read_team(team_id: str, text: str) -> Team:
    """Raises ValueError if it is damaged."""
    data = json.loads(text)
    newer = [name for name, fields in data.get("node_sets", {}).items() if not _understood(NodeSetArgs, fields)[1]]
    return Team(team_id, str(data.get("stack")), _members(data, "node_sets"), _members(data, "partitions"), newer)


def settings_checksum(cluster: ClusterArgs) -> str:
    return str(checksum(_dump(cluster, _FOR_WORKERS)))


def _config_map(stack: Stack, name: str, data: Json, **labels: str) -> Json:
    body = manifest(stack, "v1", "ConfigMap", name, data=data)
    body["metadata"]["labels"] = {SHARES_LABEL: stack.name, **labels}
    return body


def declaration(stack: Stack, team: Team, cluster: Stack) -> Object:
    """`cluster` is what the cluster's own stack has published."""
    sets = {name: _dump(args) for name, args in team.node_sets.items()}
    for fields in sets.values():
        fields.get("container", {}).pop("env", None)  # nobody else needs it, and it may hold credentials
    sections = {"node_sets": sets, "partitions": {name: _dump(args) for name, args in team.partitions.items()}}
    data = {DECLARATIONS: _as_json({"stack": team.stack, **sections}), PARTITION_LINES: partition_text(team) or "\n"}
    data |= members.teams_files(cluster, team)
    body = _config_map(stack, f"{stack.name}-team-{team.id}", data, **{TEAM_LABEL: team.id})
    return Object("team", body, Stage.CONFIGURATION)


def partition_text(team: Team | Stack) -> str:
    return syntax.text(partitions.partition_line(name, args) for name, args in team.partitions.items())


def objects(stack: Stack) -> Iterator[Object]:
    if stack.serves_members:
        empty = members_duty.files([], {}, {}, members_duty.InUse())
        yield Object(
            "members", _config_map(stack, files_name(stack.name), empty), Stage.CONFIGURATION, ignore=("data",)
        )
    if stack.cluster.external_members:
        # After slurmctld, so that no team's worker is ever newer than it.
        body = _config_map(stack, published_name(stack.name), {DECLARATIONS: published(stack)})
        yield Object("published", body, Stage.SLURMRESTD)
