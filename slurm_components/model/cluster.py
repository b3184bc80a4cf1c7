"""What holds for a whole cluster."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from slurm_components.model.accounting import Accounting
from slurm_components.model.backup import Backup
from slurm_components.model.base import Model, invalid
from slurm_components.model.daemons import Controller, Metrics, RestApi
from slurm_components.model.hooks import Hooks
from slurm_components.model.images import Images
from slurm_components.model.inputs import Input
from slurm_components.model.login import Sssd
from slurm_components.model.mounts import Mounts
from slurm_components.model.network import NetworkPolicy
from slurm_components.model.operators import DEFAULT_OPERATOR, OPERATORS, OperatorName, Release, version_of
from slurm_components.model.overrides import Manifest
from slurm_components.model.partition import PartitionSettings
from slurm_components.model.secrets import SecretSource
from slurm_components.model.soperator import SoperatorSettings
from slurm_components.model.text import Text
from slurm_components.model.topology import Topology
from slurm_components.model.values import (
    AbsolutePath,
    CommaList,
    DnsLabel,
    FileName,
    ObjectName,
    OneLine,
    OneOrMore,
    Positive,
    Settings,
    Switch,
    UnixName,
    Word,
)
from slurm_components.model.versions import SlurmVersion, series

Wait = Literal["none", "controller", "workers", "job"]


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


class ExternalMembers(Model):
    """Lets teams' own stacks and portals add NodeSets and partitions, which then upgrade with the cluster."""

    may_use: CommaList[Word] | None = None
    """The NodeSets that a team's partitions may span beside the team's own. Left out: all."""
    may_outrank: bool = False
    """On your workers, let a team's partition have a higher priority or a longer time limit than your own have."""


class Dcgm(Model):
    """Tells NVIDIA's DCGM exporter which job has which GPU."""

    directory: AbsolutePath = "/var/lib/dcgm-exporter/job-mapping"
    """The exporter's `DCGM_HPC_JOB_MAPPING_DIR` on each machine."""


class ClusterArgs(Model):
    """A cluster: its versions, its daemons, and what all of its members share."""

    operator: OperatorName = DEFAULT_OPERATOR
    """The back end: the operator that runs the pods, or `none` for plain Kubernetes objects."""
    operator_version: str = Field("", validate_default=True)
    """Such as Slinky's `1.2.1` or Soperator's `4.1.7`. Required, except with `operator: none`."""
    slurm_version: SlurmVersion | None = Field(None, validate_default=True)
    """Such as `26.05` or `26.05.3`. It chooses every image. Left out: the operator's; required without one."""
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
    key_generation: Positive = 1
    """Raise it to replace those of the two keys that are generated. Jobs go on."""
    jwks: ConfigMapKey | None = None
    """An identity provider's public keys, to accept its tokens too."""
    controller: Controller = Controller.model_construct()
    """slurmctld."""
    rest_api: RestApi = RestApi.model_construct()
    """slurmrestd."""
    accounting: Switch[Accounting] = None
    """slurmdbd. `true` gives it a small MariaDB. Left out: no accounting, but `true` on Soperator, which needs it."""
    slurm_conf: Settings = {}
    """Further settings for slurm.conf. They replace the library's; lists that it relies on are merged."""
    slurm_conf_lines: OneOrMore[OneLine] = []
    """Whole lines for slurm.conf that have no field, such as `NodeName=` or `Include`. They are not checked."""
    partition_defaults: PartitionSettings = PartitionSettings.model_construct()
    """For every partition of this stack and of teams that does not say otherwise."""
    cgroup_conf: Settings = {}
    """Further settings for the cgroup.conf of privileged workers."""
    config_files: dict[FileName, Text] = {}
    """Other files for `/etc/slurm`, such as `job_submit.lua`: text, or `{file: path}`."""
    secret_files: dict[FileName, SecretSource] = {}
    """The same for files that hold a password, such as `acct_gather.conf`, or one that `slurm_conf_lines` includes."""
    external_config_files: dict[ObjectName, CommaList[FileName]] = {}
    """ConfigMaps that something else writes, such as a topology controller, each with the files in it."""
    sssd: Sssd | None = None
    """A directory of users, such as LDAP, beside those that the stack declares."""
    homes: AbsolutePath = "/home"
    """Where the homes of declared users are. One of `mounts` must hold it."""
    forget_users: CommaList[UnixName] = []
    """Users whose earlier uid is free again, and who are no longer locked out, as when a directory takes them over."""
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
    topology: Topology | None = None
    """Switches or blocks, declared or taken from the machines' labels."""
    backup: Switch[Backup] = None
    """`true` copies the accounting database and slurmctld's state to a claim, each night and before an upgrade."""
    network_policy: Switch[NetworkPolicy] = None
    """`true` admits only the traffic that Slurm, its operator and logins need."""
    priority_class: PriorityClass | None = None
    """The priority of every pod that names none of its own."""
    extra_objects: list[Manifest] = []
    """Further Kubernetes objects, written as they are. One without a namespace gets the cluster's."""
    admission: Literal["policy", "policy-beta", "kyverno-cel", "kyverno", "none"] = "none"
    """On Slinky, how workers lose privilege: as plain pods, or by a policy. Left out, a policy that runs stays."""
    mig_strategy: Literal["mixed", "single"] = "mixed"
    """The MIG strategy of NVIDIA's device plugin."""
    soperator: SoperatorSettings = SoperatorSettings.model_construct()
    """What only Soperator has, such as the jail."""
    wait: Wait = "controller"
    """What `up` waits for. Each includes those before it. Use `none` where no pod can run."""
    wait_timeout: Positive = 600
    """Seconds for each thing that `up` waits for."""
    rehearse: bool = True
    """Before `up` writes new images or files, it starts them in throwaway pods, and stops if they fail."""
    canary: bool = True
    """Changed workers and hooks must pass a job of root's before users' jobs meet them. Not on Soperator."""
    external_members: Switch[ExternalMembers] = None
    """`true` lets teams' own stacks and portals add members, and has `up` keep and upgrade those."""
    external_node_sets: CommaList[Word] = []
    """NodeSets that something else manages on purpose, by their Slurm names. Partitions may name them."""
    external_partitions: ExternalPartitions | None = None
    """A ConfigMap of partition lines that Slurm includes. They are checked, and never written."""
    adopt: bool = False
    """Take over objects of these names that exist already. `slurm-components adopt` sets it."""
    discard_outside_lines: Word | None = None
    """Overwrite the lines that someone else put on the live Controller. The refusal gives the value."""
    force_removal: CommaList[UnixName] = []
    """NodeSets, partitions, QOS, accounts and clusters that may go with their jobs, and removed users whose jobs
    are cancelled."""
    accept_job_loss: Word | None = None
    """Make one change although it erases, kills, fails or holds jobs. The refusal gives the value."""
    keep_on_destroy: bool = True
    """Keep generated keys, and every claim and volume, also of `extra_objects`. False takes an `up` first."""
    suppress: CommaList[str] = []
    """Rules to silence for the cluster and all of its members."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        operator = OPERATORS.get(str(value.get("operator"))) if isinstance(value, Mapping) else None
        needs = operator and operator.needs_accounting and value.get("accounting") is None
        return {**value, "accounting": True} if needs else value

    @field_validator("operator_version")
    @classmethod
    def _known_release(cls, value: str, info: ValidationInfo) -> str:
        if "operator" not in info.data:
            return value
        if not OPERATORS[info.data["operator"]].has_versions:
            if value:
                raise invalid("there is no operator to have a version", "Remove it, and state slurm_version.")
            return value
        if not value:
            raise invalid("this key is required", "Add 'operator_version'.", "missing-key")
        return version_of(info.data["operator"], value)

    @field_validator("slurm_version")
    @classmethod
    def _stated_without_operator(cls, value: str | None, info: ValidationInfo) -> str | None:
        operator = OPERATORS.get(info.data.get("operator", ""))
        if operator and not operator.has_versions and value is None:
            remedy = f"Add 'slurm_version', such as \"{operator.newest.slurm}\"."
            raise invalid("this key is required where no operator chooses it", remedy, "missing-key")
        return value

    @property
    def home_mount(self) -> str | None:
        """The name of the mount that holds `homes`."""
        holding = [name for name, mount in self.mounts.items() if f"{self.homes}/".startswith(f"{mount.path}/")]
        return max(holding, key=lambda name: len(self.mounts[name].path), default=None)

    @property
    def series(self) -> str:
        """The operator's release, such as `1.2`."""
        return series(self.operator_version)

    @property
    def release(self) -> Release:
        return OPERATORS[self.operator].releases[self.series]

    @property
    def operator_title(self) -> str:
        """Such as `Slinky 1.2`."""
        return f"{OPERATORS[self.operator].title} {self.series}".rstrip()

    @property
    def version(self) -> str:
        """The Slurm version in force."""
        return self.slurm_version or self.release.slurm
