"""The Jobs that put QOS and accounts into slurmdbd."""

from collections.abc import Callable, Iterator

from slurm_components.backends.common.objects import Object, Stage, config_map
from slurm_components.kube.manifests import Json, checksum
from slurm_components.model.site import Site
from slurm_components.slurmconf import records


def objects(site: Site, job: Callable[[str, str, str], Json]) -> Iterator[Object]:
    """`job` makes a Job of its name, a ConfigMap, and the key of the script to run."""
    if not site.qos and not site.accounts:
        return
    passes = {"records": (records.script(site, late=False), Stage.RECORDS)}
    if records.has_late_limits(site):
        passes["limits"] = (records.script(site, late=True), Stage.SLURMRESTD)
    # Each version of a script has its own key, so a Job can never run a kubelet's stale copy.
    name, keys = site.names.of("records"), {role: f"{role}-{checksum(script)}" for role, (script, _) in passes.items()}
    yield config_map(site, "records-scripts", name, {keys[role]: script for role, (script, _) in passes.items()})
    for role, (_, stage) in passes.items():
        yield Object(role, job(site.names.of(role), name, keys[role]), stage)
