"""Which keys each release of Slinky's `slurm` chart reads, and what a key that it ignores was meant to do."""

from collections.abc import Iterator
from typing import Any

from slurm_components.findings import KeyPath, dotted, nearest
from slurm_components.model.kube import fields_of

# A shape is a mapping of keys to shapes ("*" for any name), the name of a Kubernetes type, or None for anything.
Shape = Any


def _any(names: str) -> dict[str, Shape]:
    return dict.fromkeys(names.split())


_METADATA = _any("labels annotations")
_SERVICE = {"metadata": _METADATA, "spec": "ServiceSpec", **_any("port nodePort")}
_POD = {"metadata": _METADATA, "podSpec": "PodSpec"}
_CONF = _any("extraConf extraConfMap")
_EXTERNAL = {"external": None, "externalConfig": _any("host port")}
_REFERENCE = _any("name key")


def shape(series: str) -> dict[str, Shape]:
    node_set = {
        **_any("enabled replicas"),
        "slurmd": "Container",
        "logfile": "Container",
        "partition": _any("enabled config configMap"),
        "updateStrategy": {"type": None, "rollingUpdate": _any("maxUnavailable")},
        **_POD,
        **_CONF,
    }
    login = {
        **_any("enabled replicas rootSshAuthorizedKeys extraSshdConfig"),
        "login": "Container",
        "initconf": "Container",
    }
    login |= {"service": _SERVICE, **_POD}
    monitor = _any("enabled annotations labels interval scrapeTimeout endpoints")
    controller = {
        **dict.fromkeys(("slurmctld", "reconfigure", "logfile"), "Container"),
        "persistence": _any(
            "enabled existingClaim storageClassName accessModes resources selector volumeName volumeMode"
        ),
        "metrics": {"enabled": None, "serviceMonitor": monitor},
        "service": _SERVICE,
        **_POD,
        **_CONF,
        **_EXTERNAL,
    }
    storage = {**_any("host port database username"), "passwordKeyRef": _REFERENCE}
    top: dict[str, Shape] = {
        **_any(
            "nameOverride fullnameOverride namespaceOverride imagePullSecrets imagePullPolicy clusterName configFiles"
        ),
        **_any("prologScripts epilogScripts prologSlurmctldScripts epilogSlurmctldScripts"),
        "controller": controller,
        "restapi": {"replicas": None, "slurmrestd": "Container", "service": _SERVICE, **_POD},
        "accounting": {"enabled": None, "slurmdbd": "Container", "storageConfig": storage, "service": _SERVICE}
        | _POD
        | _CONF
        | _EXTERNAL,
        "nodesets": {"*": node_set},
        "loginsets": {"*": login},
        "partitions": {"*": _any("enabled nodesets config configMap")},
        "vendor": {"nvidia": {"dcgm": _any("enabled jobMappingDir scriptPriority")}},
    }
    if series == "1.0":
        node_set |= _any("useResourceLimits taintKubeNodes")
        login |= _any("sssdConf")
        return top | {"priorityClassName": None, "slurmKeyRef": _REFERENCE, "jwtHs256KeyRef": _REFERENCE}
    key = {**_any("create annotations"), "secretRef": _REFERENCE}
    node_set |= {
        **_any("scalingMode workloadDisruptionProtection ordinalPadding"),
        "ssh": _any("enabled extraSshdConfig"),
    }
    login |= _any("strategy")
    top |= {"slurmKey": key, "jwtKey": key, "jwksKeys": {"enabled": None, "configMapRef": _REFERENCE}}
    top |= {"sssd": {"conf": None, "secretRef": _REFERENCE}, **_any("asciiArt extraObjects")}
    top["priorityClass"] = _any("enabled create name description value preemptionPolicy")
    if series == "1.1":
        node_set |= _any("taintKubeNodes")
        return top
    node_set |= _any("pinToNode pruneSlurmNodeRecords oversubscribeNode")
    node_set["updateStrategy"]["scheduledUpdate"] = None
    controller["inplaceReconfigure"] = None
    top["restapi"]["pdb"] = _any("enabled minAvailable maxUnavailable")
    top["vendor"]["google"] = _any("a3mega")
    return top | {"nodesetDefaults": node_set, "loginsetDefaults": login}


_GONE = {
    "mariadb": "The chart no longer installs MariaDB. In the stack, 'accounting: true' runs one.",
    "slurm-exporter": "The chart no longer installs an exporter. In the stack, set 'metrics: true'.",
    "compute": "Charts from 1.0 on call this 'nodesets'.",
    "worker": "Charts from 1.0 on call this 'nodesets'.",
    "login": "Charts from 1.0 on call this 'loginsets'.",
    "volumeClaimTemplates": "The chart never passed it on. In the stack, use volume_claims.",
    "minReadySeconds": "The chart never passed it on. In the stack, use min_ready_seconds.",
}


def _keys(shape: Shape) -> dict[str, Shape] | None:
    if isinstance(shape, str):
        return {
            **(fields_of(shape) or {}),
            **({"image": _any("repository tag digest")} if shape == "Container" else {}),
        }
    return fields_of(shape) if isinstance(shape, type) else shape if isinstance(shape, dict) else None


def _at(shape: Shape, path: KeyPath) -> dict[str, Shape]:
    for key in path:
        known = _keys(shape) or {}
        shape = known.get(str(key), known.get("*"))
    return _keys(shape) or {}


def intent(path: KeyPath, series: str) -> str:
    """What an ignored key was likely meant to be."""
    *parent, key = path
    top, scope = shape(series), tuple(parent)
    for depth in range(len(scope) - 1, -1, -1):
        if key in _at(top, scope[:depth]):
            return f"It is nested too deep: the chart reads {dotted((*scope[:depth], key))}."
    for child in _at(top, scope):
        if key in _at(top, (*scope, child)) and child != "*" and key not in _GONE:
            return f"It belongs one level down: the chart reads {dotted((*scope, child, key))}."
    if others := [other for other in ("1.0", "1.1", "1.2") if key in _at(shape(other), scope)]:
        return f"Only chart {' and '.join(others)} reads it. Is --chart-version right?"
    if key in _GONE:
        return _GONE[str(key)]
    if match := nearest(str(key), _at(top, scope)):
        return f"Did you mean {match!r}?"
    return "If it only holds a YAML anchor, nothing is lost." if not scope else "No release of the chart reads it."


def split(value: Any, shape: Shape, path: KeyPath = ()) -> Iterator[tuple[KeyPath, bool]]:
    """Remove from `value` what the chart ignores. Yields each such path, and whether its type is what is wrong."""
    known = _keys(shape)
    if known is None or not isinstance(value, dict):
        return
    for key in list(value):
        inner = known.get(key, known.get("*"))
        is_image_text = key == "image" and isinstance(value[key], str)
        if key not in known and "*" not in known:
            yield (*path, key), False
        elif _keys(inner) is not None and not isinstance(value[key], dict | None) and not is_image_text:
            yield (*path, key), True
        else:
            yield from split(value[key], inner, (*path, key))
            continue
        del value[key]
