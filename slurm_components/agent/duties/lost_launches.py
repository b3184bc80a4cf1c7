"""Queues a batch job again whose launch slurmctld has dropped.

As slurmctld stops or rereads its files, it drops what it has yet to send to workers. A job that it has just started,
or whose PrologSlurmctld runs, then waits for a prolog that never runs, until Slurm misses it some half an hour later.
"""

from __future__ import annotations

from dataclasses import replace

from ..actions import Plan, Run, Step
from ..observation import Observation
from ..slurm import Job

_CHECKED = "launches-checked"
"""In the agent's status: the last time at which slurmctld read its files, if no job from before that still waits."""
_PATIENCE = 35
"""Seconds. After a takeover, Slurm has by then heard from the workers which jobs have ended unsaved."""


def _is_lost(seen: Observation, job: Job) -> bool:
    """slurmd rereads its files only once its prologs have ended. A takeover may forget that one has."""
    nodes = [seen.nodes.get(name) for name in job.nodes]
    have_reread = all(node and node.works and node.started >= seen.configuration.loaded for node in nodes)
    return have_reread and not seen.slurm.runs_script_of(job)


def _requeue(job: Job) -> list[Step]:
    """Also with --no-requeue, since its script has never begun. It gets that option back even if Slurm refuses."""
    allow, forbid = (Run(["scontrol", "update", f"jobid={job.id}", f"requeue={flag}"]) for flag in (1, 0))
    requeue, key = Run(["scontrol", "requeue", job.id]), f"requeue {job.id}"
    return [Step([requeue], key)] if job.may_requeue else [Step([allow, requeue], key), Step([forbid], key)]


def plan(seen: Observation) -> Plan:
    if not seen.settings.controller_pod:
        return Plan()
    loaded = seen.configuration.loaded
    if seen.now < loaded + _PATIENCE or seen.status.get(_CHECKED) == str(loaded):
        return Plan()
    # The first part of a heterogeneous job runs the script, and its number stands for all parts.
    jobs = (replace(job, id=job.id.removesuffix("+0")) for job in seen.jobs if job.is_batch and job.nodes)
    batch_jobs = (job for job in jobs if "+" not in job.id and not job.is_ending)
    if not (waiting := [job for job in batch_jobs if job.reason == "Prolog" and job.started <= loaded]):
        return Plan(findings={_CHECKED: str(loaded)})
    return Plan([step for job in waiting if _is_lost(seen, job) for step in _requeue(job)])
