"""For each field of the models, a value that differs from its default, and what must stand around it."""

from typing import NamedTuple

from tests.rules.static_cases import HOME, SSH_KEY

SCRIPT = "#!/bin/sh\ntrue\n"
KEY = {"secret": "keys", "key": "sssd.conf"}
KEYS = {"slurm_key": KEY, "jwt_key": KEY}
DBD = {"accounting": {}}
LIGHT = {"profile": "unprivileged"}
TERMS = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a", "operator": "Exists"}]}]}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
LAYOUT = {"sockets": 1, "cores_per_socket": 1}
SWITCHES = {"switches": {"a": "cpu-0"}}
SCALED = {"max": 2}
RESERVED = {"start": "2030-01-31T02:00:00Z", "duration": 60}
SCHEDULED = {"type": "scheduled", "start_time": "2030-01-31T02:00:00Z"}
OF_PARTITIONS = {
    "state": "DOWN",
    "hidden": True,
    "over_subscribe": "YES",
    "preempt_mode": "OFF",
    "tres_billing_weights": "CPU=1",
    "extra": {"GraceTime": 1},
    "allow_groups": "a",
    **dict.fromkeys(("allow_accounts", "deny_accounts"), "root"),
    **dict.fromkeys(("allow_qos", "deny_qos", "qos"), "normal"),
    **dict.fromkeys(("max_time", "default_time", "min_nodes", "max_nodes", "def_cpu_per_gpu"), 1),
    **dict.fromkeys(("def_mem_per_cpu", "def_mem_per_gpu", "def_mem_per_node", "max_mem_per_cpu"), 1),
    **dict.fromkeys(("max_mem_per_node", "priority_tier", "priority_job_factor"), 1),
}


class Sample(NamedTuple):
    model: str
    field: str
    path: str
    """Where such a model stands in a stack."""
    change: dict
    context: dict
    """Its other fields."""
    cluster: dict
    sections: dict


class With(NamedTuple):
    """A value that needs other fields of its model set before, or changed together with it."""

    value: object
    before: dict = {}  # noqa: RUF012
    together: dict = {}  # noqa: RUF012


def samples(model, path, values, context=None, cluster=None, **sections):
    for field, value in values.items():
        given = value if isinstance(value, With) else With(value)
        change = {field: given.value, **given.together}
        yield Sample(model, field, path, change, (context or {}) | given.before, cluster or {}, sections)


PLACEMENT = {
    "node_selector": {"a": "b"},
    "tolerations": [{"key": "a"}],
    "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": TERMS}},
}
POD = PLACEMENT | {
    "image": "own.test/slurm:latest",
    "cpus": 4,
    "memory": "4Gi",
    "priority_class": "high",
    "labels": {"a": "b"},
    "annotations": {"a": "b"},
    "pod": {"initContainers": [{"name": "first", "image": "first"}]},
    "container": {"livenessProbe": {"exec": {"command": ["true"]}}},
    "helpers": {"workingDir": "/"},
}
MOUNTS = {"a": {"path": "/a", "claim": "a"}}
OWNED = {"mounts": {"a": {"path": "/a", "claim": "a", "owner": 1}}}

SAMPLES = [
    *samples(
        "ClusterArgs",
        "cluster",
        {
            "namespace": "other",
            "create_namespace": False,
            "cluster_name": "other",
            "names": {"prefix": "other"},
            "images": {"pull_policy": "Always"},
            "slurm_key": KEY,
            "jwt_key": KEY,
            "key_generation": 2,
            "forget_users": "a",
            "jwks": {"config_map": "a", "key": "b"},
            "controller": {"cpus": 2},
            "rest_api": {"cpus": 2},
            "accounting": {"cpus": 2},
            "slurm_conf": {"MinJobAge": 5},
            "slurm_conf_lines": "DownNodes=a",
            "partition_defaults": {"max_time": 5},
            "cgroup_conf": {"AllowedRAMSpace": 90},
            "config_files": {"oci.conf": "#"},
            "secret_files": {"acct_gather.conf": {"config": "influx"}},
            "external_config_files": {"a": "oci.conf"},
            "sssd": {"conf": {"config": "sssd"}},
            "mounts": MOUNTS,
            "hooks": {"prolog": SCRIPT},
            "pyxis": True,
            "canary": False,
            "dcgm": True,
            "metrics": True,
            "topology": SWITCHES,
            "backup": True,
            "network_policy": True,
            "priority_class": "high",
            "extra_objects": [{"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "a"}}],
            "soperator": {"cgroup_version": "v1"},
            "external_members": True,
            "external_node_sets": "theirs",
            "external_partitions": "portal",
            "discard_outside_lines": "x1",
            "slurm_version": "25.11",
            "keep_on_destroy": With(False, together={"suppress": "erases-jail"}),
        },
    ),
    *samples(
        "ClusterArgs",
        "cluster",
        {"admission": "kyverno", "mig_strategy": "single"},
        node_sets={"cpu": LIGHT | {"gpus": {"mig": "1g.10gb"}}},
    ),
    *samples(
        "ObjectNames",
        "cluster.names",
        dict.fromkeys(("controller", "rest_api", "accounting", "slurm_key", "jwt_key", "config", "prefix"), "other"),
        cluster=DBD | {"config_files": {"oci.conf": "#"}},
    ),
    *samples(
        "Images",
        "cluster.images",
        {
            "registry": "mirror.test",
            "system": "rockylinux9",
            "helper": "own.test/helper",
            "pull_secrets": "pull",
            "pull_policy": "Always",
            "digests": {"alpine:3.22": "sha256:" + "0" * 64},
        },
        cluster=OWNED,
    ),
    *samples(
        "Secret",
        "cluster.sssd.conf",
        {"secret": "other", "key": "other", "config": With("sssd", together={"secret": None, "key": None})},
        KEY,
    ),
    *samples("Sssd", "cluster.sssd", {"conf": {"config": "sssd"}, "ca": "certificate"}, {"conf": KEY}),
    *samples("ConfigMapKey", "cluster.jwks", {"config_map": "other", "key": "other"}, {"config_map": "a", "key": "b"}),
    *samples("PriorityClass", "cluster.priority_class", {"name": "other", "value": 5}, {"name": "high"}),
    *samples("ExternalMembers", "cluster.external_members", {"may_use": ["cpu"]}),
    *samples("ExternalPartitions", "cluster.external_partitions", {"config_map": "b", "key": "b"}, {"config_map": "a"}),
    *samples("Dcgm", "cluster.dcgm", {"directory": "/other"}),
    *samples("Metrics", "cluster.metrics", {"service_monitor": True, "alerts": True}),
    *samples("Alerts", "cluster.metrics.alerts", {"labels": {"a": "b"}, "queue_stuck_after": "2h"}),
    *samples("HealthCheck", "cluster.hooks.health_check", {"script": SCRIPT * 2, "interval": "1m"}, {"script": SCRIPT}),
    *samples("Topology", "cluster.topology", {"switches": {"b": "cpu-0"}}, SWITCHES),
    *samples("Topology", "cluster.topology", {"labels": "b", "block_sizes": [2]}, {"labels": "a"}),
    *samples(
        "Topology", "cluster.topology", {"blocks": {"b": "cpu-0"}}, {"blocks": {"a": "cpu-0"}, "block_sizes": [1]}
    ),
    *samples(
        "Backup",
        "cluster.backup",
        {"schedule": "@hourly", "keep": 1, "size": "1Gi", "storage_class": "a", "access_modes": "ReadWriteMany"}
        | {"claim": "a", "restore": "latest"},
    ),
    *samples(
        "NetworkPolicy", "cluster.network_policy", {"ssh_from": "10.0.0.0/8", "hosts": "10.0.0.0/8", "clients": "a"}
    ),
    *samples("NodeSetArgs", "node_sets.cpu", {"autoscale": SCALED}, cluster={"metrics": {}}),
    *samples(
        "Autoscale",
        "node_sets.cpu.autoscale",
        {"min": 1, "max": 3, "cooldown": "1m"},
        SCALED,
        {"metrics": {}},
    ),
    *samples(
        "ReservationArgs",
        "reservations.a",
        {"start": "2031-01-31T02:00:00Z", "duration": 30, "repeat": "daily", "nodes": "cpu-0", "node_count": 1}
        | {"partition": "batch", "users": "games", "accounts": "root", "flags": "maint"},
        RESERVED,
    ),
    *samples(
        "ServiceMonitor",
        "cluster.metrics.service_monitor",
        {"interval": "1m", "timeout": "5s", "labels": {"a": "b"}, "paths": "/metrics/jobs"},
    ),
    *samples(
        "Hooks",
        "cluster.hooks",
        dict.fromkeys(("prolog", "epilog", "controller_prolog", "controller_epilog", "start", "once"), SCRIPT)
        | {"health_check": SCRIPT}
        | {"config_maps": {"prolog": "theirs"}},
    ),
    *samples(
        "Mount",
        "cluster.mounts.a",
        {
            "path": "/b",
            "claim": "b",
            "file": "b",
            "directory": "b",
            "read_only": True,
            "owner": 1,
            "group": 1,
            "mode": "0700",
            "size": "1Gi",
            "storage_class": With("a", {"size": "1Gi"}),
            "access_modes": With("ReadWriteOnce", {"size": "1Gi"}),
            "recursive": With(True, {"owner": 1}),
            **{
                source: With(value, together={"claim": None})
                for source, value in {
                    "nfs": {"server": "a"},
                    "host_path": "/a",
                    "config_map": "a",
                    "secret": "a",
                    "memory": "1Gi",
                }.items()
            },
        },
        MOUNTS["a"],
    ),
    *samples(
        "Nfs", "cluster.mounts.a.nfs", {"server": "b", "path": "/b"}, {"server": "a"}, {"mounts": {"a": {"path": "/a"}}}
    ),
    *samples(
        "SoperatorSettings",
        "cluster.soperator",
        {
            "jail": {"size": "1Gi"},
            "cuda_version": "13.0.2",
            "cgroup_version": "v1",
            "user_namespaces": True,
            "maintenance": "downscale",
        },
    ),
    *samples(
        "Jail",
        "cluster.soperator.jail",
        {
            "size": "1Gi",
            "storage_class": "a",
            "access_modes": "ReadWriteOnce",
            "claim": With("a", {"accept_erasure": "claim"}),
        },
    ),
    *samples("Controller", "cluster.controller", POD | {"state": {"size": "1Gi"}, "service": "NodePort"}),
    *samples("Controller", "cluster.controller", {"standby": True}, {"state": {"access_modes": "ReadWriteMany"}}),
    *samples("Controller", "cluster.controller", {"external": {"host": "a"}}, cluster=KEYS, partitions={}),
    *samples("Endpoint", "cluster.controller.external", {"host": "b", "port": 1}, {"host": "a"}, KEYS, partitions={}),
    *samples(
        "State",
        "cluster.controller.state",
        {"size": "1Gi", "storage_class": "a", "access_modes": "ReadWriteMany", "claim": "a", "persistent": False},
    ),
    *samples(
        "RestApi",
        "cluster.rest_api",
        POD | {"replicas": 2, "min_available": 1, "service": "NodePort", "token": {"user": "a"}},
    ),
    *samples("Token", "cluster.rest_api.token", {"user": "b", "lifetime": "1h"}, {"user": "a"}),
    *samples(
        "Accounting",
        "cluster.accounting",
        POD
        | {
            "database": {"host": "a", "password": KEY},
            "mariadb": {"size": "1Gi"},
            "external": {"host": "a"},
            "slurmdbd_conf": {"PurgeJobAfter": "1month"},
            "service": "NodePort",
        },
        cluster={"suppress": "external-controller"},
        qos={"high": {}},
    ),
    *samples(
        "Database",
        "cluster.accounting.database",
        {"host": "b", "port": 1, "name": "b", "user": "b", "password": {"config": "b"}},
        {"host": "a", "password": KEY},
    ),
    *samples(
        "MariaDb",
        "cluster.accounting.mariadb",
        PLACEMENT | {"size": "1Gi", "storage_class": "a", "memory": "2Gi", "image": "a"},
    ),
    *samples(
        "NodeSetArgs",
        "node_sets.cpu",
        POD
        | {
            "replicas": 2,
            "autoscaled": True,
            "daemon_set": True,
            "profile": "unprivileged",
            "gpus": 2,
            "resources": {"rdma/ib": 1},
            "features": "a",
            "weight": 1,
            "cpu_layout": LAYOUT,
            "parameters": "l3cache_as_socket",
            "extra": {"TmpDisk": 1},
            "slurm_version": "25.11",
            "update_strategy": {"max_unavailable": 2},
            "oversubscribe_node": With(False, {"oversubscribe_node": True}),
            "host_network": With(True, {"oversubscribe_node": False}),
            "mounts": MOUNTS,
            "start_hooks": SCRIPT,
            "volume_claims": With(
                {"a": CLAIM}, together={"container": {"volumeMounts": [{"name": "a", "mountPath": "/b"}]}}
            ),
            "ssh": True,
            "sshd_config": With("MaxSessions 2", {"ssh": True}),
            "ordinal_padding": 2,
            "node_names": "cn7",
            "pin_to_node": True,
            "protect_jobs": False,
            "min_ready_seconds": 5,
            "retire": True,
            "object_name": "other",
        },
        OWNED,
    ),
    *samples(
        "Toleration",
        "node_sets.cpu.tolerations.0",
        {"key": "b", "operator": "Equal", "value": "b", "effect": "NoExecute", "toleration_seconds": 1},
        node_sets={"cpu": {"tolerations": [{"key": "a"}]}},
    ),
    *samples(
        "Gpus", "node_sets.cpu.gpus", {"count": 2, "type": "a", "vendor": "amd", "resource": "a/b", "files": "/dev/a"}
    ),
    *samples(
        "Gpus",
        "node_sets.cpu.gpus",
        {"machines": "gpu-[1-4]"},
        {"files": "/dev/a"},
        node_sets={"cpu": {"daemon_set": True}},
    ),
    *samples(
        "CpuLayout", "node_sets.cpu.cpu_layout", {"sockets": 2, "cores_per_socket": 2, "threads_per_core": 2}, LAYOUT
    ),
    *samples("Gpus", "node_sets.cpu.gpus", {"types": {"a": 2}}),
    *samples("Gpus", "node_sets.cpu.gpus", {"mig": "1g.10gb"}, node_sets={"cpu": dict(LIGHT)}),
    *samples(
        "UpdateStrategy",
        "node_sets.cpu.update_strategy",
        {
            "type": "on-delete",
            "max_unavailable": 2,
            "start_time": With("2031-01-31T02:00:00Z", SCHEDULED),
            "duration": With("1h", SCHEDULED),
            "flags": With("magnetic", SCHEDULED),
        },
    ),
    *samples(
        "LoginSetArgs",
        "login_sets.main",
        POD
        | {
            "replicas": 2,
            "root_ssh_keys": "ssh-ed25519 AAAAC3Nz",
            "sshd_config": "MaxSessions 2",
            "service": "NodePort",
            "update_strategy": "recreate",
            "keep_sessions": "1h",
            "mounts": MOUNTS,
            "start_hooks": SCRIPT,
            "object_name": "other",
        },
        OWNED,
    ),
    *samples(
        "Service",
        "login_sets.main.service",
        {
            "type": "NodePort",
            "port": 2222,
            "node_port": With(30001, {"type": "NodePort"}),
            "labels": {"a": "b"},
            "annotations": {"a": "b"},
            "spec": {"loadBalancerIP": "192.0.2.1"},
        },
    ),
    *samples(
        "PartitionArgs",
        "partitions.batch",
        {
            "node_sets": [],
            "nodes": With("a", {"node_sets": "cpu"}),
            "default": False,
            "retire": True,
            **OF_PARTITIONS,
        },
        cluster=DBD,
    ),
    *samples("PartitionSettings", "cluster.partition_defaults", OF_PARTITIONS, cluster=DBD),
    *samples(
        "QosArgs",
        "qos.high",
        {
            **dict.fromkeys(("priority", "max_wall", "max_jobs_per_user", "max_submit_jobs_per_user"), 1),
            **dict.fromkeys(("max_tres_per_job", "max_tres_per_user", "max_tres_per_account", "grp_tres"), "cpu=1"),
            "deny_on_limit": False,
            "preempt": "normal",
            **dict.fromkeys(("grp_tres_mins", "max_tres_mins_per_job"), "cpu=1"),
            "usage_factor": 0,
            "preempt_mode": "cancel",
            "grace_time": 1,
            "extra": {"Flags": "NoDecay"},
        },
        cluster=DBD,
    ),
    *samples(
        "AccountArgs",
        "accounts.lab",
        {
            "users": "games",
            "parent": "root",
            "description": "a",
            "organization": "a",
            "qos": "normal",
            "default_qos": "normal",
            "fairshare": 1,
            "grp_tres": "cpu=1",
            "grp_tres_mins": "cpu=1",
            "user_shares": With({"games": 2}, {"users": "games"}),
            "coordinators": With("games", {"users": "games"}),
            "extra": {"MaxJobs": 1},
        },
        cluster=DBD,
    ),
    *samples("ClusterArgs", "cluster", {"homes": "/home/people"}, HOME, users={"a": {"uid": 2001}}),
    *samples("GroupArgs", "groups.lab", {"gid": 3002}, {"gid": 3001}),
    *samples(
        "UserArgs",
        "users.a",
        {
            "uid": 2002,
            "groups": "lab",
            "primary_group": "lab",
            "ssh_keys": SSH_KEY,
            "shell": "/bin/sh",
            "default_account": "lab",
            "admin_level": "operator",
            **dict.fromkeys(("max_jobs", "max_submit_jobs", "max_wall"), 1),
            **dict.fromkeys(("max_tres_per_job", "grp_tres"), "cpu=1"),
        },
        {"uid": 2001},
        DBD | HOME,
        groups={"lab": {"gid": 3001}},
        accounts={"lab": {"users": "a"}},
    ),
    *samples(
        "UserArgs",
        "users.a",
        {"from_directory": With(True, together={"uid": None})},
        {"uid": 2001},
        HOME | {"sssd": {"conf": KEY}},
    ),
]

NOT_IN_OBJECTS = {
    *(("ClusterArgs", field) for field in ("operator", "operator_version", "wait", "wait_timeout", "force_removal")),
    *(("ClusterArgs", field) for field in ("rehearse", "accept_job_loss")),
    ("ExternalMembers", "may_outrank"),
    *((model, "adopt") for model in ("ClusterArgs", "NodeSetArgs", "LoginSetArgs")),
    *((f"{model}Args", "suppress") for model in ("Cluster", "NodeSet", "LoginSet", "Partition", "Qos", "Account")),
    ("Jail", "accept_erasure"),
    ("Backup", "before_upgrade"),
    *((f"{model}Args", "suppress") for model in ("Reservation", "Group", "User")),
}
"""They choose the back end or steer the run, in code that all back ends share."""

_NO_HELPERS = {
    ("RestApi", "helpers"): "slurmrestd's pod has no other container",
    ("Accounting", "helpers"): "slurmdbd's pod has no other container",
}
WITHOUT_USE = {
    "slinky": _NO_HELPERS,
    "slinky, no policy": {},
    "none": _NO_HELPERS,
    "soperator": {
        ("ClusterArgs", "slurm_version"): "the only version that it accepts is the one that it ships",
        ("ClusterArgs", "pyxis"): "its jail always has pyxis",
        ("NodeSetArgs", "ssh"): "its workers always run sshd",
        ("NodeSetArgs", "protect_jobs"): "it never does, and it refuses true",
    },
}
"""What is accepted and changes nothing, with the reason why nothing is lost."""
