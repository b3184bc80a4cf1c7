"""Directories and single files that jobs see."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, model_validator

from slurm_components.model.base import Model, expected, invalid
from slurm_components.model.inputs import Input
from slurm_components.model.values import (
    AbsolutePath,
    CommaList,
    Count,
    DnsLabel,
    Host,
    ObjectName,
    RelativePath,
    Size,
    matching,
)

SOURCES = ("claim", "size", "nfs", "host_path", "config_map", "secret", "memory")


def _mode(value: Any) -> Any:
    # As a Python number, 644 and 0o644 cannot be told from 0o1204 and 420.
    if not isinstance(value, str):
        raise expected('octal digits as text, such as "0644"')
    return value.removeprefix("0o").zfill(4)


class Nfs(Model):
    """An NFS export."""

    server: Input[Host]
    """The server's name or address."""
    path: Annotated[str, matching(r"/[^\x00-\x1f]*", "an absolute path")] = "/"
    """The exported directory."""


class NewClaim(NamedTuple):
    size: str
    storage_class: "Input[str] | None"
    access_modes: Sequence[str]
    claim: None = None


class Mount(Model):
    """A directory or one file, from exactly one source."""

    path: AbsolutePath
    """Where it appears."""
    claim: Input[ObjectName] | None = None
    """Source: an existing PersistentVolumeClaim. On several machines it must be ReadWriteMany."""
    size: Size | None = None
    """Source: a new claim of this size, which can grow later. It outlives the cluster and the mount. Its name is
    `claim`, or else `<cluster>-mount-<the mount's name>`."""
    storage_class: Input[ObjectName] | None = None
    """The class of that new claim, which is a shared file system's. Left out: the default class."""
    access_modes: CommaList[Literal["ReadWriteOnce", "ReadWriteMany"]] = ["ReadWriteMany"]
    """Those of that new claim. `ReadWriteOnce` is enough where all pods are on one machine."""
    nfs: Nfs | None = None
    """Source: an NFS export."""
    host_path: AbsolutePath | None = None
    """Source: an existing directory on each machine."""
    config_map: Input[ObjectName] | None = None
    """Source: an existing ConfigMap. Always read-only."""
    secret: Input[ObjectName] | None = None
    """Source: an existing Secret. Always read-only."""
    memory: Size | None = None
    """Source: this much of the pod's own memory, as for `/dev/shm`."""
    file: RelativePath | None = None
    """Mount only this file of the source, or this key of a ConfigMap or Secret."""
    directory: RelativePath | None = None
    """Mount only this directory of the source."""
    read_only: bool = False
    """Whether writes are refused."""
    owner: Count | None = None
    """A numeric user id, set when a pod starts. On a claim, NFS or host path this changes the source."""
    group: Count | None = None
    """A numeric group id, set likewise."""
    mode: Annotated[str, matching(r"[0-7]{4}", "octal digits such as 0644"), BeforeValidator(_mode)] | None = None
    """Permissions in octal, such as `"0640"`, set likewise. For a ConfigMap or Secret, those of each file."""
    recursive: bool = False
    """Give everything below the directory the same owner and group, at every start of every pod."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = [source for source in SOURCES if getattr(self, source) is not None]
        if self.size and isinstance(self.claim, str):
            given.remove("claim")
        if not self.size and (self.storage_class is not None or self.access_modes != ["ReadWriteMany"]):
            raise invalid("storage_class and access_modes are for a new claim", "Add its size, or remove them.")
        if len(given) != 1:
            problem = f"this mount has {' and '.join(given) or 'no source'}"
            raise invalid(problem, f"Give exactly one of: {', '.join(SOURCES)}.")
        if self.file and self.directory:
            raise invalid("this mount has both file and directory", "Give the whole path in one of them.")
        if self.memory and (self.file or self.directory):
            raise invalid("memory starts empty, so it has no part to mount", "Remove file and directory.")
        if self.is_projected and self.directory:
            raise invalid(f"a {given[0]} has no directories", "Use file to mount one key.")
        if self.recursive and (self.file or (self.owner is None and self.group is None)):
            raise invalid("recursive needs a directory and an owner or group", "Add one, or remove recursive.")
        return self

    @property
    def new_claim(self) -> NewClaim | None:
        return NewClaim(self.size, self.storage_class, self.access_modes) if self.size else None

    @property
    def is_projected(self) -> bool:
        return self.config_map is not None or self.secret is not None


Mounts = dict[DnsLabel, Mount]
