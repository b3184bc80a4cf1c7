"""From the pod sections of the operator's objects to fields: typed where one means the same, else as overrides."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from slurm_components.backends.slinky.sections import LOGFILE_COMMAND
from slurm_components.importers.notes import pruned
from slurm_components.kube.manifests import dig
from slurm_components.model.base import Model
from slurm_components.model.mounts import Mount
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod

_BOOKKEEPING = (
    "helm.sh/",
    "meta.helm.sh/",
    *(f"app.kubernetes.io/{key}" for key in ("name", "instance", "component", "part-of", "version", "managed-by")),
    "kubectl.kubernetes.io/",
    "pulumi.com/",
    "slurm-components/",
)

# For each kind of volume: the mount's source, if the volume says nothing that a mount cannot.
_SOURCES: dict[str, Callable[[Json], Json | None]] = {
    "persistentVolumeClaim": lambda v: {"claim": v["claimName"]} if set(v) == {"claimName"} else None,
    "nfs": lambda v: {"nfs": v} if set(v) == {"server", "path"} else None,
    "hostPath": lambda v: {"host_path": v.get("path")} if v.get("type") == "Directory" else None,
    "emptyDir": lambda v: {"memory": v["sizeLimit"]} if v.get("medium") == "Memory" and "sizeLimit" in v else None,
}


def fits(model: type[Model], fields: Json) -> bool:
    try:
        model.model_validate(fields)
    except ValidationError:
        return False
    return True


def _mappings(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _mounts(container: Json, pod: Json, others: list[Json]) -> Json:
    uses = [use.get("name") for each in (container, *others) for use in _mappings(each.get("volumeMounts"))]
    volumes = {volume.get("name"): volume for volume in _mappings(pod.get("volumes"))}
    found: dict[Any, Json] = {}
    for use in _mappings(container.get("volumeMounts")):
        name = use.get("name")
        kinds = [
            (kind, given)
            for kind, given in volumes.get(name, {}).items()
            if kind in _SOURCES and isinstance(given, dict)
        ]
        source = _SOURCES[kinds[0][0]](kinds[0][1]) if kinds else None
        if source and uses.count(name) == 1 and set(use) <= {"name", "mountPath", "readOnly"}:
            mount = pruned({"path": use.get("mountPath"), **source, "read_only": use.get("readOnly") or None})
            if fits(Mount, mount):
                found[name] = mount
                container["volumeMounts"].remove(use)
                pod["volumes"].remove(volumes[name])
    return found


def _size(container: Json) -> Json:
    """A limit with no request, or an equal one, is what `cpus` and `memory` write."""
    resources, fields = container.get("resources", {}), {}
    for key, field in (("cpu", "cpus"), ("memory", "memory")):
        limit, request = dig(resources, "limits", key), dig(resources, "requests", key)
        if limit and str(request or limit) == str(limit) and fits(Pod, {field: limit}):
            fields[field] = resources["limits"].pop(key)
            resources.get("requests", {}).pop(key, None)
    return fields


def service(given: Json, default_port: int | None = None) -> Any:
    spec = dict(given.get("spec", {}))
    kind = spec.pop("type", "ClusterIP")
    port = given.get("port") or None
    fields = {
        "type": kind if kind != "ClusterIP" or spec or given.get("metadata") or given.get("nodePort") else None,
        "port": None if port == default_port else port,
        "node_port": given.get("nodePort") or None,
        **given.get("metadata", {}),
        "spec": spec,
    }
    fields = pruned(fields)
    return fields["type"] if set(fields) == {"type"} else fields


def pod_fields(item: Json, main: str, helpers: tuple[str, ...] = (), with_mounts: bool = False) -> Json:
    """Takes the pod sections out of `item`. Pull secrets and the pull policy stay in the overrides."""
    spec = item["spec"]
    template, container = spec.pop("template", {}), spec.pop(main, {})
    pod, beside = template.get("spec", {}), [spec.pop(name, {}) for name in helpers]
    fields = {"image": container.pop("image", None), **_size(container)}
    container.pop("name", None)
    if container.get("securityContext") == {"privileged": False} and main != "slurmd":
        del container["securityContext"]
    if isinstance(selector := pod.get("nodeSelector"), dict) and selector.get("kubernetes.io/os") == "linux":
        del selector["kubernetes.io/os"]
    for key, field in (
        ("nodeSelector", "node_selector"),
        ("tolerations", "tolerations"),
        ("affinity", "affinity"),
        ("priorityClassName", "priority_class"),
    ):
        if key in pod and fits(Pod, {field: pod[key]}):
            fields[field] = pod.pop(key)
    for key in ("labels", "annotations"):
        given = {**item["metadata"].get(key, {}), **template.get("metadata", {}).get(key, {})}
        fields[key] = {name: value for name, value in given.items() if not name.startswith(_BOOKKEEPING)}
    if with_mounts:
        fields["mounts"] = _mounts(
            container, pod, [*beside, *_mappings(pod.get("containers")), *_mappings(pod.get("initContainers"))]
        )
    shared = {
        key: value
        for each in beside
        for key, value in each.items()
        if key not in ("image", "imagePullPolicy", "name") and value != LOGFILE_COMMAND
    }
    return {**fields, "container": container, "pod": pod, "helpers": shared}
