"""Settings that Slurm refuses, drops or misreads because of another setting, or of a bound that only it knows.

The table follows `_validate_and_set_defaults` and `_parse_partitionname` in Slurm's read_config.c, and its plugins for
preemption.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from slurm_components.findings import KeyPath, quoted
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error, fatal, warning
from slurm_components.rules.static.given_settings import place_of
from slurm_components.rules.static.setting_values import number_in
from slurm_components.slurmconf import parsing, partitions, profiles, sizes, slurm, syntax

Scope = Literal["cluster", "partition", "qos", "node"]
Harm = Literal["stops slurmctld", "loses jobs", "is ignored", "is doubtful"]


@dataclass(frozen=True)
class _Conf:
    """The settings in force, all in lower case. A partition's or a QOS's own come with the cluster's."""

    own: Mapping[str, str]
    shared: Mapping[str, str]

    def __getitem__(self, key: str) -> str:
        return self.own.get(key.lower(), "")

    @property
    def cluster(self) -> "_Conf":
        return _Conf(self.shared, self.shared)

    def among(self, key: str, *words: str) -> int:
        """How many items of a list are one of these words."""
        return sum(item in words for item in self[key].split(","))

    def holds(self, key: str, *parts: str) -> bool:
        """Slurm looks for most options anywhere in the value."""
        return all(part in self[key] for part in parts)

    def is_on(self, key: str) -> bool:
        return self[key] in syntax.YES

    def number(self, key: str, default: int) -> int:
        return default if (given := number_in(self[key])) is None else given

    def option(self, key: str, name: str) -> int:
        """The number after `name=` or `name:` in a list. 0 if there is none."""
        return int(found[1]) if (found := re.search(rf"{name}[=:](-?\d{{1,20}})", self[key])) else 0

    def plugin(self, key: str) -> str:
        return "" if "none" in self[key] else self[key].rpartition("/")[2]

    @property
    def preempts(self) -> int:
        return self.among("PreemptMode", "cancel", "requeue", "suspend", "on")

    @property
    def suspends_without_gang(self) -> bool:
        return bool(self.among("PreemptMode", "suspend", "on")) and not self.cluster.among("PreemptMode", "gang")


class _Conflict(NamedTuple):
    key: str
    """The setting that is blamed. Nothing applies unless it is set."""
    applies: Callable[[_Conf], object]
    problem: str
    """Follows "<key> is <value>, but"."""
    remedy: str


def _outside(key: str, least: int, most: int = 2**64) -> _Conflict:
    bound = f"at least {least}" if least else f"at most {most}"
    return _Conflict(key, lambda c: not least <= c.number(key, least) <= most, f"it must be {bound}", f"Write {bound}.")


def _exclusive(key: str, one: str, other: str) -> _Conflict:
    problem = f"{one} cannot go with {other}"
    return _Conflict(key, lambda c: c.holds(key, one.lower(), other.lower()), problem, "Keep one of the two.")


def _beside(loser: str, winner: str) -> _Conflict:
    return _Conflict(loser, lambda c: c[winner], f"Slurm ignores it beside {winner}", "Keep one of the two.")


def _needs(key: str, plugin: str, other: str, example: str) -> _Conflict:
    problem, remedy = f"it needs {other}", f"Add {other}, such as {example}."
    return _Conflict(key, lambda c: c.plugin(key) == plugin and not c[other], problem, remedy)


def _option_above(key: str, name: str, most: int) -> _Conflict:
    return _Conflict(key, lambda c: c.option(key, name) > most, f"{name} must be at most {most}", "Lower it.")


def _needs_cgroups(option: str) -> _Conflict:
    return _Conflict(
        "TaskPluginParam",
        lambda c: c.among("TaskPluginParam", option.lower()) and not c.holds("TaskPlugin", "cgroup"),
        f"{option} needs task/cgroup",
        "Add task/cgroup to TaskPlugin, or remove the option.",
    )


_UNITS = [f"cr_{unit}{memory}" for unit in ("cpu", "core", "socket") for memory in ("", "_memory")]
_WEIGHTS = [f"PriorityWeight{factor}" for factor in ("Age", "Assoc", "Fairshare", "JobSize", "Partition", "QOS")]
_LAST_JOB_ID, _USUAL_LAST_JOB_ID = 0x03FFFFFF, 0x03FF0000

_MEMORY = [_beside("DefMemPerCPU", "DefMemPerNode"), _beside("MaxMemPerCPU", "MaxMemPerNode")]
_ONE_MODE = _Conflict(
    "PreemptMode",
    lambda c: c.preempts + c.among("PreemptMode", "off", "cluster") > 1,
    "it names several actions",
    "Keep one of OFF, CANCEL, REQUEUE and SUSPEND.",
)
_KILLED_NOT_SUSPENDED = _Conflict(
    "PreemptMode",
    lambda c: c.cluster.plugin("PreemptType") and c.suspends_without_gang,
    "without GANG on the cluster, Slurm kills the jobs that it should suspend",
    "Add GANG to cluster.slurm_conf.PreemptMode.",
)

_TABLE: dict[tuple[Scope, Harm], list[_Conflict]] = {
    ("cluster", "stops slurmctld"): [
        _ONE_MODE,
        _exclusive("PreemptMode", "GANG", "WITHIN"),
        _exclusive("PreemptMode", "GANG", "PRIORITY"),
        _Conflict(
            "PreemptMode",
            lambda c: not c.plugin("PreemptType") and (c.preempts or c.among("PreemptMode", "within", "priority")),
            "it needs a PreemptType",
            "Add PreemptType: preempt/partition_prio.",
        ),
        _Conflict(
            "PreemptType",
            lambda c: c.plugin("PreemptType") and not c.preempts,
            "it needs a PreemptMode",
            "Add PreemptMode: REQUEUE or CANCEL.",
        ),
        _Conflict(
            "PreemptMode", lambda c: c["PreemptMode"] in ("suspend", "on"), "SUSPEND needs GANG", "Write SUSPEND,GANG."
        ),
        _Conflict(
            "PrologFlags",
            lambda c: c.among("PrologFlags", "nohold") and c.among("PrologFlags", "contain", "runinjob", "x11"),
            "NoHold cannot go with Contain",
            "Remove NoHold.",
        ),
        _Conflict(
            "PrologFlags",
            lambda c: c.among("PrologFlags", "x11") and c.plugin("ProctrackType") == "linuxproc",
            "X11 cannot go with proctrack/linuxproc",
            "Remove X11, or ProctrackType.",
        ),
        _Conflict(
            "SelectTypeParameters",
            lambda c: c.among("SelectTypeParameters", *_UNITS) != 1,
            "it must name one unit",
            "Include one such as CR_Core_Memory.",
        ),
        _exclusive("SelectTypeParameters", "CR_CPU", "CR_ONE_TASK_PER_CORE"),
        _exclusive("JobAcctGatherParams", "UsePSS", "NoShared"),
        _Conflict(
            "JobAcctGatherParams",
            lambda c: (
                c.holds("JobAcctGatherParams", "overmemorykill")
                and c.holds("TaskPlugin", "cgroup")
                and c.is_on("ConstrainRAMSpace")
            ),
            "cgroups limit memory too",
            "Remove OverMemoryKill. On both profiles, a job that exceeds its memory is ended without it.",
        ),
        _exclusive("LaunchParameters", "enable_nss_slurm", "disable_send_gids"),
        _Conflict(
            "CommunicationParameters",
            lambda c: (
                c.holds("CommunicationParameters", "disableipv4")
                and not c.holds("CommunicationParameters", "enableipv6")
            ),
            "that leaves no protocol",
            "Add EnableIPv6, or remove DisableIPv4.",
        ),
        _Conflict(
            "FirstJobId",
            lambda c: c.number("FirstJobId", 1) > min(c.number("MaxJobId", _USUAL_LAST_JOB_ID), _LAST_JOB_ID),
            "that is above MaxJobId",
            f"Lower it, or raise MaxJobId, up to {_LAST_JOB_ID}.",
        ),
        _outside("MaxJobId", 1),
        _outside("MaxDBDMsgs", 10000),
        _outside("MaxNodeCount", 0, 65536),
        _outside("MaxStepCount", 1),
        _outside("PropagatePrioProcess", 0, 2),
        _option_above("SchedulerParameters", "max_script_size", 512 * 2**20),
        _option_above("SchedulerParameters", "max_submit_line_size", 2 * 2**20),
        _Conflict("MCSParameters", lambda c: not c["MCSPlugin"], "there is no MCSPlugin", "Add one, or remove this."),
        _needs("MCSPlugin", "group", "MCSParameters", "'ondemand,select:physics|biology'"),
        _needs("JobCompType", "script", "JobCompLoc", "the script's path"),
        _Conflict(
            "PriorityDecayHalfLife",
            lambda c: syntax.minutes(c["PriorityDecayHalfLife"]) == 0 and not c["PriorityUsageResetPeriod"],
            "usage must either decay or be reset",
            "Add PriorityUsageResetPeriod, which may be NONE.",
        ),
        _Conflict(
            "PriorityCalcPeriod",
            lambda c: syntax.minutes(c["PriorityCalcPeriod"]) in (0, syntax.UNLIMITED),
            "it must be a minute or more, and finite",
            "Write a number of minutes, such as 5.",
        ),
        _Conflict(
            "TaskPluginParam",
            lambda c: (
                c.among("TaskPluginParam", "none", "sockets", "cores", "threads") > 1
                or c["TaskPluginParam"].count("autobind=") > 1
            ),
            "it binds tasks in two ways",
            "Keep one of None, Sockets, Cores and Threads, and one Autobind.",
        ),
        _exclusive("TaskPluginParam", "SlurmdOffSpec", "SlurmdSpecOverride"),
        _Conflict(
            "HealthCheckNodeState",
            lambda c: c.holds("HealthCheckNodeState", "_only") and len(set(c["HealthCheckNodeState"].split(","))) > 1,
            "START_ONLY and REBOOT_ONLY must stand alone",
            "Keep that word, or only the others.",
        ),
        _Conflict(
            "BcastExclude",
            lambda c: c["BcastExclude"] != "none" and re.search("(?:^|,)[^/,]", c["BcastExclude"]),
            "each path must be absolute",
            "Begin each with '/', or write none.",
        ),
        _needs_cgroups("OOMKillStep"),
        _needs_cgroups("SlurmdSpecOverride"),
    ],
    ("cluster", "loses jobs"): [
        _Conflict(
            "PrologFlags",
            lambda c: c.among("PrologFlags", "deferbatch"),
            "with DeferBatch, a job that is in its prolog when slurmctld rereads its files never runs",
            "Remove DeferBatch. A job's script then waits only for the prolog on its own node.",
        ),
    ],
    ("cluster", "is ignored"): [
        *_MEMORY,
        _beside("PropagateResourceLimits", "PropagateResourceLimitsExcept"),
        _beside("JobContainerType", "NamespaceType"),
        _beside("SbcastParameters", "BcastParameters"),
        _outside("EpilogMsgTime", 0, 10**6),
        _outside("HealthCheckTimeout", 1),
        _outside("MaxJobId", 0, _LAST_JOB_ID),
        _outside("MinJobAge", 2),
        _outside("SchedulerTimeSlice", 5),
        _outside("TreeWidth", 1),
        _Conflict(
            "CliFilterPlugins",
            lambda c: c.holds("CliFilterPlugins", "none", ","),
            "beside 'none', Slurm loads no plugin",
            "Remove 'none'.",
        ),
        _Conflict(
            "PreemptMode",
            lambda c: c.suspends_without_gang and c.among("PreemptMode", "within", "priority"),
            _KILLED_NOT_SUSPENDED.problem,
            "Write SUSPEND,GANG, or choose REQUEUE.",
        ),
    ],
    ("cluster", "is doubtful"): [
        _outside("MaxArraySize", 0, 4000001),
        _outside("MessageTimeout", 0, 100),
        _exclusive("PrologFlags", "RunInJob", "Serial"),
        _Conflict(
            "UnkillableStepTimeout",
            lambda c: c.number("UnkillableStepTimeout", 2**16) < 5 * c.number("MessageTimeout", 10),
            "below five times MessageTimeout, Slurm drains nodes whose jobs are only slow to end",
            "Leave it out. Slurm then takes five times MessageTimeout.",
        ),
        _Conflict(
            "HealthCheckTimeout",
            lambda c: 0 < c.number("HealthCheckInterval", 0) <= c.number("HealthCheckTimeout", 0),
            "it must be below HealthCheckInterval",
            "Lower it, or check less often.",
        ),
        _Conflict(
            "HealthCheckProgram",
            lambda c: not c.number("HealthCheckInterval", 0) and not c.holds("HealthCheckNodeState", "_only"),
            "without an interval it never runs",
            "Add HealthCheckInterval.",
        ),
        _Conflict(
            "JobAcctGatherParams",
            lambda c: (
                re.search("usepss|noshared", c["JobAcctGatherParams"]) and c.plugin("JobAcctGatherType") != "linux"
            ),
            "only jobacct_gather/linux knows UsePSS and NoShared, and privileged workers do not use it",
            "Remove the option.",
        ),
        _Conflict(
            "MCSParameters",
            lambda c: "none" in c["MCSPlugin"],
            "MCSPlugin is none",
            "Choose a plugin, or remove this.",
        ),
        _Conflict(
            "CommunicationParameters",
            lambda c: c.holds("CommunicationParameters", "noaddrcache"),
            "Slurm no longer has NoAddrCache",
            "Remove it.",
        ),
        *(
            _Conflict(
                weight,
                lambda c: sum(c.number(each, 0) for each in _WEIGHTS) >= 2**32,
                "together the weights overflow a job's priority",
                "Lower them, to a sum below 4294967296.",
            )
            for weight in _WEIGHTS
        ),
        *(
            _Conflict(
                weight,
                lambda c: c.plugin("PriorityType") == "basic",
                "priority/basic has no weights",
                "Remove PriorityType, or the weight.",
            )
            for weight in _WEIGHTS
        ),
    ],
    ("partition", "is ignored"): [
        *_MEMORY,
        _beside("DenyAccounts", "AllowAccounts"),
        _beside("DenyQos", "AllowQos"),
        _ONE_MODE,
        _KILLED_NOT_SUSPENDED,
        _Conflict(
            "PreemptMode",
            lambda c: c.among("PreemptMode", "gang") and not (c.cluster.among("PreemptMode", "gang") or c.preempts),
            "only the cluster can have GANG",
            "Move GANG to cluster.slurm_conf.PreemptMode.",
        ),
        _Conflict(
            "ExclusiveUser",
            lambda c: c.is_on("ExclusiveUser") and c.is_on("ExclusiveTopo"),
            "Slurm ignores it beside ExclusiveTopo",
            "Keep one of the two.",
        ),
        _Conflict(
            "OverSubscribe",
            lambda c: re.fullmatch(r"yes:0*[01]|force:0+", c["OverSubscribe"]),
            "Slurm takes so low a count for NO",
            "Write NO, or a higher count.",
        ),
    ],
    ("partition", "is doubtful"): [
        _Conflict(
            "PreemptMode",
            lambda c: c.preempts and c.cluster.plugin("PreemptType") != "partition_prio",
            "only PreemptType preempt/partition_prio reads a partition's mode",
            "Add that to cluster.slurm_conf, or remove this.",
        ),
        _Conflict(
            "PreemptMode",
            lambda c: c.among("PreemptMode", "gang") and c.preempts and not c.suspends_without_gang,
            "Slurm drops GANG from a partition's mode",
            "Remove GANG here. Only the cluster's PreemptMode can have it.",
        ),
    ],
    ("node", "is ignored"): [
        _beside("CoreSpecCount", "CpuSpecList"),
        _Conflict(
            "MemSpecLimit",
            lambda c: c.number("MemSpecLimit", 0) >= c.number("RealMemory", 2**64),
            "that is all of the worker's memory",
            "Lower it, or leave it out.",
        ),
    ],
    ("qos", "is ignored"): [_KILLED_NOT_SUSPENDED],
}


def _lowered(settings: Mapping[str, object]) -> dict[str, str]:
    return {key.lower(): str(value).lower() for key, value in settings.items()}


def _holders(stack: Stack) -> Iterator[tuple[Scope, dict[str, tuple[KeyPath, str]]]]:
    """The cluster, each partition, NodeSet and QOS, with each setting's place and value by its lower-case key."""
    in_force = profiles.cgroup_settings(stack) | slurm.in_force(stack)
    yield "cluster", {key.lower(): (place_of(stack, key), value) for key, value in in_force.items()}
    for name, args in stack.partitions.items():
        given = partitions.settings(args)
        yield "partition", {key.lower(): (("partitions", name, *field), value) for field, key, value in given}
    for index, text in enumerate(stack.cluster.slurm_conf_lines):
        for pairs in (line.pairs for line in parsing.lines(text) if line.text.lower().startswith("partitionname")):
            yield "partition", {key.lower(): (("cluster", "slurm_conf_lines", index), value) for key, value in pairs}
    for name, workers in stack.node_sets.items():
        stated = {"RealMemory": sizes.pod_megabytes(stack, workers) or "", **workers.extra}
        yield "node", {key.lower(): (("node_sets", name, "extra", key), str(value)) for key, value in stated.items()}
    for name, qos in stack.qos.items():
        yield "qos", {"preemptmode": (("qos", name, "preempt_mode"), qos.preempt_mode or "")}


def _conflicts(stack: Stack, harm: Harm) -> Problems:
    has_include = any(re.match(r"(?i)\s*include\s", line) for line in stack.cluster.slurm_conf_lines)
    reason, shared = "an included file may set it right" * has_include, dict[str, str]()
    for scope, given in _holders(stack):
        own = _lowered({key: value for key, (_, value) in given.items()})
        shared = shared or own
        for key, applies, problem, remedy in _TABLE.get((scope, harm), ()):
            if own.get(key.lower()) and applies(_Conf(own, shared)):
                path, value = given[key.lower()]
                yield Problem(path, f"{key} is {quoted(value)}, but {problem}", remedy, reason)


@fatal
def conflicting_settings(stack: Stack) -> Problems:
    """Settings that Slurm refuses together, or a value beyond Slurm's bounds."""
    return _conflicts(stack, "stops slurmctld")


@error
def setting_loses_jobs(stack: Stack) -> Problems:
    """A setting under which any later change can cost a job, such as `PrologFlags=DeferBatch`."""
    return _conflicts(stack, "loses jobs")


@error
def ignored_setting(stack: Stack) -> Problems:
    """A setting that Slurm would drop or replace, such as `DefMemPerCPU` beside `DefMemPerNode`."""
    return _conflicts(stack, "is ignored")


@warning
def doubtful_setting(stack: Stack) -> Problems:
    """A setting that Slurm accepts and complains of, or that another setting leaves without effect."""
    return _conflicts(stack, "is doubtful")
