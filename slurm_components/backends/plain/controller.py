"""slurmctld and its slurm.conf."""

from collections.abc import Iterator

from slurm_components.agent.protocol import ACTIVE_LABEL
from slurm_components.agent.service import START_SECONDS
from slurm_components.backends.plain import standby
from slurm_components.backends.shared import claims, pods, usage
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.slinky_images import conventions, daemons, keys, slurmctld, workloads
from slurm_components.backends.slinky_images.jobs import client_settings
from slurm_components.kube.manifests import compact
from slurm_components.model.daemons import ServiceMonitor
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import parsing, slurm, syntax

CLIENT_CONF = "client.conf"
"""The entry beside slurm.conf that is enough for slurmrestd, and that new partitions and settings leave alone."""
_PORT = 6817


def _reaching_slurmctld(stack: Stack) -> dict[str, str]:
    names, external = stack.names, stack.cluster.controller.external
    # With a comma, Slurm lets either host be the one slurmctld. A standby then comes and goes without a new line.
    own = f"{','.join(names.controller_pods)}({names.slurmctld})"
    return client_settings(stack) | {
        "AuthAltTypes": "auth/jwt",
        "SlurmctldHost": external.host if external else own,
        "SlurmctldPort": str((external and external.port) or _PORT),
    }


def slurm_settings(stack: Stack) -> dict[str, str]:
    """What an operator would write."""
    own = {
        "MetricsType": stack.cluster.metrics and "metrics/openmetrics",
        # The container's output. supervisord stops passing on slurmctld's own at the first reconfigure.
        "SlurmctldLogFile": "/proc/1/fd/1",
        "SlurmctldParameters": "enable_configless,reconfig_on_restart",
        "SlurmdLogFile": "/var/log/slurm/slurmd.log",
        "SlurmdSpoolDir": "/var/spool/slurmd",
        "SlurmSchedLogFile": syntax.lookup(parsing.given_settings(stack.cluster), "SlurmSchedLogLevel")
        and "/proc/1/fd/1",
        "StateSaveLocation": conventions.state_directory(stack),
    }
    return conventions.SETTINGS | conventions.auth_settings(stack) | _reaching_slurmctld(stack) | compact(own)


def _conf(stack: Stack) -> Object:
    files = {CLIENT_CONF: syntax.text(syntax.each_on_a_line(_reaching_slurmctld(stack)))}
    if not stack.cluster.controller.external:
        files["slurm.conf"] = slurm.slurm_conf(stack)
    labels = workloads.labels(stack, "slurmctld", stack.names.controller)
    body = workloads.labelled(stack, "v1", *stack.names.slurm_conf, labels, data=files)
    # After the QOS that its partitions name, and before the pod that needs it.
    return Object("controller", body, Stage.SLURM_CONF)


def _parts(stack: Stack) -> pods.Parts:
    args, names, parts = stack.cluster.controller, stack.names, daemons.with_profile(stack)
    sources = [keys.config_map_file(names.slurm_conf[1], "slurm.conf", "slurm.conf"), *keys.key_files(stack)]
    sources += keys.secret_files(stack)
    sources += [{"configMap": {"name": name}} for name in (names.config, *daemons.external_files(stack))]
    workloads.mount_files(parts, "/etc/slurm", sources, 0o650)  # the group runs the controller's prologs
    parts.mount("run", {"emptyDir": {"medium": "Memory"}}, "/run")
    shared = [use for use in parts.container["volumeMounts"] if use["name"] in ("slurm-etc", "run")]
    watcher = {"name": "reconfigure", "restartPolicy": "Always", "volumeMounts": shared}
    watcher = merge(watcher, slurmctld.add_reconfigure(stack, parts))
    claim = usage.state_claim(stack)
    state = {"emptyDir": {}} if claim is None else {"persistentVolumeClaim": {"claimName": claim}}
    parts.mount("statesave", state, conventions.state_directory(stack))
    slurmctld.add_state(stack, parts)
    parts.add(
        {"ports": [{"name": "slurmctld", "containerPort": _PORT}]},
        {
            **workloads.run_as(workloads.SLURM_USER),
            "initContainers": [watcher],
            # Through its own Service, slurmctld would see a wrong address for an srun in this pod.
            "hostAliases": [{"ip": "127.0.0.1", "hostnames": [names.slurmctld]}],
        },
    )
    lives = starts = {"httpGet": {"path": "/livez", "port": "slurmctld"}}
    if args.standby:
        standby.add_to_pod(stack, parts)
        lives, starts = standby.probe("/livez"), standby.probe("/readyz")
        workloads.add_probes(args, parts, readinessProbe=starts | {"periodSeconds": 2, "failureThreshold": 15})
    workloads.add_probes(
        args,
        parts,
        startupProbe=starts | {"periodSeconds": 1, "failureThreshold": START_SECONDS},
        livenessProbe=lives | {"failureThreshold": 18},  # it may wait a minute or two for a database that has died
    )
    return parts


def _service_monitor(stack: Stack, given: ServiceMonitor) -> Json:
    timing = {"interval": given.interval, "scrapeTimeout": given.timeout}
    labels = workloads.labels(stack, "slurmctld", stack.names.controller)
    spec = {
        "selector": {"matchLabels": labels},
        "endpoints": [{"port": "slurmctld", "path": path, **timing} for path in given.paths],
    }
    version = "monitoring.coreos.com/v1"
    return workloads.labelled(stack, version, "ServiceMonitor", stack.names.slurmctld, given.labels | labels, spec=spec)


def objects(stack: Stack) -> Iterator[Object]:
    args, names, metrics = stack.cluster.controller, stack.names, stack.cluster.metrics
    yield _conf(stack)
    if args.external:
        return
    yield from claims.state(stack, "state")
    # The pod's own stage may be a while coming, and a name that resolves late is remembered as missing.
    service = workloads.service(stack, names.slurmctld, "slurmctld", names.controller, _PORT, args.service)
    if args.standby:
        service["spec"]["selector"] |= {ACTIVE_LABEL: names.controller}
        yield from standby.objects(stack)
    yield Object("slurmctld-service", service, Stage.CONFIGURATION, takes_over=True)
    image = pods.image(stack, "slurmctld", args.image)
    spec = workloads.pod_spec(stack, args, "slurmctld", names.controller, image, _parts(stack))
    body = workloads.workload(
        stack, "StatefulSet", names.slurmctld, spec | {"replicas": 1 + args.standby, "serviceName": names.slurmctld}
    )
    yield Object("slurmctld", body, Stage.SLURMCTLD, takes_over=True, runs=(("cluster", "controller"),))
    if metrics and metrics.service_monitor:
        yield Object("service-monitor", _service_monitor(stack, metrics.service_monitor), Stage.SLURMCTLD)
