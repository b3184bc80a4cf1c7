"""A Kubernetes object with what Pulumi must know about it, and helpers to build one."""

import secrets
import string
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any

from slurm_components.backends.shared.labels import GENERATION_ANNOTATION
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import compact
from slurm_components.model.plain_data import Json
from slurm_components.model.secrets import Secret, SecretSource
from slurm_components.model.stack import Stack


class Stage(IntEnum):
    """Each stage is written once the one before it runs. This is also Slurm's order of upgrade."""

    NAMESPACE = auto()
    CONFIGURATION = auto()
    BINDINGS = auto()
    DATABASE = auto()
    SLURMDBD = auto()
    RECORDS = auto()
    SLURM_CONF = auto()
    SLURMCTLD = auto()
    SLURMRESTD = auto()
    MEMBERS = auto()
    FINAL = auto()
    GUARD = auto()
    """It depends on all others, so Pulumi deletes it first."""


@dataclass(frozen=True)
class Generated:
    """A secret that is made once."""

    make: Callable[[], str] = field(compare=False)


def random_text(length: int) -> Generated:
    return Generated(lambda: "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length)))


@dataclass(frozen=True)
class SecretValue:
    """What goes into a Secret. It is kept out of the manifest, so that nothing can print it."""

    key: str
    source: "Generated | SecretSource"
    one_word: bool = False
    """It is pasted into a configuration file, unquoted."""
    generation: int | None = None
    """Of a key that can be replaced, and 0 for the user's own. A generated one is made anew whenever this changes."""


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
    import_if_present: bool = False
    """It outlives a `destroy` or predates the stack, so `up` takes over one that it finds."""
    takes_over: bool = False
    """`up` takes over one that it finds, and overwrites what others have changed. Rules say first what that is."""
    runs: tuple[KeyPath, ...] = ()
    """The declared pods that come of it, if it is not a member's main object."""
    other_versions: tuple[str, ...] = ()
    """Other API versions under which the same object may be in the state."""
    secret: SecretValue | None = field(default=None, repr=False)

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    def is_of(self, custom_kinds: Collection[str]) -> bool:
        return self.kind in custom_kinds and not self.is_extra

    @property
    def is_main(self) -> bool:
        """The object that a member is, or the one that holds the cluster's lines of slurm.conf."""
        return self.role in ("", "controller")

    @property
    def is_key(self) -> bool:
        return self.secret is not None and self.secret.generation is not None

    @property
    def is_extra(self) -> bool:
        return self.role.startswith("extra/")

    @property
    def name(self) -> Any:
        return self.manifest["metadata"]["name"]


def manifest(stack: Stack, api_version: str, kind: str, name: Any, namespaced: bool = True, **body: Any) -> Json:
    metadata = {"name": name, "namespace": stack.cluster.namespace if namespaced else None}
    return {"apiVersion": api_version, "kind": kind, "metadata": compact(metadata), **compact(body)}


def config_map(stack: Stack, role: str, name: str, data: Mapping[str, Any], owner: KeyPath = ("cluster",)) -> Object:
    return Object(role, manifest(stack, "v1", "ConfigMap", name, data=dict(data)), Stage.CONFIGURATION, owner)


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

    def objects(self, stack: Stack) -> Iterator[Object]:
        if not self._existing:
            generated = isinstance(self.value.source, Generated)
            body = manifest(stack, "v1", "Secret", self.name, immutable=generated or None)
            if self.value.generation not in (None, 1):
                body["metadata"]["annotations"] = {GENERATION_ANNOTATION: str(self.value.generation)}
            ignore = ("data",) if generated else ()
            retain = generated and stack.cluster.keep_on_destroy
            yield Object(
                self.role,
                body,
                Stage.CONFIGURATION,
                retain=retain,
                import_if_present=generated,
                ignore=ignore,
                secret=self.value,
            )
