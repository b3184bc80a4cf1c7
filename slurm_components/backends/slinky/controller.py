"""The Controller and the RestApi."""

from collections.abc import Iterator

from slurm_components.backends.common import claims, pods
from slurm_components.backends.common.configless import conventions, daemons, keys
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.backends.common.sharing import files_name
from slurm_components.backends.common.usage import token_secret
from slurm_components.backends.slinky import sections
from slurm_components.kube.manifests import compact
from slurm_components.model.daemons import Metrics, State
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import partitions, slurm, syntax

_SCRIPT_REFERENCES = {
    "prolog": "prologScriptRefs",
    "epilog": "epilogScriptRefs",
    "controller_prolog": "prologSlurmctldScriptRefs",
    "controller_epilog": "epilogSlurmctldScriptRefs",
}


def _persistence(state: State) -> Json:
    if not state.persistent:
        return {"enabled": False}
    if state.claim is not None:
        return {"enabled": True, "existingClaim": state.claim}
    return {"enabled": True, **claims.spec(state)}


def _metrics(metrics: Metrics) -> Json:
    if not (monitor := metrics.service_monitor):
        return {"enabled": True}
    timing = {"interval": monitor.interval, "scrapeTimeout": monitor.timeout}
    endpoints = [{"path": path, **timing} for path in monitor.paths]
    settings = compact({"enabled": True, "labels": monitor.labels, **timing, "endpoints": endpoints})
    return {"enabled": True, "serviceMonitor": settings}


def _etc_with_secrets(site: Site) -> Json:
    """It replaces the operator's volume, which can take only ConfigMaps."""
    scripts = (name for names in site.cluster.hooks.config_maps.values() for name in names)
    maps = (f"{site.names.controller}-config", site.names.config, *daemons.external_files(site), *scripts)
    sources = [*({"configMap": {"name": name}} for name in maps), *keys.key_files(site), *keys.secret_files(site)]
    return {"name": "slurm-etc", "projected": {"defaultMode": 0o610, "sources": sources}}


def _slurmctld(site: Site) -> Json:
    cluster = site.cluster
    args = cluster.controller
    parts = daemons.with_profile(site)
    profile_mounts = parts.container["volumeMounts"]
    parts.add(
        # Ten minutes to read a large queue back; the operator allows one.
        {
            "startupProbe": {
                "httpGet": {"path": "/livez", "port": "slurmctld"},
                "periodSeconds": 2,
                "failureThreshold": 300,
            }
        },
        {"volumes": [_etc_with_secrets(site)]} if cluster.secret_files else {},
    )
    daemons.add_controller(site, parts)
    image = pods.image(site, "slurmctld", args.image)
    container, template = daemons.assemble(site, args, "slurmctld", image, parts, stamped=True)
    return {
        "slurmctld": container,
        # Without the sidecar, 1.2 restarts slurmctld for a new NodeSet and ignores an edited file.
        "inplaceReconfigure": None if cluster.series == "1.1" else True,
        "reconfigure": {**pods.helper(site, args, "slurmctld", args.image), "volumeMounts": profile_mounts},
        "logfile": sections.logfile(site, args),
        "template": template,
        "extraConf": slurm.slurm_conf(site),
        "configFileRefs": [{"name": name} for name in (site.names.config, *daemons.external_files(site))],
        **{_SCRIPT_REFERENCES[hook]: [{"name": n} for n in names] for hook, names in cluster.hooks.config_maps.items()},
        "persistence": _persistence(args.state),
        "service": sections.service(args.service),
        "metrics": cluster.metrics and _metrics(cluster.metrics),
    }


def _controller(site: Site) -> Object:
    external = site.cluster.controller.external
    spec = {
        "clusterName": site.names.cluster_name,
        **keys.key_references(site),
        "accountingRef": site.cluster.accounting and {"name": site.names.accounting},
    }
    if external:
        spec |= {"external": True, "externalConfig": {"host": external.host, "port": external.port or 6817}}
    else:
        spec |= _slurmctld(site)
    return Object(
        "controller",
        sections.resource(site, "Controller", site.names.controller, spec),
        Stage.SLURMCTLD,
        runs=(("cluster", "controller"),),
    )


def _etc_with_includes(site: Site) -> Json:
    """slurmrestd gets only slurm.conf and the key, and cannot start without a file that slurm.conf includes."""
    sources = [
        keys.config_map_file(f"{site.names.controller}-config", "slurm.conf", "slurm.conf"),
        keys.secret_file(keys.slurm_key(site).reference, "slurm.key"),
        *keys.secret_files(site),
    ]
    if portal := site.cluster.external_partitions:
        sources.append(keys.config_map_file(portal.config_map, portal.key, portal.key))
    if site.serves_members:
        sources.append({"configMap": {"name": files_name(site.name)}})
    return {"name": "slurm-etc", "projected": {"defaultMode": 0o600, "sources": sources}}


def _rest_api(site: Site) -> Iterator[Object]:
    args, names = site.cluster.rest_api, site.names
    parts = daemons.with_profile(site)
    parts.add({"startupProbe": {"tcpSocket": {"port": 6820}, "periodSeconds": 2, "failureThreshold": 60}})
    if site.cluster.external_partitions or site.serves_members or site.cluster.secret_files:
        parts.add(pod={"volumes": [_etc_with_includes(site)]})
    image = pods.image(site, "slurmrestd", args.image)
    container, template = daemons.assemble(site, args, "slurmrestd", image, parts, stamped=True)
    spec: Json = {
        "controllerRef": {"name": names.controller},
        "replicas": args.replicas,
        "slurmrestd": container,
        "template": template,
        "service": sections.service(args.service),
    }
    yield Object(
        "rest-api",
        sections.resource(site, "RestApi", names.rest_api, spec),
        Stage.SLURMRESTD,
        runs=(("cluster", "rest_api"),),
    )
    yield from daemons.rest_api_budget(site)
    if args.token:
        spec = {
            "jwtKeyRef": keys.jwt_key(site).reference,
            "username": args.token.user,
            "lifetime": args.token.lifetime,
            "refresh": True,
            "secretRef": {"name": token_secret(site), "key": "SLURM_JWT"},
        }
        yield Object("rest-token", sections.resource(site, "Token", token_secret(site), spec), Stage.SLURMRESTD)


def operators_lines(site: Site, snapshot: Snapshot) -> Iterator[str]:
    settings = {
        **conventions.auth_settings(site),
        "AuthAltTypes": "auth/jwt",
        "ClusterName": site.names.cluster_name,
        "MetricsType": site.cluster.metrics and "metrics/openmetrics",
        "SlurmSchedLogFile": "/dev/null",
        "StateSaveLocation": conventions.state_directory(site),
    }
    yield from syntax.each_on_a_line(compact(settings))
    # An adopted set loses the partition that the operator made for it.
    sets = {each.name: each for each in (*snapshot.members, *snapshot.planned.node_sets) if each.key[0] == "NodeSet"}
    for name, each in sets.items():
        yield partitions.node_set_line(name)
        if each.own_partition is not None:
            yield f"PartitionName={name} Nodes={name} {each.own_partition}"


def objects(site: Site) -> Iterator[Object]:
    # The operator's StatefulSet would make this claim. It uses ours, whose fate the stack then decides.
    yield from claims.state(site, "state")
    yield _controller(site)
    yield from _rest_api(site)
