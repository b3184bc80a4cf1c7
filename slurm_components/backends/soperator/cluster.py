"""The SlurmCluster, which holds every daemon but the workers."""

import re
import zlib
from collections.abc import Iterator

from slurm_components.backends.common import database, pods
from slurm_components.backends.common.objects import Object, Stage, config_map, manifest
from slurm_components.backends.soperator import containers, files, jail
from slurm_components.backends.soperator.conventions import SLURMDBD_FIELDS
from slurm_components.kube.manifests import compact
from slurm_components.model.accounting import Accounting
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod, Service
from slurm_components.model.site import Site
from slurm_components.slurmconf import partitions, slurm, syntax
from slurm_components.slurmconf.partition_defaults import completed

_JAIL = {"jail": {"volumeSourceName": "jail"}}
_WRITER_ID = 1001
# Soperator's Service for logins can only be a NodePort or a LoadBalancer. With this, nothing answers behind it.
_CLOSED_SSHD = "ListenAddress 127.0.0.1\nDenyUsers *\nHostKey /etc/ssh/sshd_keys/ssh_host_ed25519_key\n"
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


def _node(site: Site, place: str, args: Pod) -> Json:
    given = {"priorityClass": pods.priority_class(site, args), "customInitContainers": args.pod.get("initContainers")}
    return compact({"k8sNodeFilterName": place, **given})


def _controller(site: Site) -> Json:
    args, metrics = site.cluster.controller, site.cluster.metrics
    timing = (monitor := metrics and metrics.service_monitor) and {
        "interval": monitor.interval,
        "scrapeTimeout": monitor.timeout,
        "endpoints": [path.removeprefix("/metrics/") for path in monitor.paths],
    }
    return {
        **_node(site, "controller", args),
        "slurmctld": containers.daemon(site, args, "slurmctld", "controller_slurmctld", 6817),
        "munge": containers.sidecar(site, "munge"),
        **containers.identity(site, containers.sidecar(site, "sssd")),
        "volumes": {**_JAIL, "spool": {"volumeSourceName": "controller-spool"}},
        "openMetrics": compact({"enabled": bool(metrics), "serviceMonitor": timing}),
    }


def _accounting(site: Site, args: Accounting) -> Json:
    storage, password = database.storage(site, args), database.password(site, args).reference
    external = {"enabled": True, "host": storage["host"], "port": storage["port"], "user": storage["username"]}
    # Left to itself, Soperator deletes records after a month or a year. It has no way to say never.
    settings: Json = {field: "360month" for field in SLURMDBD_FIELDS.values() if field.startswith("purge")}
    for key, value in args.slurmdbd_conf.items():
        field, text = SLURMDBD_FIELDS.get(key.lower(), key), str(value)
        if field.startswith("archive"):
            text = "yes" if text.lower() in syntax.YES else "no"
        settings[field] = int(text) if field == "tcpTimeout" and text.isdecimal() else text
    return {
        **_node(site, "accounting", args),
        "enabled": True,
        "size": 1,
        "slurmdbd": containers.daemon(site, args, "slurmdbd", "controller_slurmdbd", 6819),
        "munge": containers.sidecar(site, "munge"),
        "externalDB": {**external, "passwordSecretKeyRef": password},
        "slurmdbdConfig": settings,
    }


def _is_closed(args: LoginSetArgs) -> bool:
    return args.service_type == "ClusterIP"


def _service(site: Site, args: LoginSetArgs) -> Json:
    service, is_balanced = args.service or Service(), args.service_type == "LoadBalancer"
    # Soperator will not let Kubernetes pick the port.
    port = service.node_port or derive(lambda name: 30000 + zlib.crc32(name.encode()) % 2768, site.cluster.namespace)
    return compact(
        {
            "sshdServiceType": "LoadBalancer" if is_balanced else "NodePort",
            "sshdServiceNodePort": None if is_balanced else port,
            "sshdConfigMapRefName": site.names.of("closed-sshd") if _is_closed(args) else None,
            "sshdServiceAnnotations": service.annotations,
            "sshdServiceLoadBalancerIP": service.spec.get("loadBalancerIP"),
            "sshdServiceLoadBalancerSourceRanges": service.spec.get("loadBalancerSourceRanges"),
        }
    )


def _login(site: Site, args: LoginSetArgs, view: jail.View) -> Json:
    def entries(uses: list[Json]) -> list[Json]:
        return [{**use, "volumeSourceName": use["name"]} for use in uses]

    sshd = containers.daemon(site, args, "login", "login_sshd", 22)
    if _is_closed(args) and "readinessProbe" not in args.container:
        sshd["readinessProbe"] = {"exec": {"command": ["bash", "-c", ": </dev/tcp/127.0.0.1/22"]}, "periodSeconds": 5}
    return {
        **_node(site, "login", args),
        **compact({"customInitContainers": view.init_containers}),
        "size": args.replicas,
        "sshd": sshd,
        "munge": containers.sidecar(site, "munge"),
        **containers.identity(site, containers.sidecar(site, "sssd")),
        "sshRootPublicKeys": list(args.root_ssh_keys),
        **_service(site, args),
        "volumes": compact({**_JAIL, "jailSubMounts": entries(view.inside), "customMounts": entries(view.outside)}),
    }


def _slurmrestd(site: Site) -> Json:
    """Its /etc/slurm has only the operator's files, so those that slurm.conf includes are linked from the jail."""
    container = containers.daemon(site, site.cluster.rest_api, "slurmrestd", "slurmrestd", 6820)
    if included := re.findall(r"(?im)^\s*include\s+(?:/etc/slurm/)?([\w.-]+)\s*$", slurm.slurm_conf(site)):
        links = " ".join(f"{jail.ROOT}/etc/slurm/{name}" for name in included)
        container["command"] = ["bash", "-ec", _WITH_INCLUDES.format(links=links)]
    return container


def _filter(site: Site, name: str, args: Pod) -> Json:
    placement = pods.placement(site, args)
    return compact({"name": name, **{key: placement.get(key) for key in ("nodeSelector", "tolerations", "affinity")}})


def objects(site: Site) -> Iterator[Object]:
    cluster, own = site.cluster, site.cluster.soperator
    accounting, state = cluster.accounting or Accounting(), cluster.controller.state
    # Soperator always has a login pod. Undeclared, it sits with the controller and admits nobody over SSH.
    beside = cluster.controller.model_dump(include={"node_selector", "tolerations", "affinity"})
    name, login = next(iter(site.login_sets.items()), None) or ("", LoginSetArgs.model_validate(beside))
    if _is_closed(login):
        yield config_map(site, "closed-sshd", site.names.of("closed-sshd"), {"sshd_config": _CLOSED_SSHD})
    image = pods.image(site, "login_sshd", login.image)
    view = jail.view(site, ("login_sets", name), login, {**cluster.mounts, **login.mounts}, image)
    spool = {"persistentVolumeClaim": {"claimName": state.claim or site.names.state_claim}}
    sources = {"jail": jail.source(site), "controller-spool": spool if state.persistent else {"emptyDir": {}}}
    places = {"controller": cluster.controller, "accounting": accounting, "rest": cluster.rest_api, "login": login}
    helper = compact(
        {"k8sNodeFilterName": "controller", "priorityClass": pods.priority_class(site, cluster.controller)}
    )
    spec = {
        "maintenance": own.maintenance,
        "cgroupVersion": own.cgroup_version,
        "k8sNodeFilters": [_filter(site, place, args) for place, args in places.items()],
        "volumeSources": [{"name": key, **source} for key, source in (sources | view.sources).items()],
        "populateJail": {**pods.image(site, "populate_jail"), **helper, "overwrite": False},
        # With its default topology, GPU workers wait for labels that only Nebius' machines have.
        # And a job would get four CPUs for each GPU, whether or not the node has them.
        "slurmConfig": {"topologyPlugin": "", "topologyParam": "", "defCpuPerGPU": 0},
        # The default importer is a script of upstream's chart. Without one, pyxis imports by itself.
        "plugStackConfig": {"pyxis": {"importerPath": ""}},
        "customSlurmConfig": slurm.slurm_conf(site),
        "customCgroupConfig": syntax.text(syntax.each_on_a_line(cluster.cgroup_conf)),
        "partitionConfiguration": {
            "configType": "structured",
            "partitions": [
                _partition(key, completed(site, args, site.node_sets)) for key, args in site.partitions.items()
            ],
        },
        "sConfigController": {
            "node": {**helper, "size": 1},
            "container": containers.sidecar(site, "sconfigcontroller"),
            "serviceAccountName": files.writer(site),
            "runAsUid": _WRITER_ID,
            "runAsGid": _WRITER_ID,
        },
        "slurmNodes": {
            "controller": _controller(site),
            "accounting": _accounting(site, accounting),
            "rest": {
                **_node(site, "rest", cluster.rest_api),
                "enabled": True,
                "size": cluster.rest_api.replicas,
                "rest": _slurmrestd(site),
            },
            "login": _login(site, login, view),
            "exporter": {"enabled": False, "k8sNodeFilterName": "controller"},
        },
    }
    body = manifest(
        site, "slurm.nebius.ai/v1", "SlurmCluster", site.names.controller, spec={**compact(spec), "secrets": {}}
    )
    runs = tuple(path for path, _ in site.pods() if path[0] != "node_sets")
    yield Object("controller", body, Stage.SLURMCTLD, runs=runs)
