"""Reads Soperator's objects, live or planned."""

from slurm_components.backends.shared import pod_views
from slurm_components.backends.soperator.conventions import PARENT_ANNOTATION
from slurm_components.kube import field_managers
from slurm_components.kube.manifests import ByKind, dig
from slurm_components.model.inputs import holds_output
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.model.versions import version_in
from slurm_components.rules.views import ClusterView, ControllerView, NodeSetView, PodView
from slurm_components.slurmconf import syntax

POD_FIELDS = frozenset(
    """
    slurmd munge sssd sssdConfSecretRefName sssdLdapCAConfigMapRefName gpu enableHostUserNamespace nodeSelector
    affinity tolerations priorityClass workerAnnotations customInitContainers
    """.split()  # noqa: SIM905
)
"""The fields of a NodeSet that its pods are made from."""


def conf(cluster: Json | None) -> str:
    """The lines of slurm.conf that a SlurmCluster adds to the operator's."""
    given = dig(cluster, "spec", "partitionConfiguration") or {}
    lines = list(given.get("rawConfig") or []) if given.get("configType") == "custom" else []
    for partition in given.get("partitions") or []:
        if nodes := "ALL" if partition.get("isAll") else ",".join(partition.get("nodeSetRefs") or []):
            lines.append(f"PartitionName={partition['name']} Nodes={nodes} {partition.get('config', '')}")
    return syntax.text(lines) + str(dig(cluster, "spec", "customSlurmConfig") or "")


def claim(cluster: Json | None, volume: str) -> object:
    """The name of the claim behind one of a SlurmCluster's volumes, or None."""
    sources = (each for each in dig(cluster, "spec", "volumeSources") or [] if each["name"] == volume)
    return next((each.get("persistentVolumeClaim", {}).get("claimName") for each in sources), None)


def worker_image(node_set: Json) -> str:
    """Empty if it is not known."""
    image = dig(node_set, "spec", "slurmd", "image")
    return "" if not image or holds_output(image) else f"{image['repository']}:{image.get('tag')}"


def _image(cluster: Json | None, section: str, daemon: str) -> str:
    return str(dig(cluster, "spec", "slurmNodes", section, daemon, "image") or "")


def _controller(cluster: Json) -> ControllerView:
    image = _image(cluster, "controller", "slurmctld")
    return ControllerView(
        conf=conf(cluster),
        image=image,
        worker_image=image.replace("controller_slurmctld", "worker_slurmd"),
        fixed={
            ("controller", "state", "claim"): claim(cluster, "controller-spool"),
            ("soperator", "jail", "claim"): claim(cluster, "jail"),
        },
        stops_workers=(dig(cluster, "spec", "maintenance") or "").startswith("downscale"),
    )


def _pulumis_pod_fields(item: Json, operation: str) -> Json:
    return {key: inner for key, inner in field_managers.pulumis_spec(item, operation).items() if key[2:] in POD_FIELDS}


def node_set(item: Json) -> NodeSetView:
    spec, name = item["spec"], item["metadata"]["name"]
    return NodeSetView(
        key=("NodeSet", name),
        name=name,
        controller=dig(item, "metadata", "annotations", PARENT_ANNOTATION),
        image=worker_image(item),
        replicas=dig(spec, "replicas"),
        wanted=dig(spec, "replicas") or 0,
        scaled_by=field_managers.scaler(item),
        has_gpus=bool(dig(spec, "gpu", "enabled")),
        pod_fields={key: value for key, value in spec.items() if key in POD_FIELDS},
        pulumis_pod_fields=_pulumis_pod_fields(item, "Apply"),
        created_pod_fields=_pulumis_pod_fields(item, "Update"),
    )


def read(stack: Stack, objects: ByKind) -> ClusterView:
    clusters = objects.get("SlurmCluster", {})
    cluster = clusters.get(stack.names.controller)
    return ClusterView(
        controller=_controller(cluster) if cluster else None,
        versions={"slurmctld": version_in(_image(cluster, "controller", "slurmctld"))},
        node_sets=list(map(node_set, objects.get("NodeSet", {}).values())),
        other_controllers=sorted(clusters.keys() - {stack.names.controller}),
    )


def read_pod(pod: Json) -> PodView | None:
    labels, name = pod["metadata"].get("labels", {}), pod["metadata"].get("name", "")
    if "slurm.nebius.ai/worker" in labels:
        return pod_views.view(pod, "soperator", "slurmd", labels.get("slurm.nebius.ai/nodeset", ""), name)
    if labels.get("slurm.nebius.ai/controller-type") == "main":
        return pod_views.view(pod, "soperator", "slurmctld", labels.get("app.kubernetes.io/instance", ""), name)
    return None
