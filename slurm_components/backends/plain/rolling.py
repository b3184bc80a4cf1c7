"""Replacing outdated workers. A suspended CronJob describes the Job that does it, and `up` starts one when needed."""

from collections.abc import Iterator
from functools import partial

from slurm_components.backends.common import cron_jobs, rights
from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.objects import Object, Stage
from slurm_components.backends.plain import tasks, workloads
from slurm_components.backends.plain.scripts import roll_annotations
from slurm_components.kube import diagnosis
from slurm_components.kube.manifests import dig
from slurm_components.kube.workloads import Rollout
from slurm_components.model.site import Site

_ROLE = "roll"
_RIGHTS = [
    rights.right("", "pods", "list patch delete"),
    rights.right("apps", "controllerrevisions daemonsets statefulsets", "list"),
]


def _labels(site: Site) -> dict[str, str]:
    return {"app.kubernetes.io/name": "slurmd", workloads.CLUSTER_LABEL: site.names.controller}


def objects(site: Site) -> Iterator[Object]:
    yield from rights.service_account(site, _ROLE, _RIGHTS)
    job = tasks.job(site, _ROLE, "roll", ",".join(f"{key}={value}" for key, value in _labels(site).items()))
    yield Object(_ROLE, tasks.cron_job(site, job, "@yearly", suspend=True), Stage.MEMBERS)


def _start(progress: Progress) -> str | None:
    kube, name = progress.kube, progress.site.names.of(_ROLE)
    sets = [item for kind in ("StatefulSet", "DaemonSet") for item in kube.find(kind, _labels(progress.site))]
    rolling = (item for item in sets if dig(item, "metadata", "annotations", roll_annotations.MAX_UNAVAILABLE))
    rollouts = [rollout for rollout in map(Rollout.read, rolling) if rollout.present]
    if not all(rollout.is_observed for rollout in rollouts):
        return "Kubernetes has not yet seen the change"
    # A roll that is running reads its work from the live objects, but may have an older image, or be about to end.
    if any(rollout.updated < rollout.present for rollout in rollouts) and (cron_job := kube.get("CronJob", name)):
        cron_jobs.start(kube, cron_job)
    return None


def conditions(progress: Progress) -> Iterator[Condition]:
    if not progress.site.has_plain_workers:
        return
    kube, name = progress.kube, progress.site.names.of(_ROLE)
    labels = {"batch.kubernetes.io/job-name": name}

    def not_running() -> str | None:
        job = kube.get("Job", name)
        is_running = job is None or dig(job, "status", "ready") or dig(job, "status", "succeeded")
        return None if is_running else diagnosis.summary(kube.find("Pod", labels))

    yield Condition("the roll of the workers to begin", partial(_start, progress), wait="none")
    yield Condition(f"Job {name}", not_running, partial(diagnosis.explain, kube, labels, name))
