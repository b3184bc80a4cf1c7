"""Reads Slinky's objects, live or planned."""

from slurm_components.agent.protocol import MAX_UNAVAILABLE, TEAM_LABEL
from slurm_components.backends.plain import reading as plain
from slurm_components.backends.shared import pod_views
from slurm_components.backends.shared.labels import SETTINGS_ANNOTATION
from slurm_components.backends.slinky import admission
from slurm_components.kube import field_managers
from slurm_components.kube.manifests import ByKind, dig
from slurm_components.kube.workloads import Rollout
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.model.versions import VERSION_ANNOTATION, version_in
from slurm_components.rules.views import ClusterView, ControllerView, NodeSetView, PodView

NODE_NAME_LABEL = "nodeset.slinky.slurm.net/pod-hostname"
_DAEMONS = ("slurmctld", "slurmd", "slurmdbd", "slurmrestd", "login")


def slurm_name(node_set: Json) -> str:
    """What Slurm calls a NodeSet object."""
    return str((dig(node_set, "spec", "template", "spec", "hostname") or "").strip("-") or node_set["metadata"]["name"])


def controller_name(member: Json) -> str | None:
    name: str | None = dig(member, "spec", "controllerRef", "name")
    return name


def conf(controller: Json | None) -> str:
    return str(dig(controller, "spec", "extraConf") or "")


def state_claim(controller: Json | None) -> object:
    """None if the state is not kept."""
    given = dig(controller, "spec", "persistence") or {}
    own = f"statesave-{dig(controller, 'metadata', 'name')}-controller-0"
    return (given.get("existingClaim") or own) if given.get("enabled", True) else None


def rollout(workload: Json) -> Rollout:
    """Of a NodeSet object, or of the plain workload that stands for one."""
    found = Rollout.read(workload)
    return found._replace(wanted=dig(workload, "status", "desired") or 0) if controller_name(workload) else found


def worker_containers(item: Json) -> list[Json]:
    if not controller_name(item):
        return plain.worker_containers(item)
    return [item["spec"].setdefault(name, {}) for name in ("slurmd", "logfile")]


def _image(item: Json | None, daemon: str) -> str:
    return str(dig(item, "spec", daemon, "image") or "")


def _version(item: Json | None, daemon: str) -> str | None:
    stated = dig(item, "spec", "template", "metadata", "annotations", VERSION_ANNOTATION)
    return version_in(_image(item, daemon)) or stated


def _controller(item: Json) -> ControllerView:
    spec, metadata, image = item["spec"], item["metadata"], _image(item, "slurmctld")
    return ControllerView(
        conf=conf(item),
        image=image,
        worker_image=image.replace("slurmctld", "slurmd"),
        fixed={
            ("cluster_name",): spec.get("clusterName") or f"{metadata['namespace']}_{metadata['name']}",
            ("slurm_key",): spec.get("slurmKeyRef", {}).get("name"),
            ("jwt_key",): spec.get("jwtKeyRef") or spec.get("jwtHs256KeyRef"),
            ("controller", "state", "claim"): state_claim(item),
        },
        service={key: value for key, value in spec.get("service", {}).items() if value},
    )


def rolls(item: Json | None) -> bool:
    """Whether outdated workers get replaced at once: by the agent, or in a portal's set by the operator."""
    by_operator = dig(item, "spec", "updateStrategy", "type") in (None, "RollingUpdate")
    return by_operator or bool(dig(item, "metadata", "annotations", MAX_UNAVAILABLE))


def node_set(item: Json) -> NodeSetView:
    spec, counts = item["spec"], Rollout.read(item)
    is_daemon_set = spec.get("scalingMode") == "DaemonSet"
    return NodeSetView(
        key=("NodeSet", item["metadata"]["name"]),
        name=slurm_name(item),
        controller=controller_name(item),
        image=_image(item, "slurmd"),
        replicas=None if is_daemon_set else dig(spec, "replicas"),
        is_on_every_machine=is_daemon_set,
        wanted=dig(item, "status", "desired") or counts.wanted,
        is_rolling=counts.updated < counts.present,
        is_replaced=rolls(item),
        team=dig(item, "metadata", "labels", TEAM_LABEL),
        shared_settings=dig(item, "metadata", "annotations", SETTINGS_ANNOTATION),
        scaled_by=field_managers.scaler(item),
        own_partition=spec["partition"].get("config", "") if dig(spec, "partition", "enabled") else None,
        claims={claim["metadata"]["name"]: claim["spec"] for claim in spec.get("volumeClaimTemplates") or []},
        mount_paths=pod_views.mount_paths(spec.get("slurmd")),
        is_unprivileged=admission.LABEL in (dig(spec, "template", "metadata", "labels") or {}),
    )


def read(stack: Stack, objects: ByKind) -> ClusterView:
    controller = objects.get("Controller", {}).get(stack.names.controller)
    accounting = objects.get("Accounting", {}).get(stack.names.accounting)
    return ClusterView(
        controller=_controller(controller) if controller else None,
        versions={"slurmctld": _version(controller, "slurmctld"), "slurmdbd": _version(accounting, "slurmdbd")},
        node_sets=[*map(node_set, objects.get("NodeSet", {}).values()), *plain.node_sets(objects)],
    )


def read_pod(pod: Json) -> PodView | None:
    labels = pod["metadata"].get("labels", {})
    if (daemon := labels.get("app.kubernetes.io/name")) not in _DAEMONS or plain.is_plain(pod):
        return None
    node_name = labels.get(NODE_NAME_LABEL) or pod["metadata"]["name"]
    owner = labels.get("app.kubernetes.io/instance", "")
    return pod_views.view(pod, "slinky", daemon, owner, node_name, is_unprivileged=admission.LABEL in labels)
