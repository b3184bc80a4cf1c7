"""Restores a backup over what a cluster has."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from slurm_components.agent import restore as in_its_pod
from slurm_components.agent.protocol import PREFIX, some_of
from slurm_components.backends.shared import agent_reports, cron_jobs
from slurm_components.backends.shared.conditions import Condition, Progress, RefusedError
from slurm_components.backends.slinky_images import backup, conventions, daemons
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import UnavailableError


def refuse_to_lose_jobs(progress: Progress) -> None:
    """A slurmctld that does not answer is what a restore is for."""
    with suppress(UnavailableError):
        if jobs := [job.id for job in progress.slurm.jobs()]:
            raise RefusedError(
                f"The backup's queue would replace these jobs: {some_of(jobs)}. Nothing was changed. "
                "Give --only database to keep them, or --discard-jobs."
            )


def signal_slurmdbd(progress: Progress, name: str) -> None:
    """An operator would undo a scaling to zero."""
    for pod in progress.snapshot.pods_of("slurmdbd").get(progress.stack.names.accounting, []):
        with suppress(UnavailableError):  # it does not run
            progress.kube.run(pod.name, "slurmdbd", "pkill", f"-{name}", "--exact", "slurmdbd")


def copying(progress: Progress, name: str, with_state: bool) -> Iterator[Condition]:
    """slurmdbd must stand still meanwhile."""
    kube, names = progress.kube, progress.stack.names
    restoring = partial(backup.restoring, backup=name, overwritten=["database", *["state"] * with_state])
    yield from cron_jobs.run(kube, names.of(backup.ROLE), restoring)
    if with_state:
        yield Condition("slurmctld to stop", lambda: kube.delete("Pod", progress.slurm.pod))


def afterwards(progress: Progress) -> Iterator[Condition]:
    kube, stack = progress.kube, progress.stack

    def done(subject: str, work: Callable[[], object]) -> Condition:
        def pending() -> None:
            work()

        name = stack.names.controller
        return Condition(subject, pending, partial(diagnosis.explain, kube, daemons.selector("slurmctld", name), name))

    def run(*command: str) -> Callable[[], object]:
        return lambda: progress.slurm.run(*command)

    def reconfigure() -> None:
        if not progress.slurm.held_back():
            progress.slurm.run("scontrol", "reconfigure")

    archive = f"{conventions.state_directory(stack)}/{in_its_pod.ARCHIVE}"
    yield done("slurmctld to answer", run("sh", "-c", 'test ! -e "$0" && timeout 5 squeue --me', archive))
    if stack.names.accounting not in progress.snapshot.pods_of("slurmdbd"):
        return
    yield done("slurmdbd to answer", run("sacctmgr", "show", "cluster"))
    # Any change to this ConfigMap has the agent compare the records with the stack's, and add what the backup lacks.
    note = {"metadata": {"annotations": {f"{PREFIX}/restored": f"{time.time():.0f}"}}}
    yield done("the agent", partial(kube.patch, "ConfigMap", stack.names.of("declared-records"), note))
    yield agent_reports.of_declared_records(progress)
    # A job forgets an association that the database has lost at the first, and finds its new one at the second.
    yield from [done("slurmctld to read the accounts", reconfigure)] * 2
    yield done("the jobs that have ended since to be closed", run("sacctmgr", "--immediate", "show", "runawayjobs"))
