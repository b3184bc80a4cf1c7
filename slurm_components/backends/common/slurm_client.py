"""Asks Slurm itself, by running its commands in the controller's pod."""

import hashlib
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.manifests import PREFIX
from slurm_components.rules.snapshot import Job
from slurm_components.slurmconf import syntax

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube

_WATCHER_SECONDS = 8
"""Within this time, whatever watches slurmctld's files has seen a change and reconfigured."""

# When slurmctld last read its files, when they last changed, the time, and their contents.
# The contents are read first: the kubelet may swap the files, and new ones must not get the old ones' date.
_LOADED = """\
cd /etc/slurm
contents=$(sha256sum -- "$@" 2>/dev/null; true)
SLURM_TIME_FORMAT=%s scontrol show config | sed -n 's/^BOOT_TIME *= *//p' | grep . || exit
if [ -e ..data ]; then stat -c %Y ..data; else stat -c %Y -- "$@" | sort -n | tail -n 1; fi
date +%s
printf %s "$contents"
"""


@dataclass(frozen=True)
class Node:
    name: str
    state: str
    features: list[str]
    gres: str
    reason: str

    @property
    def works(self) -> bool:
        return not re.search("DOWN|INVALID|NOT_RESPONDING|UNKNOWN", self.state)


@dataclass(frozen=True)
class Slurm:
    kube: "Kube"
    pod: str

    def run(self, *command: str) -> str:
        status, output = self.kube.run(self.pod, "slurmctld", *command)
        if status:
            raise UnavailableError(f"{command[0]} failed: {output.strip()[-300:]}")
        return output

    def nodes(self) -> list[Node]:
        def field(record: str, key: str, value: str = r"\S*") -> str:
            match = re.search(rf"(?:^|\s){key}=({value})", record)
            return match[1] if match and match[1] != "(null)" else ""

        records = re.split(r"(?m)^(?=NodeName=)", self.run("scontrol", "--all", "show", "nodes"))[1:]
        return [
            Node(
                field(record, "NodeName"),
                field(record, "State"),
                field(record, "AvailableFeatures").split(","),
                field(record, "Gres"),
                field(record, "Reason", ".*"),
            )
            for record in records
        ]

    def jobs(self) -> list[Job]:
        """Those that wait or run."""
        rows = self.run("squeue", "--all", "--noheader", "--format=job|%i|%P|%N").splitlines()
        fields = [row.split("|")[1:] for row in rows if row.startswith("job|")]
        return [Job(job, partitions.split(","), syntax.hosts(nodes)) for job, partitions, nodes in fields]

    def _refresh_volumes(self) -> None:
        """A kubelet renews a pod's ConfigMaps once a minute, and also whenever the pod changes."""
        with suppress(DeniedError):
            changes = {"metadata": {"annotations": {f"{PREFIX}/refreshed": str(time.time())}}}
            self.kube.patch("Pod", self.pod, changes)

    def lacks(self, files: dict[str, str]) -> str | None:
        """What keeps slurmctld from running with these files, if anything."""
        words = self.run("sh", "-c", _LOADED, "-", *files).split()
        wanted = [word for name, text in files.items() for word in (hashlib.sha256(text.encode()).hexdigest(), name)]
        if words[3:] != wanted:
            self._refresh_volumes()
            return "the new files have not yet reached slurmctld's pod"
        started, changed, now = map(int, words[:3])
        if started > changed:
            return None
        # The watcher misses a change that is undone between two of its looks, or made as it starts. Any sooner, its
        # own reconfigure could still follow ours, after `up` has returned.
        if now > changed + _WATCHER_SECONDS:
            self.run("scontrol", "reconfigure")
        return "slurmctld has not yet read the new files"
