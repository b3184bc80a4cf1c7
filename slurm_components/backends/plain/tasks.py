"""Pods that run one of the Python scripts, with Slurm's commands and a service account."""

import shlex

from slurm_components.backends.common import pods
from slurm_components.backends.common.configless import daemons, jobs
from slurm_components.backends.common.objects import manifest
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site


def job(site: Site, role: str, module: str, *arguments: str) -> Json:
    """The Job and its service account are both named `site.names.of(role)`."""
    name, parts = site.names.of(role), daemons.with_profile(site)
    parts.add(
        pod={"serviceAccountName": name, "automountServiceAccountToken": True, "terminationGracePeriodSeconds": 1}
    )
    parent, _, package = pods.SCRIPTS.rpartition("/")
    command = f"cd {parent} && {shlex.join(['python3', '-B', '-m', f'{package}.{module}', *arguments])}"
    return jobs.job(site, name, site.cluster.controller, parts, site.names.of("scripts"), command)


def cron_job(site: Site, job: Json, schedule: str, **options: object) -> Json:
    template = {"spec": job["spec"] | {"ttlSecondsAfterFinished": 0}}
    spec = {"schedule": schedule, "concurrencyPolicy": "Forbid", "jobTemplate": template, **options}
    return manifest(site, "batch/v1", "CronJob", job["metadata"]["name"], spec=spec)
