"""Slurm on Kubernetes as typed Pulumi code."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slurm_components.components.cluster import Cluster as Cluster
    from slurm_components.components.existing_cluster import ExistingCluster as ExistingCluster
    from slurm_components.components.loading import load as load
    from slurm_components.components.members import Account as Account
    from slurm_components.components.members import LoginSet as LoginSet
    from slurm_components.components.members import NodeSet as NodeSet
    from slurm_components.components.members import Partition as Partition
    from slurm_components.components.members import Qos as Qos
    from slurm_components.components.members import Reservation as Reservation
    from slurm_components.components.operator import SlinkyOperator as SlinkyOperator
    from slurm_components.components.operator import Soperator as Soperator
    from slurm_components.components.target import require_kubernetes_target as require_kubernetes_target
    from slurm_components.model.accounting import AccountArgs as AccountArgs
    from slurm_components.model.accounting import Accounting as Accounting
    from slurm_components.model.accounting import Database as Database
    from slurm_components.model.accounting import MariaDb as MariaDb
    from slurm_components.model.accounting import QosArgs as QosArgs
    from slurm_components.model.backup import Backup as Backup
    from slurm_components.model.cluster import ClusterArgs as ClusterArgs
    from slurm_components.model.cluster import ConfigMapKey as ConfigMapKey
    from slurm_components.model.cluster import Dcgm as Dcgm
    from slurm_components.model.cluster import ExternalMembers as ExternalMembers
    from slurm_components.model.cluster import ExternalPartitions as ExternalPartitions
    from slurm_components.model.cluster import ObjectNames as ObjectNames
    from slurm_components.model.cluster import PriorityClass as PriorityClass
    from slurm_components.model.daemons import Alerts as Alerts
    from slurm_components.model.daemons import Controller as Controller
    from slurm_components.model.daemons import Metrics as Metrics
    from slurm_components.model.daemons import RestApi as RestApi
    from slurm_components.model.daemons import ServiceMonitor as ServiceMonitor
    from slurm_components.model.daemons import State as State
    from slurm_components.model.daemons import Token as Token
    from slurm_components.model.hooks import HealthCheck as HealthCheck
    from slurm_components.model.hooks import Hooks as Hooks
    from slurm_components.model.images import Images as Images
    from slurm_components.model.installation import CertManager as CertManager
    from slurm_components.model.installation import Kruise as Kruise
    from slurm_components.model.installation import SlinkyOperatorArgs as SlinkyOperatorArgs
    from slurm_components.model.installation import SoperatorArgs as SoperatorArgs
    from slurm_components.model.login import LoginSetArgs as LoginSetArgs
    from slurm_components.model.login import Sssd as Sssd
    from slurm_components.model.mounts import Mount as Mount
    from slurm_components.model.mounts import Nfs as Nfs
    from slurm_components.model.network import NetworkPolicy as NetworkPolicy
    from slurm_components.model.nodeset import Autoscale as Autoscale
    from slurm_components.model.nodeset import CpuLayout as CpuLayout
    from slurm_components.model.nodeset import Gpus as Gpus
    from slurm_components.model.nodeset import NodeSetArgs as NodeSetArgs
    from slurm_components.model.nodeset import UpdateStrategy as UpdateStrategy
    from slurm_components.model.partition import PartitionArgs as PartitionArgs
    from slurm_components.model.pod import Endpoint as Endpoint
    from slurm_components.model.pod import Service as Service
    from slurm_components.model.pod import Toleration as Toleration
    from slurm_components.model.reservation import ReservationArgs as ReservationArgs
    from slurm_components.model.secrets import Secret as Secret
    from slurm_components.model.soperator import Jail as Jail
    from slurm_components.model.soperator import SoperatorSettings as SoperatorSettings
    from slurm_components.model.topology import Topology as Topology

# Imported on first use, so that the command line starts without Pulumi.
_HOMES = {
    "components.cluster": "Cluster",
    "components.existing_cluster": "ExistingCluster",
    "components.loading": "load",
    "components.members": "Account LoginSet NodeSet Partition Qos Reservation",
    "components.operator": "SlinkyOperator Soperator",
    "components.target": "require_kubernetes_target",
    "model.accounting": "AccountArgs Accounting Database MariaDb QosArgs",
    "model.cluster": "ClusterArgs ConfigMapKey Dcgm ExternalMembers ExternalPartitions ObjectNames PriorityClass",
    "model.daemons": "Alerts Controller Metrics RestApi ServiceMonitor State Token",
    "model.hooks": "HealthCheck Hooks",
    "model.images": "Images",
    "model.login": "LoginSetArgs Sssd",
    "model.mounts": "Mount Nfs",
    "model.nodeset": "Autoscale CpuLayout Gpus NodeSetArgs UpdateStrategy",
    "model.installation": "CertManager Kruise SlinkyOperatorArgs SoperatorArgs",
    "model.partition": "PartitionArgs",
    "model.pod": "Endpoint Service Toleration",
    "model.backup": "Backup",
    "model.network": "NetworkPolicy",
    "model.reservation": "ReservationArgs",
    "model.topology": "Topology",
    "model.secrets": "Secret",
    "model.soperator": "Jail SoperatorSettings",
}

if not TYPE_CHECKING:
    _MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
    __all__ = sorted(_MODULES)

    if "pulumi" in sys.modules:  # a program's resources may come before its first cluster
        import_module(f"{__name__}.components.other_resources").watch()

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
