"""Reads Slurm into typed records. The agent and the library differ only in how they run its commands."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from .actions import NotYetError
from .hostlist import hosts
from .protocol import OUR_REASON, PREFIX

CANARY_PREFIX = f"{PREFIX}-canary-"
"""Begins the name of a canary job, and of its partition and its reservation."""

_JOB_COLUMNS = (
    *("JobArrayID", "Partition", "NodeList", "ReqNodes", "tres-per-node", "tres-per-job", "MinCpus", "MinMemory"),
    *("TimeLimit", "EndTime", "UserName", "Account", "QOS", "NumNodes", "tres-alloc", "Reason", "Feature"),
    *("Reservation", "OverSubscribe", "Exclusive", "UserID", "StartTime", "PriorityLong", "State"),
    *("BatchFlag", "Requeue"),
)
_ENTRY_COLUMNS = (
    *("JobID", "JobArrayID", "State", "PriorityLong", "RestartCnt", "EndTime", "UserName", "Partition", "Licenses"),
    *("ReqNodes", "Reservation", "tres-per-node", "Feature", "Reason"),
)


@dataclass(frozen=True)
class Node:
    name: str
    state: str = ""
    features: Sequence[str] = ()
    gres: str = ""
    reason: str = ""
    partitions: Collection[str] = ()
    cpus: float = math.inf
    megabytes: float = math.inf
    started: int = 0
    """When its slurmd last read its files. Like every time here, in seconds since 1970."""
    reason_since: int = 0
    comment: str = ""
    allocated: str = ""
    """What its jobs have, as in `cpu=4,mem=8G`."""
    last_busy: int = 0

    @property
    def works(self) -> bool:
        return not re.search("DOWN|INVALID|NOT_RESPONDING|UNKNOWN|FUTURE", self.state)

    @property
    def is_busy(self) -> bool:
        return bool(re.search("ALLOCATED|MIXED|COMPLETING", self.state))

    @property
    def is_closed(self) -> bool:
        """It gets no new job."""
        return "DRAIN" in self.state

    @property
    def is_closed_by_others(self) -> bool:
        return self.is_closed and not self.reason.startswith(OUR_REASON)

    @property
    def has_failed_a_launch(self) -> bool:
        """Slurm itself has drained it, over a job's prolog, epilog or start."""
        reasons = ("Prolog error", "Epilog error", "Job env setup error", "batch job complete failure")
        return self.is_closed and self.reason in reasons

    @property
    def is_drained_by_slurm(self) -> bool:
        """And not by a person. Only the words tell, since an administrator in slurmctld's pod acts as Slurm's user."""
        reasons = "Kill task failed|Low |Duplicate jobid|Node unexpectedly|gres/|Not responding|Prolog|Epilog|Slurmd"
        return self.has_failed_a_launch or (self.is_closed and bool(re.match(reasons, self.reason)))


@dataclass(frozen=True)
class Job:
    id: str
    partitions: list[str]
    nodes: list[str]
    """Empty while it is queued. The fields below are what it asks of each node."""
    constraint: str = ""
    required_nodes: Sequence[str] = ()
    gres: str = ""
    cpus: int = 0
    megabytes: float = 0
    ends: int = 0
    """When its time limit runs out. 0 if it has none."""
    user: str = ""
    account: str = ""
    qos: str = ""
    reason: str = ""
    time_limit: str = ""
    node_count: int = 1
    """The least that it accepts."""
    tres: str = ""
    """All that it asks for, as in `cpu=4,mem=8G,gres/gpu=1`."""
    reservation: str = ""
    is_exclusive: bool = False
    uid: int = 0
    started: int = 0
    is_held: bool = False
    is_ending: bool = False
    is_batch: bool = False
    may_requeue: bool = False

    @property
    def number(self) -> str:
        """What Slurm's commands take for it. For the waiting rest of an array, that is the whole array."""
        return self.id.partition("_[")[0]


class QueueEntry(NamedTuple):
    """Where a job stands."""

    name: str
    """Its id as users know it, such as `12_[3-9]`."""
    state: str
    is_held: bool = False
    restarts: int = 0
    ends: int = 0
    reason: str = ""
    user: str = ""
    partitions: str = ""
    licenses: str = ""
    reservation: str = ""
    needs: str = ""
    """What else it names that a change of Slurm's files may take away."""


class CanaryJob(NamedTuple):
    id: str
    state: str
    reason: str = ""
    started: int = 0
    ended: int = 0
    comment: str = ""


class Configuration(NamedTuple):
    """What slurmctld runs with."""

    loaded: int
    """When it last read its files."""
    prologs: Collection[str] = ()
    next_job_id: int = 0
    max_job_count: int = 0
    state_directory: str = ""


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0


def _node(record: str) -> Node:
    def field(key: str, value: str = r"\S*") -> str:
        match = re.search(rf"(?:^|\s){key}=({value})", record)
        return match[1].rstrip() if match and match[1] != "(null)" else ""

    # Without accounting, Slurm 25.11 keeps the reason of a drain that has ended.
    is_out = re.search("DOWN|DRAIN|FAIL|FUTURE|INVALID", field("State"))
    reason = re.fullmatch(r"(.*?)(?: \[[^]]*@([^]]*)\])?", field("Reason", ".*") if is_out else "")
    assert reason
    return Node(
        name=field("NodeName"),
        state=field("State"),
        features=field("AvailableFeatures").split(","),
        gres=field("Gres"),
        reason=reason[1],
        reason_since=_number(reason[2] or ""),
        comment=field("Comment", ".*"),
        partitions=field("Partitions").split(","),
        cpus=_number(field("CPUEfctv")),
        megabytes=_number(field("RealMemory")) - _number(field("MemSpecLimit")),
        started=_number(field("SlurmdStartTime")),
        allocated=field("AllocTRES"),
        last_busy=_number(field("LastBusyTime")),
    )


def _job(row: dict[str, str]) -> Job:
    size = re.fullmatch(r"([\d.]+)([KMGT])", row["MinMemory"])
    return Job(
        row["JobArrayID"],
        row["Partition"].split(","),
        hosts(row["NodeList"]),
        constraint=row["Feature"],
        required_nodes=hosts(row["ReqNodes"]),
        # GPUs for the whole job need at least one on a node.
        gres=row["tres-per-node"] or re.sub(r"[:=]\d+(?=,|$)", "", row["tres-per-job"]),
        cpus=_number(row["MinCpus"]),
        megabytes=float(size[1]) * 1024 ** ("KMGT".index(size[2]) - 1) if size else 0,
        ends=_number(row["EndTime"]) if row["TimeLimit"] != "UNLIMITED" else 0,
        user=row["UserName"],
        account=row["Account"],
        qos=row["QOS"],
        reason=row["Reason"],
        time_limit=row["TimeLimit"],
        node_count=_number(row["NumNodes"].partition("-")[0]),
        tres=row["tres-alloc"],
        reservation=row["Reservation"],
        # Before 26.05, squeue leaves the column Exclusive empty.
        is_exclusive=row["Exclusive"] == "NODE" if row["Exclusive"] else row["OverSubscribe"] == "NO",
        uid=_number(row["UserID"]),
        started=_number(row["StartTime"]),
        is_held=row["PriorityLong"] == "0",
        is_ending=row["State"] == "COMPLETING",
        is_batch=row["BatchFlag"] != "0",
        may_requeue=row["Requeue"] == "1",
    )


def _entry(row: dict[str, str]) -> QueueEntry:
    return QueueEntry(
        name=row["JobArrayID"],
        state=row["State"],
        is_held=row["PriorityLong"] == "0",
        restarts=_number(row["RestartCnt"]),
        ends=_number(row["EndTime"]),
        reason=row["Reason"],
        user=row["UserName"],
        partitions=row["Partition"],
        licenses=row["Licenses"],
        reservation=row["Reservation"],
        needs=" ".join(row[column] for column in ("ReqNodes", "tres-per-node", "Feature")),
    )


class Slurm:
    def run(self, *command: str) -> str:
        """The output of a command that succeeds, with its times in seconds since 1970."""
        raise NotYetError("Slurm cannot be asked from here")

    def _queue(self, columns: Sequence[str], *options: str) -> list[dict[str, str]]:
        layout = "\t,".join(f"{column}:0" for column in columns)
        lines = self.run("squeue", "--all", "--noheader", f"--Format={layout}", *options).split("\n")
        rows = (["" if each in ("(null)", "N/A") else each for each in line.split("\t")] for line in lines)
        return [dict(zip(columns, row)) for row in rows if len(row) >= len(columns)]

    def _show(self, what: str, key: str) -> dict[str, dict[str, str]]:
        lines = self.run("scontrol", "--all", "--oneliner", "show", what).split("\n")
        found = (dict(reversed(re.findall(r"(?:^| )(\w+)=(\S*)", line))) for line in lines)
        return {fields[key]: fields for fields in found if key in fields}

    def nodes(self, with_hidden: bool = False) -> list[Node]:
        shown = self.run("scontrol", "--all", *["--future"] * with_hidden, "show", "nodes")
        return list(map(_node, re.split(r"(?m)^(?=NodeName=)", shown)[1:]))

    def jobs(self) -> list[Job]:
        """Users' jobs that wait or run."""
        found = [_job(row) for row in self._queue(_JOB_COLUMNS) if not row["Partition"].startswith(CANARY_PREFIX)]
        # squeue shows the uid of a user whom this pod cannot look up, such as a directory's.
        if any(job.account and job.user.isdecimal() for job in found):
            shown = self.run("scontrol", "show", "assoc_mgr", "flags=users")
            names = {uid: name for name, uid in re.findall(r"(?m)^UserName=(\S+)\((\d+)\)", shown)}
            return [replace(job, user=names.get(job.user, job.user)) for job in found]
        return found

    def queue(self, with_ended: bool = False) -> dict[int, QueueEntry]:
        """Users' jobs, by the number of each record."""
        rows = self._queue(_ENTRY_COLUMNS, *["--states=all"] * with_ended)
        users = (row for row in rows if row["JobID"].isdecimal() and not row["Partition"].startswith(CANARY_PREFIX))
        return {int(row["JobID"]): _entry(row) for row in users}

    def runs_script_of(self, job: Job) -> bool:
        """As the job's own worker says."""
        return bool(self.run("sstat", "--noheader", "--format=JobID", f"--jobs={job.id}.batch").strip())

    def runs_a_canary_job(self) -> bool:
        rows = self._queue(["Partition"], "--states=CONFIGURING,RUNNING,COMPLETING", "--user=root")
        return any(row["Partition"].startswith(CANARY_PREFIX) for row in rows)

    def canary_jobs(self, names: Collection[str]) -> dict[str, CanaryJob]:
        columns = ("Name", "JobID", "State", "Reason", "StartTime", "EndTime", "Comment")
        return {
            row["Name"]: CanaryJob(
                *(row["JobID"], row["State"], row["Reason"]),
                *(_number(row["StartTime"]), _number(row["EndTime"]), row["Comment"]),
            )
            for row in self._queue(columns, "--states=all", "--user=root", f"--name={','.join(names)}")
        }

    def partitions(self) -> dict[str, dict[str, str]]:
        """The fields of each."""
        return self._show("partitions", "PartitionName")

    def reservations(self) -> dict[str, dict[str, str]]:
        """The fields of each."""
        return self._show("reservations", "ReservationName")

    def configuration(self) -> Configuration:
        pairs = re.findall(r"(?m)^(\w+)\S* *= (.*)$", self.run("scontrol", "show", "config"))
        values, prologs = dict(pairs), [value for key, value in pairs if key == "Prolog"]
        loaded, next_job_id, most = (_number(values[key]) for key in ("BOOT_TIME", "NEXT_JOB_ID", "MaxJobCount"))
        return Configuration(loaded, prologs, next_job_id, most, values["StateSaveLocation"])

    def topology(self) -> dict[str, list[str]]:
        """The nodes of each switch or block."""
        shown = self.run("scontrol", "show", "topology")
        found = re.findall(r"(?m)^(?:SwitchName|BlockName)=(\S+) .*?Nodes=(\S+)", shown)
        return {name: hosts(nodes) for name, nodes in found}

    def records(self, *query: str) -> list[list[str]]:
        """The rows of `sacctmgr show`."""
        shown = self.run("sacctmgr", "--noheader", "--parsable2", "show", *query)
        return [line.split("|") for line in shown.split("\n") if line and not line.startswith("sacctmgr: ")]

    def new_token(self, user: str, seconds: int) -> str:
        return self.run("scontrol", "token", f"username={user}", f"lifespan={seconds}").strip().partition("=")[2]
