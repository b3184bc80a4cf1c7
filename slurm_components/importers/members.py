"""From NodeSet and LoginSet objects to declarations."""

import re
from typing import Any

from slurm_components.agent.protocol import MAX_UNAVAILABLE
from slurm_components.backends.slinky.reading import slurm_name
from slurm_components.findings import KeyPath, quoted
from slurm_components.importers import pods
from slurm_components.importers.notes import Notes, pruned
from slurm_components.kube.manifests import dig
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import STRATEGIES
from slurm_components.model.plain_data import Json
from slurm_components.slurmconf import keys, nodes, parsing

# Fields of the operator that the library sets by itself, or that mean nothing.
_SETTLED = ("controllerRef", "partition", "pruneSlurmNodeRecords", "sssdConfRef", "inplaceReconfigure", "accountingRef")


def report_rest(spec: Json, path: KeyPath, notes: Notes) -> None:
    for key, value in spec.items():
        if key not in _SETTLED and value and value != {"whenDeleted": "Retain", "whenScaled": "Retain"}:
            notes.differs(
                path,
                f"the operator's field {key} is not carried over: it was {quoted(value)}",
                "The library has no such field.",
            )


def _gpus(limits: Json, gres: list[str], path: KeyPath, notes: Notes) -> Json | None:
    """Takes them out of `limits` and `gres`, if the pod has any."""
    vendors = {vendor.resource: name for name, vendor in nodes.VENDORS.items()}
    resource = next(
        (name for name in limits if name in vendors and str(limits[name]).isdecimal() and int(limits[name])), None
    )
    if resource is None:
        return None
    count, declared = int(limits[resource]), [item for item in gres if item.partition(":")[0] == "gpu"]
    match = re.fullmatch(r"gpu(?::([^:]+))?:(\d+)", declared[0]) if len(declared) == 1 else None
    if declared and not (match and int(match[2]) == count):
        return None  # they disagree, and the stack keeps both as they are
    if not declared:
        notes.differs(
            (*path, "gpus"), f"the pod had {count} GPUs that its node line did not name", "Now Slurm is told of them."
        )
    del limits[resource]
    gres[:] = [item for item in gres if item not in declared]
    return dict(
        pruned(
            {
                "type": match and match[1],
                "count": count,
                "vendor": None if vendors[resource] == "nvidia" else vendors[resource],
            }
        )
    )


def _node_line(text: str, container: Json, name: str, notes: Notes) -> Json:
    path, pairs = ("node_sets", name), parsing.Line(1, text).pairs
    if text.strip() and not pairs:
        notes.differs(
            path, f"extraConf {quoted(text)} is not Key=Value items, and is left out", "Add what it meant to extra."
        )
    given: dict[str, list[str]] = {}
    for key, value in pairs:
        key = "features" if key.lower() == "feature" else key
        given.setdefault(keys.NODE[key.lower()].name if key.lower() in keys.NODE else key, []).extend(value.split(","))
    limits, requests = (dig(container, "resources", kind) or {} for kind in ("limits", "requests"))
    devices = [resource for resource in limits if "/" in resource and str(limits[resource]).isdecimal()]
    fields: Json = {"gpus": _gpus(limits, given.get("Gres", []), path, notes)}
    others = [
        resource
        for resource in devices
        if resource in limits and int(limits[resource]) and "gpu" not in resource and "/mig-" not in resource
    ]
    fields["resources"] = {resource: int(limits.pop(resource)) for resource in others}
    for resource in devices:
        requests.pop(resource, None)  # a device's request is always its limit
    fields["features"] = [feature for feature in given.pop("Features", []) if feature != name]
    weight = given.pop("Weight", [""])[-1]
    fields["weight"] = int(weight) if weight.isdecimal() else weight
    return fields | {"extra": {key: ",".join(values) for key, values in given.items()}}


def _strategy(given: Json, agents_limit: str | None) -> Any:
    if agents_limit:  # a portal has copied one of the library's NodeSets
        given = {"rollingUpdate": {"maxUnavailable": agents_limit}}
    kind = next((ours for ours, theirs in STRATEGIES.items() if theirs == given.get("type")), "rolling")
    if kind == "scheduled":
        plan = given.get("scheduledUpdate", {})
        return {
            "type": kind,
            "start_time": plan.get("startTime"),
            "duration": plan.get("duration"),
            "flags": plan.get("flags"),
        }
    limit = dig(given, "rollingUpdate", "maxUnavailable")
    return kind if kind != "rolling" else None if limit in (None, "25%") else {"max_unavailable": limit}


def _is_autoscaled(item: Json) -> bool:
    entries = item["metadata"].get("managedFields", [])
    return any(entry.get("subresource") == "scale" and not entry["manager"].startswith("kubectl") for entry in entries)


def node_set(item: Json, prefix: str, notes: Notes) -> tuple[str, Json]:
    """Consumes `item`."""
    name, spec = slurm_name(item), item["spec"]
    agents_limit = dig(item, "metadata", "annotations", MAX_UNAVAILABLE)
    fields = pods.pod_fields(item, "slurmd", ("logfile",), with_mounts=True)
    pod, ssh = fields["pod"], spec.pop("ssh", {})
    if not pod.pop("hostname", "-").endswith("-"):
        notes.differs(("node_sets", name), f"its nodes will be named {name}-0 and so on, with a dash")
    if host_network := pod.pop("hostNetwork", False):
        if pod.get("dnsPolicy") == "ClusterFirstWithHostNet":
            del pod["dnsPolicy"]
        elif "dnsPolicy" not in pod:
            notes.differs(
                ("node_sets", name, "host_network"), "its pods now use the cluster's DNS (ClusterFirstWithHostNet)"
            )
    daemon_set, replicas = spec.pop("scalingMode", None) == "DaemonSet", spec.pop("replicas", 1)
    optional = {
        "daemon_set": daemon_set,
        "autoscaled": _is_autoscaled(item) and not daemon_set,
        "host_network": host_network,
        "oversubscribe_node": spec.pop("oversubscribeNode", None),
        "pin_to_node": spec.pop("pinToNode", None),
        "ordinal_padding": spec.pop("ordinalPadding", None),
        "min_ready_seconds": spec.pop("minReadySeconds", None),
        "ssh": ssh.get("enabled"),
        "sshd_config": ssh.get("enabled") and ssh.get("extraSshdConfig"),
    }
    object_name = item["metadata"]["name"]
    fields = {
        "replicas": None if daemon_set else replicas,
        **{key: value for key, value in optional.items() if value},
        **_node_line(spec.pop("extraConf", ""), fields["container"], name, notes),
        "update_strategy": _strategy(spec.pop("updateStrategy", {}), agents_limit),
        "protect_jobs": None if spec.pop("workloadDisruptionProtection", True) else False,
        "volume_claims": {claim["metadata"]["name"]: claim["spec"] for claim in spec.pop("volumeClaimTemplates", [])},
        **fields,
        "object_name": None if object_name == f"{prefix}-worker-{name}" else object_name,
    }
    report_rest(spec, ("node_sets", name), notes)
    return name, fields


def login_set(item: Json, prefix: str, notes: Notes) -> tuple[str, Json]:
    """Consumes `item`."""
    object_name, spec = item["metadata"]["name"], item["spec"]
    name = object_name.removeprefix(f"{prefix}-login-")
    lines = [
        line.strip() for line in spec.pop("rootSshAuthorizedKeys", "").splitlines() if line.strip()[:1] not in ("", "#")
    ]
    ssh_keys = [line for line in lines if pods.fits(LoginSetArgs, {"root_ssh_keys": line})]
    if len(ssh_keys) < len(lines):
        problem = f"{len(lines) - len(ssh_keys)} of root's authorized lines are not public keys, and are left out"
        notes.add("placeholder", ("login_sets", name, "root_ssh_keys"), problem, "Add the keys.")
    recreate = dig(spec, "strategy", "type") == "Recreate"
    if recreate or spec.get("strategy") == {"type": "RollingUpdate"}:
        del spec["strategy"]
    fields = {
        "replicas": spec.pop("replicas", 1),
        "root_ssh_keys": ssh_keys,
        "sshd_config": spec.pop("extraSshdConfig", None),
        "update_strategy": "recreate" if recreate else None,
        "service": pods.service(spec.pop("service", {}), 22),
        **pods.pod_fields(item, "login", ("initconf",), with_mounts=True),
        "object_name": None if name != object_name else object_name,
    }
    report_rest(spec, ("login_sets", name), notes)
    return name, fields
