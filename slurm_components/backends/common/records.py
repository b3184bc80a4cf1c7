"""The Jobs that put QOS and accounts into slurmdbd."""

from collections.abc import Callable, Iterator

from slurm_components.backends.common.objects import Object, Stage, config_map
from slurm_components.kube.manifests import checksum
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.slurmconf import records


def objects(site: Site, job: Callable[[str, str, str], Json]) -> Iterator[Object]:
    """`job` makes a Job of its name, a ConfigMap, and the key of the script to run."""
    if not site.qos and not site.accounts:
        return
    passes = {"records": False, "limits": True} if records.has_late_limits(site) else {"records": False}
    # Each version of a script has its own key, so a Job can never run a kubelet's stale copy.
    keys = {role: f"{role}-{checksum(records.identity(site, late))}" for role, late in passes.items()}
    name, scripts = site.names.of("records"), {keys[role]: records.script(site, late) for role, late in passes.items()}
    yield config_map(site, "records-scripts", name, scripts)
    for role, late in passes.items():
        yield Object(role, job(site.names.of(role), name, keys[role]), Stage.SLURMRESTD if late else Stage.RECORDS)
