"""The Jobs that put QOS and accounts into slurmdbd."""

import json
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from slurm_components.backends.common import config_map_sizes, pods
from slurm_components.backends.common.objects import Object, Stage, config_map
from slurm_components.kube.manifests import checksum
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.slurmconf import records

_FOLDER = "/etc/slurm-records"


def _parts(entries: list[Json]) -> list[str]:
    """Each fills at most half of a ConfigMap."""
    parts, size = [list[str]()], 0
    for line in (json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries):
        if parts[-1] and size + len(line) > config_map_sizes.LIMIT // 2:
            parts, size = [*parts, []], 0
        parts[-1].append(line)
        size += len(line)
    return ["".join(part) for part in parts]


def objects(site: Site, job: Callable[[str, pods.Parts, str, str], Json]) -> Iterator[Object]:
    """`job` makes a Job of its name, further parts, the ConfigMap of its scripts, and its command."""
    if not (entries := records.entries(site)):
        return
    scripts, script = site.names.of("records"), Path(__file__).with_name("write_records.py").read_text("utf-8")
    # Each version of a file has its own key, so a Job can never run with a kubelet's stale copy.
    program, files = f"write-{checksum(script)}", {f"records-{checksum(part)}": part for part in _parts(entries)}
    yield config_map(site, "records-scripts", scripts, {program: script})
    sources = []
    for number, (key, part) in enumerate(files.items(), 1):
        yield config_map(site, f"records-scripts/{number}", f"{scripts}-{number}", {key: part})
        sources.append({"configMap": {"name": f"{scripts}-{number}", "items": [{"key": key, "path": key}]}})
    has_late_limits = any("late" in entry for entry in entries)
    for role, stage in [("records", Stage.RECORDS), *[("limits", Stage.SLURMRESTD)] * has_late_limits]:
        parts, paths = pods.Parts(), (f"{_FOLDER}/{key}" for key in files)
        parts.mount("records", {"projected": {"sources": sources}}, _FOLDER, readOnly=True)
        command = shlex.join([f"{pods.SCRIPTS}/{program}", site.names.cluster_name.lower(), role, *paths])
        yield Object(role, job(site.names.of(role), parts, scripts, command), stage)
