"""Rules for what Soperator cannot do, or would do harm with."""

import re
from collections.abc import Iterator
from typing import Any

from slurm_components.checks import shapes
from slurm_components.checks.facts import Facts
from slurm_components.checks.rule import Problems, error, live_error, live_warning, only
from slurm_components.conf import syntax
from slurm_components.findings import KeyPath, quoted
from slurm_components.model.accounting import Accounting, Database
from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs, ObjectNames
from slurm_components.model.daemons import Controller, RestApi, ServiceMonitor
from slurm_components.model.hooks import Hooks
from slurm_components.model.images import Images
from slurm_components.model.inputs import known
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import Gpus, NodeSetArgs, UpdateStrategy
from slurm_components.model.pod import Pod, Service
from slurm_components.model.secrets import Secret
from slurm_components.model.site import Site
from slurm_components.model.soperator import SLURMDBD_FIELDS
from slurm_components.model.versions import is_newer

_NO_FIELD = "its objects have no field for this"
_JAIL_NEEDS_PRIVILEGE = "its workers must be privileged to mount the jail and enter it"

# Why a field must keep its default. A subclass adds to its base.
_UNSUPPORTED: dict[type[Model], dict[str, str]] = {
    ClusterArgs: {
        **dict.fromkeys(("slurm_key", "jwt_key", "jwks"), "it generates its own munge and JWT keys"),
        "dcgm": "the job mapping needs a host path that its prologs cannot see",
    },
    ObjectNames: dict.fromkeys(("rest_api", "accounting", "slurm_key", "jwt_key"), "it has no such object"),
    Images: {"system": "its images come on one system", "pull_secrets": _NO_FIELD},
    Hooks: {"config_maps": "it cannot find the scripts in a ConfigMap by itself"},
    Pod: {"labels": _NO_FIELD, "helpers": _NO_FIELD},
    Controller: {"external": "it runs its own slurmctld", "service": _NO_FIELD, "annotations": _NO_FIELD},
    RestApi: dict.fromkeys(("min_available", "service", "token", "annotations"), _NO_FIELD),
    Accounting: {"external": "it runs its own slurmdbd", "service": _NO_FIELD, "annotations": _NO_FIELD},
    Database: {"name": "it always uses slurm_acct_db"},
    ServiceMonitor: {"labels": _NO_FIELD},
    Service: {"labels": _NO_FIELD},
    LoginSetArgs: dict.fromkeys(("sshd_config", "update_strategy", "object_name", "annotations"), _NO_FIELD),
    NodeSetArgs: {
        "profile": _JAIL_NEEDS_PRIVILEGE,
        "daemon_set": "its workers are a StatefulSet with a fixed list of nodes",
        "retire": "it stops workers without draining them. Retire their partitions instead",
        "slurm_version": "each of its releases ships one Slurm",
        "object_name": "its nodes are named after the object",
        **dict.fromkeys(("host_network", "sshd_config", "ordinal_padding", "pin_to_node"), _NO_FIELD),
        "min_ready_seconds": _NO_FIELD,
    },
    Gpus: {
        "mig": f"MIG needs an unprivileged worker, and {_JAIL_NEEDS_PRIVILEGE}",
        "vendor": "its jail has NVIDIA's drivers",
    },
    UpdateStrategy: {"type": "it has only rolling updates"},
}
_PROBES = ("env", "livenessProbe", "readinessProbe")
_ITS_FILES = ("custom_slurm.conf", "gres.conf", "mpi.conf", "plugstack.conf", "slurm_rest.conf")

Reasons = Iterator[tuple[KeyPath, str]]


def _fields(model: Model, path: KeyPath) -> Reasons:
    reasons = {field: why for base in type(model).__mro__ for field, why in _UNSUPPORTED.get(base, {}).items()}
    for field in sorted(model.model_fields_set):
        value = getattr(model, field)
        if field in reasons and value != type(model).model_fields[field].default:
            yield (*path, field), reasons[field]
        elif isinstance(value, Model):
            yield from _fields(value, (*path, field))


def _beyond(given: Any, allowed: tuple[str, ...], path: KeyPath) -> Reasons:
    for key in given:
        if key not in allowed:
            yield (*path, key), f"here its objects have room only for {', '.join(allowed)}"


def _pods(site: Site) -> Reasons:
    for path, pod in site.pods():
        has_jail = path[0] != "cluster"
        allowed = ("livenessProbe",) if path == ("cluster", "controller") else (*_PROBES, *["volumeMounts"] * has_jail)
        yield from _beyond(pod.container, allowed, (*path, "container"))
        yield from _beyond(pod.pod, ("initContainers", *["volumes"] * has_jail), (*path, "pod"))
    for path, holder in [(("cluster",), site.cluster), *site.job_pods()]:
        for name, mount in holder.mounts.items():
            if not re.fullmatch(r"[\w./+@=,-]+", mount.path, re.ASCII):
                yield (
                    (*path, "mounts", name, "path"),
                    f"its start script cannot bind {quoted(mount.path)} into the jail",
                )
    for name, args in site.node_sets.items():
        if args.protect_jobs and "protect_jobs" in args.model_fields_set:
            yield ("node_sets", name, "protect_jobs"), "it does not know which workers have jobs"
        mounted = [use.get("name") for use in args.container.get("volumeMounts", [])]
        for claim in args.volume_claims.keys() - set(mounted):
            yield ("node_sets", name, "volume_claims", claim), "it makes only claims that container.volumeMounts names"


def _logins(site: Site) -> Reasons:
    for index, (name, args) in enumerate(site.login_sets.items()):
        at, service = ("login_sets", name, "service"), args.service or Service()
        if index:
            yield ("login_sets", name), f"it has one set of login pods, which is {next(iter(site.login_sets))!r}"
        if service.type == "ClusterIP" or service.port not in (None, 22):
            yield at, "it serves SSH only on port 22 of a LoadBalancer, or on a NodePort"
        if service.node_port and (service.type != "NodePort" or not 30000 <= service.node_port <= 32767):
            yield (*at, "node_port"), "it takes only a port from 30000 to 32767, with type NodePort"
        yield from _beyond(service.spec, ("loadBalancerIP", "loadBalancerSourceRanges"), (*at, "spec"))


def _cluster(site: Site) -> Reasons:
    cluster, names = site.cluster, site.names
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
    if not site.partitions:
        yield ("cluster",), "it refuses a cluster without a partition. Declare one"


@error
@only("soperator")
def unsupported_by_soperator(site: Site) -> Problems:
    """Something that Slinky can do and Soperator cannot."""
    models: list[tuple[KeyPath, Model]] = [(("cluster",), site.cluster), *site.job_pods()]
    fields = [found for path, model in models for found in _fields(model, path)]
    for path, why in (*fields, *_cluster(site), *_pods(site), *_logins(site)):
        reason, _, advice = why.partition(". ")
        yield (
            path,
            f"Soperator cannot do this: {reason}",
            f"{advice or 'Remove it'}, or use 'operator: slinky', which can.",
        )


@error
@only("soperator")
def unknown_volume(site: Site) -> Problems:
    """A volume mount that names no volume. Soperator would accept it, and then make no pod."""
    for path, pod in site.job_pods():
        names = {
            *getattr(pod, "volume_claims", ()),
            *(shapes.dig(each, "name") for each in shapes.dig(pod.pod, "volumes") or []),
        }
        for index, use in enumerate(shapes.dig(pod.container, "volumeMounts") or []):
            if (name := shapes.dig(use, "name")) not in names:
                remedy = "Add it to pod.volumes or volume_claims, or use mounts."
                yield (*path, "container", "volumeMounts", index), f"there is no volume {name!r}", remedy


@error
@only("soperator")
def erases_jail(site: Site) -> Problems:
    """Something that may erase the jail, with all that users keep in it, and that is not acknowledged."""
    own, at = site.cluster.soperator, ("cluster", "soperator")
    causes = {
        "claim": (
            own.jail.claim is not None,
            (*at, "jail", "claim"),
            "Soperator empties a claim that holds no jail yet",
        ),
        "maintenance": ("Overwrite" in own.maintenance, (*at, "maintenance"), "this erases the jail, /home included"),
        "destroy": (
            not site.cluster.keep_on_destroy and own.jail.claim is None,
            ("cluster", "keep_on_destroy"),
            "destroy would delete the jail, /home included",
        ),
    }
    for cause, (applies, path, problem) in causes.items():
        if applies and cause not in own.jail.accept_erasure:
            yield path, problem, f"If you mean that, add {cause!r} to soperator.jail.accept_erasure."


@live_error
@only("soperator")
def namespace_taken(site: Site, facts: Facts) -> Problems:
    """Soperator gives every cluster's pods the same names, so a namespace can hold only one."""
    for other in facts.live.get("SlurmCluster", {}).keys() - {site.names.controller}:
        yield ("cluster", "namespace"), f"it already holds SlurmCluster {other!r}", "Choose another namespace."


@live_warning
@only("soperator")
def interrupts_jobs(site: Site, facts: Facts) -> Problems:
    """Soperator replaces or removes workers without draining them."""
    remedy = "Drain them first, with 'retire: true' on their partitions or with scontrol, and wait for the jobs."
    # Every worker is told whether the cluster has GPUs.
    had_gpus = any(shapes.dig(item, "spec", "gpu", "enabled") for item in facts.members("NodeSet", site).values())
    has_gpus = any(args.gpus for args in site.node_sets.values())
    for name, args in site.node_sets.items():
        live, planned = facts.get("NodeSet", name), facts.planned.get(("NodeSet", name))
        if not live or not planned or not (count := live["spec"].get("replicas")):
            continue
        wanted = count if args.autoscaled or known(args.wanted) is None else known(args.wanted)
        if shapes.restarts_workers(live, planned) or had_gpus != has_gpus:
            yield ("node_sets", name), f"this change restarts its {count} workers, and interrupts their jobs", remedy
        elif wanted < count:
            yield ("node_sets", name, "replicas"), f"{count - wanted} workers stop, and their jobs with them", remedy
    live = facts.get("SlurmCluster", site.names.controller)
    if live and site.cluster.soperator.is_down and not live["spec"].get("maintenance", "").startswith("downscale"):
        yield ("cluster", "soperator", "maintenance"), "this stops every worker, and interrupts all jobs", remedy
