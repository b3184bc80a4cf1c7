"""Which fields a back end supports. A new field is refused everywhere until it is listed."""

from collections.abc import Iterator, Mapping

from slurm_components.findings import KeyPath
from slurm_components.model.accounting import AccountArgs, Accounting, Database, MariaDb, QosArgs
from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs, ExternalPartitions, ObjectNames, PriorityClass
from slurm_components.model.daemons import Controller, Metrics, RestApi, ServiceMonitor, State
from slurm_components.model.hooks import Hooks
from slurm_components.model.images import Images
from slurm_components.model.login import LoginSetArgs, Sssd
from slurm_components.model.mounts import Mount, Nfs
from slurm_components.model.nodeset import CpuLayout, Gpus, NodeSetArgs, UpdateStrategy
from slurm_components.model.partition import PartitionArgs, PartitionSettings
from slurm_components.model.pod import Service, Toleration
from slurm_components.model.secrets import Secret
from slurm_components.model.stack import SECTIONS, Stack

FieldPath = tuple[type[Model], str]


def fields(table: Mapping[type[Model], str]) -> frozenset[FieldPath]:
    return frozenset((model, name) for model, names in table.items() for name in names.split())


_PLACEMENT = "node_selector tolerations affinity"
_POD = f"{_PLACEMENT} image cpus memory priority_class pod container"
_PARTITION = """
    state hidden max_time default_time min_nodes max_nodes def_cpu_per_gpu def_mem_per_cpu def_mem_per_gpu
    def_mem_per_node max_mem_per_cpu max_mem_per_node over_subscribe preempt_mode priority_tier priority_job_factor
    allow_groups allow_accounts deny_accounts allow_qos deny_qos qos tres_billing_weights extra
"""

EVERYWHERE = fields(
    {
        ClusterArgs: """
            operator slurm_version namespace create_namespace cluster_name names images controller rest_api accounting
            slurm_conf slurm_conf_lines cgroup_conf config_files external_config_files sssd mounts hooks pyxis metrics
            priority_class extra_objects mig_strategy wait wait_timeout external_node_sets external_partitions adopt
            accept_job_loss discard_outside_lines force_removal keep_on_destroy suppress rehearse partition_defaults
        """,
        ObjectNames: "controller config prefix",
        Images: "registry helper digests pull_policy",
        PriorityClass: "name value",
        ExternalPartitions: "config_map key",
        Secret: "config secret key",
        Sssd: "conf ca",
        Hooks: "prolog epilog controller_prolog controller_epilog start once",
        Mount: """
            path claim size storage_class access_modes nfs host_path config_map secret memory file directory read_only
            owner group mode recursive
        """,
        Nfs: "server path",
        Toleration: "key operator value effect toleration_seconds",
        Service: "type port node_port annotations spec",
        Metrics: "service_monitor",
        ServiceMonitor: "interval timeout paths",
        Controller: f"{_POD} state",
        State: "size storage_class access_modes claim persistent",
        RestApi: f"{_POD} replicas",
        Accounting: f"{_POD} database mariadb slurmdbd_conf",
        Database: "host port user password",
        MariaDb: f"{_PLACEMENT} size storage_class memory image",
        NodeSetArgs: f"""
            {_POD} annotations replicas autoscaled gpus resources features weight extra update_strategy
            oversubscribe_node mounts volume_claims start_hooks ssh adopt suppress cpu_layout parameters
        """,
        CpuLayout: "sockets cores_per_socket threads_per_core",
        Gpus: "count type resource files",
        UpdateStrategy: "max_unavailable",
        LoginSetArgs: f"{_POD} replicas root_ssh_keys service mounts start_hooks adopt suppress",
        PartitionArgs: f"{_PARTITION} node_sets nodes default retire suppress",
        PartitionSettings: _PARTITION,
        QosArgs: """
            priority max_wall max_jobs_per_user max_submit_jobs_per_user max_tres_per_job max_tres_per_user
            max_tres_per_account grp_tres deny_on_limit preempt suppress grp_tres_mins max_tres_mins_per_job
            usage_factor preempt_mode grace_time extra
        """,
        AccountArgs: """
            users parent description organization qos default_qos fairshare grp_tres suppress grp_tres_mins user_shares
            coordinators extra
        """,
    }
)


def unsupported_in(
    value: object, path: KeyPath, supported: frozenset[FieldPath]
) -> Iterator[tuple[KeyPath, FieldPath]]:
    """Each field at or below `value` that differs from its default and is not supported."""
    if isinstance(value, Model):
        model = next(base for base in type(value).__mro__ if base.__module__.startswith("slurm_components."))
        for name in sorted(value.model_fields_set):
            given = getattr(value, name)
            if (model, name) in supported:
                yield from unsupported_in(given, (*path, name), supported)
            elif given != type(value).model_fields[name].default:
                yield (*path, name), (model, name)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, Model):
                yield from unsupported_in(item, (*path, key), supported)


def unsupported(stack: Stack, supported: frozenset[FieldPath]) -> Iterator[tuple[KeyPath, FieldPath]]:
    yield from unsupported_in(stack.cluster, ("cluster",), supported)
    for section in SECTIONS:
        for name, args in stack.members(section).items():
            if (SECTIONS[section].model, "suppress") in supported:
                yield from unsupported_in(args, (section, name), supported)
            else:  # the whole kind of member
                yield (section, name), (SECTIONS[section].model, "suppress")
