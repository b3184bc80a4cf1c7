"""`slurm-components restore`."""

import re
import time
from argparse import Namespace
from collections.abc import Iterable

from slurm_components.backends.shared.conditions import Condition, Progress, RefusedError
from slurm_components.backends.shared.objects import Stage
from slurm_components.backends.slinky_images import backup, restoring
from slurm_components.cli import CommandError, connection
from slurm_components.findings import printable, quoted
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.model.backup import BACKUP_NAME


def _pending(condition: Condition) -> str | None:
    try:
        return condition.pending()
    except DeniedError:
        raise
    except UnavailableError as error:
        return str(error)


def _await(conditions: Iterable[Condition], seconds: int) -> None:
    for condition in conditions:
        print(f"Waiting for {condition.subject}", flush=True)
        deadline = time.monotonic() + seconds
        while missing := _pending(condition):
            if time.monotonic() > deadline:
                raise CommandError(f"gave up after {seconds} s: {printable(missing)}\n{condition.explain()}")
            time.sleep(0.5)


def _restore(progress: Progress, options: Namespace) -> None:
    kube, name = progress.kube, progress.stack.names.of(backup.ROLE)
    if not kube.get("CronJob", name):
        raise CommandError(f"cluster {progress.stack.name!r} has no backups. Set cluster.backup, and run pulumi up.")
    keeps_jobs = not options.only and not options.discard_jobs
    if keeps_jobs:
        restoring.refuse_to_lose_jobs(progress, "Nothing was changed.")
    restoring.signal_slurmdbd(progress, "STOP")
    try:
        _await(restoring.copying(progress, options.backup, with_state=not options.only), options.timeout)
        if keeps_jobs:
            restoring.refuse_to_lose_jobs(progress, "They have just come, so only the database was restored.")
        if not options.only:
            restoring.replace_state(progress)
    except RefusedError as error:
        if restoring.has_half_a_database(progress):
            raise RefusedError(f"{error}\nslurmdbd stands still until a restore has succeeded.") from None
        restoring.signal_slurmdbd(progress, "KILL")
        raise
    restoring.signal_slurmdbd(progress, "KILL")  # its container starts it again
    _await(restoring.afterwards(progress), options.timeout)
    if not options.only:
        _await(restoring.replacing_workers(progress), options.timeout)
    for pod in kube.find("Pod", {"batch.kubernetes.io/job-name": name}):
        if pod["status"]["phase"] == "Succeeded":
            print(printable(kube.log(pod["metadata"]["name"], "script", False, 1).strip()))
    if not options.only:
        print("Its jobs are held. Start those that should still run with: scontrol release JOB")


def run(options: Namespace) -> int:
    if not re.fullmatch(BACKUP_NAME, options.backup):
        raise CommandError(f"{quoted(options.backup)} is no backup's name. Give latest, or such as 20300131-020000.", 2)
    with connection.reachable():
        live = connection.running_cluster(options)[1]
        try:
            _restore(Progress(live.kube, live.stack, live.snapshot, Stage.FINAL, []), options)
        except RefusedError as error:
            raise CommandError(str(error)) from None
    return 0
