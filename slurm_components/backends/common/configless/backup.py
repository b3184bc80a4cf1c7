"""The CronJob that backs up the database and slurmctld's state, and the Job that restores them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from slurm_components.backends.common import claims, cron_jobs, database, pods, usage
from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.configless import daemons
from slurm_components.backends.common.objects import Object, Stage, config_map, manifest
from slurm_components.kube.manifests import checksum
from slurm_components.model.backup import Backup
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.site import Site

_ROLE, _SCRIPT = "backup", "backup.sh"
_DATABASE_VARIABLES = {"host": "DB_HOST", "port": "DB_PORT", "database": "DB_NAME", "username": "DB_USER"}


def _container(site: Site) -> Json:
    """MariaDB's image has the client, and all else that the script needs."""
    args = site.cluster.accounting
    if not args or args.external:
        return pods.image(site, "alpine")
    storage = database.storage(site, args)
    variables = [{"name": name, "value": derive(str, storage[key])} for key, name in _DATABASE_VARIABLES.items()]
    password = {"name": "MYSQL_PWD", "valueFrom": {"secretKeyRef": database.password(site, args).reference}}
    return {**pods.image(site, "mariadb", args.mariadb.image if args.mariadb else None), "env": [*variables, password]}


def _job(site: Site, given: Backup, name: str, *arguments: str) -> Json:
    parts, user = pods.Parts(), {"runAsUser": 401, "runAsGroup": 401, "runAsNonRoot": True}
    parts.mount(
        "backups", {"persistentVolumeClaim": {"claimName": given.claim or site.names.of("backups")}}, "/backups"
    )
    state = {"claimName": usage.state_claim(site), "readOnly": not arguments}
    parts.mount("statesave", {"persistentVolumeClaim": state}, "/state")
    owner = {"fsGroup": 401, "fsGroupChangePolicy": "OnRootMismatch"}
    parts.add(pod={"restartPolicy": "Never", "securityContext": user | owner | daemons.shared_state_label(site)})
    main = {"name": "script", **_container(site), "command": [f"{pods.SCRIPTS}/{_SCRIPT}", *arguments]}
    main = merge(main, {"env": [{"name": "KEEP", "value": str(given.keep)}]})
    body = pods.job(site, name, site.cluster.controller, main, parts, site.names.of(_ROLE))
    refused = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3]}}
    body["spec"] |= {"backoffLimit": 2, "podFailurePolicy": {"rules": [refused]}}
    return body


def _cron_job(site: Site, given: Backup) -> Json:
    # Only slurmctld's machine can mount its claim.
    term = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchLabels": daemons.selector("slurmctld", site.names.controller)},
    }
    beside = {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    job = merge(
        _job(site, given, site.names.of(_ROLE))["spec"], {"activeDeadlineSeconds": 7200, "template": {"spec": beside}}
    )
    spec = {
        "schedule": given.schedule,
        "timeZone": "Etc/UTC",
        "concurrencyPolicy": "Forbid",
        "jobTemplate": {"spec": job},
    }
    return manifest(site, "batch/v1", "CronJob", site.names.of(_ROLE), spec=spec)


def objects(site: Site) -> Iterator[Object]:
    if not (given := site.cluster.backup):
        return
    yield from (replace(claim, retain=True) for claim in claims.retained(site, _ROLE, site.names.of("backups"), given))
    yield config_map(site, _ROLE, site.names.of(_ROLE), {_SCRIPT: Path(__file__).with_name(_SCRIPT).read_text("utf-8")})
    yield Object(_ROLE, _cron_job(site, given), Stage.BINDINGS)
    if given.restore:
        # Before slurmdbd and slurmctld. Any change to a Job would run it again, so only another backup's name does.
        body = _job(site, given, site.names.of(f"restore-{str(checksum(given.restore))[:8]}"), given.restore)
        body["spec"]["template"]["spec"]["initContainers"] = [daemons.state_owner(site)]
        yield Object(f"restore/{given.restore}", body, Stage.DATABASE, ignore=("spec",))


def conditions(progress: Progress) -> Iterator[Condition]:
    site, live, planned = progress.site, progress.snapshot.live, progress.snapshot.planned
    given, pods = site.cluster.backup, progress.snapshot.pods_of("slurmctld").get(site.names.controller, [])
    if (
        progress.stage != Stage.BINDINGS
        or not given
        or not given.before_upgrade
        or all(pod.never_started for pod in pods)
    ):
        return
    has_new_image = live.controller and planned.controller and live.controller.image != planned.controller.image
    if has_new_image or any(old and planned.versions.get(daemon, old) != old for daemon, old in live.versions.items()):
        variables = {"SUFFIX": "-upgrade", "WITHOUT_DATABASE": "" if live.versions.get("slurmdbd") else "yet"}
        yield from cron_jobs.run(progress.kube, site.names.of(_ROLE), variables)
