"""Reads this back end's objects, live or planned."""

from slurm_components.agent import protocol
from slurm_components.agent.protocol import CLUSTER_LABEL, NODE_SET_LABEL, TEAM_LABEL
from slurm_components.backends.shared import pod_views
from slurm_components.backends.shared.labels import SETTINGS_ANNOTATION
from slurm_components.backends.slinky_images.daemons import PROFILE_VOLUME
from slurm_components.kube import field_managers
from slurm_components.kube.manifests import ByKind, dig
from slurm_components.kube.workloads import Rollout
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.model.versions import VERSION_ANNOTATION, version_in
from slurm_components.rules.views import ClusterView, ControllerView, NodeSetView, PodView
from slurm_components.slurmconf import parsing

WORKER_KINDS = ("StatefulSet", "DaemonSet")


def label(item: Json | None, key: str) -> str:
    return str(dig(item, "metadata", "labels", key) or "")


def is_plain(item: Json) -> bool:
    return bool(label(item, CLUSTER_LABEL))


def conf(config_map: Json | None) -> str:
    return str(dig(config_map, "data", "slurm.conf") or "")


def _container(workload: Json | None) -> Json:
    containers: list[Json] = dig(workload, "spec", "template", "spec", "containers") or [{}]
    return containers[0]


def worker_containers(workload: Json) -> list[Json]:
    return [_container(workload)]


def _volume(pod: Json | None, name: str) -> Json:
    return next((each for each in dig(pod, "spec", "volumes") or [] if dig(each, "name") == name), {})


def state_claim(slurmctld: Json | None) -> object:
    """None if the state is not kept. In a move from an operator, the StatefulSet may still be the operator's."""
    if slurmctld and dig(slurmctld, "spec", "volumeClaimTemplates"):
        return f"statesave-{slurmctld['metadata']['name']}-0"
    return _volume(dig(slurmctld, "spec", "template"), "statesave").get("persistentVolumeClaim", {}).get("claimName")


def _version(workload: Json | None) -> str | None:
    stated = dig(workload, "spec", "template", "metadata", "annotations", VERSION_ANNOTATION)
    return version_in(dig(_container(workload), "image") or "") or stated


def _controller(config_map: Json, slurmctld: Json | None) -> ControllerView:
    fixed: dict[tuple[str | int, ...], object] = {}
    if name := parsing.parse(conf(config_map), ()).settings.get("ClusterName"):
        fixed["cluster_name",] = name[0]
    if slurmctld:
        fixed["controller", "state", "claim"] = state_claim(slurmctld)
    image = dig(_container(slurmctld), "image") or ""
    return ControllerView(conf(config_map), image, image.replace("slurmctld", "slurmd"), fixed)


def _rolls(item: Json) -> bool:
    """Whether outdated workers get replaced: by the agent, or in a portal's set by Kubernetes."""
    by_kubernetes = dig(item, "spec", "updateStrategy", "type") == "RollingUpdate"
    return by_kubernetes or bool(dig(item, "metadata", "annotations", protocol.MAX_UNAVAILABLE))


def _node_set(kind: str, item: Json) -> NodeSetView:
    rollout, claims = Rollout.read(item), item["spec"].get("volumeClaimTemplates") or []
    return NodeSetView(
        key=(kind, item["metadata"]["name"]),
        name=label(item, NODE_SET_LABEL),
        controller=label(item, CLUSTER_LABEL),
        image=dig(_container(item), "image") or "",
        replicas=dig(item, "spec", "replicas"),
        is_on_every_machine=kind == "DaemonSet",
        wanted=rollout.wanted,
        is_rolling=rollout.updated < rollout.present,
        is_replaced=_rolls(item),
        team=label(item, TEAM_LABEL) or None,
        shared_settings=dig(item, "metadata", "annotations", SETTINGS_ANNOTATION),
        scaled_by=field_managers.scaler(item),
        claims={claim["metadata"]["name"]: {"volumeMode": "Filesystem", **claim["spec"]} for claim in claims},
        mount_paths=pod_views.mount_paths(_container(item)),
    )


def node_sets(objects: ByKind) -> list[NodeSetView]:
    workloads = ((kind, item) for kind in WORKER_KINDS for item in objects.get(kind, {}).values())
    return [_node_set(kind, item) for kind, item in workloads if label(item, NODE_SET_LABEL)]


def read(stack: Stack, objects: ByKind) -> ClusterView:
    names, sets = stack.names, objects.get("StatefulSet", {})
    config_map, slurmctld = objects.get("ConfigMap", {}).get(names.slurm_conf[1]), sets.get(names.slurmctld)
    return ClusterView(
        controller=_controller(config_map, slurmctld) if config_map and is_plain(config_map) else None,
        versions={"slurmctld": _version(slurmctld), "slurmdbd": _version(sets.get(names.slurmdbd))},
        node_sets=node_sets(objects),
    )


def read_pod(pod: Json) -> PodView | None:
    if not is_plain(pod):
        return None
    daemon, owner = label(pod, "app.kubernetes.io/name"), label(pod, "app.kubernetes.io/instance")
    profile = dig(_volume(pod, PROFILE_VOLUME), "configMap", "name") or ""
    return pod_views.view(pod, "none", daemon, owner, protocol.node_name(pod), profile.endswith("-unprivileged"))
