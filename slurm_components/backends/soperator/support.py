"""What Soperator can and cannot do."""

import re
from collections.abc import Iterator
from typing import Any

from slurm_components.backends.shared.fields import EVERYWHERE, FieldPath, fields, unsupported
from slurm_components.backends.soperator.conventions import SLURMDBD_FIELDS
from slurm_components.findings import KeyPath, quoted
from slurm_components.model.accounting import Accounting, Database
from slurm_components.model.cluster import ClusterArgs, ObjectNames
from slurm_components.model.daemons import Controller, Metrics
from slurm_components.model.hooks import Hooks
from slurm_components.model.images import Images
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import Gpus, NodeSetArgs, UpdateStrategy
from slurm_components.model.pod import Service
from slurm_components.model.reservation import ReservationArgs
from slurm_components.model.secrets import Secret
from slurm_components.model.soperator import Jail, SoperatorSettings
from slurm_components.model.stack import Stack
from slurm_components.model.users import GroupArgs, UserArgs
from slurm_components.model.versions import is_newer
from slurm_components.rules.rule import Problem, Problems, error
from slurm_components.slurmconf import syntax

_NO_FIELD = "its objects have no field for this"
_JAIL_NEEDS_PRIVILEGE = "its workers must be privileged to mount the jail and enter it"

# `admission` only concerns unprivileged workers, which are refused.
SUPPORTED = EVERYWHERE | fields(
    {
        ClusterArgs: "operator_version admission soperator",
        SoperatorSettings: "jail cuda_version cgroup_version user_namespaces maintenance",
        Jail: "size storage_class access_modes claim accept_erasure",
        NodeSetArgs: "protect_jobs",  # only as false
    }
)
_WHY_NOT: dict[FieldPath, str] = {
    **dict.fromkeys(
        fields({ClusterArgs: "slurm_key jwt_key key_generation jwks"}), "it generates its own munge and JWT keys"
    ),
    **dict.fromkeys(fields({ObjectNames: "rest_api accounting slurm_key jwt_key"}), "it has no such object"),
    (ClusterArgs, "secret_files"): "it fills /etc/slurm from ConfigMaps only. Put the file into the jail yourself",
    (ClusterArgs, "dcgm"): "the job mapping needs a host path that its prologs cannot see",
    (ClusterArgs, "external_members"): "it stops workers without draining them, so an upgrade would kill others' jobs",
    (ClusterArgs, "topology"): "it writes the topology itself, from labels of its own",
    (ClusterArgs, "backup"): "the backup does not know its volumes",
    (ClusterArgs, "network_policy"): "the policies do not know its pods",
    (Hooks, "health_check"): "its workers get no scripts from slurmctld",
    (Metrics, "alerts"): "the alerts do not know its metrics' labels",
    (NodeSetArgs, "autoscale"): "it stops workers without draining them, so scaling in would kill jobs",
    (ReservationArgs, "suppress"): "the library does not keep its reservations. Make this one with scontrol",
    **dict.fromkeys(
        fields({UserArgs: "suppress", GroupArgs: "suppress", ClusterArgs: "homes forget_users"}),
        "its users and groups are in the jail's own files. Make them there with useradd",
    ),
    (LoginSetArgs, "keep_sessions"): "it stops login pods at once",
    (Images, "system"): "its images come on one system",
    (Hooks, "config_maps"): "it cannot find the scripts in a ConfigMap by itself",
    (Controller, "standby"): "its operator runs one slurmctld. Only 'operator: none' has a standby",
    (Controller, "external"): "it runs its own slurmctld",
    (Accounting, "external"): "it runs its own slurmdbd",
    (Database, "name"): "it always uses slurm_acct_db",
    (NodeSetArgs, "profile"): _JAIL_NEEDS_PRIVILEGE,
    (NodeSetArgs, "daemon_set"): "its workers are a StatefulSet with a fixed list of nodes",
    (NodeSetArgs, "retire"): "it stops workers without draining them. Retire their partitions instead",
    (NodeSetArgs, "slurm_version"): "each of its releases ships one Slurm",
    (NodeSetArgs, "object_name"): "its nodes are named after the object",
    (Gpus, "mig"): f"MIG needs an unprivileged worker, and {_JAIL_NEEDS_PRIVILEGE}",
    (Gpus, "vendor"): "its jail has NVIDIA's drivers",
    **dict.fromkeys(fields({UpdateStrategy: "type start_time duration flags"}), "it has only rolling updates"),
}
_PROBES = ("env", "livenessProbe", "readinessProbe")
_ITS_FILES = ("custom_slurm.conf", "gres.conf", "mpi.conf", "plugstack.conf", "slurm_rest.conf")

Reasons = Iterator[tuple[KeyPath, str]]


def _beyond(given: Any, allowed: tuple[str, ...], path: KeyPath) -> Reasons:
    for key in given:
        if key not in allowed:
            yield (*path, key), f"here its objects have room only for {', '.join(allowed)}"


def _pods(stack: Stack) -> Reasons:
    for path, pod in stack.pods():
        has_jail = path[0] != "cluster"
        allowed = ("livenessProbe",) if path == ("cluster", "controller") else (*_PROBES, *["volumeMounts"] * has_jail)
        yield from _beyond(pod.container, allowed, (*path, "container"))
        yield from _beyond(pod.pod, ("initContainers", *["volumes"] * has_jail), (*path, "pod"))
    for path, holder in [(("cluster",), stack.cluster), *stack.job_pods()]:
        for name, mount in holder.mounts.items():
            if not re.fullmatch(r"[\w./+@=,-]+", mount.path, re.ASCII):
                yield (
                    (*path, "mounts", name, "path"),
                    f"its start script cannot bind {quoted(mount.path)} into the jail",
                )
    for name, args in stack.node_sets.items():
        if args.protect_jobs and "protect_jobs" in args.model_fields_set:
            yield ("node_sets", name, "protect_jobs"), "it does not know which workers have jobs"
        mounted = [use.get("name") for use in args.container.get("volumeMounts", [])]
        for claim in args.volume_claims.keys() - set(mounted):
            yield ("node_sets", name, "volume_claims", claim), "it makes only claims that container.volumeMounts names"


def _logins(stack: Stack) -> Reasons:
    for index, (name, args) in enumerate(stack.login_sets.items()):
        at, service = ("login_sets", name, "service"), args.service or Service()
        if index:
            yield ("login_sets", name), f"it has one set of login pods, which is {next(iter(stack.login_sets))!r}"
        if service.type == "ClusterIP" or service.port not in (None, 22):
            yield (
                at,
                "it serves SSH only on port 22 of a LoadBalancer, or on a NodePort. For no SSH, remove the service",
            )
        if service.node_port and (args.service_type != "NodePort" or not 30000 <= service.node_port <= 32767):
            yield (*at, "node_port"), "it takes only a port from 30000 to 32767, with type NodePort"
        yield from _beyond(service.spec, ("loadBalancerIP", "loadBalancerSourceRanges"), (*at, "spec"))


def _cluster(stack: Stack) -> Reasons:
    cluster, names = stack.cluster, stack.names
    shipped = cluster.release.slurm
    if is_newer(cluster.version, shipped) or is_newer(shipped, cluster.version):
        yield ("cluster", "slurm_version"), f"{cluster.operator_version} ships Slurm {shipped}, not {cluster.version}"
    if cluster.cluster_name not in (None, names.controller):
        yield ("cluster", "cluster_name"), f"its ClusterName is its object's name, {names.controller!r}"
    if not cluster.accounting:
        yield ("cluster", "accounting"), "without slurmdbd it runs no slurmrestd, and so never reloads Slurm"
    for key in cluster.accounting.slurmdbd_conf if cluster.accounting else ():
        if key.lower() not in SLURMDBD_FIELDS:
            yield ("cluster", "accounting", "slurmdbd_conf", key), _NO_FIELD
    if syntax.lookup(cluster.slurm_conf, "DefMemPerCPU"):
        why = "it always writes DefMemPerNode, which wins. Set def_mem_per_cpu on the partitions instead"
        yield ("cluster", "slurm_conf", "DefMemPerCPU"), why
    if cluster.sssd and isinstance(cluster.sssd.conf, Secret) and cluster.sssd.conf.key not in (None, "sssd.conf"):
        yield ("cluster", "sssd", "conf", "key"), "it reads only the key sssd.conf"
    for field, given in (
        ("config_files", {n: [n] for n in cluster.config_files}),
        ("external_config_files", cluster.external_config_files),
    ):
        for key, files in given.items():
            yield from ((("cluster", field, key), f"it writes {name} itself") for name in files if name in _ITS_FILES)
    if not stack.partitions:
        yield ("cluster",), "it refuses a cluster without a partition. Declare one"


@error
def unsupported_by_soperator(stack: Stack) -> Problems:
    """Something that Slinky can do and Soperator cannot."""
    refused = [(path, _WHY_NOT.get(field, _NO_FIELD)) for path, field in unsupported(stack, SUPPORTED)]
    for path, why in (*refused, *_cluster(stack), *_pods(stack), *_logins(stack)):
        reason, _, advice = why.partition(". ")
        yield Problem(
            path,
            f"Soperator cannot do this: {reason}",
            f"{advice or 'Remove it'}, or use 'operator: slinky', which can.",
        )
