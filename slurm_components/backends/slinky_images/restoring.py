"""Restores a backup over what a cluster has."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from slurm_components.agent import restore as in_its_pod
from slurm_components.agent.protocol import PREFIX, some_of
from slurm_components.backends.shared import agent_reports, cron_jobs
from slurm_components.backends.shared.conditions import Condition, Progress, RefusedError
from slurm_components.backends.slinky_images import backup, conventions, daemons
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.manifests import dig

_REFUSED = 3
"""The exit status of backup.sh."""


@contextmanager
def _unless_it_is_down() -> Iterator[None]:
    """Such a daemon is what a restore is for."""
    try:
        yield
    except DeniedError:
        raise
    except UnavailableError:
        pass


def refuse_to_lose_jobs(progress: Progress, so_far: str) -> None:
    """A slurmctld that does not answer may have any, unless it is down and no worker could be running one."""
    slurm = progress.slurm
    try:
        jobs = [job.id for job in slurm.jobs()]
    except DeniedError:
        raise
    except UnavailableError:
        is_ready = (pod := progress.kube.get("Pod", slurm.pod)) and diagnosis.is_ready(pod)
        if is_ready or progress.snapshot.pods_of("slurmd"):
            problem = "slurmctld does not say whether it has jobs, which the backup's queue would replace."
            raise RefusedError(f"{problem} {so_far} Give --discard-jobs to go on.") from None
        return
    if jobs:
        remedy = "Give --only database to keep them, or --discard-jobs."
        raise RefusedError(f"The backup's queue would replace these jobs: {some_of(jobs)}. {so_far} {remedy}")


def signal_slurmdbd(progress: Progress, name: str) -> None:
    """An operator would undo a scaling to zero."""
    for pod in progress.snapshot.pods_of("slurmdbd").get(progress.stack.names.accounting, []):
        with _unless_it_is_down():
            progress.kube.run(pod.name, "slurmdbd", "pkill", f"-{name}", "--exact", "slurmdbd")


def copying(progress: Progress, name: str, with_state: bool) -> Iterator[Condition]:
    """slurmdbd must stand still meanwhile. The state is only put ready."""
    restoring = partial(backup.restoring, backup=name, overwritten=["database", *["state"] * with_state])
    return cron_jobs.run(progress.kube, progress.stack.names.of(backup.ROLE), restoring)


def has_half_a_database(progress: Progress) -> bool:
    """Whether the last copying has failed, and not by refusing to begin."""
    pods = progress.kube.find("Pod", {"batch.kubernetes.io/job-name": progress.stack.names.of(backup.ROLE)})
    statuses = (each for pod in pods for each in pod["status"].get("containerStatuses", []))
    exits = {dig(each, "state", "terminated", "exitCode") for each in statuses} - {None}
    return bool(exits) and exits.isdisjoint((0, _REFUSED))


def replace_state(progress: Progress) -> None:
    slurm, next_job_id = progress.slurm, ""
    with _unless_it_is_down():
        next_job_id = str(slurm.configuration().next_job_id)
    script = f'cd "$0" && echo "$1" >{in_its_pod.NEXT_JOB_ID} && mv {in_its_pod.STAGED} {in_its_pod.ARCHIVE}'
    # That container runs also while slurmctld's does not.
    replace(slurm, container="reconfigure").run(
        "sh", "-c", script, conventions.state_directory(progress.stack), next_job_id
    )
    progress.kube.delete("Pod", slurm.pod)


def replacing_workers(progress: Progress) -> Iterator[Condition]:
    """The restored state has the addresses and the settings that the workers had when it was saved."""
    kube, pods = progress.kube, progress.snapshot.pods_of("slurmd")
    earlier = [pod for each in progress.snapshot.members for pod in pods.get(each.object_name, [])]
    due = list(earlier)

    def pending() -> str | None:
        while due:
            kube.delete("Pod", due[-1].name)
            due.pop()
        present = {pod["metadata"]["uid"] for pod in kube.find("Pod", bare=True)}
        return next((f"{pod.name} is stopping" for pod in earlier if pod.uid in present), None)

    yield Condition("the workers to be replaced", pending)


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
