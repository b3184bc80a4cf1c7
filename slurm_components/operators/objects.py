"""A Kubernetes object with what Pulumi must know about it, and helpers to build one."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from slurm_components.findings import KeyPath
from slurm_components.model.inputs import Input, derive, is_output
from slurm_components.model.secrets import Secret, SecretSource
from slurm_components.model.site import Site

Json = dict[str, Any]

PREFIX = "slurm-components"
GROUPS = {"slinky": "slinky.slurm.net", "soperator": "slurm.nebius.ai"}


class Stage(IntEnum):
    """Each stage is written once the one before it runs. This is also Slurm's order of upgrade."""

    NAMESPACE = auto()
    CONFIGURATION = auto()
    DATABASE = auto()
    SLURMDBD = auto()
    RECORDS = auto()
    SLURMCTLD = auto()
    SLURMRESTD = auto()
    MEMBERS = auto()
    FINAL = auto()


@dataclass(frozen=True)
class Generated:
    """Random text, made once."""

    length: int


@dataclass(frozen=True)
class SecretValue:
    """What goes into a Secret. It is kept out of the manifest, so that nothing can print it."""

    key: str
    source: "Generated | SecretSource"
    one_word: bool = False
    """The operator pastes it into a configuration file, unquoted."""


@dataclass(frozen=True)
class Object:
    role: str
    """Part of the URN, and so never changed."""
    manifest: Json
    stage: Stage
    owner: KeyPath = ("cluster",)
    retain: bool = False
    ignore: tuple[str, ...] = ()
    """Fields that are set at creation and then left alone."""
    lasting: bool = False
    """It outlives a `destroy` or predates the stack, so `up` takes over one that it finds."""
    other_versions: tuple[str, ...] = ()
    """Other API versions under which the same object may be in the state."""
    secret: SecretValue | None = field(default=None, repr=False)

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def is_operators(self) -> bool:
        """One of the operator's own kinds, as the library writes them."""
        return self.manifest["apiVersion"].partition("/")[0] in GROUPS.values() and not self.is_extra

    @property
    def is_extra(self) -> bool:
        return self.role.startswith("extra/")

    @property
    def name(self) -> Any:
        return self.manifest["metadata"]["name"]


def compact(mapping: Mapping[str, Any]) -> Json:
    """Without empty entries: an empty list would replace the operator's, and an empty map is always a diff."""
    return {
        key: value
        for key, value in mapping.items()
        if value is not None and not (isinstance(value, dict | list | str) and not value)
    }


def merge(base: Any, override: Any) -> Any:
    """Mappings are merged, lists appended to, and anything else replaced."""
    if isinstance(base, dict | list) and (is_output(override)):
        return derive(merge, base, override)
    if is_output(base) and isinstance(override, dict | list):
        return derive(merge, base, override)
    if isinstance(base, dict) and isinstance(override, dict):
        return {**base, **{key: merge(base.get(key), value) for key, value in override.items()}}
    if isinstance(base, list) and isinstance(override, list):
        return [*base, *override]
    return override


def checksum(value: Any) -> "Input[str]":
    return derive(lambda plain: hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16], value)


def manifest(site: Site, api_version: str, kind: str, name: Any, namespaced: bool = True, **body: Any) -> Json:
    metadata = {"name": name, "namespace": site.cluster.namespace if namespaced else None}
    return {"apiVersion": api_version, "kind": kind, "metadata": compact(metadata), **compact(body)}


def config_map(site: Site, role: str, name: str, data: Mapping[str, Any], owner: KeyPath = ("cluster",)) -> Object:
    return Object(role, manifest(site, "v1", "ConfigMap", name, data=dict(data)), Stage.CONFIGURATION, owner)


@dataclass(frozen=True)
class SecretSlot:
    """A secret that the cluster needs: in a Secret of the user's, or else in one of ours."""

    role: str
    name: str
    value: SecretValue

    @property
    def _existing(self) -> Secret | None:
        source = self.value.source
        return source if isinstance(source, Secret) and source.config is None else None

    @property
    def reference(self) -> Json:
        existing = self._existing
        return (
            {"name": existing.secret, "key": existing.key} if existing else {"name": self.name, "key": self.value.key}
        )

    def objects(self, site: Site) -> Iterator[Object]:
        if not self._existing:
            generated = isinstance(self.value.source, Generated)
            body = manifest(site, "v1", "Secret", self.name, immutable=generated or None)
            ignore = ("data",) if generated else ()
            retain = generated and site.cluster.keep_on_destroy
            yield Object(
                self.role, body, Stage.CONFIGURATION, retain=retain, lasting=generated, ignore=ignore, secret=self.value
            )
