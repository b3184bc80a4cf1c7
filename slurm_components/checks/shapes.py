"""Reads the same facts from either operator's objects, live or planned."""

from typing import Any

from slurm_components.conf import syntax
from slurm_components.model.inputs import holds_output, known
from slurm_components.model.soperator import PARENT_ANNOTATION

Json = dict[str, Any]

PULUMI = "pulumi-kubernetes"
"""How the provider's name as a field manager begins."""
_IN_SLURM_CLUSTER = {"slurmctld": "controller", "slurmdbd": "accounting"}


def dig(value: Any, *keys: str) -> Any:
    """What stands at `keys` in an object or an override, if that is known."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return known(value)


def is_applied(planned: Any, live: Any) -> bool:
    """Whether `live` has all that is planned. What is not known yet counts as a change."""
    if isinstance(planned, dict) and isinstance(live, dict):
        return all(is_applied(value, live.get(key)) for key, value in planned.items())
    if isinstance(planned, list) and isinstance(live, list):
        return len(planned) == len(live) and all(map(is_applied, planned, live))
    return not holds_output(planned) and bool(planned == live)


def slurm_name(node_set: Json) -> str:
    """What Slurm calls a NodeSet object."""
    return str((dig(node_set, "spec", "template", "spec", "hostname") or "").strip("-") or node_set["metadata"]["name"])


def owner(member: Json) -> str | None:
    """The name of the Controller or SlurmCluster that an object belongs to."""
    name = dig(member, "spec", "controllerRef", "name") or dig(member, "metadata", "annotations", PARENT_ANNOTATION)
    return name and str(name)


def image(item: Json | None, daemon: str) -> str:
    """Empty if it is not known."""
    section = dig(item, "spec", "slurmNodes", _IN_SLURM_CLUSTER.get(daemon, "")) or dig(item, "spec")
    found = dig(section, daemon, "image") or ""
    if isinstance(found, dict):
        return "" if holds_output(found) else f"{found['repository']}:{found.get('tag')}"
    return str(found)


def conf(controller: Json | None) -> str:
    """The lines of slurm.conf that a Controller or SlurmCluster adds to the operator's."""
    given = dig(controller, "spec", "partitionConfiguration") or {}
    lines = list(given.get("rawConfig") or []) if given.get("configType") == "custom" else []
    for partition in given.get("partitions") or []:
        if nodes := "ALL" if partition.get("isAll") else ",".join(partition.get("nodeSetRefs") or []):
            lines.append(f"PartitionName={partition['name']} Nodes={nodes} {partition.get('config', '')}")
    text = dig(controller, "spec", "extraConf") or dig(controller, "spec", "customSlurmConfig") or ""
    return syntax.text(lines) + str(text)


def claims(controller: Json | None) -> dict[str, Any]:
    """The names of the claims that hold its `state` and its `jail`. None where there is no claim."""
    if (sources := dig(controller, "spec", "volumeSources")) is not None:
        found = {each["name"]: each.get("persistentVolumeClaim", {}).get("claimName") for each in sources}
        return {"state": found.get("controller-spool"), "jail": found.get("jail")}
    given = dig(controller, "spec", "persistence") or {}
    own = f"statesave-{dig(controller, 'metadata', 'name')}-controller-0"
    return {"state": (given.get("existingClaim") or own) if given.get("enabled", True) else None, "jail": None}


def daemon_of(pod: Json) -> tuple[str, str]:
    """The daemon that a pod runs, and the object that it belongs to."""
    labels = pod["metadata"].get("labels", {})
    name, instance = (labels.get(f"app.kubernetes.io/{key}", "") for key in ("name", "instance"))
    if "slurm.nebius.ai/worker" in labels:
        return "slurmd", labels.get("slurm.nebius.ai/nodeset", "")
    if labels.get("slurm.nebius.ai/controller-type") == "main":
        return "slurmctld", instance
    return name, instance


def node_name(worker: Json) -> str:
    """A worker pod's name in Slurm."""
    return str(dig(worker, "metadata", "labels", "nodeset.slinky.slurm.net/pod-hostname") or worker["metadata"]["name"])


# The fields of either operator's NodeSet that its pods are made from.
WORKER_FIELDS = frozenset(
    """
    template slurmd logfile extraConf ssh ordinalPadding oversubscribeNode scalingMode
    munge sssd sssdConfSecretRefName sssdLdapCAConfigMapRefName gpu enableHostUserNamespace nodeSelector affinity
    tolerations priorityClass workerAnnotations customInitContainers
    """.split()  # noqa: SIM905
)


def pulumis_entries(live: Json) -> list[Json]:
    """Of its managed fields."""
    return [entry for entry in live["metadata"].get("managedFields", []) if entry["manager"].startswith(PULUMI)]


def _owned(live: Json) -> Json:
    """The part of a live object's spec that Pulumi wrote, as nested keys."""
    return {key: value for entry in pulumis_entries(live) for key, value in entry["fieldsV1"].get("f:spec", {}).items()}


def _loses(planned: Any, owned: Json) -> bool:
    fields = {key[2:]: inner for key, inner in owned.items() if key.startswith("f:")}
    return isinstance(planned, dict) and any(key not in planned or _loses(planned[key], fields[key]) for key in fields)


def restarts_workers(live: Json, planned: Json) -> bool:
    wanted = {key: value for key, value in planned["spec"].items() if key in WORKER_FIELDS}
    owned = {key: value for key, value in _owned(live).items() if key[2:] in WORKER_FIELDS}
    return not is_applied(wanted, live["spec"]) or _loses(wanted, owned)
