"""The Controller and the RestApi."""

from collections.abc import Iterator

from slurm_components.agent import hooks
from slurm_components.backends.shared import claims, pods
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.shared.sharing import files_name
from slurm_components.backends.shared.usage import token_secret
from slurm_components.backends.slinky import sections
from slurm_components.backends.slinky_images import conventions, daemons, keys, slurmctld
from slurm_components.kube.manifests import compact
from slurm_components.model.daemons import Metrics, State
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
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


def _etc_with_secrets(stack: Stack) -> Json:
    """It replaces the operator's volume, which can take neither the keyring nor another Secret."""
    scripts = (name for names in stack.cluster.hooks.config_maps.values() for name in names)
    maps = (f"{stack.names.controller}-config", stack.names.config, *daemons.external_files(stack), *scripts)
    sources = [*({"configMap": {"name": name}} for name in maps), *keys.key_files(stack), *keys.secret_files(stack)]
    return {"name": "slurm-etc", "projected": {"defaultMode": 0o610, "sources": sources}}


def _slurmctld(stack: Stack) -> Json:
    cluster = stack.cluster
    args = cluster.controller
    parts = daemons.with_profile(stack)
    reconfigure = slurmctld.add_reconfigure(stack, parts)
    parts.add(
        # Ten minutes to read a large queue back; the operator allows one.
        {
            "startupProbe": {
                "httpGet": {"path": "/livez", "port": "slurmctld"},
                "periodSeconds": 2,
                "failureThreshold": 300,
            }
        },
        {"volumes": [_etc_with_secrets(stack)]},
    )
    slurmctld.add_state(stack, parts)
    image = pods.image(stack, "slurmctld", args.image)
    container, template = daemons.assemble(stack, args, "slurmctld", image, parts, stamped=True)
    return {
        "slurmctld": container,
        # Without the sidecar, 1.2 restarts slurmctld for a new NodeSet and ignores an edited file.
        "inplaceReconfigure": None if cluster.series == "1.1" else True,
        "reconfigure": reconfigure,
        "logfile": sections.logfile(stack, args),
        "template": template,
        "extraConf": slurm.slurm_conf(stack),
        "configFileRefs": [{"name": name} for name in (stack.names.config, *daemons.external_files(stack))],
        **{_SCRIPT_REFERENCES[hook]: [{"name": n} for n in names] for hook, names in cluster.hooks.config_maps.items()},
        "persistence": _persistence(args.state),
        "service": sections.service(args.service),
        "metrics": cluster.metrics and _metrics(cluster.metrics),
    }


def _controller(stack: Stack) -> Object:
    external = stack.cluster.controller.external
    spec = {
        "clusterName": stack.names.cluster_name,
        **keys.key_references(stack),
        "accountingRef": stack.cluster.accounting and {"name": stack.names.accounting},
    }
    if external:
        spec |= {"external": True, "externalConfig": {"host": external.host, "port": external.port or 6817}}
    else:
        spec |= _slurmctld(stack)
    return Object(
        "controller",
        sections.resource(stack, "Controller", stack.names.controller, spec),
        Stage.SLURMCTLD,
        runs=(("cluster", "controller"),),
    )


def _etc_with_includes(stack: Stack) -> Json:
    """slurmrestd gets only slurm.conf and the key, and cannot start without a file that slurm.conf includes."""
    sources = [
        keys.config_map_file(f"{stack.names.controller}-config", "slurm.conf", "slurm.conf"),
        keys.secret_file(keys.slurm_key(stack).reference, "slurm.key"),
        *keys.secret_files(stack),
        keys.config_map_file(stack.names.of("hooks"), hooks.FILE, hooks.FILE),
    ]
    if portal := stack.cluster.external_partitions:
        sources.append(keys.config_map_file(portal.config_map, portal.key, portal.key))
    if stack.serves_members:
        sources.append({"configMap": {"name": files_name(stack.name)}})
    return {"name": "slurm-etc", "projected": {"defaultMode": 0o600, "sources": sources}}


def _rest_api(stack: Stack) -> Iterator[Object]:
    args, names = stack.cluster.rest_api, stack.names
    parts = daemons.with_profile(stack)
    parts.add({"startupProbe": {"tcpSocket": {"port": 6820}, "periodSeconds": 2, "failureThreshold": 60}})
    if not stack.cluster.controller.external:
        parts.add(pod={"volumes": [_etc_with_includes(stack)]})
    image = pods.image(stack, "slurmrestd", args.image)
    container, template = daemons.assemble(stack, args, "slurmrestd", image, parts, stamped=True)
    spec: Json = {
        "controllerRef": {"name": names.controller},
        "replicas": args.replicas,
        "slurmrestd": container,
        "template": template,
        "service": sections.service(args.service),
    }
    yield Object(
        "rest-api",
        sections.resource(stack, "RestApi", names.rest_api, spec),
        Stage.SLURMRESTD,
        runs=(("cluster", "rest_api"),),
    )
    yield from daemons.rest_api_budget(stack)
    if args.token:
        spec = {
            "jwtKeyRef": keys.jwt_key(stack).reference,
            "username": args.token.user,
            "lifetime": args.token.lifetime,
            "refresh": True,
            "secretRef": {"name": token_secret(stack), "key": "SLURM_JWT"},
        }
        yield Object("rest-token", sections.resource(stack, "Token", token_secret(stack), spec), Stage.SLURMRESTD)


def operators_lines(stack: Stack, snapshot: Snapshot) -> Iterator[str]:
    settings = {
        **conventions.auth_settings(stack),
        "AuthAltTypes": "auth/jwt",
        "ClusterName": stack.names.cluster_name,
        "MetricsType": stack.cluster.metrics and "metrics/openmetrics",
        "SlurmSchedLogFile": "/dev/null",
        "StateSaveLocation": conventions.state_directory(stack),
    }
    yield from syntax.each_on_a_line(compact(settings))
    # An adopted set loses the partition that the operator made for it.
    sets = {each.name: each for each in (*snapshot.members, *snapshot.planned.node_sets) if each.key[0] == "NodeSet"}
    for name, each in sets.items():
        yield partitions.node_set_line(name)
        if each.own_partition is not None:
            yield f"PartitionName={name} Nodes={name} {each.own_partition}"


def objects(stack: Stack) -> Iterator[Object]:
    # The operator's StatefulSet would make this claim. It uses ours, whose fate the stack then decides.
    yield from claims.state(stack, "state")
    yield _controller(stack)
    yield from _rest_api(stack)
