"""Asks Slurm itself, by running its commands in the controller's pod."""

import hashlib
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from slurm_components.kube import diagnosis
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.manifests import PREFIX
from slurm_components.rules.queue import Job, Node
from slurm_components.slurmconf import revocations, syntax

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube

_WATCHER_SECONDS = 8
"""Within this time, whatever watches slurmctld's files has seen a change and reconfigured."""

# When slurmctld last read its files (0 if it does not answer), when they last changed, the time, and their
# contents. Those are read first: the kubelet may swap them, and new ones must not get the old ones' date.
_LOADED = """\
cd /etc/slurm
contents=$(sha256sum -- "$@" 2>/dev/null; true)
SLURM_TIME_FORMAT=%s timeout 8 scontrol show config 2>/dev/null | sed -n 's/^BOOT_TIME *= *//p' | grep . || echo 0
if [ -e ..data ]; then stat -c %Y ..data; else stat -c %Y -- "$@" | sort -n | tail -n 1; fi
date +%s
printf %s "$contents"
"""

_JOB_COLUMNS = (
    *("JobArrayID", "Partition", "NodeList", "ReqNodes", "tres-per-node", "tres-per-job", "MinCpus", "MinMemory"),
    *("TimeLimit", "EndTime", "UserName", "Account", "QOS"),
)
_WHY_SILENT = "timeout 2 scontrol ping; pgrep -f '^[^ ]*slurmctld[^ :]*( |$)' >/dev/null && echo it runs"


class FatalError(Exception):
    """slurmctld has tried its files, and refused them."""

    def __init__(self, log: str, is_running: bool) -> None:
        super().__init__()
        self.log, self.is_running = log, is_running


def _node(record: str) -> Node:
    def field(key: str, value: str = r"\S*") -> str:
        match = re.search(rf"(?:^|\s){key}=({value})", record)
        return match[1] if match and match[1] != "(null)" else ""

    def number(key: str) -> int:
        return int(field(key, r"\d+") or 0)

    return Node(
        name=field("NodeName"),
        state=field("State"),
        features=field("AvailableFeatures").split(","),
        gres=field("Gres"),
        reason=re.sub(r" \[[^]]*\]$", "", field("Reason", ".*")),
        partitions=field("Partitions").split(","),
        cpus=number("CPUEfctv"),
        megabytes=number("RealMemory") - number("MemSpecLimit"),
        started=number("SlurmdStartTime"),
    )


def _job(row: str) -> Job:
    fields = ["" if field in ("(null)", "N/A") else field for field in row.split("\t")]
    (
        _,
        job,
        partitions,
        nodes,
        required,
        per_node,
        per_job,
        cpus,
        memory,
        limit,
        ends,
        user,
        account,
        qos,
        constraint,
    ) = fields
    size = re.fullmatch(r"([\d.]+)([KMGT])", memory)
    return Job(
        job,
        partitions.split(","),
        syntax.hosts(nodes),
        constraint=constraint,
        required_nodes=syntax.hosts(required),
        # GPUs for the whole job need at least one on a node.
        gres=per_node or re.sub(r"[:=]\d+(?=,|$)", "", per_job),
        cpus=int(cpus or 0),
        megabytes=float(size[1]) * 1024 ** ("KMGT".index(size[2]) - 1) if size else 0,
        ends=int(ends) if ends.isdecimal() and limit != "UNLIMITED" else 0,
        user=user,
        account=account,
        qos=qos,
    )


@dataclass(frozen=True)
class Slurm:
    kube: "Kube"
    pod: str
    container: str = "slurmctld"
    wrapper: tuple[str, ...] = ()

    def run(self, *command: str) -> str:
        status, output = self.kube.run(self.pod, self.container, *self.wrapper, *command)
        if status:
            program = command[2] if command[0] == "env" else command[0]
            raise UnavailableError(f"{program} failed: {output.strip()[-300:]}")
        return output

    def attempt(self, *command: str) -> str:
        """What the command said if it failed."""
        status, output = self.kube.run(self.pod, self.container, *self.wrapper, *command)
        return (output.strip() or f"exit status {status}") if status else ""

    def nodes(self, with_hidden: bool = False) -> list[Node]:
        options = ["--all", *["--future"] * with_hidden]
        shown = self.run("env", "SLURM_TIME_FORMAT=%s", "scontrol", *options, "show", "nodes")
        return list(map(_node, re.split(r"(?m)^(?=NodeName=)", shown)[1:]))

    def jobs(self) -> list[Job]:
        """Those that wait or run."""
        layout = "".join(f"{column}:0\t," for column in ("State", *_JOB_COLUMNS)) + "Feature:0"
        rows = self.run(
            "env", "SLURM_TIME_FORMAT=%s", "squeue", "--all", "--noheader", f"--Format={layout}"
        ).splitlines()
        return [_job(row) for row in rows if row.count("\t") == len(_JOB_COLUMNS) + 1]

    def records(self, cluster: str) -> revocations.Rows:
        def rows(query: str) -> list[list[str]]:
            shown = self.run("sacctmgr", "--noheader", "--parsable2", "show", *query.format(cluster.lower()).split())
            return [line.split("|") for line in shown.split("\n") if line and not line.startswith("sacctmgr: ")]

        return {name: rows(query) for name, query in revocations.QUERIES.items()}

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
        if not started:
            # Slurm's commands refuse a slurm.conf that they cannot parse, so then nothing asks slurmctld to read it.
            _, said = self.kube.run(self.pod, self.container, "sh", "-c", _WHY_SILENT)
            log = (
                said
                if "fatal:" in said
                else diagnosis.fatal_log(self.kube, self.pod, self.container, now - changed + 1)
            )
            if log:
                raise FatalError(log, is_running="it runs" in said)
            return "slurmctld does not answer"
        # The watcher misses a change that is undone between two of its looks, or made as it starts. Any sooner, its
        # own reconfigure could still follow ours, after `up` has returned.
        if now > changed + _WATCHER_SECONDS or diagnosis.fatal_log(
            self.kube, self.pod, self.container, now - changed + 1
        ):
            is_refused, said = self.kube.run(self.pod, self.container, "scontrol", "reconfigure")
            if is_refused and "Unspecified error" in said:  # as against one of the network
                raise FatalError(diagnosis.fatal_log(self.kube, self.pod, self.container, 3) or said, is_running=True)
        return "slurmctld has not yet read the new files"
