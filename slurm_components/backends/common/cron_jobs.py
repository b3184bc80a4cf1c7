"""Runs a CronJob's Job at once."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from slurm_components.backends.common.conditions import Condition, job
from slurm_components.model.plain_data import Json, merge

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube


def start(kube: "Kube", cron_job: Json, variables: Mapping[str, str] | None = None) -> None:
    """The Job has the CronJob's name, and replaces an earlier one. Its container also gets these `variables`."""
    name, uid, spec = cron_job["metadata"]["name"], cron_job["metadata"]["uid"], cron_job["spec"]["jobTemplate"]["spec"]
    containers = spec["template"]["spec"]["containers"]
    containers[0] = merge(
        containers[0], {"env": [{"name": key, "value": text} for key, text in (variables or {}).items()]}
    )
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": name, "uid": uid}
    kube.delete("Job", name)
    kube.create(
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "ownerReferences": [owner]}, "spec": spec}
    )


def run(kube: "Kube", name: str, variables: Mapping[str, str] | None = None) -> Iterator[Condition]:
    def begin() -> None:
        if cron_job := kube.get("CronJob", name):  # unless --target left it out
            # `up` has a limit of its own. A Job that is removed at its deadline would pass for finished.
            cron_job["spec"]["jobTemplate"]["spec"].pop("activeDeadlineSeconds", None)
            start(kube, cron_job, variables)

    yield Condition(f"Job {name} to begin", begin)
    yield job(kube, name)
