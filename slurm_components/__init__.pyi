# Written by `make docs` from the models.

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Required, TypedDict

from pulumi import Output

from slurm_components.components.cluster import Cluster as Cluster
from slurm_components.components.cluster import ClusterOutputs as ClusterOutputs
from slurm_components.components.existing_cluster import ExistingCluster as ExistingCluster
from slurm_components.components.loading import load as load
from slurm_components.components.members import Account as Account
from slurm_components.components.members import Group as Group
from slurm_components.components.members import LoginSet as LoginSet
from slurm_components.components.members import NodeSet as NodeSet
from slurm_components.components.members import Partition as Partition
from slurm_components.components.members import Qos as Qos
from slurm_components.components.members import Reservation as Reservation
from slurm_components.components.members import User as User
from slurm_components.components.operator import SlinkyOperator as SlinkyOperator
from slurm_components.components.operator import Soperator as Soperator
from slurm_components.components.target import require_kubernetes_target as require_kubernetes_target
from slurm_components.model.accounting import AccountArgs as _AccountArgs
from slurm_components.model.accounting import Accounting as _Accounting
from slurm_components.model.accounting import Database as _Database
from slurm_components.model.accounting import MariaDb as _MariaDb
from slurm_components.model.accounting import QosArgs as _QosArgs
from slurm_components.model.backup import Backup as _Backup
from slurm_components.model.cluster import ClusterArgs as _ClusterArgs
from slurm_components.model.cluster import ConfigMapKey as _ConfigMapKey
from slurm_components.model.cluster import Dcgm as _Dcgm
from slurm_components.model.cluster import ExternalMembers as _ExternalMembers
from slurm_components.model.cluster import ExternalPartitions as _ExternalPartitions
from slurm_components.model.cluster import ObjectNames as _ObjectNames
from slurm_components.model.cluster import PriorityClass as _PriorityClass
from slurm_components.model.daemons import Alerts as _Alerts
from slurm_components.model.daemons import Controller as _Controller
from slurm_components.model.daemons import Metrics as _Metrics
from slurm_components.model.daemons import RestApi as _RestApi
from slurm_components.model.daemons import ServiceMonitor as _ServiceMonitor
from slurm_components.model.daemons import State as _State
from slurm_components.model.daemons import Token as _Token
from slurm_components.model.hooks import HealthCheck as _HealthCheck
from slurm_components.model.hooks import Hooks as _Hooks
from slurm_components.model.images import Images as _Images
from slurm_components.model.installation import CertManager as _CertManager
from slurm_components.model.installation import Kruise as _Kruise
from slurm_components.model.installation import SlinkyOperatorArgs as _SlinkyOperatorArgs
from slurm_components.model.installation import SoperatorArgs as _SoperatorArgs
from slurm_components.model.login import LoginSetArgs as _LoginSetArgs
from slurm_components.model.login import Sssd as _Sssd
from slurm_components.model.mounts import Mount as _Mount
from slurm_components.model.mounts import Nfs as _Nfs
from slurm_components.model.network import NetworkPolicy as _NetworkPolicy
from slurm_components.model.nodeset import Autoscale as _Autoscale
from slurm_components.model.nodeset import CpuLayout as _CpuLayout
from slurm_components.model.nodeset import Gpus as _Gpus
from slurm_components.model.nodeset import NodeSetArgs as _NodeSetArgs
from slurm_components.model.nodeset import UpdateStrategy as _UpdateStrategy
from slurm_components.model.partition import PartitionArgs as _PartitionArgs
from slurm_components.model.partition import PartitionSettings as _PartitionSettings
from slurm_components.model.pod import Endpoint as _Endpoint
from slurm_components.model.pod import Service as _Service
from slurm_components.model.pod import Toleration as _Toleration
from slurm_components.model.reservation import ReservationArgs as _ReservationArgs
from slurm_components.model.secrets import Secret as _Secret
from slurm_components.model.soperator import Jail as _Jail
from slurm_components.model.soperator import SoperatorSettings as _SoperatorSettings
from slurm_components.model.topology import Topology as _Topology
from slurm_components.model.users import GroupArgs as _GroupArgs
from slurm_components.model.users import UserArgs as _UserArgs

class _File(TypedDict):
    file: str

class AccountArgs(_AccountArgs):
    """An account and its users. Removing a user, or the account, revokes access. Past jobs stay on record."""
    def __init__(
        self,
        *,
        users: Sequence[str] | str | None = ...,
        parent: str | None = ...,
        description: str | None = ...,
        organization: str | None = ...,
        qos: Sequence[str] | str | None = ...,
        default_qos: str | None = ...,
        fairshare: int | None = ...,
        grp_tres: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        grp_tres_mins: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        user_shares: Mapping[str, int] | None = ...,
        coordinators: Sequence[str] | str | None = ...,
        extra: Mapping[str, str | float | Sequence[str | int]] | None = ...,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...

class Accounting(_Accounting):
    """slurmdbd. With neither `database` nor `external`, the library runs a small MariaDB for it."""

    tolerations: list[Toleration]  # type: ignore[assignment]
    database: Database | None
    mariadb: MariaDb | None
    external: Endpoint | None
    service: Service | None
    def __init__(
        self,
        *,
        node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None = ...,
        tolerations: Sequence[Toleration | _TolerationDict] | None = ...,
        affinity: Mapping[str, Any] | None = ...,
        image: str | Output[str] | None = ...,
        cpus: str | float | None = ...,
        memory: str | None = ...,
        priority_class: str | Output[str] | None = ...,
        labels: Mapping[str, str | Output[str]] | None = ...,
        annotations: Mapping[str, str | Output[str]] | None = ...,
        pod: Mapping[str, Any] | None = ...,
        container: Mapping[str, Any] | None = ...,
        helpers: Mapping[str, Any] | None = ...,
        database: Database | _DatabaseDict | None = ...,
        mariadb: MariaDb | _MariaDbDict | None = ...,
        external: Endpoint | _EndpointDict | None = ...,
        slurmdbd_conf: Mapping[str, str | float | Sequence[str | int]] | None = ...,
        service: Service
        | _ServiceDict
        | Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"]
        | None = ...,
    ) -> None: ...

class _AccountingDict(TypedDict, total=False):
    node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None
    tolerations: Sequence[Toleration | _TolerationDict] | None
    affinity: Mapping[str, Any] | None
    image: str | Output[str] | None
    cpus: str | float | None
    memory: str | None
    priority_class: str | Output[str] | None
    labels: Mapping[str, str | Output[str]] | None
    annotations: Mapping[str, str | Output[str]] | None
    pod: Mapping[str, Any] | None
    container: Mapping[str, Any] | None
    helpers: Mapping[str, Any] | None
    database: Database | _DatabaseDict | None
    mariadb: MariaDb | _MariaDbDict | None
    external: Endpoint | _EndpointDict | None
    slurmdbd_conf: Mapping[str, str | float | Sequence[str | int]] | None
    service: (
        Service
        | _ServiceDict
        | Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"]
        | None
    )

class Alerts(_Alerts):
    """A PrometheusRule for a controller that is down, invalid or drained nodes, a stuck queue and a failed backup."""
    def __init__(
        self,
        *,
        labels: Mapping[str, str | Output[str]] | None = ...,
        queue_stuck_after: str | None = ...,
    ) -> None: ...

class _AlertsDict(TypedDict, total=False):
    labels: Mapping[str, str | Output[str]] | None
    queue_stuck_after: str | None

class Autoscale(_Autoscale):
    """Has the agent add the workers that waiting jobs need, and remove those that have been idle."""
    def __init__(
        self,
        *,
        min: int | None = ...,
        max: int,
        cooldown: str | None = ...,
    ) -> None: ...

class _AutoscaleDict(TypedDict, total=False):
    min: int | None
    max: Required[int]
    cooldown: str | None

class Backup(_Backup):
    """Each backup is a folder on a claim. That claim is kept on `destroy`, whatever `keep_on_destroy` says."""
    def __init__(
        self,
        *,
        schedule: str | None = ...,
        keep: int | None = ...,
        before_upgrade: bool | None = ...,
        size: str | None = ...,
        storage_class: str | Output[str] | None = ...,
        access_modes: Sequence[Literal["ReadWriteOnce", "ReadWriteMany"]] | str | None = ...,
        claim: str | Output[str] | None = ...,
        restore: str | None = ...,
    ) -> None: ...

class _BackupDict(TypedDict, total=False):
    schedule: str | None
    keep: int | None
    before_upgrade: bool | None
    size: str | None
    storage_class: str | Output[str] | None
    access_modes: Sequence[Literal["ReadWriteOnce", "ReadWriteMany"]] | str | None
    claim: str | Output[str] | None
    restore: str | None

class CertManager(_CertManager):
    """cert-manager, which issues the certificate of the operator's webhook."""
    def __init__(
        self,
        *,
        version: str | None = ...,
        chart: str | None = ...,
        namespace: str | None = ...,
        values: Mapping[str, Any] | None = ...,
    ) -> None: ...

class _CertManagerDict(TypedDict, total=False):
    version: str | None
    chart: str | None
    namespace: str | None
    values: Mapping[str, Any] | None

class ClusterArgs(_ClusterArgs):
    """A cluster: its versions, its daemons, and what all of its members share."""

    names: ObjectNames
    images: Images
    jwks: ConfigMapKey | None
    controller: Controller
    rest_api: RestApi
    accounting: Accounting | None
    partition_defaults: PartitionSettings
    sssd: Sssd | None
    mounts: dict[str, Mount]  # type: ignore[assignment]
    hooks: Hooks
    dcgm: Dcgm | None
    metrics: Metrics | None
    topology: Topology | None
    backup: Backup | None
    network_policy: NetworkPolicy | None
    priority_class: PriorityClass | None
    soperator: SoperatorSettings
    external_members: ExternalMembers | None
    external_partitions: ExternalPartitions | None
    def __init__(
        self,
        *,
        operator: Literal["slinky", "soperator", "none"] | None = ...,
        operator_version: str | None = ...,
        slurm_version: str | None = ...,
        namespace: str | Output[str] | None = ...,
        create_namespace: bool | None = ...,
        cluster_name: str | None = ...,
        names: ObjectNames | _ObjectNamesDict | None = ...,
        images: Images | _ImagesDict | None = ...,
        slurm_key: Secret | _SecretDict | Output[str] | None = ...,
        jwt_key: Secret | _SecretDict | Output[str] | None = ...,
        key_generation: int | None = ...,
        jwks: ConfigMapKey | _ConfigMapKeyDict | None = ...,
        controller: Controller | _ControllerDict | None = ...,
        rest_api: RestApi | _RestApiDict | None = ...,
        accounting: Accounting | _AccountingDict | bool | None = ...,
        slurm_conf: Mapping[str, str | float | Sequence[str | int]] | None = ...,
        slurm_conf_lines: Sequence[str] | str | None = ...,
        partition_defaults: PartitionSettings | _PartitionSettingsDict | None = ...,
        cgroup_conf: Mapping[str, str | float | Sequence[str | int]] | None = ...,
        config_files: Mapping[str, str | Path | _File] | None = ...,
        secret_files: Mapping[str, Secret | _SecretDict | Output[str]] | None = ...,
        external_config_files: Mapping[str, Sequence[str] | str] | None = ...,
        sssd: Sssd | _SssdDict | None = ...,
        homes: str | None = ...,
        forget_users: Sequence[str] | str | None = ...,
        mounts: Mapping[str, Mount | _MountDict] | None = ...,
        hooks: Hooks | _HooksDict | None = ...,
        pyxis: bool | None = ...,
        dcgm: Dcgm | _DcgmDict | bool | None = ...,
        metrics: Metrics | _MetricsDict | bool | None = ...,
        topology: Topology | _TopologyDict | None = ...,
        backup: Backup | _BackupDict | bool | None = ...,
        network_policy: NetworkPolicy | _NetworkPolicyDict | bool | None = ...,
        priority_class: PriorityClass | _PriorityClassDict | str | None = ...,
        extra_objects: Sequence[Mapping[str, Any]] | None = ...,
        admission: Literal["policy", "policy-beta", "kyverno-cel", "kyverno", "none"] | None = ...,
        mig_strategy: Literal["mixed", "single"] | None = ...,
        soperator: SoperatorSettings | _SoperatorSettingsDict | None = ...,
        wait: Literal["none", "controller", "workers", "job"] | None = ...,
        wait_timeout: int | None = ...,
        rehearse: bool | None = ...,
        canary: bool | None = ...,
        external_members: ExternalMembers | _ExternalMembersDict | bool | None = ...,
        external_node_sets: Sequence[str] | str | None = ...,
        external_partitions: ExternalPartitions | _ExternalPartitionsDict | str | None = ...,
        adopt: bool | None = ...,
        discard_outside_lines: str | None = ...,
        force_removal: Sequence[str] | str | None = ...,
        accept_job_loss: str | None = ...,
        keep_on_destroy: bool | None = ...,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...

class ConfigMapKey(_ConfigMapKey):
    """One entry of an existing ConfigMap."""
    def __init__(
        self,
        *,
        config_map: str | Output[str],
        key: str,
    ) -> None: ...

class _ConfigMapKeyDict(TypedDict, total=False):
    config_map: Required[str | Output[str]]
    key: Required[str]

class Controller(_Controller):
    """slurmctld."""

    tolerations: list[Toleration]  # type: ignore[assignment]
    state: State
    service: Service | None
    external: Endpoint | None
    def __init__(
        self,
        *,
        node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None = ...,
        tolerations: Sequence[Toleration | _TolerationDict] | None = ...,
        affinity: Mapping[str, Any] | None = ...,
        image: str | Output[str] | None = ...,
        cpus: str | float | None = ...,
        memory: str | None = ...,
        priority_class: str | Output[str] | None = ...,
        labels: Mapping[str, str | Output[str]] | None = ...,
        annotations: Mapping[str, str | Output[str]] | None = ...,
        pod: Mapping[str, Any] | None = ...,
        container: Mapping[str, Any] | None = ...,
        helpers: Mapping[str, Any] | None = ...,
        state: State | _StateDict | None = ...,
        standby: bool | None = ...,
        service: Service
        | _ServiceDict
        | Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"]
        | None = ...,
        external: Endpoint | _EndpointDict | None = ...,
    ) -> None: ...

class _ControllerDict(TypedDict, total=False):
    node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None
    tolerations: Sequence[Toleration | _TolerationDict] | None
    affinity: Mapping[str, Any] | None
    image: str | Output[str] | None
    cpus: str | float | None
    memory: str | None
    priority_class: str | Output[str] | None
    labels: Mapping[str, str | Output[str]] | None
    annotations: Mapping[str, str | Output[str]] | None
    pod: Mapping[str, Any] | None
    container: Mapping[str, Any] | None
    helpers: Mapping[str, Any] | None
    state: State | _StateDict | None
    standby: bool | None
    service: (
        Service
        | _ServiceDict
        | Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"]
        | None
    )
    external: Endpoint | _EndpointDict | None

class CpuLayout(_CpuLayout):
    """The CPUs of each machine, where Slurm's own detection does not serve."""
    def __init__(
        self,
        *,
        sockets: int,
        cores_per_socket: int,
        threads_per_core: int | None = ...,
    ) -> None: ...

class _CpuLayoutDict(TypedDict, total=False):
    sockets: Required[int]
    cores_per_socket: Required[int]
    threads_per_core: int | None

class Database(_Database):
    """An existing MariaDB or MySQL server."""
    def __init__(
        self,
        *,
        host: str | Output[str],
        port: int | Output[int] | None = ...,
        name: str | Output[str] | None = ...,
        user: str | Output[str] | None = ...,
        password: Secret | _SecretDict | Output[str],
    ) -> None: ...

class _DatabaseDict(TypedDict, total=False):
    host: Required[str | Output[str]]
    port: int | Output[int] | None
    name: str | Output[str] | None
    user: str | Output[str] | None
    password: Required[Secret | _SecretDict | Output[str]]

class Dcgm(_Dcgm):
    """Tells NVIDIA's DCGM exporter which job has which GPU."""
    def __init__(
        self,
        *,
        directory: str | None = ...,
    ) -> None: ...

class _DcgmDict(TypedDict, total=False):
    directory: str | None

class Endpoint(_Endpoint):
    """A daemon that runs outside Kubernetes."""
    def __init__(
        self,
        *,
        host: str,
        port: int | None = ...,
    ) -> None: ...

class _EndpointDict(TypedDict, total=False):
    host: Required[str]
    port: int | None

class ExternalMembers(_ExternalMembers):
    """Lets teams' own stacks and portals add NodeSets and partitions, which then upgrade with the cluster."""
    def __init__(
        self,
        *,
        may_use: Sequence[str] | str | None = ...,
        may_outrank: bool | None = ...,
    ) -> None: ...

class _ExternalMembersDict(TypedDict, total=False):
    may_use: Sequence[str] | str | None
    may_outrank: bool | None

class ExternalPartitions(_ExternalPartitions):
    """Where a portal keeps its partitions. A bare name is short for `{config_map: ...}`."""
    def __init__(
        self,
        *,
        config_map: str,
        key: str | None = ...,
    ) -> None: ...

class _ExternalPartitionsDict(TypedDict, total=False):
    config_map: Required[str]
    key: str | None

class Gpus(_Gpus):
    """The GPUs of each worker. `gpus: 8` is short for `{count: 8}`."""
    def __init__(
        self,
        *,
        count: int | None = ...,
        type: str | None = ...,
        types: Mapping[str, int] | None = ...,
        mig: str | None = ...,
        vendor: Literal["nvidia", "amd"] | None = ...,
        resource: str | None = ...,
        files: Sequence[str] | str | None = ...,
        machines: str | None = ...,
    ) -> None: ...

class _GpusDict(TypedDict, total=False):
    count: int | None
    type: str | None
    types: Mapping[str, int] | None
    mig: str | None
    vendor: Literal["nvidia", "amd"] | None
    resource: str | None
    files: Sequence[str] | str | None
    machines: str | None

class GroupArgs(_GroupArgs):
    """A Unix group. Users join it with their `groups`."""
    def __init__(
        self,
        *,
        gid: int,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...

class HealthCheck(_HealthCheck):
    """A script that runs as root on every worker. A script alone is short for `{script: ...}`."""
    def __init__(
        self,
        *,
        script: str | Path | _File,
        interval: str | None = ...,
    ) -> None: ...

class _HealthCheckDict(TypedDict, total=False):
    script: Required[str | Path | _File]
    interval: str | None

class Hooks(_Hooks):
    """Each script is its text, or `{file: path}` (a `Path` in Python), and begins with `#!`.

    Where there may be several, give one script, or a mapping of names to scripts.
    """

    health_check: HealthCheck | None
    def __init__(
        self,
        *,
        prolog: Mapping[str, str | Path | _File] | str | Path | None = ...,
        epilog: Mapping[str, str | Path | _File] | str | Path | None = ...,
        controller_prolog: Mapping[str, str | Path | _File] | str | Path | None = ...,
        controller_epilog: Mapping[str, str | Path | _File] | str | Path | None = ...,
        config_maps: Mapping[
            Literal["prolog", "epilog", "controller_prolog", "controller_epilog"], Sequence[str | Output[str]] | str
        ]
        | Mapping[str, Sequence[str | Output[str]] | str]
        | None = ...,
        start: Mapping[str, str | Path | _File] | str | Path | None = ...,
        once: str | Path | _File | None = ...,
        health_check: HealthCheck | _HealthCheckDict | str | Path | _File | None = ...,
    ) -> None: ...

class _HooksDict(TypedDict, total=False):
    prolog: Mapping[str, str | Path | _File] | str | Path | None
    epilog: Mapping[str, str | Path | _File] | str | Path | None
    controller_prolog: Mapping[str, str | Path | _File] | str | Path | None
    controller_epilog: Mapping[str, str | Path | _File] | str | Path | None
    config_maps: (
        Mapping[
            Literal["prolog", "epilog", "controller_prolog", "controller_epilog"], Sequence[str | Output[str]] | str
        ]
        | Mapping[str, Sequence[str | Output[str]] | str]
        | None
    )
    start: Mapping[str, str | Path | _File] | str | Path | None
    once: str | Path | _File | None
    health_check: HealthCheck | _HealthCheckDict | str | Path | _File | None

class Images(_Images):
    """Where every image of the cluster comes from."""
    def __init__(
        self,
        *,
        registry: str | Output[str] | None = ...,
        system: str | None = ...,
        helper: str | Output[str] | None = ...,
        digests: Mapping[str, str] | None = ...,
        pull_secrets: Sequence[str | Output[str]] | str | None = ...,
        pull_policy: Literal["Always", "IfNotPresent", "Never"] | None = ...,
    ) -> None: ...

class _ImagesDict(TypedDict, total=False):
    registry: str | Output[str] | None
    system: str | None
    helper: str | Output[str] | None
    digests: Mapping[str, str] | None
    pull_secrets: Sequence[str | Output[str]] | str | None
    pull_policy: Literal["Always", "IfNotPresent", "Never"] | None

class Jail(_Jail):
    """The root file system that all logins and jobs share. Soperator fills it once; it outlives the cluster."""
    def __init__(
        self,
        *,
        size: str | None = ...,
        storage_class: str | Output[str] | None = ...,
        access_modes: Sequence[Literal["ReadWriteOnce", "ReadWriteMany"]] | str | None = ...,
        claim: str | Output[str] | None = ...,
        accept_erasure: Sequence[Literal["claim", "maintenance", "destroy"]] | str | None = ...,
    ) -> None: ...

class _JailDict(TypedDict, total=False):
    size: str | None
    storage_class: str | Output[str] | None
    access_modes: Sequence[Literal["ReadWriteOnce", "ReadWriteMany"]] | str | None
    claim: str | Output[str] | None
    accept_erasure: Sequence[Literal["claim", "maintenance", "destroy"]] | str | None

class Kruise(_Kruise):
    """OpenKruise, whose StatefulSets Soperator is built on."""
    def __init__(
        self,
        *,
        version: str | None = ...,
        chart: str | None = ...,
        values: Mapping[str, Any] | None = ...,
    ) -> None: ...

class _KruiseDict(TypedDict, total=False):
    version: str | None
    chart: str | None
    values: Mapping[str, Any] | None

class LoginSetArgs(_LoginSetArgs):
    """Pods that users reach over SSH to submit jobs."""

    tolerations: list[Toleration]  # type: ignore[assignment]
    service: Service | None
    mounts: dict[str, Mount]  # type: ignore[assignment]
    def __init__(
        self,
        *,
        node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None = ...,
        tolerations: Sequence[Toleration | _TolerationDict] | None = ...,
        affinity: Mapping[str, Any] | None = ...,
        image: str | Output[str] | None = ...,
        cpus: str | float | None = ...,
        memory: str | None = ...,
        priority_class: str | Output[str] | None = ...,
        labels: Mapping[str, str | Output[str]] | None = ...,
        annotations: Mapping[str, str | Output[str]] | None = ...,
        pod: Mapping[str, Any] | None = ...,
        container: Mapping[str, Any] | None = ...,
        helpers: Mapping[str, Any] | None = ...,
        replicas: int | Output[int] | None = ...,
        root_ssh_keys: Sequence[str | Output[str]] | str | None = ...,
        sshd_config: str | None = ...,
        service: Service
        | _ServiceDict
        | Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"]
        | None = ...,
        update_strategy: Literal["rolling", "recreate"] | None = ...,
        keep_sessions: str | None = ...,
        mounts: Mapping[str, Mount | _MountDict] | None = ...,
        start_hooks: Mapping[str, str | Path | _File] | str | Path | None = ...,
        object_name: str | None = ...,
        adopt: bool | None = ...,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...

class MariaDb(_MariaDb):
    """One MariaDB pod with a generated password. It has no replica."""

    tolerations: list[Toleration]  # type: ignore[assignment]
    def __init__(
        self,
        *,
        node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None = ...,
        tolerations: Sequence[Toleration | _TolerationDict] | None = ...,
        affinity: Mapping[str, Any] | None = ...,
        size: str | None = ...,
        storage_class: str | Output[str] | None = ...,
        memory: str | None = ...,
        image: str | Output[str] | None = ...,
    ) -> None: ...

class _MariaDbDict(TypedDict, total=False):
    node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None
    tolerations: Sequence[Toleration | _TolerationDict] | None
    affinity: Mapping[str, Any] | None
    size: str | None
    storage_class: str | Output[str] | None
    memory: str | None
    image: str | Output[str] | None

class Metrics(_Metrics):
    """slurmctld's OpenMetrics endpoints."""

    service_monitor: ServiceMonitor | None
    alerts: Alerts | None
    def __init__(
        self,
        *,
        service_monitor: ServiceMonitor | _ServiceMonitorDict | bool | None = ...,
        alerts: Alerts | _AlertsDict | bool | None = ...,
    ) -> None: ...

class _MetricsDict(TypedDict, total=False):
    service_monitor: ServiceMonitor | _ServiceMonitorDict | bool | None
    alerts: Alerts | _AlertsDict | bool | None

class Mount(_Mount):
    """A directory or one file, from exactly one source."""

    nfs: Nfs | None
    def __init__(
        self,
        *,
        path: str,
        claim: str | Output[str] | None = ...,
        size: str | None = ...,
        storage_class: str | Output[str] | None = ...,
        access_modes: Sequence[Literal["ReadWriteOnce", "ReadWriteMany"]] | str | None = ...,
        nfs: Nfs | _NfsDict | None = ...,
        host_path: str | None = ...,
        config_map: str | Output[str] | None = ...,
        secret: str | Output[str] | None = ...,
        memory: str | None = ...,
        file: str | None = ...,
        directory: str | None = ...,
        read_only: bool | None = ...,
        owner: int | None = ...,
        group: int | None = ...,
        mode: str | None = ...,
        recursive: bool | None = ...,
    ) -> None: ...

class _MountDict(TypedDict, total=False):
    path: Required[str]
    claim: str | Output[str] | None
    size: str | None
    storage_class: str | Output[str] | None
    access_modes: Sequence[Literal["ReadWriteOnce", "ReadWriteMany"]] | str | None
    nfs: Nfs | _NfsDict | None
    host_path: str | None
    config_map: str | Output[str] | None
    secret: str | Output[str] | None
    memory: str | None
    file: str | None
    directory: str | None
    read_only: bool | None
    owner: int | None
    group: int | None
    mode: str | None
    recursive: bool | None

class NetworkPolicy(_NetworkPolicy):
    """Admits only what Slurm, its operator and logins need. Outgoing traffic stays free."""
    def __init__(
        self,
        *,
        ssh_from: Sequence[str] | str | None = ...,
        clients: Sequence[str] | str | None = ...,
        hosts: Sequence[str] | str | None = ...,
    ) -> None: ...

class _NetworkPolicyDict(TypedDict, total=False):
    ssh_from: Sequence[str] | str | None
    clients: Sequence[str] | str | None
    hosts: Sequence[str] | str | None

class Nfs(_Nfs):
    """An NFS export."""
    def __init__(
        self,
        *,
        server: str | Output[str],
        path: str | None = ...,
    ) -> None: ...

class _NfsDict(TypedDict, total=False):
    server: Required[str | Output[str]]
    path: str | None

class NodeSetArgs(_NodeSetArgs):
    """Workers of one shape."""

    tolerations: list[Toleration]  # type: ignore[assignment]
    autoscale: Autoscale | None
    gpus: Gpus | None
    cpu_layout: CpuLayout | None
    update_strategy: UpdateStrategy | None
    mounts: dict[str, Mount]  # type: ignore[assignment]
    def __init__(
        self,
        *,
        node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None = ...,
        tolerations: Sequence[Toleration | _TolerationDict] | None = ...,
        affinity: Mapping[str, Any] | None = ...,
        image: str | Output[str] | None = ...,
        cpus: str | float | None = ...,
        memory: str | None = ...,
        priority_class: str | Output[str] | None = ...,
        labels: Mapping[str, str | Output[str]] | None = ...,
        annotations: Mapping[str, str | Output[str]] | None = ...,
        pod: Mapping[str, Any] | None = ...,
        container: Mapping[str, Any] | None = ...,
        helpers: Mapping[str, Any] | None = ...,
        replicas: int | Output[int] | None = ...,
        node_names: str | None = ...,
        autoscale: Autoscale | _AutoscaleDict | None = ...,
        autoscaled: bool | None = ...,
        daemon_set: bool | None = ...,
        profile: Literal["privileged", "unprivileged"] | None = ...,
        gpus: Gpus | _GpusDict | int | None = ...,
        resources: Mapping[str, int] | None = ...,
        features: Sequence[str] | str | None = ...,
        weight: int | None = ...,
        cpu_layout: CpuLayout | _CpuLayoutDict | None = ...,
        parameters: Sequence[str] | str | None = ...,
        extra: Mapping[str, str | float | Sequence[str | int]] | None = ...,
        slurm_version: str | None = ...,
        update_strategy: UpdateStrategy
        | _UpdateStrategyDict
        | Literal["rolling", "on-delete", "scheduled"]
        | Literal["RollingUpdate", "OnDelete", "ScheduledUpdate"]
        | None = ...,
        oversubscribe_node: bool | None = ...,
        host_network: bool | None = ...,
        mounts: Mapping[str, Mount | _MountDict] | None = ...,
        volume_claims: Mapping[str, Mapping[str, Any]] | None = ...,
        start_hooks: Mapping[str, str | Path | _File] | str | Path | None = ...,
        ssh: bool | None = ...,
        sshd_config: str | None = ...,
        ordinal_padding: int | None = ...,
        pin_to_node: bool | None = ...,
        protect_jobs: bool | None = ...,
        min_ready_seconds: int | None = ...,
        retire: bool | None = ...,
        object_name: str | None = ...,
        adopt: bool | None = ...,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...

class ObjectNames(_ObjectNames):
    """Names of Kubernetes objects, for taking over existing ones. `<c>` is the cluster's name."""
    def __init__(
        self,
        *,
        controller: str | None = ...,
        rest_api: str | None = ...,
        accounting: str | None = ...,
        slurm_key: str | None = ...,
        jwt_key: str | None = ...,
        config: str | None = ...,
        prefix: str | None = ...,
    ) -> None: ...

class _ObjectNamesDict(TypedDict, total=False):
    controller: str | None
    rest_api: str | None
    accounting: str | None
    slurm_key: str | None
    jwt_key: str | None
    config: str | None
    prefix: str | None

class PartitionArgs(_PartitionArgs):
    """A partition. A field that is left out comes from `cluster.partition_defaults`, or else Slurm's default holds."""
    def __init__(
        self,
        *,
        node_sets: Sequence[str | NodeSet] | str,
        nodes: str | None = ...,
        default: bool | None = ...,
        state: Literal["UP", "up", "DOWN", "down", "DRAIN", "drain", "INACTIVE", "inactive"] | None = ...,
        hidden: bool | None = ...,
        max_time: str | int | None = ...,
        default_time: str | int | None = ...,
        min_nodes: int | None = ...,
        max_nodes: int | None = ...,
        def_cpu_per_gpu: int | None = ...,
        def_mem_per_cpu: int | str | None = ...,
        def_mem_per_gpu: int | str | None = ...,
        def_mem_per_node: int | str | None = ...,
        max_mem_per_cpu: int | str | None = ...,
        max_mem_per_node: int | str | None = ...,
        over_subscribe: str | float | Sequence[str | int] | None = ...,
        preempt_mode: str | float | Sequence[str | int] | None = ...,
        priority_tier: int | None = ...,
        priority_job_factor: int | None = ...,
        allow_groups: Sequence[str] | str | None = ...,
        allow_accounts: Sequence[str] | str | None = ...,
        deny_accounts: Sequence[str] | str | None = ...,
        allow_qos: Sequence[str] | str | None = ...,
        deny_qos: Sequence[str] | str | None = ...,
        qos: str | None = ...,
        tres_billing_weights: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        extra: Mapping[str, str | float | Sequence[str | int]] | None = ...,
        retire: bool | None = ...,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...

class PartitionSettings(_PartitionSettings):
    """What partitions can have in common."""
    def __init__(
        self,
        *,
        state: Literal["UP", "up", "DOWN", "down", "DRAIN", "drain", "INACTIVE", "inactive"] | None = ...,
        hidden: bool | None = ...,
        max_time: str | int | None = ...,
        default_time: str | int | None = ...,
        min_nodes: int | None = ...,
        max_nodes: int | None = ...,
        def_cpu_per_gpu: int | None = ...,
        def_mem_per_cpu: int | str | None = ...,
        def_mem_per_gpu: int | str | None = ...,
        def_mem_per_node: int | str | None = ...,
        max_mem_per_cpu: int | str | None = ...,
        max_mem_per_node: int | str | None = ...,
        over_subscribe: str | float | Sequence[str | int] | None = ...,
        preempt_mode: str | float | Sequence[str | int] | None = ...,
        priority_tier: int | None = ...,
        priority_job_factor: int | None = ...,
        allow_groups: Sequence[str] | str | None = ...,
        allow_accounts: Sequence[str] | str | None = ...,
        deny_accounts: Sequence[str] | str | None = ...,
        allow_qos: Sequence[str] | str | None = ...,
        deny_qos: Sequence[str] | str | None = ...,
        qos: str | None = ...,
        tres_billing_weights: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        extra: Mapping[str, str | float | Sequence[str | int]] | None = ...,
    ) -> None: ...

class _PartitionSettingsDict(TypedDict, total=False):
    state: Literal["UP", "up", "DOWN", "down", "DRAIN", "drain", "INACTIVE", "inactive"] | None
    hidden: bool | None
    max_time: str | int | None
    default_time: str | int | None
    min_nodes: int | None
    max_nodes: int | None
    def_cpu_per_gpu: int | None
    def_mem_per_cpu: int | str | None
    def_mem_per_gpu: int | str | None
    def_mem_per_node: int | str | None
    max_mem_per_cpu: int | str | None
    max_mem_per_node: int | str | None
    over_subscribe: str | float | Sequence[str | int] | None
    preempt_mode: str | float | Sequence[str | int] | None
    priority_tier: int | None
    priority_job_factor: int | None
    allow_groups: Sequence[str] | str | None
    allow_accounts: Sequence[str] | str | None
    deny_accounts: Sequence[str] | str | None
    allow_qos: Sequence[str] | str | None
    deny_qos: Sequence[str] | str | None
    qos: str | None
    tres_billing_weights: Mapping[str, str | float | Sequence[str | int]] | str | None
    extra: Mapping[str, str | float | Sequence[str | int]] | None

class PriorityClass(_PriorityClass):
    """The priority of the cluster's pods. A bare name is short for `{name: ...}`."""
    def __init__(
        self,
        *,
        name: str | Output[str],
        value: int | None = ...,
    ) -> None: ...

class _PriorityClassDict(TypedDict, total=False):
    name: Required[str | Output[str]]
    value: int | None

class QosArgs(_QosArgs):
    """A quality of service: limits and a priority. A field that you remove is cleared again."""
    def __init__(
        self,
        *,
        priority: int | None = ...,
        max_wall: str | int | None = ...,
        max_jobs_per_user: int | None = ...,
        max_submit_jobs_per_user: int | None = ...,
        max_tres_per_job: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        max_tres_per_user: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        max_tres_per_account: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        grp_tres: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        grp_tres_mins: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        max_tres_mins_per_job: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        usage_factor: float | None = ...,
        deny_on_limit: bool | None = ...,
        preempt: Sequence[str] | str | None = ...,
        preempt_mode: Literal["CANCEL", "cancel", "REQUEUE", "requeue", "SUSPEND", "suspend"] | None = ...,
        grace_time: int | None = ...,
        extra: Mapping[str, str | float | Sequence[str | int]] | None = ...,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...

class ReservationArgs(_ReservationArgs):
    """A reservation. The agent keeps it as declared, and leaves those that were made by hand alone."""
    def __init__(
        self,
        *,
        start: str,
        duration: str | int,
        repeat: Literal["hourly", "daily", "weekday", "weekend", "weekly"] | None = ...,
        nodes: str | None = ...,
        node_count: int | None = ...,
        partition: str | None = ...,
        users: Sequence[str] | str | None = ...,
        accounts: Sequence[str] | str | None = ...,
        flags: Sequence[
            Literal[
                "FLEX",
                "flex",
                "IGNORE_JOBS",
                "ignore_jobs",
                "MAGNETIC",
                "magnetic",
                "MAINT",
                "maint",
                "NO_HOLD_JOBS_AFTER",
                "no_hold_jobs_after",
                "OVERLAP",
                "overlap",
                "REPLACE",
                "replace",
                "STATIC_ALLOC",
                "static_alloc",
            ]
        ]
        | str
        | None = ...,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...

class RestApi(_RestApi):
    """slurmrestd. Every cluster has it. The operators drain workers through it."""

    tolerations: list[Toleration]  # type: ignore[assignment]
    service: Service | None
    token: Token | None
    def __init__(
        self,
        *,
        node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None = ...,
        tolerations: Sequence[Toleration | _TolerationDict] | None = ...,
        affinity: Mapping[str, Any] | None = ...,
        image: str | Output[str] | None = ...,
        cpus: str | float | None = ...,
        memory: str | None = ...,
        priority_class: str | Output[str] | None = ...,
        labels: Mapping[str, str | Output[str]] | None = ...,
        annotations: Mapping[str, str | Output[str]] | None = ...,
        pod: Mapping[str, Any] | None = ...,
        container: Mapping[str, Any] | None = ...,
        helpers: Mapping[str, Any] | None = ...,
        replicas: int | Output[int] | None = ...,
        min_available: str | int | None = ...,
        service: Service
        | _ServiceDict
        | Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"]
        | None = ...,
        token: Token | _TokenDict | None = ...,
    ) -> None: ...

class _RestApiDict(TypedDict, total=False):
    node_selector: Mapping[str, str | Output[str]] | Output[Mapping[str, str | Output[str]]] | None
    tolerations: Sequence[Toleration | _TolerationDict] | None
    affinity: Mapping[str, Any] | None
    image: str | Output[str] | None
    cpus: str | float | None
    memory: str | None
    priority_class: str | Output[str] | None
    labels: Mapping[str, str | Output[str]] | None
    annotations: Mapping[str, str | Output[str]] | None
    pod: Mapping[str, Any] | None
    container: Mapping[str, Any] | None
    helpers: Mapping[str, Any] | None
    replicas: int | Output[int] | None
    min_available: str | int | None
    service: (
        Service
        | _ServiceDict
        | Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"]
        | None
    )
    token: Token | _TokenDict | None

class Secret(_Secret):
    """Where a secret is kept: in Pulumi's configuration, or in a Kubernetes Secret. Give one of the two."""
    def __init__(
        self,
        *,
        config: str | None = ...,
        secret: str | Output[str] | None = ...,
        key: str | None = ...,
    ) -> None: ...

class _SecretDict(TypedDict, total=False):
    config: str | None
    secret: str | Output[str] | None
    key: str | None

class Service(_Service):
    """How a daemon is reached."""
    def __init__(
        self,
        *,
        type: Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"] | None = ...,
        port: int | None = ...,
        node_port: int | None = ...,
        labels: Mapping[str, str | Output[str]] | None = ...,
        annotations: Mapping[str, str | Output[str]] | None = ...,
        spec: Mapping[str, Any] | None = ...,
    ) -> None: ...

class _ServiceDict(TypedDict, total=False):
    type: Literal["ClusterIP", "clusterip", "NodePort", "nodeport", "LoadBalancer", "loadbalancer"] | None
    port: int | None
    node_port: int | None
    labels: Mapping[str, str | Output[str]] | None
    annotations: Mapping[str, str | Output[str]] | None
    spec: Mapping[str, Any] | None

class ServiceMonitor(_ServiceMonitor):
    """Has the Prometheus operator scrape slurmctld."""
    def __init__(
        self,
        *,
        interval: str | None = ...,
        timeout: str | None = ...,
        labels: Mapping[str, str | Output[str]] | None = ...,
        paths: Sequence[str] | str | None = ...,
    ) -> None: ...

class _ServiceMonitorDict(TypedDict, total=False):
    interval: str | None
    timeout: str | None
    labels: Mapping[str, str | Output[str]] | None
    paths: Sequence[str] | str | None

class SlinkyOperatorArgs(_SlinkyOperatorArgs):
    """Slinky's CRDs and operator, from upstream's charts. One serves every cluster."""

    cert_manager: CertManager | None
    def __init__(
        self,
        *,
        version: str,
        namespace: str | Output[str] | None = ...,
        charts: str | None = ...,
        create_namespace: bool | None = ...,
        registry: str | Output[str] | None = ...,
        cert_manager: CertManager | _CertManagerDict | bool | None = ...,
        values: Mapping[str, Any] | None = ...,
        wait: bool | None = ...,
    ) -> None: ...

class SoperatorArgs(_SoperatorArgs):
    """Soperator's CRDs and operator, and OpenKruise, from upstream's charts. One serves every cluster."""

    cert_manager: CertManager | None
    kruise: Kruise | None
    def __init__(
        self,
        *,
        version: str,
        namespace: str | Output[str] | None = ...,
        charts: str | None = ...,
        create_namespace: bool | None = ...,
        registry: str | Output[str] | None = ...,
        cert_manager: CertManager | _CertManagerDict | bool | None = ...,
        values: Mapping[str, Any] | None = ...,
        wait: bool | None = ...,
        kruise: Kruise | _KruiseDict | bool = ...,
    ) -> None: ...

class SoperatorSettings(_SoperatorSettings):
    """Settings for `operator: soperator`."""

    jail: Jail
    def __init__(
        self,
        *,
        jail: Jail | _JailDict | None = ...,
        cuda_version: str | None = ...,
        cgroup_version: Literal["v1", "v2"] | None = ...,
        user_namespaces: bool | None = ...,
        maintenance: Literal[
            "none",
            "skipPopulateJail",
            "downscale",
            "downscaleAndDeletePopulateJail",
            "downscaleAndOverwritePopulateJail",
        ]
        | None = ...,
    ) -> None: ...

class _SoperatorSettingsDict(TypedDict, total=False):
    jail: Jail | _JailDict | None
    cuda_version: str | None
    cgroup_version: Literal["v1", "v2"] | None
    user_namespaces: bool | None
    maintenance: (
        Literal[
            "none",
            "skipPopulateJail",
            "downscale",
            "downscaleAndDeletePopulateJail",
            "downscaleAndOverwritePopulateJail",
        ]
        | None
    )

class Sssd(_Sssd):
    """The site's directory of users, for every login pod and worker."""
    def __init__(
        self,
        *,
        conf: Secret | _SecretDict | Output[str],
        ca: str | Path | _File | None = ...,
    ) -> None: ...

class _SssdDict(TypedDict, total=False):
    conf: Required[Secret | _SecretDict | Output[str]]
    ca: str | Path | _File | None

class State(_State):
    """Where slurmctld keeps its queue. The claim outlives the controller."""
    def __init__(
        self,
        *,
        size: str | None = ...,
        storage_class: str | Output[str] | None = ...,
        access_modes: Sequence[Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"]] | str | None = ...,
        claim: str | Output[str] | None = ...,
        persistent: bool | None = ...,
    ) -> None: ...

class _StateDict(TypedDict, total=False):
    size: str | None
    storage_class: str | Output[str] | None
    access_modes: Sequence[Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"]] | str | None
    claim: str | Output[str] | None
    persistent: bool | None

class Token(_Token):
    """A JSON web token for the REST API, which is renewed in the Secret `<cluster>-rest-token`."""
    def __init__(
        self,
        *,
        user: str,
        lifetime: str | None = ...,
    ) -> None: ...

class _TokenDict(TypedDict, total=False):
    user: Required[str]
    lifetime: str | None

class Toleration(_Toleration):
    """A taint that the pods accept, as in Kubernetes."""
    def __init__(
        self,
        *,
        key: str | None = ...,
        operator: Literal["Equal", "equal", "Exists", "exists"] | None = ...,
        value: str | None = ...,
        effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = ...,
        toleration_seconds: int | None = ...,
        tolerationSeconds: int | None = ...,
    ) -> None: ...

class _TolerationDict(TypedDict, total=False):
    key: str | None
    operator: Literal["Equal", "equal", "Exists", "exists"] | None
    value: str | None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None
    toleration_seconds: int | None
    tolerationSeconds: int | None

class Topology(_Topology):
    """Has Slurm keep each job's nodes close together. Give one of `switches`, `blocks` and `labels`."""
    def __init__(
        self,
        *,
        switches: Mapping[str, str] | None = ...,
        blocks: Mapping[str, str] | None = ...,
        labels: Sequence[str] | str | None = ...,
        block_sizes: Sequence[int] | str | None = ...,
    ) -> None: ...

class _TopologyDict(TypedDict, total=False):
    switches: Mapping[str, str] | None
    blocks: Mapping[str, str] | None
    labels: Sequence[str] | str | None
    block_sizes: Sequence[int] | str | None

class UpdateStrategy(_UpdateStrategy):
    """How workers are replaced after a change. Each is drained first. A bare word is short for `type`."""
    def __init__(
        self,
        *,
        type: Literal["rolling", "on-delete", "scheduled"]
        | Literal["RollingUpdate", "OnDelete", "ScheduledUpdate"]
        | None = ...,
        max_unavailable: str | int | None = ...,
        start_time: str | None = ...,
        duration: str | None = ...,
        flags: Sequence[str] | str | None = ...,
    ) -> None: ...

class _UpdateStrategyDict(TypedDict, total=False):
    type: Literal["rolling", "on-delete", "scheduled"] | Literal["RollingUpdate", "OnDelete", "ScheduledUpdate"] | None
    max_unavailable: str | int | None
    start_time: str | None
    duration: str | None
    flags: Sequence[str] | str | None

class UserArgs(_UserArgs):
    """A person, whom slurmctld and every login pod and worker know. Their home is `<cluster.homes>/<name>`."""
    def __init__(
        self,
        *,
        uid: int | None = ...,
        from_directory: bool | None = ...,
        groups: Sequence[str] | str | None = ...,
        primary_group: str | None = ...,
        ssh_keys: Sequence[str | Path | _File] | str | Path | None = ...,
        shell: str | None = ...,
        default_account: str | None = ...,
        admin_level: Literal["operator", "administrator"] | None = ...,
        max_jobs: int | None = ...,
        max_submit_jobs: int | None = ...,
        max_wall: str | int | None = ...,
        max_tres_per_job: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        grp_tres: Mapping[str, str | float | Sequence[str | int]] | str | None = ...,
        suppress: Sequence[str] | str | None = ...,
    ) -> None: ...
