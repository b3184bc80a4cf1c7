"""What Slurm accepts as the value of a key."""

import re

from slurm_components.findings import suggest
from slurm_components.slurmconf import syntax
from slurm_components.slurmconf.keys import Key

_LEVELS = "quiet fatal error info verbose debug debug2 debug3 debug4 debug5 0 1 2 3 4 5 6 7 8 9"
_SHARING = "NO EXCLUSIVE YES FORCE"
_LIMITS = "ALL NONE AS CORE CPU DATA FSIZE MEMLOCK NOFILE NPROC RSS STACK"

_ONE_OF = {
    "CgroupPlugin": "autodetect cgroup/v1 cgroup/v2 disabled",
    "DebugLevel": _LEVELS,
    "DebugLevelSyslog": _LEVELS,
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
}

_SOME_OF = {
    "AccountingStorageEnforce": "1 2 all associations limits nojobs nosteps qos safe wckeys",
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
    "PropagateResourceLimits": _LIMITS,
    "PropagateResourceLimitsExcept": _LIMITS,
    "SelectTypeParameters": """
        CR_Core CR_Core_Memory CR_CORE_DEFAULT_DIST_BLOCK CR_CPU CR_CPU_Memory CR_LLN CR_Memory
        CR_NO_DIST_TOPO_BLOCK CR_ONE_TASK_PER_CORE CR_Pack_Nodes CR_Socket CR_Socket_Memory ENFORCE_BINDING_GRES
        LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES
    """,
    "TaskPlugin": "affinity cgroup none task/affinity task/cgroup task/none",
    "TaskPluginParam": """
        Autobind=Cores Autobind=None Autobind=Sockets Autobind=Threads Cores None OOMKillStep SlurmdOffSpec
        SlurmdSpecOverride Sockets Threads Verbose
    """,
}

# Slurm looks for these words in the value, and passes over any other.
_WORDS = {
    "AccountingStoreFlags": "job_comment job_env job_extra job_script no_stdio",
    "CpuBind": "core ldom none off socket thread verbose",
    "CpuFreqGovernors": "Conservative OnDemand Performance PowerSave SchedUtil UserSpace",
    "HealthCheckNodeState": "ALLOC ANY CYCLE IDLE MIXED NONDRAINED_IDLE REBOOT_ONLY START_ONLY",
    "JobAcctGatherParams": "DisableGPUAcct no_file_cache NoShared OverMemoryKill UsePSS",
    "LogTimeFormat": "clock iso8601 iso8601_ms rfc3339 rfc5424 rfc5424_ms short thread_id",
    "PriorityFlags": """
        ACCRUE_ALWAYS CALCULATE_RUNNING DEPTH_OBLIVIOUS INCR_ONLY MAX_TRES MAX_TRES_GRES NO_FAIR_TREE NO_NORMAL_ALL
        NO_NORMAL_ASSOC NO_NORMAL_PART NO_NORMAL_QOS NO_NORMAL_TRES SMALL_RELATIVE_TO_TIME
    """,
    "PrivateData": "account all event job node partition reservation usage user",
    "ReconfigFlags": "KeepPartInfo KeepPartState KeepPowerSaveSettings",
}

_TIME = "Write minutes, hours:minutes:seconds or days-hours:minutes:seconds, such as 60, 01:00:00 or 2-00:00:00."
# As C's strtof reads it, or one of Slurm's words for no limit.
_FLOAT = r"(?i)\+?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,2})?|0x[0-9a-f]+)|UNLIMITED|INFINITE"
_AT_LEAST_ONE = ("FirstJobId", "MaxJobCount", "MaxNodeCount")


def is_octal(value: str) -> bool:
    return bool(re.fullmatch(r"0[0-7]+", value))


def number_in(value: str) -> int | None:
    """As Slurm reads it. None for no number, for `UNLIMITED`, and for one with a leading zero."""
    match = re.fullmatch(r"(?i)\+?(0|[1-9][0-9]{0,19}|0x[0-9a-f]{1,16})(k?)", value)
    return int(match[1], 0) * (1024 if match[2] else 1) if match else None


def _number(key: Key, value: str) -> str | None:
    low, high = int(key.name in _AT_LEAST_ONE), 2 ** int(key.kind.removeprefix("uint")) - 1
    if value.upper() in ("UNLIMITED", "INFINITE") and not low:
        return None
    if is_octal(value):
        return "Drop the leading zero, which makes Slurm read the number as octal."
    number = None if key.kind == "uint16" and value.lower().endswith("k") else number_in(value)
    if number is not None and low <= number <= high:
        return None
    return f"Write a whole number from {low} to {high}{', in megabytes' if 'Mem' in key.name else ''}."


def _choice(value: str, choices: list[str]) -> str | None:
    # Plugins are file names, so their case counts.
    if value in choices or ("/" not in value and value.lower() in map(str.lower, choices)):
        return None
    return suggest(value, choices)


def ignored_word(key: Key, value: str) -> tuple[str, str] | None:
    """An item of the value that Slurm would pass over, and a remedy."""
    words = _WORDS.get(key.name, "").split()
    for item in value.split(",") if words and value.lower() != "none" else ():
        if f"NO_{item.upper()}" in words:
            return item, f"Remove it: that is Slurm's default, which NO_{item.upper()} turns off."
        if not any(word.lower() in item.lower() for word in words):
            return item, suggest(item, words)
    return None


def _is_age(value: str) -> bool:
    match = re.fullmatch(r"[0-9]+(.*)", value.lower())
    return match is not None and any(unit.startswith(match[1]) for unit in ("hours", "days", "months"))


def is_checked(key: Key) -> bool:
    return key.kind != "text" or key.name in _ONE_OF or key.name == "PreemptMode"


def objection(key: Key, value: str) -> str | None:
    """The remedy, if Slurm would refuse this value."""
    if key.name in ("OverSubscribe", "Shared"):
        value = re.sub(r"(?i)^(YES|FORCE):\d+$", r"\1", value)
    if key.name.startswith("PropagateResourceLimits"):
        value = value.replace("RLIMIT_", "")
    if key.name in _ONE_OF:
        return _choice(value, _ONE_OF[key.name].split())
    if key.name in _SOME_OF:
        items = filter(None, value.split(","))
        return next(filter(None, (_choice(item, _SOME_OF[key.name].split()) for item in items)), None)
    if key.kind.startswith("uint"):
        return _number(key, value)
    accepted, remedy = {
        "text": (True, ""),
        "obsolete": (True, ""),
        "age": (_is_age(value), "Write a number of hours, days or months, such as 12months."),
        "time": (syntax.minutes(value) is not None, _TIME),
        "switch": (
            value.lower() in ("yes", "no", "true", "false", "up", "down", "1", "0"),
            "Write YES or NO.",
        ),
        "float": (re.fullmatch(_FLOAT, value), "Write a number."),
    }[key.kind]
    return None if accepted else remedy
