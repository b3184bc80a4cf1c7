"""What only Soperator has."""

from typing import Annotated, Literal

from slurm_components.model.base import Model
from slurm_components.model.inputs import Input
from slurm_components.model.values import CommaList, ObjectName, Size, matching


class Jail(Model):
    """The root file system that all logins and jobs share. Soperator fills it once; it outlives the cluster."""

    size: Size = "100Gi"
    """The size of its claim. Like the class and access modes, it is set at creation."""
    storage_class: Input[ObjectName] | None = None
    """A class that every machine can mount at once. Left out: the default class."""
    access_modes: CommaList[Literal["ReadWriteOnce", "ReadWriteMany"]] = ["ReadWriteMany"]
    """`ReadWriteOnce` will do on a single machine."""
    claim: Input[ObjectName] | None = None
    """An existing claim to use instead. Soperator empties it unless it holds a jail already."""
    accept_erasure: CommaList[Literal["claim", "maintenance", "destroy"]] = []
    """Acknowledges that `claim`, `maintenance` or `keep_on_destroy: false` may erase it, with every home in it."""


class SoperatorSettings(Model):
    """Settings for `operator: soperator`."""

    jail: Jail = Jail.model_construct()
    """Left out: a 100Gi ReadWriteMany claim of the default class."""
    cuda_version: Annotated[str, matching(r"\d+\.\d+\.\d+", "a version such as 12.9.0")] = "12.9.0"
    """The CUDA that a new jail is filled with."""
    cgroup_version: Literal["v1", "v2"] = "v2"
    """What the machines use."""
    user_namespaces: bool = False
    """Run workers in a user namespace. The jail must then support id-mapped mounts, which NFS does not."""
    maintenance: Literal[
        "none", "skipPopulateJail", "downscale", "downscaleAndDeletePopulateJail", "downscaleAndOverwritePopulateJail"
    ] = "none"
    """Soperator's modes. Those that begin with `downscale` stop every pod, and the last one refills the jail."""

    @property
    def is_down(self) -> bool:
        return self.maintenance.startswith("downscale")
