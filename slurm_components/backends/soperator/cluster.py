"""The SlurmCluster, which holds every daemon but the workers."""

import re
import zlib
from collections.abc import Iterator

from slurm_components.backends.shared import database, pods
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.backends.soperator import containers, files, jail
from slurm_components.backends.soperator.conventions import SLURMDBD_FIELDS
from slurm_components.kube.manifests import compact
from slurm_components.model.accounting import Accounting
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod, Service
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import partitions, slurm, syntax
from slurm_components.slurmconf.partition_defaults import completed

_JAIL = {"jail": {"volumeSourceName": "jail"}}
_WRITER_ID = 1001
# Soperator's Service for logins can only be a NodePort or a LoadBalancer. With this, nothing answers behind it.
# An sshd_config of our own would not do: the operator then never makes its own, and waits for that for ever.
_CLOSED_SSHD = """\
sed '/^exec .*sshd /s/$/ -o ListenAddress=127.0.0.1 -o DenyUsers="*"/' /opt/bin/slurm/sshd_entrypoint.sh >/run/start.sh
grep -q DenyUsers /run/start.sh
exec bash /run/start.sh
"""
_WITH_INCLUDES = """\
mkdir -p /run/slurm-configs && ln -sf /mnt/slurm-configs/* {links} /run/slurm-configs/
sed s,/mnt/slurm-configs,/run/slurm-configs, /opt/bin/slurm/slurmrestd_entrypoint.sh >/run/entrypoint.sh
exec bash /run/entrypoint.sh
"""


def _partition(name: str, args: PartitionArgs) -> Json:
    members = (
        {"isAll": True}
        if ALL in args.members
        else {"nodeSetRefs": args.members and [*args.members, *filter(None, [args.nodes])]}
    )
    return compact({"name": name, **members, "config": partitions.config(args)})


def _node(stack: Stack, place: str, args: Pod) -> Json:
    given = {"priorityClass": pods.priority_class(stack, args), "customInitContainers": args.pod.get("initContainers")}
    return compact({"k8sNodeFilterName": place, **given})


def _controller(stack: Stack) -> Json:
    args, metrics = stack.cluster.controller, stack.cluster.metrics
    timing = (monitor := metrics and metrics.service_monitor) and {
        "interval": monitor.interval,
        "scrapeTimeout": monitor.timeout,
        "endpoints": [path.removeprefix("/metrics/") for path in monitor.paths],
    }
    return {
        **_node(stack, "controller", args),
        "slurmctld": containers.daemon(stack, args, "slurmctld", "controller_slurmctld", 6817),
        "munge": containers.sidecar(stack, "munge"),
        **containers.identity(stack, containers.sidecar(stack, "sssd")),
        "volumes": {**_JAIL, "spool": {"volumeSourceName": "controller-spool"}},
        "openMetrics": compact({"enabled": bool(metrics), "serviceMonitor": timing}),
    }


def _accounting(stack: Stack, args: Accounting) -> Json:
    storage, password = database.storage(stack, args), database.password(stack, args).reference
    external = {"enabled": True, "host": storage["host"], "port": storage["port"], "user": storage["username"]}
    # Left to itself, Soperator deletes records after a month or a year. It has no way to say never.
    settings: Json = {field: "360month" for field in SLURMDBD_FIELDS.values() if field.startswith("purge")}
    for key, value in args.slurmdbd_conf.items():
        field, text = SLURMDBD_FIELDS.get(key.lower(), key), str(value)
        if field.startswith("archive"):
            text = "yes" if text.lower() in syntax.YES else "no"
        settings[field] = int(text) if field == "tcpTimeout" and text.isdecimal() else text
    return {
        **_node(stack, "accounting", args),
        "enabled": True,
        "size": 1,
        "slurmdbd": containers.daemon(stack, args, "slurmdbd", "controller_slurmdbd", 6819),
        "munge": containers.sidecar(stack, "munge"),
        "externalDB": {**external, "passwordSecretKeyRef": password},
        # slurmdbd's pod waits for the database in this image, which would otherwise come from MariaDB's own registry.
        "mariadbOperator": {
            "enabled": False,
            "image": pods.image(stack, "mariadb", args.mariadb.image if args.mariadb else None)["image"],
        },
        "slurmdbdConfig": settings,
    }


def _is_closed(args: LoginSetArgs) -> bool:
    return args.service_type == "ClusterIP"


def _service(stack: Stack, args: LoginSetArgs) -> Json:
    service, is_balanced = args.service or Service(), args.service_type == "LoadBalancer"
    # Soperator will not let Kubernetes pick the port.
    port = service.node_port or derive(lambda name: 30000 + zlib.crc32(name.encode()) % 2768, stack.cluster.namespace)
    return compact(
        {
            "sshdServiceType": "LoadBalancer" if is_balanced else "NodePort",
            "sshdServiceNodePort": None if is_balanced else port,
            "sshdServiceAnnotations": service.annotations,
            "sshdServiceLoadBalancerIP": service.spec.get("loadBalancerIP"),
            "sshdServiceLoadBalancerSourceRanges": service.spec.get("loadBalancerSourceRanges"),
        }
    )


def _login(stack: Stack, args: LoginSetArgs, view: jail.View) -> Json:
    def entries(uses: list[Json]) -> list[Json]:
        return [{**use, "volumeSourceName": use["name"]} for use in uses]

    sshd = containers.daemon(stack, args, "login", "login_sshd", 22)
    if _is_closed(args):
        sshd["command"] = ["bash", "-ec", _CLOSED_SSHD]
    if _is_closed(args) and "readinessProbe" not in args.container:
        sshd["readinessProbe"] = {"exec": {"command": ["bash", "-c", ": </dev/tcp/127.0.0.1/22"]}, "periodSeconds": 5}
    return {
        **_node(stack, "login", args),
        **compact({"customInitContainers": view.init_containers}),
        "size": args.replicas,
        "sshd": sshd,
        "munge": containers.sidecar(stack, "munge"),
        **containers.identity(stack, containers.sidecar(stack, "sssd")),
        "sshRootPublicKeys": list(args.root_ssh_keys),
        **_service(stack, args),
        "volumes": compact({**_JAIL, "jailSubMounts": entries(view.inside), "customMounts": entries(view.outside)}),
    }


def _slurmrestd(stack: Stack) -> Json:
    """Its /etc/slurm has only the operator's files, so those that slurm.conf includes are linked from the jail."""
    container = containers.daemon(stack, stack.cluster.rest_api, "slurmrestd", "slurmrestd", 6820)
    if included := re.findall(r"(?im)^\s*include\s+(?:/etc/slurm/)?([\w.-]+)\s*$", slurm.slurm_conf(stack)):
        links = " ".join(f"{jail.ROOT}/etc/slurm/{name}" for name in included)
        container["command"] = ["bash", "-ec", _WITH_INCLUDES.format(links=links)]
    return container


def _filter(stack: Stack, name: str, args: Pod) -> Json:
    placement = pods.placement(stack, args)
    return compact({"name": name, **{key: placement.get(key) for key in ("nodeSelector", "tolerations", "affinity")}})


def objects(stack: Stack) -> Iterator[Object]:
    cluster, own = stack.cluster, stack.cluster.soperator
    accounting, state = cluster.accounting or Accounting(), cluster.controller.state
    # Soperator always has a login pod. Undeclared, it sits with the controller and admits nobody over SSH.
    beside = cluster.controller.model_dump(include={"node_selector", "tolerations", "affinity"})
    name, login = next(iter(stack.login_sets.items()), None) or ("", LoginSetArgs.model_validate(beside))
    image = pods.image(stack, "login_sshd", login.image)
    view = jail.view(stack, ("login_sets", name), login, {**cluster.mounts, **login.mounts}, image)
    spool = {"persistentVolumeClaim": {"claimName": state.claim or stack.names.state_claim}}
    sources = {"jail": jail.source(stack), "controller-spool": spool if state.persistent else {"emptyDir": {}}}
    places = {"controller": cluster.controller, "accounting": accounting, "rest": cluster.rest_api, "login": login}
    helper = compact(
        {"k8sNodeFilterName": "controller", "priorityClass": pods.priority_class(stack, cluster.controller)}
    )
    spec = {
        "maintenance": own.maintenance,
        "cgroupVersion": own.cgroup_version,
        "k8sNodeFilters": [_filter(stack, place, args) for place, args in places.items()],
        "volumeSources": [{"name": key, **source} for key, source in (sources | view.sources).items()],
        "populateJail": {**pods.image(stack, "populate_jail"), **helper, "overwrite": False},
        # With its default topology, GPU workers wait for labels that only Nebius' machines have.
        # And a job would get four CPUs for each GPU, whether or not the node has them.
        "slurmConfig": {"topologyPlugin": "", "topologyParam": "", "defCpuPerGPU": 0},
        # The default importer is a script of upstream's chart. Without one, pyxis imports by itself.
        "plugStackConfig": {"pyxis": {"importerPath": ""}},
        "customSlurmConfig": slurm.slurm_conf(stack),
        "customCgroupConfig": syntax.text(syntax.each_on_a_line(cluster.cgroup_conf)),
        "partitionConfiguration": {
            "configType": "structured",
            "partitions": [_partition(key, completed(stack, args)) for key, args in stack.partitions.items()],
        },
        "sConfigController": {
            "node": {**helper, "size": 1},
            "container": containers.sidecar(stack, "sconfigcontroller"),
            "serviceAccountName": files.writer(stack),
            "runAsUid": _WRITER_ID,
            "runAsGid": _WRITER_ID,
        },
        "slurmNodes": {
            "controller": _controller(stack),
            "accounting": _accounting(stack, accounting),
            "rest": {
                **_node(stack, "rest", cluster.rest_api),
                "enabled": True,
                "size": cluster.rest_api.replicas,
                "rest": _slurmrestd(stack),
            },
            "login": _login(stack, login, view),
            "exporter": {"enabled": False, "k8sNodeFilterName": "controller"},
        },
    }
    body = manifest(
        stack, "slurm.nebius.ai/v1", "SlurmCluster", stack.names.controller, spec={**compact(spec), "secrets": {}}
    )
    runs = tuple(path for path, _ in stack.pods() if path[0] != "node_sets")
    yield Object("controller", body, Stage.SLURMCTLD, runs=runs)
