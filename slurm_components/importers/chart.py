"""The objects that Slinky's `slurm` chart makes of its values, as far as a stack needs them."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from slurm_components.findings import KeyPath, quoted
from slurm_components.importers import chart_keys, presets
from slurm_components.importers.notes import Notes, pruned
from slurm_components.importers.values import ValuesFiles
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json, merge, replacing

_TAGS = {"1.0": "25.11-ubuntu24.04", "1.1": "25.11-ubuntu24.04", "1.2": "26.05-ubuntu26.04"}
_HELPERS = ("logfile", "initconf")
_NODE_SET_FIELDS = """
    scalingMode replicas updateStrategy ordinalPadding pinToNode workloadDisruptionProtection oversubscribeNode
    taintKubeNodes
"""
_SCRIPTS = {
    "prolog": "prolog",
    "epilog": "epilog",
    "prologSlurmctld": "prolog-slurmctld",
    "epilogSlurmctld": "epilog-slurmctld",
}


def _defaults(series: str) -> Json:
    """Those that differ from the library's own."""
    password = {"name": "mariadb-password", "key": "password"}
    limits = {"Default": "YES", "MaxTime": "UNLIMITED"}
    defaults: Json = {
        "accounting": {"storageConfig": {"host": "mariadb", "username": "slurm", "passwordKeyRef": password}},
        "priorityClass": {"name": "slurm-system-critical", "value": 10**9},
        "restapi": {"pdb": {"minAvailable": 1}},
        "partitions": {"all": {"enabled": series != "1.2", "nodesets": ["ALL"], "configMap": limits}},
    }
    if series == "1.2":
        return defaults | {
            "nodesetDefaults": {"enabled": True},
            "loginsetDefaults": {"enabled": True, "service": {"spec": {"type": "LoadBalancer"}}},
        }
    limits["State"] = "UP"
    login = {"enabled": False, "service": {"spec": {"type": "LoadBalancer"}}}
    node_set = {"enabled": True, "replicas": 1, "partition": {"enabled": series == "1.0"}}
    return defaults | {"nodesets": {"slinky": node_set}, "loginsets": {"slinky": login}}


@dataclass
class Chart:
    values: ValuesFiles
    series: str
    release: str
    namespace: str
    notes: Notes

    def __post_init__(self) -> None:
        given = copy.deepcopy(self.values.merged)
        for path, wanted in list(chart_keys.split(given, chart_keys.shape(self.series))):
            if wanted:
                self.ignored(path, f"the chart needs {wanted} here", "It is left out. Correct it, and import again.")
            else:
                intent = chart_keys.intent(path, self.series, self.values.holds_anchor(path))
                self.ignored(path, f"chart {self.series} does not read this key", intent)
        self.given: Json = given
        self.all: Json = merge(_defaults(self.series), given, replacing)
        name = str(self.all.get("nameOverride") or "slurm")
        full = self.release if name in self.release else f"{self.release}-{name}"
        self.name = str(self.all.get("fullnameOverride") or full)[:63].removesuffix("-")
        self.namespace = str(self.all.get("namespaceOverride") or self.namespace)

    def ignored(self, path: KeyPath, problem: str, intent: str) -> None:
        self.notes.add("no-effect", path, problem, intent, self.values.place(path))

    def _object(self, kind: str, name: str, section: Json | None = None, **body: Any) -> Json:
        metadata = {**((section or {}).get("metadata") or {}), "name": name, "namespace": self.namespace}
        return {"kind": kind, "metadata": metadata, **body}

    def _items(self, settings: Any, path: KeyPath) -> Iterator[str]:
        for key, value in sorted(settings.items()) if isinstance(settings, dict) else ():
            text = ",".join(map(_printed, value)) if isinstance(value, list) else _printed(value)
            if value in (0, False):
                meant = "NO (or OFF)" if value is False else "0"
                self.ignored(
                    (*path, key),
                    "the chart drops zero and an unquoted NO or OFF",
                    f"If you meant {key}={meant}, add it to the stack.",
                )
            elif value:
                if isinstance(value, int) and abs(value) >= 10**6:
                    problem = f"the chart writes {value} with an exponent, which Slurm refuses"
                    self.notes.add(
                        "differs", (*path, key), problem, "The stack has it in full.", self.values.place((*path, key))
                    )
                yield from f"{key}={text}".split(";")

    def _conf(self, section: Json, path: KeyPath, text_key: str, map_key: str, separator: str) -> str:
        if not section.get(text_key):
            return separator.join(self._items(section.get(map_key), (*path, map_key)))
        if dig(self.given, *map(str, path), map_key):
            self.ignored(
                (*path, map_key), f"the chart drops it because {text_key} is set", "Add its settings to the stack."
            )
        return str(section[text_key])

    def _container(self, section: Json, key: str) -> Json:
        container = dict(section.get(key) or {})
        image = container.get("image") or {}
        if isinstance(image, dict):
            role = "slurmctld" if key == "reconfigure" else key
            default = (
                ("docker.io/library/alpine", "latest")
                if key in _HELPERS
                else (f"ghcr.io/slinkyproject/{role}", _TAGS[self.series])
            )
            repository, tag = image.get("repository") or default[0], image.get("tag") or default[1]
            image = (
                f"{repository}@{image['digest']}"
                if image.get("digest") and self.series == "1.2"
                else f"{repository}:{tag}"
            )
        return {"imagePullPolicy": self.all.get("imagePullPolicy"), **container, "image": image}

    def _spec(self, section: Json, containers: str, passed: str, **pod: Any) -> Json:
        spec = {**(section.get("podSpec") or {}), **pod}
        spec["imagePullSecrets"] = [*(spec.get("imagePullSecrets") or []), *(self.all.get("imagePullSecrets") or [])]
        priority = dig(self.all, "priorityClass", "enabled") and dig(self.all, "priorityClass", "name")
        spec["priorityClassName"] = spec.get("priorityClassName") or priority or self.all.get("priorityClassName")
        return {
            **{key: self._container(section, key) for key in containers.split()},
            **{key: section.get(key) for key in passed.split()},
            "template": {"metadata": section.get("metadata"), "spec": spec},
        }

    def _enabled(self, section: str, defaults: str = "") -> Iterator[tuple[str, Json]]:
        for name, given in sorted((self.all.get(section) or {}).items()):
            if given is None and (section == "partitions" or self.series != "1.2"):
                continue
            merged = merge(self.all.get(defaults) or {}, given or {}, replacing)
            written = dig(self.given, section, name) or {}
            if merged.get("enabled"):
                yield name, merged
            elif written.keys() - {"enabled"}:
                intent = (
                    "It is left out."
                    if "enabled" in written
                    else "It lacks 'enabled: true'; add that and import again."
                )
                self.ignored((section, name), "the chart skips this, since it is not enabled", intent)

    def _keys(self) -> Json:
        old = self.series == "1.0"
        slurm = {"name": f"{self.name}-auth-slurm", "key": "slurm.key"}
        jwt = (
            {"name": f"{self.name}-auth-jwths256", "key": "jwt_hs256.key"}
            if old
            else {"name": f"{self.name}-auth-jwt", "key": "jwt.key"}
        )
        spec = {}
        for field, default, paths in (
            ("slurmKeyRef", slurm, ("slurmKeyRef", "slurmKey")),
            ("jwtKeyRef", jwt, ("jwtHs256KeyRef", "jwtKey")),
        ):
            given = pruned(self.all.get(paths[0]) or dig(self.all, paths[1], "secretRef") or {})
            spec[field] = default | given | {"existing": old or dig(self.all, paths[1], "create") is False}
            if dig(self.all, paths[1], "annotations"):
                self.notes.differs(
                    (paths[1], "annotations"),
                    "the stack does not annotate the key's Secret",
                    "It keeps the Secret on destroy anyway.",
                )
        if dig(self.all, "jwksKeys", "enabled"):
            spec["jwksKeyRef"] = {"name": f"{self.name}-auth-jwks", "key": "jwks.json"} | pruned(
                self.all["jwksKeys"].get("configMapRef") or {}
            )
        return spec

    def _sssd(self, section: Json) -> Json | None:
        """A file written in the values is a secret, so the stack will ask for it in Pulumi's configuration."""
        reference = pruned(dig(self.all, "sssd", "secretRef") or {})
        if "name" in reference:
            return {"key": "sssd.conf", **reference}
        return {"config": "sssdConf"} if section.get("sssdConf") or dig(self.all, "sssd", "conf") else None

    def _members(self) -> Iterator[Json]:
        for name, section in self._enabled("nodesets", "nodesetDefaults"):
            at, section = ("nodesets", name), presets.applied(self.all, name, section, self.notes)
            if dig(section, "podSpec", "hostname"):
                self.ignored(
                    (*at, "podSpec", "hostname"), "the chart overwrites it", "Nodes are named after their NodeSet."
                )
            spec = self._spec(section, "slurmd logfile", _NODE_SET_FIELDS, hostname=f"{name}-")
            if self.series == "1.0" and spec["replicas"] is None:
                spec["replicas"] = 0
            partition = section.get("partition") or {}
            if not partition.get("enabled") and (partition.get("config") or partition.get("configMap")):
                self.ignored(
                    (*at, "partition"), "the partition is not enabled", "Add 'enabled: true' and import again."
                )
            spec["extraConf"] = self._conf(section, at, "extraConf", "extraConfMap", " ")
            spec["partition"] = {
                "enabled": partition.get("enabled"),
                "config": self._conf(partition, (*at, "partition"), "config", "configMap", " "),
            }
            if dig(section, "ssh", "enabled"):
                spec["ssh"] = {**section["ssh"], "sssdConfRef": self._sssd(section)}
            yield self._object("NodeSet", f"{self.name}-worker-{name}", spec=spec)
        for name, section in self._enabled("loginsets", "loginsetDefaults"):
            spec = self._spec(
                section, "login initconf", "replicas strategy rootSshAuthorizedKeys extraSshdConfig service"
            )
            yield self._object(
                "LoginSet", f"{self.name}-login-{name}", spec=spec | {"sssdConfRef": self._sssd(section)}
            )

    def _controller(self) -> Iterator[Json]:
        section = self.all.get("controller") or {}
        spec = self._keys() | {"clusterName": self.all.get("clusterName")}
        if section.get("external"):
            yield self._object(
                "Controller", self.name, spec=spec | {"external": True, "externalConfig": section.get("externalConfig")}
            )
            return
        spec |= self._spec(section, "slurmctld reconfigure logfile", "persistence service metrics")
        lines = [self._conf(section, ("controller",), "extraConf", "extraConfMap", "\n")]
        for name, partition in self._enabled("partitions"):
            members = partition.get("nodesets") or []
            nodes = ",".join(sorted(map(str, members))) if isinstance(members, list) else members
            settings = self._conf(partition, ("partitions", name), "config", "configMap", " ")
            lines.append(f'PartitionName={name} Nodes="{nodes}" {settings}')
        spec["extraConf"] = "\n".join(lines)
        sources = {"configFileRefs": ("configFiles", "config-extra", "")}
        sources |= {
            f"{hook}ScriptRefs": (f"{hook}Scripts", f"{prefix}-scripts", f"{prefix}-")
            for hook, prefix in _SCRIPTS.items()
        }
        for field, (key, suffix, prefix) in sources.items():
            if isinstance(files := self.all.get(key), dict):
                spec[field] = [{"name": f"{self.name}-{suffix}"}]
                data = {
                    prefix + name: str(text).rstrip("\n") + "\n" for name, text in files.items() if text is not None
                }
                yield self._object("ConfigMap", f"{self.name}-{suffix}", data=data)
        yield self._object("Controller", self.name, spec=spec)

    def objects(self) -> list[Json]:
        rest, accounting = self.all.get("restapi") or {}, self.all.get("accounting") or {}
        found = [*self._controller(), *self._members()]
        found.append(self._object("RestApi", self.name, spec=self._spec(rest, "slurmrestd", "replicas service")))
        if accounting.get("enabled") and accounting.get("external"):
            found.append(
                self._object(
                    "Accounting", self.name, spec={"external": True, "externalConfig": accounting.get("externalConfig")}
                )
            )
        elif accounting.get("enabled"):
            spec = self._spec(accounting, "slurmdbd", "storageConfig service")
            spec["extraConf"] = self._conf(accounting, ("accounting",), "extraConf", "extraConfMap", "\n")
            found.append(self._object("Accounting", self.name, spec=spec))
        elif (self.given.get("accounting") or {}).keys() - {"enabled"}:
            self.ignored(
                ("accounting",), "accounting is not enabled, so its other keys do nothing", "They are left out."
            )
        return [pruned(item) for item in found]

    def cluster_fields(self) -> Json:
        """What the chart does by other means than the operator's objects."""
        fields: Json = {"extra_objects": self.all.get("extraObjects")}
        if dig(self.all, "vendor", "nvidia", "dcgm", "enabled"):
            directory = dig(self.all, "vendor", "nvidia", "dcgm", "jobMappingDir")
            fields["dcgm"] = {"directory": directory} if directory else True
        if (priority := self.all.get("priorityClass") or {}).get("enabled") and priority.get("create"):
            fields["priority_class"] = {"name": priority.get("name"), "value": priority.get("value")}
            for key in priority.keys() & {"preemptionPolicy", "description"}:
                self.notes.differs(
                    ("priorityClass", key),
                    f"{quoted(priority[key])} is not carried over",
                    "Create the class in extra_objects.",
                )
        if dig(self.all, "restapi", "pdb", "enabled"):
            fields["rest_api"] = {"min_available": dig(self.all, "restapi", "pdb", "minAvailable") or 1}
            if dig(self.all, "restapi", "pdb", "maxUnavailable"):
                self.notes.differs(("restapi", "pdb", "maxUnavailable"), "the stack has only min_available")
        return dict(pruned(fields))


def _printed(value: Any) -> str:
    """The chart writes `true`, which Slurm reads as YES where it reads it at all."""
    return "YES" if value is True else str(value)
