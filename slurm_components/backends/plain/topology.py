"""The CronJob that writes topology.yaml, whoever runs the workers."""

import json
from collections.abc import Iterator

from slurm_components.backends.common import cron_jobs, rights
from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.objects import Object, Stage, manifest
from slurm_components.backends.plain import tasks
from slurm_components.model.site import Site

_ROLE = "topology"


def objects(site: Site) -> Iterator[Object]:
    if not (given := site.cluster.topology):
        return
    name, pod = site.names.of(_ROLE), site.names.controller_pod
    yield Object(_ROLE, manifest(site, "v1", "ConfigMap", name), Stage.CONFIGURATION, ignore=("data",))
    own_rights = [
        rights.right("", "configmaps", "get patch") | {"resourceNames": [name]},
        rights.right("", "pods", "patch") | {"resourceNames": [pod]},
        rights.right("", "pods", "list"),
    ]
    yield from rights.service_account(site, _ROLE, own_rights)
    if given.labels:
        yield from rights.across_the_cluster(site, _ROLE, [rights.right("", "nodes", "list")])
    job = tasks.job(site, _ROLE, "topology", name, pod, json.dumps(given.model_dump()))
    job["spec"]["activeDeadlineSeconds"] = 600  # so that a Job with a wrong image does not keep out its successors
    yield Object(_ROLE, tasks.cron_job(site, job, "* * * * *"), Stage.FINAL)


def conditions(progress: Progress) -> Iterator[Condition]:
    if progress.site.cluster.topology and progress.stage == Stage.FINAL:
        yield from cron_jobs.run(progress.kube, progress.site.names.of(_ROLE))
