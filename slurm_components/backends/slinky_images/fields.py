"""The fields that both Slinky and plain Kubernetes support."""

from slurm_components.backends.shared.fields import EVERYWHERE, fields
from slurm_components.model.accounting import Accounting, Database
from slurm_components.model.backup import Backup
from slurm_components.model.cluster import ClusterArgs, ConfigMapKey, Dcgm, ExternalMembers, ObjectNames
from slurm_components.model.daemons import Alerts, Controller, Metrics, RestApi, ServiceMonitor, Token
from slurm_components.model.hooks import HealthCheck, Hooks
from slurm_components.model.images import Images
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.network import NetworkPolicy
from slurm_components.model.nodeset import Autoscale, Gpus, NodeSetArgs, UpdateStrategy
from slurm_components.model.pod import Endpoint, Service
from slurm_components.model.reservation import ReservationArgs
from slurm_components.model.topology import Topology
from slurm_components.model.users import GroupArgs, UserArgs

_POD = "labels annotations helpers"

SHARED = EVERYWHERE | fields(
    {
        ClusterArgs: """
            slurm_key jwt_key key_generation jwks secret_files dcgm external_members topology backup network_policy
            canary homes forget_users
        """,
        GroupArgs: "gid suppress",
        UserArgs: """
            uid groups primary_group ssh_keys shell default_account admin_level max_jobs max_submit_jobs max_wall
            max_tres_per_job grp_tres suppress from_directory
        """,
        Topology: "switches blocks labels block_sizes",
        Backup: "schedule keep before_upgrade size storage_class access_modes claim restore",
        NetworkPolicy: "ssh_from clients hosts",
        Hooks: "health_check",
        HealthCheck: "script interval",
        Metrics: "alerts",
        Alerts: "labels queue_stuck_after",
        Autoscale: "min max cooldown",
        ReservationArgs: "start duration repeat nodes node_count partition users accounts flags suppress",
        ExternalMembers: "may_use",
        ObjectNames: "rest_api accounting slurm_key jwt_key",
        Images: "system pull_secrets",
        ConfigMapKey: "config_map key",
        Dcgm: "directory",
        Service: "labels",
        Endpoint: "host port",
        ServiceMonitor: "labels",
        Controller: f"{_POD} service external",
        RestApi: f"{_POD} min_available service token",
        Token: "user lifetime",
        Accounting: f"{_POD} external service",
        Database: "name",
        NodeSetArgs: f"""
            {_POD} daemon_set profile slurm_version host_network sshd_config ordinal_padding min_ready_seconds retire
            object_name autoscale node_names
        """,
        Gpus: "mig vendor machines types",
        UpdateStrategy: "type",
        LoginSetArgs: f"{_POD} sshd_config update_strategy keep_sessions object_name",
    }
)
