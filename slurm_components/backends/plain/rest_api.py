"""slurmrestd, and the token for it."""

from collections.abc import Iterator

from slurm_components.backends.plain import controller
from slurm_components.backends.shared import pods, usage
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.backends.slinky_images import daemons, keys, workloads
from slurm_components.model.stack import Stack

_PORT, _NOBODY = 6820, 65534


def objects(stack: Stack) -> Iterator[Object]:
    args, names = stack.cluster.rest_api, stack.names
    plugins = [] if stack.cluster.accounting else ["-s", "openapi/slurmctld"]
    settings = {"SLURM_JWT": "daemon", "SLURMRESTD_SECURITY": "disable_unshare_files,disable_unshare_sysv"}
    container = {
        "args": [*plugins, f"0.0.0.0:{_PORT}"],
        "env": [{"name": name, "value": value} for name, value in settings.items()],
        "ports": [{"name": "slurmrestd", "containerPort": _PORT}],
    }
    parts = pods.Parts(container, workloads.run_as(_NOBODY))
    conf = keys.config_map_file(names.slurm_conf[1], controller.CLIENT_CONF, "slurm.conf")
    workloads.mount_files(parts, "/etc/slurm", [conf, keys.secret_file(keys.slurm_key(stack).reference, "slurm.key")])
    listens = {"tcpSocket": {"port": _PORT}}
    workloads.add_probes(
        args,
        parts,
        startupProbe=listens | {"periodSeconds": 1, "failureThreshold": 120},
        livenessProbe=listens | {"failureThreshold": 6},
    )
    image = pods.image(stack, "slurmrestd", args.image)
    spec = workloads.pod_spec(stack, args, "slurmrestd", names.rest_api, image, parts) | {"replicas": args.replicas}
    body = workloads.workload(stack, "Deployment", names.slurmrestd, spec)
    yield Object("rest-api", body, Stage.SLURMRESTD, takes_over=True, runs=(("cluster", "rest_api"),))
    service = workloads.service(stack, names.slurmrestd, "slurmrestd", names.rest_api, _PORT, args.service)
    yield Object("rest-api-service", service, Stage.SLURMRESTD, takes_over=True)
    yield from daemons.rest_api_budget(stack)
    if args.token:  # the agent fills it
        secret = manifest(stack, "v1", "Secret", usage.token_secret(stack))
        yield Object("rest-token", secret, Stage.CONFIGURATION, ignore=("data",))
