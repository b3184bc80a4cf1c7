"""slurmrestd, and the token for it."""

from collections.abc import Iterator

from slurm_components.backends.common import pods, rights, usage
from slurm_components.backends.common.configless import daemons, keys
from slurm_components.backends.common.objects import Object, Stage, manifest
from slurm_components.backends.plain import controller, tasks, workloads
from slurm_components.model.daemons import Token
from slurm_components.model.site import Site
from slurm_components.model.values import seconds_in

_PORT, _NOBODY = 6820, 65534


def _schedule(token: Token) -> str:
    """At least three times in a token's life."""
    minutes = max(1, seconds_in(token.lifetime) // 180)
    return f"*/{minutes} * * * *" if minutes < 60 else f"0 */{min(minutes // 60, 12)} * * *"


def _token(site: Site, token: Token) -> Iterator[Object]:
    role, name = "rest-token", usage.token_secret(site)
    yield Object(role, manifest(site, "v1", "Secret", name), Stage.CONFIGURATION, ignore=("data",))
    yield from rights.service_account(site, role, [rights.right("", "secrets", "patch") | {"resourceNames": [name]}])
    first = tasks.job(site, role, "renew_token", name, token.user, str(seconds_in(token.lifetime)))
    yield Object(role, first, Stage.SLURMRESTD)
    yield Object(role, tasks.cron_job(site, first, _schedule(token)), Stage.SLURMRESTD)


def objects(site: Site) -> Iterator[Object]:
    args, names = site.cluster.rest_api, site.names
    plugins = [] if site.cluster.accounting else ["-s", "openapi/slurmctld"]
    settings = {"SLURM_JWT": "daemon", "SLURMRESTD_SECURITY": "disable_unshare_files,disable_unshare_sysv"}
    container = {
        "args": [*plugins, f"0.0.0.0:{_PORT}"],
        "env": [{"name": name, "value": value} for name, value in settings.items()],
        "ports": [{"name": "slurmrestd", "containerPort": _PORT}],
    }
    parts = pods.Parts(container, workloads.run_as(_NOBODY))
    conf = keys.config_map_file(names.slurm_conf[1], controller.CLIENT_CONF, "slurm.conf")
    workloads.mount_files(parts, "/etc/slurm", [conf, keys.secret_file(keys.slurm_key(site).reference, "slurm.key")])
    listens = {"tcpSocket": {"port": _PORT}}
    workloads.add_probes(
        args,
        parts,
        startupProbe=listens | {"periodSeconds": 1, "failureThreshold": 120},
        livenessProbe=listens | {"failureThreshold": 6},
    )
    image = pods.image(site, "slurmrestd", args.image)
    spec = workloads.pod_spec(site, args, "slurmrestd", names.rest_api, image, parts) | {"replicas": args.replicas}
    body = workloads.workload(site, "Deployment", names.slurmrestd, spec)
    yield Object("rest-api", body, Stage.SLURMRESTD, takes_over=True, runs=(("cluster", "rest_api"),))
    service = workloads.service(site, names.slurmrestd, "slurmrestd", names.rest_api, _PORT, args.service)
    yield Object("rest-api-service", service, Stage.SLURMRESTD, takes_over=True)
    yield from daemons.rest_api_budget(site)
    yield from _token(site, args.token) if args.token else ()
