"""What Slurm accepts as the value of a key."""

import re

from slurm_components.findings import suggest
from slurm_components.slurmconf import syntax
from slurm_components.slurmconf.keys import Key

_LEVELS = "quiet fatal error info verbose debug debug2 debug3 debug4 debug5 0 1 2 3 4 5 6 7 8 9"
_SHARING = "NO EXCLUSIVE YES FORCE"

_ONE_OF = {
    "CgroupPlugin": "autodetect cgroup/v1 cgroup/v2 disabled",
    "EnforcePartLimits": "ALL ANY NO YES UP DOWN TRUE FALSE 0 1",
    "Exclusive": "NO NODE USER TOPO",
    "JobAcctGatherType": "jobacct_gather/cgroup jobacct_gather/linux jobacct_gather/none",
    "OverSubscribe": _SHARING,
    "PreemptType": "preempt/none preempt/partition_prio preempt/qos",
    "PriorityType": "priority/basic priority/multifactor",
    "PriorityUsageResetPeriod": "NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY",
    "ProctrackType": "proctrack/cgroup proctrack/linuxproc proctrack/pgid",
    "SchedulerType": "sched/backfill sched/builtin",
    "SelectType": "select/cons_tres",  # the only one that takes nodes as they register
    "Shared": _SHARING,
    "SlurmctldDebug": _LEVELS,
    "SlurmctldSyslogDebug": _LEVELS,
    "SlurmdDebug": _LEVELS,
    "SlurmdSyslogDebug": _LEVELS,
    "State": "UP DOWN DRAIN INACTIVE",
    "TopologyPlugin": "topology/block topology/default topology/flat topology/ring topology/torus3d topology/tree",
}

_SOME_OF = {
    "AccountingStorageEnforce": "0 1 2 all associations limits nojobs none nosteps qos safe tres wckeys",
    "DebugFlags": """
        Accrue Agent AuditRPCs AuditTLS Backfill BackfillMap BurstBuffer Cgroup ConMgr CPU_Bind CpuFrequency
        Data DBD_Agent DB_Archive DB_Assoc DB_Event DB_Job DB_QOS DB_Query DB_Reservation DB_Resource DB_Step
        DB_TRES DB_Usage DB_WCKey Dependency Elasticsearch Energy Federation Gang GLOB_SILENCE Gres Hetjob
        Interconnect JAG JobAccountGather JobComp JobContainer License Metrics MPI Namespace Net NetRaw Network
        NetworkRaw NO_CONF_HASH NodeFeatures Power PowerSave Priority Profile Protocol Reservation Route Sack
        Script SelectType Steps Switch Task Thread Threads TLS TraceJobs Trigger Triggers WorkQ WorkQueue
    """,
    "PreemptMode": "OFF CANCEL CLUSTER GANG ON PRIORITY REQUEUE SUSPEND WITHIN",
    "PrologFlags": "Alloc Contain DeferBatch ForceRequeueOnFail NoHold None RunInJob Serial X11",
    "SelectTypeParameters": """
        CR_Core CR_Core_Memory CR_CORE_DEFAULT_DIST_BLOCK CR_CPU CR_CPU_Memory CR_LLN CR_Memory
        CR_NO_DIST_TOPO_BLOCK CR_ONE_TASK_PER_CORE CR_Pack_Nodes CR_Socket CR_Socket_Memory ENFORCE_BINDING_GRES
        LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES
    """,
    "TaskPlugin": "affinity cgroup none task/affinity task/cgroup task/none",
}

_TIME = "Write minutes, hours:minutes:seconds or days-hours:minutes:seconds, such as 60, 01:00:00 or 2-00:00:00."
_AT_LEAST_ONE = ("FirstJobId", "MaxJobCount", "MaxNodeCount")


def is_octal(value: str) -> bool:
    return bool(re.fullmatch(r"0[0-7]+", value))


def _number(key: Key, value: str) -> str | None:
    low, high = int(key.name in _AT_LEAST_ONE), 2 ** int(key.kind.removeprefix("uint")) - 1
    if value.upper() in ("UNLIMITED", "INFINITE") and not low:
        return None
    if is_octal(value):
        return "Drop the leading zero, which makes Slurm read the number as octal."
    if re.fullmatch(r"0|[1-9][0-9]{0,19}", value) and low <= int(value) <= high:
        return None
    return f"Write a whole number from {low} to {high}{', in megabytes' if 'Mem' in key.name else ''}."


def _choice(value: str, choices: list[str]) -> str | None:
    # Plugins are file names, so their case counts.
    if value in choices or ("/" not in value and value.lower() in map(str.lower, choices)):
        return None
    return suggest(value, choices)


def is_checked(key: Key) -> bool:
    return key.kind != "text" or key.name in _ONE_OF or key.name == "PreemptMode"


def objection(key: Key, value: str) -> str | None:
    """The remedy, if Slurm would refuse this value."""
    if key.name in ("OverSubscribe", "Shared"):
        value = re.sub(r"(?i)^(YES|FORCE):\d+$", r"\1", value)
    if key.name in _ONE_OF:
        return _choice(value, _ONE_OF[key.name].split())
    if key.name in _SOME_OF:
        return next(filter(None, (_choice(item, _SOME_OF[key.name].split()) for item in value.split(","))), None)
    if key.kind.startswith("uint"):
        return _number(key, value)
    accepted, remedy = {
        "text": (True, ""),
        "time": (syntax.minutes(value) is not None, _TIME),
        "switch": (
            value.lower() in ("yes", "no", "true", "false", "up", "down", "1", "0"),
            "Write YES or NO.",
        ),
        "float": (re.fullmatch(r"[0-9]*\.?[0-9]+", value), "Write a number."),
    }[key.kind]
    return None if accepted else remedy
