"""Which keys each release of Slinky's `slurm` chart reads, and what a key that it ignores was meant to do."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from slurm_components.findings import KeyPath, dotted, nearest
from slurm_components.model.overrides import fields_of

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


# The types of the keys that the shapes leave open. A list holds mappings or not.
_MAPPINGS = _any("annotations configFiles configMap extraConfMap labels resources scheduledUpdate selector strategy")
_MAPPINGS |= _any("prologScripts epilogScripts prologSlurmctldScripts epilogSlurmctldScripts")
_LISTS = {
    "accessModes": False,
    "nodesets": False,
    "endpoints": True,
    "extraObjects": True,
    "imagePullSecrets": True,
    "a3mega": True,
}
_TEXTS = _any("config conf extraConf extraSshdConfig hostname rootSshAuthorizedKeys sssdConf")
_ANYTHING = _any("asciiArt")

GONE = {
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


def intent(path: KeyPath, series: str, holds_anchor: bool) -> str:
    """What an ignored key was likely meant to be."""
    *parent, key = path
    top, scope = shape(series), tuple(parent)
    for depth in range(len(scope) - 1, -1, -1):
        if key in _at(top, scope[:depth]):
            return f"It is nested too deep: the chart reads {dotted((*scope[:depth], key))}."
    for child in _at(top, scope):
        if key in _at(top, (*scope, child)) and child != "*" and key not in GONE:
            return f"It belongs one level down: the chart reads {dotted((*scope, child, key))}."
    if others := [other for other in ("1.0", "1.1", "1.2") if key in _at(shape(other), scope)]:
        return f"Only chart {' and '.join(others)} reads it. Is --chart-version right?"
    if key in GONE:
        return GONE[str(key)]
    if match := nearest(str(key), _at(top, scope)):
        return f"Did you mean {match!r}?"
    return "If it only holds a YAML anchor, nothing is lost." if holds_anchor else "No release of the chart reads it."


def _wanted(key: str, value: Any, shape: Shape) -> str:
    """What should stand in place of a value of the wrong type."""
    origin: Any = get_origin(shape) or shape
    parts = get_args(shape)
    if value is None or (key == "image" and isinstance(value, str)):
        return ""
    if key in _MAPPINGS or origin is dict or _keys(shape) is not None:
        return "" if isinstance(value, dict) else "a mapping"
    if key in _LISTS or origin is list:
        of_mappings = _LISTS.get(key, bool(parts and _keys(parts[0]) is not None))
        fits = isinstance(value, list) and all(isinstance(item, dict) == of_mappings for item in value)
        return (
            ""
            if fits or (key == "nodesets" and isinstance(value, str))
            else f"a list of {'mappings' if of_mappings else 'names'}"
        )
    if key in _TEXTS:
        return "" if isinstance(value, str) else "text"
    return "a single value" if value and isinstance(value, dict | list) and key not in _ANYTHING else ""


def split(value: Any, shape: Shape, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Remove from `value` what the chart ignores. Yields each such path, with the right type if that is the fault."""
    known = _keys(shape)
    if known is None or not isinstance(value, dict):
        return
    for key in list(value):
        inner = known.get(key, known.get("*"))
        if key not in known and "*" not in known:
            yield (*path, key), ""
        elif wanted := _wanted("" if "*" in known else key, value[key], inner):
            yield (*path, key), wanted
        else:
            yield from split(value[key], inner, (*path, key))
            continue
        del value[key]
