"""The CronJob that backs up the database and slurmctld's state, and the Job that restores them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from slurm_components import scripts
from slurm_components.backends.shared import claims, cron_jobs, database, pods, usage
from slurm_components.backends.shared.conditions import Progress
from slurm_components.backends.shared.hooks import Hook
from slurm_components.backends.shared.objects import Object, Stage, config_map, manifest
from slurm_components.backends.slinky_images import daemons
from slurm_components.kube.manifests import checksum
from slurm_components.model.backup import Backup
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack

ROLE, _SCRIPT = "backup", "backup.sh"
_DATABASE_VARIABLES = {"host": "DB_HOST", "port": "DB_PORT", "database": "DB_NAME", "username": "DB_USER"}


def _container(stack: Stack) -> Json:
    """MariaDB's image has the client, and all else that the script needs."""
    args = stack.cluster.accounting
    if not args or args.external:
        return pods.image(stack, "alpine")
    storage = database.storage(stack, args)
    variables = [{"name": name, "value": derive(str, storage[key])} for key, name in _DATABASE_VARIABLES.items()]
    password = {"name": "MYSQL_PWD", "valueFrom": {"secretKeyRef": database.password(stack, args).reference}}
    return {**pods.image(stack, "mariadb", args.mariadb.image if args.mariadb else None), "env": [*variables, password]}


def _job(stack: Stack, given: Backup, name: str) -> Json:
    parts, user = pods.Parts(), {"runAsUser": 401, "runAsGroup": 401, "runAsNonRoot": True}
    parts.mount(
        "backups", {"persistentVolumeClaim": {"claimName": given.claim or stack.names.of("backups")}}, "/backups"
    )
    state = {"claimName": usage.state_claim(stack), "readOnly": True}
    parts.mount("statesave", {"persistentVolumeClaim": state}, "/state")
    owner = {"fsGroup": 401, "fsGroupChangePolicy": "OnRootMismatch"}
    parts.add(pod={"restartPolicy": "Never", "securityContext": user | owner | daemons.shared_state_label(stack)})
    main = {"name": "script", **_container(stack), "command": [f"{pods.SCRIPTS}/{_SCRIPT}"]}
    main = merge(main, {"env": [{"name": "KEEP", "value": str(given.keep)}]})
    body = pods.job(stack, name, stack.cluster.controller, main, parts, stack.names.of(ROLE))
    refused = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3]}}
    body["spec"] |= {"backoffLimit": 2, "podFailurePolicy": {"rules": [refused]}}
    return body


def restoring(spec: Json, backup: str, overwritten: Sequence[str] = ()) -> Json:
    """Of the spec of a Job that backs up."""
    spec = cron_jobs.with_variables(spec, {"RESTORE": backup, "OVERWRITE": " ".join(overwritten)})
    pod = spec["template"]["spec"]
    writable = {"persistentVolumeClaim": {"readOnly": False}}
    pod["volumes"] = [merge(each, writable) if each["name"] == "statesave" else each for each in pod["volumes"]]
    return spec


def _cron_job(stack: Stack, given: Backup) -> Json:
    # Only slurmctld's machine can mount its claim.
    term = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchLabels": daemons.selector("slurmctld", stack.names.controller)},
    }
    beside = {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    job = merge(
        _job(stack, given, stack.names.of(ROLE))["spec"], {"activeDeadlineSeconds": 7200, "template": {"spec": beside}}
    )
    spec = {
        "schedule": given.schedule,
        "timeZone": "Etc/UTC",
        "concurrencyPolicy": "Forbid",
        "jobTemplate": {"spec": job},
    }
    return manifest(stack, "batch/v1", "CronJob", stack.names.of(ROLE), spec=spec)


def objects(stack: Stack) -> Iterator[Object]:
    if not (given := stack.cluster.backup):
        return
    yield from (replace(claim, retain=True) for claim in claims.retained(stack, ROLE, stack.names.of("backups"), given))
    yield config_map(stack, ROLE, stack.names.of(ROLE), {_SCRIPT: scripts.text(_SCRIPT)})
    yield Object(ROLE, _cron_job(stack, given), Stage.BINDINGS)
    if given.restore:
        # Before slurmdbd and slurmctld. Any change to a Job would run it again, so only another backup's name does.
        body = _job(stack, given, stack.names.of(f"restore-{str(checksum(given.restore))[:8]}"))
        body["spec"] = restoring(body["spec"], given.restore)
        body["spec"]["template"]["spec"]["initContainers"] = [daemons.state_owner(stack)]
        yield Object(f"restore/{given.restore}", body, Stage.DATABASE, ignore=("spec",))


def _comes_in_an_upgrade(item: Object) -> bool:
    return item.role in ("mariadb", "accounting", "controller", "slurmctld") and item.kind not in ("Secret", "Service")


def hooks(progress: Progress) -> Iterator[Hook]:
    stack, live, planned = progress.stack, progress.snapshot.live, progress.snapshot.planned
    given, pods = stack.cluster.backup, progress.snapshot.pods_of("slurmctld").get(stack.names.controller, [])
    if not given or not given.before_upgrade or all(pod.never_started for pod in pods):
        return
    has_new_image = live.controller and planned.controller and live.controller.image != planned.controller.image
    if has_new_image or any(old and planned.versions.get(daemon, old) != old for daemon, old in live.versions.items()):
        variables = {"SUFFIX": "-upgrade", "WITHOUT_DATABASE": "" if live.versions.get("slurmdbd") else "yet"}
        steps = cron_jobs.run(progress.kube, stack.names.of(ROLE), partial(cron_jobs.with_variables, given=variables))
        yield Hook("backup", _comes_in_an_upgrade, ["before_update"], list(steps))
