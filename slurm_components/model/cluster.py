"""What holds for a whole cluster."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from slurm_components.model.accounting import Accounting
from slurm_components.model.base import Model
from slurm_components.model.daemons import Controller, Metrics, RestApi
from slurm_components.model.hooks import Hooks
from slurm_components.model.images import OTHER_TAGS, Images
from slurm_components.model.inputs import Input
from slurm_components.model.kube import Manifest
from slurm_components.model.login import Sssd
from slurm_components.model.mounts import Mounts
from slurm_components.model.secrets import SecretSource
from slurm_components.model.soperator import SoperatorSettings
from slurm_components.model.text import Text
from slurm_components.model.values import (
    AbsolutePath,
    DnsLabel,
    FileName,
    Line,
    Names,
    ObjectName,
    OneOrMore,
    Positive,
    Settings,
    Switch,
    Word,
)
from slurm_components.model.versions import RELEASES, Release, SlurmVersion, series, version_of


class ObjectNames(Model):
    """Names of Kubernetes objects, for taking over existing ones. `<c>` is the cluster's name."""

    controller: DnsLabel | None = None
    """Left out: `<c>`."""
    rest_api: DnsLabel | None = None
    """Left out: `<c>`."""
    accounting: DnsLabel | None = None
    """Left out: `<c>`."""
    slurm_key: ObjectName | None = None
    """Left out: `<c>-auth-slurm`."""
    jwt_key: ObjectName | None = None
    """Left out: `<c>-auth-jwt`."""
    config: ObjectName | None = None
    """Left out: `<c>-config-files`."""
    prefix: DnsLabel | None = None
    """What stands for `<c>` in every name that is not given."""


class PriorityClass(Model):
    """The priority of the cluster's pods. A bare name is short for `{name: ...}`."""

    name: Input[ObjectName]
    """The PriorityClass."""
    value: Annotated[int, Field(le=10**9)] | None = None
    """Create it, with this value. Left out: it exists."""

    short_form = "name"


class ConfigMapKey(Model):
    """One entry of an existing ConfigMap."""

    config_map: Input[ObjectName]
    """The ConfigMap."""
    key: FileName
    """The entry."""


class ExternalPartitions(Model):
    """Where a portal keeps its partitions. A bare name is short for `{config_map: ...}`."""

    config_map: ObjectName
    """An existing ConfigMap in the cluster's namespace."""
    key: FileName = "partitions.conf"
    """Its entry that holds the `PartitionName=` lines."""

    short_form = "config_map"


class Dcgm(Model):
    """Tells NVIDIA's DCGM exporter which job has which GPU."""

    directory: AbsolutePath = "/var/lib/dcgm-exporter/job-mapping"
    """The exporter's `DCGM_HPC_JOB_MAPPING_DIR` on each machine."""


class ClusterArgs(Model):
    """A cluster: its versions, its daemons, and what all of its members share."""

    operator: Literal["slinky", "soperator"] = "slinky"
    """The operator that runs it."""
    operator_version: str
    """The operator's version, such as Slinky's `1.2.1` or Soperator's `4.1.7`. It decides which fields are written."""
    slurm_version: SlurmVersion | None = None
    """Such as `26.05` or `26.05.3`. It chooses every image. Left out: what the operator's release ships."""
    namespace: Input[DnsLabel] = "slurm"
    """Where everything goes."""
    create_namespace: bool = True
    """Create the namespace. It is kept on `destroy`."""
    cluster_name: Word | None = None
    """Slurm's `ClusterName`, which cannot change later. Left out: the cluster's name."""
    names: ObjectNames = ObjectNames.model_construct()
    """Names of Kubernetes objects."""
    images: Images = Images.model_construct()
    """Registry mirror, digests and pull secrets."""
    slurm_key: SecretSource | None = None
    """The key that the daemons authenticate with. Left out: generated once."""
    jwt_key: SecretSource | None = None
    """The key that signs REST tokens. Left out: generated once."""
    jwks: ConfigMapKey | None = None
    """An identity provider's public keys, to accept its tokens too."""
    controller: Controller = Controller.model_construct()
    """slurmctld."""
    rest_api: RestApi = RestApi.model_construct()
    """slurmrestd."""
    accounting: Switch[Accounting] = None
    """slurmdbd. `true` gives it a small MariaDB. Left out: none on Slinky, and `true` on Soperator, which needs it."""
    slurm_conf: Settings = {}
    """Further settings for slurm.conf. They replace the library's; lists that it relies on are merged."""
    slurm_conf_lines: OneOrMore[Line] = []
    """Whole lines for slurm.conf that have no field, such as `NodeName=` or `Include`. They are not checked."""
    cgroup_conf: Settings = {}
    """Further settings for the cgroup.conf of privileged workers."""
    config_files: dict[FileName, Text] = {}
    """Other files for `/etc/slurm`, such as `topology.yaml` or `job_submit.lua`: text, or `{file: path}`."""
    external_config_files: dict[ObjectName, Names[FileName]] = {}
    """ConfigMaps that something else writes, such as a topology controller, each with the files in it."""
    sssd: Sssd | None = None
    """The directory of users. Left out: the users in the images."""
    mounts: Mounts = {}
    """Directories and files for every worker and login pod."""
    hooks: Hooks = Hooks.model_construct()
    """Prologs, epilogs, and scripts at container start and after creation."""
    pyxis: bool = False
    """Run containers with `srun --container-image`. Makes login pods privileged."""
    dcgm: Switch[Dcgm] = None
    """`true` labels the DCGM exporter's GPU metrics with job ids."""
    metrics: Switch[Metrics] = None
    """`true` has slurmctld serve metrics."""
    priority_class: PriorityClass | None = None
    """The priority of every pod that names none of its own."""
    extra_objects: list[Manifest] = []
    """Further Kubernetes objects, written as they are. One without a namespace gets the cluster's."""
    admission: Literal["policy", "policy-beta", "kyverno"] = "policy"
    """What takes privilege from unprivileged workers: MutatingAdmissionPolicy v1 or v1beta1, or Kyverno."""
    mig_strategy: Literal["mixed", "single"] = "mixed"
    """The MIG strategy of NVIDIA's device plugin."""
    soperator: SoperatorSettings = SoperatorSettings.model_construct()
    """What only Soperator has, such as the jail."""
    wait: Literal["none", "controller", "workers", "job"] = "controller"
    """What `up` waits for. Each includes those before it. Use `none` where no operator runs."""
    wait_timeout: Positive = 600
    """Seconds for each thing that `up` waits for."""
    external_node_sets: Names[Word] = []
    """NodeSets that something else manages on purpose, by their Slurm names. Partitions may name them."""
    external_partitions: ExternalPartitions | None = None
    """A ConfigMap of partition lines that Slurm includes. They are checked, and never written."""
    adopt: bool = False
    """Take over objects of these names that exist already. `slurm-components adopt` sets it."""
    discard_outside_lines: Word | None = None
    """Overwrite the lines that someone else put on the live Controller. The refusal gives the value."""
    force_removal: Names[Word] = []
    """NodeSets, partitions and clusters that may be removed although they have jobs."""
    keep_on_destroy: bool = True
    """Keep generated keys and the claims of slurmctld and MariaDB. False takes an `up` before the `destroy`."""
    suppress: Names[str] = []
    """Rules to silence for the cluster and all of its members."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        # Soperator reloads Slurm through slurmrestd, which it runs only beside slurmdbd.
        needs = isinstance(value, Mapping) and value.get("operator") == "soperator" and value.get("accounting") is None
        return {**value, "accounting": True} if needs else value

    @field_validator("operator_version")
    @classmethod
    def _known_release(cls, value: str, info: ValidationInfo) -> str:
        return version_of(info.data["operator"], value) if "operator" in info.data else value

    @property
    def series(self) -> str:
        """The operator's release, such as `1.2`."""
        return series(self.operator_version)

    @property
    def release(self) -> Release:
        return RELEASES[self.operator][self.series]

    @property
    def version(self) -> str:
        """The Slurm version in force."""
        return self.slurm_version or self.release.slurm

    def tagged(self, name: str, slurm_version: str | None = None) -> str:
        """An image's bare name and tag."""
        if self.operator == "slinky" or name in OTHER_TAGS:
            return self.images.tagged(name, slurm_version or self.version)
        tag = f"{self.operator_version}-slurm{self.release.slurm}"
        tags = {
            "populate_jail": f"{tag}-cuda{self.soperator.cuda_version}",
            "sconfigcontroller": self.operator_version,
            "sssd": "2.9.4-1-63",
        }
        return f"{name}:{tags.get(name, tag)}"
