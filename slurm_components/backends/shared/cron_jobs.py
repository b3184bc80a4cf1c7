"""Runs a CronJob's Job at once."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from slurm_components.backends.shared.conditions import Condition, job
from slurm_components.model.plain_data import merge

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube


def run(kube: "Kube", name: str, variables: Mapping[str, str]) -> Iterator[Condition]:
    """The Job has the CronJob's name, and replaces an earlier one. Its container also gets these `variables`."""

    def begin() -> None:
        if not (cron_job := kube.get("CronJob", name)):  # left out by --target
            return
        spec = cron_job["spec"]["jobTemplate"]["spec"]
        # `up` has a limit of its own. A Job that is removed at its deadline would pass for finished.
        spec.pop("activeDeadlineSeconds", None)
        containers = spec["template"]["spec"]["containers"]
        containers[0] = merge(containers[0], {"env": [{"name": key, "value": text} for key, text in variables.items()]})
        owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": name, "uid": cron_job["metadata"]["uid"]}
        metadata = {"name": name, "ownerReferences": [owner]}
        kube.delete("Job", name)
        kube.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})

    yield Condition(f"Job {name} to begin", begin)
    yield job(kube, name)
