"""The namespace, the priority class and the user's own objects."""

from collections.abc import Iterator

from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.model.plain_data import merge
from slurm_components.model.stack import Stack

_CLUSTER_SCOPED = {
    "ClusterRole",
    "ClusterRoleBinding",
    "Namespace",
    "PersistentVolume",
    "PriorityClass",
    "StorageClass",
}
_HOLDING_DATA = ("Namespace", "PersistentVolume", "PersistentVolumeClaim", "VolumeSnapshot", "VolumeSnapshotContent")


def objects(stack: Stack) -> Iterator[Object]:
    cluster = stack.cluster
    if cluster.create_namespace:
        namespace = manifest(stack, "v1", "Namespace", cluster.namespace, namespaced=False)
        others = ("metadata.labels", "metadata.annotations")  # such as the site's Pod Security level
        yield Object("namespace", namespace, Stage.NAMESPACE, retain=True, import_if_present=True, ignore=others)
    if (priority := cluster.priority_class) and priority.value is not None:
        body = manifest(stack, "scheduling.k8s.io/v1", "PriorityClass", priority.name, False, value=priority.value)
        yield Object("priority-class", body, Stage.CONFIGURATION)
    for given in cluster.extra_objects:
        home = {} if given["kind"] in _CLUSTER_SCOPED else {"metadata": {"namespace": cluster.namespace}}
        parts = ("extra", given["metadata"].get("namespace"), given["metadata"]["name"])
        role = "/".join(part for part in parts if isinstance(part, str))
        keep = cluster.keep_on_destroy and given["kind"] in _HOLDING_DATA
        yield Object(role, {**given, **merge(home, given)}, Stage.CONFIGURATION, retain=keep)
