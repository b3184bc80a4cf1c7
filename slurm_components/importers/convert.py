"""From all of a cluster's objects to the sections of a stack."""

import copy
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from slurm_components.backends.slinky import reading
from slurm_components.backends.slinky.reading import slurm_name
from slurm_components.backends.slinky_images.conventions import REGISTRY
from slurm_components.findings import KeyPath
from slurm_components.importers import RELEASES, configuration, members, pods
from slurm_components.importers.notes import Notes, pruned
from slurm_components.kube.manifests import dig
from slurm_components.model.images import Images
from slurm_components.model.plain_data import Json
from slurm_components.model.versions import series, version_in
from slurm_components.rules.live.drift import own_partition_lines
from slurm_components.slurmconf import keys, parsing

_DAEMONS = {"controller": "slurmctld", "rest_api": "slurmrestd", "accounting": "slurmdbd"}
_SETS = {"node_sets": "slurmd", "login_sets": "login"}


def _pods(stack: Json) -> Iterator[tuple[KeyPath, str, Json]]:
    for key, daemon in _DAEMONS.items():
        if "container" in stack.get("cluster", {}).get(key, {}):
            yield ("cluster", key), daemon, stack["cluster"][key]
    for section, daemon in _SETS.items():
        yield from (((section, name), daemon, fields) for name, fields in stack.get(section, {}).items())


def _key(reference: Json, default: Json) -> Json | None:
    """Under its usual name, a key is found by `up` and otherwise generated."""
    return (
        None if pruned({**reference, "existing": reference.get("existing") or None}) == default else _secret(reference)
    )


def _secret(reference: Json) -> Json:
    return reference if "config" in reference else {"secret": reference.get("name"), "key": reference.get("key")}


def _state(given: Json, notes: Notes) -> Json:
    if not given.pop("enabled", True):
        return {"persistent": False}
    if claim := given.get("existingClaim"):
        return {"claim": claim}
    size, modes = dig(given.pop("resources", {}), "requests", "storage"), given.pop("accessModes", None)
    state = {"size": None if size == "4Gi" else size, "storage_class": given.pop("storageClassName", None) or None}
    members.report_rest(given, ("cluster", "controller", "state"), notes)
    return state | {"access_modes": None if modes == ["ReadWriteOnce"] else modes}


def _metrics(given: Json, notes: Notes) -> Any:
    monitor = given.get("serviceMonitor", {})
    if not given.get("enabled") or not monitor.pop("enabled", False):
        return given.get("enabled") or None
    fields = {
        "interval": monitor.pop("interval", None),
        "timeout": monitor.pop("scrapeTimeout", None),
        "labels": monitor.pop("labels", None),
    }
    fields["paths"] = [endpoint.get("path") for endpoint in monitor.pop("endpoints", [])]
    members.report_rest(monitor, ("cluster", "metrics"), notes)
    return {"service_monitor": pruned(fields) or True}


def _daemon(item: Json, key: str, helpers: tuple[str, ...] = ()) -> Json:
    spec = item["spec"]
    endpoint = spec.pop("externalConfig", {})
    if spec.pop("external", False):
        spec.clear()
        return {"external": {"host": endpoint.get("host", "<host>"), "port": endpoint.get("port") or None}}
    return {**pods.pod_fields(item, _DAEMONS[key], helpers), "service": pods.service(spec.pop("service", {}))}


def _accounting(item: Json, notes: Notes) -> Json:
    spec, path = item["spec"], ("cluster", "accounting")
    fields = _daemon(item, "accounting")
    if storage := spec.pop("storageConfig", None):
        defaults = {"port": 3306, "name": "slurm_acct_db", "user": "slurm"}
        given = {
            "host": storage.get("host"),
            "port": storage.get("port"),
            "name": storage.get("database"),
            "user": storage.get("username"),
        }
        database = {key: value for key, value in given.items() if value != defaults.get(key)}
        fields = {"database": database | {"password": _secret(storage.get("passwordKeyRef", {}))}, **fields}
    fields["slurmdbd_conf"] = configuration.settings(
        spec.pop("extraConf", ""), keys.SLURMDBD, (*path, "slurmdbd_conf"), notes
    )
    members.report_rest({key: value for key, value in spec.items() if not key.endswith("KeyRef")}, path, notes)
    return fields


def _images(stack: Json, helpers: list[str], notes: Notes) -> None:
    """State the version and the registry once, and keep only the images that do not follow from them."""
    cluster = stack["cluster"]
    leading = cluster["controller"].get("image") or next(
        (fields["image"] for _, _, fields in _pods(stack) if fields["image"]), ""
    )
    version = cluster["slurm_version"] = version_in(leading) or RELEASES[series(cluster["operator_version"])].slurm
    images: Json = {}
    if match := re.fullmatch(rf"([\w./:-]+)/slurm\w+:{re.escape(version)}-([\w.-]+)", leading):
        images["registry"] = None if match[1] == REGISTRY else match[1]
        images["system"] = None if Images().tag(version).endswith(f"-{match[2]}") else match[2]
    if helpers:
        images["helper"] = Counter(helpers).most_common(1)[0][0]
        for other in sorted(set(helpers) - {images["helper"]}):
            notes.differs(
                ("cluster", "images", "helper"), f"some helper containers ran {other}; now all run {images['helper']}"
            )
    found = [fields for _, _, fields in _pods(stack)]
    secrets = [fields["pod"].get("imagePullSecrets", []) for fields in found]
    images["pull_secrets"] = (
        [secret.get("name") for secret in secrets[0] if all(secret in each for each in secrets)] if found else []
    )
    policy = Counter(fields["container"].get("imagePullPolicy", "IfNotPresent") for fields in found).most_common(1)
    images["pull_policy"] = policy[0][0] if policy and policy[0][0] != "IfNotPresent" else None
    cluster["images"] = pruned(images)
    if pods.fits(Images, cluster["images"]):
        follow(stack, Images.model_validate(cluster["images"]), version)


def follow(stack: Json, images: Images, version: str) -> None:
    """Drop from each pod what the cluster's own settings give it anyway."""
    for _, daemon, fields in _pods(stack):
        if fields["image"] == images.reference(f"{daemon}:{images.tag(version)}", REGISTRY):
            fields["image"] = None
        elif (
            daemon == "slurmd"
            and (own := version_in(fields["image"] or ""))
            and fields["image"] == images.reference(f"{daemon}:{images.tag(own)}", REGISTRY)
        ):
            fields |= {"image": None, "slurm_version": own}
        if fields["container"].get("imagePullPolicy") == images.pull_policy:
            del fields["container"]["imagePullPolicy"]
        given = fields["pod"].get("imagePullSecrets", [])
        fields["pod"]["imagePullSecrets"] = [
            secret for secret in given if secret.get("name") not in images.pull_secrets
        ]


def _hoist(stack: Json) -> None:
    """What every pod has becomes the cluster's."""
    cluster, found = stack["cluster"], [fields for _, _, fields in _pods(stack)]
    if len(classes := {fields.get("priority_class") for fields in found}) == 1 and None not in classes:
        cluster["priority_class"] = classes.pop()
        for fields in found:
            del fields["priority_class"]
    sets = [fields["mounts"] for fields in found if "mounts" in fields]
    if len(sets) > 1:
        cluster["mounts"] = {
            name: mount for name, mount in sets[0].items() if all(each.get(name) == mount for each in sets)
        }
        for each in sets:
            for name in cluster["mounts"]:
                del each[name]


def _identity(items: list[Json], notes: Notes) -> Json | None:
    references = [
        ref for item in items if (ref := dig(item, "spec", "sssdConfRef") or dig(item, "spec", "ssh", "sssdConfRef"))
    ]
    if not references:
        return None
    if any(reference != references[0] for reference in references):
        notes.differs(("cluster", "sssd"), "the pods had different sssd.conf files; now all have the first")
    if without := [item for item in items if item["kind"] == "NodeSet" and not dig(item, "spec", "ssh", "enabled")]:
        problem = f"/etc/sssd/sssd.conf now also reaches workers without SSH, such as {slurm_name(without[0])!r}"
        notes.differs(("cluster", "sssd"), problem)
    if "config" in references[0]:
        notes.differs(
            ("cluster", "sssd"),
            "sssd.conf is a secret, and is not copied",
            "Run: pulumi config set --secret sssdConf < sssd.conf",
        )
    return {"conf": _secret(references[0])}


def member_sections(items: list[Json], prefix: str, notes: Notes) -> Json:
    converters = {"node_sets": ("NodeSet", members.node_set), "login_sets": ("LoginSet", members.login_set)}
    return {
        section: dict(convert(pruned(item), prefix, notes) for item in items if item["kind"] == kind)
        for section, (kind, convert) in converters.items()
    }


def convert(objects: list[Json], operator_version: str, notes: Notes, more_lines: str = "") -> Json:
    """`objects` are one Controller, what names it, and the ConfigMaps that it names."""
    config_maps = {item["metadata"]["name"]: item.get("data", {}) for item in objects if item["kind"] == "ConfigMap"}
    items = [copy.deepcopy(item) | {"spec": pruned(item["spec"])} for item in objects if item["kind"] != "ConfigMap"]
    single = {item["kind"]: item for item in items}
    node_sets = [item for item in items if item["kind"] == "NodeSet"]
    controller = single["Controller"]
    name, namespace, spec = controller["metadata"]["name"], controller["metadata"]["namespace"], controller["spec"]
    helpers = [image for item in items for key in ("logfile", "initconf") if (image := dig(item, "spec", key, "image"))]
    if dig(spec, "reconfigure", "image") not in (None, dig(spec, "slurmctld", "image")):
        notes.differs(
            ("cluster", "controller"),
            f"the reconfigure sidecar ran {spec['reconfigure']['image']}; now it runs slurmctld's image",
        )

    text = own_partition_lines(map(reading.node_set, node_sets)) + spec.pop("extraConf", "") + "\n" + more_lines
    parsed = parsing.parse(text, list(map(slurm_name, node_sets)))
    wants_metrics = parsed.settings.pop("MetricsType", None) is not None
    conf = configuration.slurm_conf(parsed, notes)
    cluster_name, jwks = spec.pop("clusterName", f"{namespace}_{name}"), spec.pop("jwksKeyRef", None)
    jwt = spec.pop("jwtHs256KeyRef", {})
    cluster: Json = {
        "name": name,
        "namespace": namespace,
        "cluster_name": None if cluster_name == name else cluster_name,
        "operator_version": operator_version,
        "slurm_version": None,
        "images": None,
        "names": {
            key: single[kind]["metadata"]["name"]
            for key, kind in (("rest_api", "RestApi"), ("accounting", "Accounting"))
            if kind in single and single[kind]["metadata"]["name"] != name
        },
        "slurm_key": _key(spec.pop("slurmKeyRef", {}), {"name": f"{name}-auth-slurm", "key": "slurm.key"}),
        "jwt_key": _key(spec.pop("jwtKeyRef", jwt), {"name": f"{name}-auth-jwt", "key": "jwt.key"}),
        "jwks": jwks and {"config_map": jwks.get("name"), "key": jwks.get("key")},
        "sssd": _identity(items, notes),
        "metrics": _metrics(spec.pop("metrics", {}), notes) or wants_metrics or None,
        "dcgm": any(ref["name"] == f"{name}-prolog-dcgm" for ref in spec.get("prologScriptRefs", [])) or None,
        "slurm_conf": conf["slurm_conf"],
        "slurm_conf_lines": conf["slurm_conf_lines"],
    }
    if not spec.get("external"):
        cluster |= configuration.files(spec, config_maps, name, cluster["slurm_conf"], notes)
    state = _state(spec.pop("persistence", {}), notes)
    cluster["controller"] = {"state": state, **_daemon(controller, "controller", ("reconfigure", "logfile"))}
    members.report_rest(spec, ("cluster", "controller"), notes)
    if rest := single.get("RestApi"):
        replicas = rest["spec"].pop("replicas", 1)
        cluster["rest_api"] = {"replicas": None if replicas == 1 else replicas, **_daemon(rest, "rest_api")}
        members.report_rest(rest["spec"], ("cluster", "rest_api"), notes)
    if "Accounting" in single:
        cluster["accounting"] = _accounting(single["Accounting"], notes)
    stack = {"cluster": cluster, **member_sections(items, name, notes), "partitions": conf["partitions"]}
    for fields in stack["node_sets"].values() if cluster["dcgm"] else ():
        _without_dcgm_volume(fields, cluster)
    _images(stack, helpers, notes)
    _hoist(stack)
    notes.differs(
        (),
        "the library adds to every pod a mount at /etc/slurm-profile, patient start-up probes and the selector "
        "kubernetes.io/os: linux, reconfigures slurmctld in place, and states ReturnToService=2, "
        "PrologFlags=Contain, EnforcePartLimits=ANY, a default memory for jobs, GresTypes and the cgroup plugins",
        "Applied to a running cluster, this restarts slurmctld once and replaces each worker after its jobs end.",
    )
    return stack


def _without_dcgm_volume(fields: Json, cluster: Json) -> None:
    """`dcgm` brings it back."""
    for holder, key in ((fields["pod"], "volumes"), (fields["container"], "volumeMounts")):
        for entry in [entry for entry in holder.get(key, []) if entry.get("name") == "dcgm-job-mapping"]:
            holder[key].remove(entry)
            if "mountPath" in entry:
                cluster["dcgm"] = {"directory": entry["mountPath"]}
