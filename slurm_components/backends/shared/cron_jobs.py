"""Runs a CronJob's Job at once."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from slurm_components.backends.shared.conditions import Condition, job
from slurm_components.model.plain_data import Json, merge

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube


def with_variables(spec: Json, given: Mapping[str, str]) -> Json:
    """Of a Job with one container."""
    pod = spec["template"]["spec"]
    container = merge(pod["containers"][0], {"env": [{"name": key, "value": text} for key, text in given.items()]})
    return spec | {"template": spec["template"] | {"spec": pod | {"containers": [container]}}}


def run(kube: "Kube", name: str, adjusted: Callable[[Json], Json]) -> Iterator[Condition]:
    """The Job has the CronJob's name and its `adjusted` spec, and replaces an earlier one."""

    def begin() -> None:
        if not (cron_job := kube.get("CronJob", name)):  # left out by --target
            return
        spec = adjusted(cron_job["spec"]["jobTemplate"]["spec"])
        # `up` has a limit of its own. A Job that is removed at its deadline would pass for finished.
        spec.pop("activeDeadlineSeconds", None)
        owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": name, "uid": cron_job["metadata"]["uid"]}
        metadata = {"name": name, "ownerReferences": [owner]}
        kube.delete("Job", name)
        kube.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})

    yield Condition(f"Job {name} to begin", begin)
    yield job(kube, name)
