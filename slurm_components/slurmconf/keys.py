"""The keys that Slurm 26.05 knows, and the kind of value that each takes."""

from typing import NamedTuple


class Key(NamedTuple):
    name: str
    kind: str
    since: str | None = None
    """The first release that has it, if that is later than 25.11."""


Keys = dict[str, Key]
"""By lower-case name, since Slurm ignores case."""


def _table(**kinds: str) -> Keys:
    return {name.lower(): Key(name, kind) for kind, names in kinds.items() for name in names.split()}


SLURM = _table(
    text="""
        AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost
        AccountingStorageHost AccountingStorageParameters AccountingStoragePass AccountingStorageTRES
        AccountingStorageType AccountingStoreFlags AcctGatherEnergyType AcctGatherFilesystemType
        AcctGatherInfinibandType AcctGatherInterconnectType AcctGatherProfileType AuthAltParameters
        AuthAltTypes AuthInfo AuthType BackupAddr BackupController BcastExclude BcastParameters
        BurstBufferParameters BurstBufferType CertgenParameters CertgenType CertmgrParameters CertmgrType
        CliFilterParameters CliFilterPlugins ClusterName CommunicationParameters ControlAddr ControlMachine
        CpuFreqDef CpuFreqGovernors CredType CryptoType DataParserParameters DebugFlags DependencyParameters
        DownNodes EnforcePartLimits Epilog EpilogSlurmctld FederationParameters GpuFreqDef GresTypes
        HashPlugin HealthCheckNodeState HealthCheckProgram HttpParserType InteractiveStepOptions
        JobAcctGatherFrequency JobAcctGatherParams JobAcctGatherType JobCompHost JobCompLoc JobCompParams
        JobCompPass JobCompPassScript JobCompType JobCompUser JobContainerType JobSubmitPlugins
        LaunchParameters LaunchType LicenseParameters Licenses LogTimeFormat MailDomain MailProg
        MCSParameters MCSPlugin MetricsAuthUsers MetricsParameters MetricsType MpiDefault MpiParams
        NamespaceType NodeFeaturesPlugins NodeName NodeSet PartitionName PluginDir PlugStackConfig
        PowerAction PreemptMode PreemptParameters PreemptType PrEpParameters PrEpPlugins PriorityFlags
        PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType
        PriorityUsageResetPeriod PriorityWeightTRES PrivateData ProctrackType Prolog PrologFlags
        PrologSlurmctld PropagateResourceLimits PropagateResourceLimitsExcept RebootProgram ReconfigFlags
        RequeueExit RequeueExitHold ResumeFailProgram ResumeProgram ResvEpilog ResvProlog RoutePlugin
        SbcastParameters SchedulerParameters SchedulerType ScronParameters SelectType SelectTypeParameters
        SlurmctldAddr SlurmctldDebug SlurmctldHost SlurmctldHttpAuthParameters SlurmctldLogFile
        SlurmctldParameters SlurmctldPidFile SlurmctldPort SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg
        SlurmctldSyslogDebug SlurmdDebug SlurmdHttpAuthParameters SlurmdLogFile SlurmdParameters
        SlurmdPidFile SlurmdSpoolDir SlurmdSyslogDebug SlurmdUser SlurmSchedLogFile SlurmUser SrunEpilog
        SrunPortRange SrunProlog StateSaveLocation SuspendExcNodes SuspendExcParts SuspendExcStates
        SuspendProgram SuspendTime SwitchParameters SwitchType TaskEpilog TaskPlugin TaskPluginParam
        TaskProlog TLSParameters TLSType TmpFS TopologyParam TopologyPlugin UnkillableStepProgram
        UrlParserType X11Parameters
    """,
    uint16="""
        AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout EpilogTimeout
        FairShareDampeningFactor GroupUpdateForce GroupUpdateTime HealthCheckInterval HealthCheckTimeout
        InactiveLimit JobFileAppend JobRequeue KillOnBadExit KillWait MaxTasksPerNode MessageTimeout
        OverTimeLimit PrologEpilogTimeout PrologTimeout PropagatePrioProcess ResumeRate ResumeTimeout
        ResvOverRun ReturnToService SchedulerTimeSlice SlurmctldTimeout SlurmdTimeout SlurmSchedLogLevel
        SuspendRate SuspendTimeout TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor WaitTime
    """,
    switch="AllowSpecResourcesUsage DisableRootJobs PriorityFavorSmall TrackWCKey UsePAM",
    uint64="DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
    uint32="""
        EpilogMsgTime FirstJobId JobCompPort KeepAliveTime MaxArraySize MaxBatchRequeue MaxDBDMsgs
        MaxJobCount MaxJobId MaxNodeCount MaxStepCount MinJobAge PriorityWeightAge PriorityWeightAssoc
        PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS SlurmdPort
    """,
    time="PreemptExemptTime PriorityCalcPeriod PriorityDecayHalfLife PriorityMaxAge",
    obsolete="""
        AccountingStorageUser CoreSpecPlugin ExtSensorsFreq ExtSensorsType GetEnvTimeout JobCredentialPrivateKey
        JobCredentialPublicCertificate PowerParameters PowerPlugin
    """,
)

PARTITION = _table(
    text="""
        AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DenyAccounts DenyQos Exclusive Nodes
        OverSubscribe OverTimeLimit PreemptMode QOS SelectTypeParameters Shared State SuspendTime Topology
        TRESBillingWeights
    """,
    uint64="DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
    switch="""
        Default DisableRootJobs ExclusiveTopo ExclusiveUser Hidden LLN PowerDownOnIdle ReqResv RootOnly
    """,
    time="DefaultTime MaxTime",
    uint32="GraceTime MaxCPUsPerNode MaxCPUsPerSocket MaxNodes MinNodes",
    uint16="Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout",
)

NODE = _table(
    text="""
        BcastAddr CpuBind CPUSpecList Feature Features Gres GresConf NodeAddr NodeHostname Parameters Port
        Reason State SuspendTime Topology TRESWeights
    """,
    uint16="""
        Boards CoreSpecCount CoresPerSocket CPUs Procs RestrictedCoresPerGPU Sockets SocketsPerBoard
        ThreadsPerCore
    """,
    uint64="MemSpecLimit RealMemory",
    uint32="TmpDisk Weight",
)

CGROUP = _table(
    switch="""
        CgroupJobIdPaths ConstrainCores ConstrainDevices ConstrainRAMSpace ConstrainSwapSpace
        EnableControllers IgnoreSystemd IgnoreSystemdOnFailure MemoryLimitEnforcement
        SignalChildrenProcesses
    """,
    text="AllowedDevicesFile CgroupMountpoint CgroupPlugin CgroupSlice EnableExtraControllers",
    float="AllowedRAMSpace AllowedSwapSpace MaxRAMPercent MaxSwapPercent MemoryLimitThreshold",
    uint64="MemorySwappiness MinRAMSpace SystemdTimeout",
    obsolete="CgroupAutomount",
)

SLURMDBD = _table(
    switch="""
        AllowNoDefAcct AllResourcesAbsolute ArchiveEvents ArchiveJobEnv ArchiveJobs ArchiveJobScript
        ArchiveResvs ArchiveSteps ArchiveSuspend ArchiveTXN ArchiveUsage DisableArchiveCommands
        DisableCoordDBD DisableRollups TrackSlurmctldDown TrackWCKey
    """,
    text="""
        ArchiveDir ArchiveScript AuthAltParameters AuthAltTypes AuthInfo AuthType CommunicationParameters
        DbdAddr DbdBackupHost DbdHost DebugFlags DebugLevel DebugLevelSyslog DefaultQOS HashPlugin LogFile
        LogTimeFormat MaxQueryTimeRange Parameters PidFile PluginDir PrivateData SlurmUser
        StorageBackupHost StorageHost StorageLoc StorageParameters StoragePass StoragePassScript StorageType
        StorageUser TLSParameters TLSType
    """,
    age="""
        PurgeEventAfter PurgeJobAfter PurgeJobEnvAfter PurgeJobScriptAfter PurgeResvAfter PurgeStepAfter
        PurgeSuspendAfter PurgeTXNAfter PurgeUsageAfter
    """,
    uint16="CommitDelay DbdPort MessageTimeout StoragePort TCPTimeout",
    uint32="""
        JobPurge MaxPurgeLimit PurgeEventMonths PurgeJobMonths PurgeStepMonths PurgeSuspendMonths
        PurgeTXNMonths PurgeUsageMonths StepPurge
    """,
)

_SINCE_26_05 = (
    (CGROUP, "CgroupJobIdPaths"),
    (NODE, "SuspendTime"),
    (PARTITION, "Exclusive"),
    (SLURM, "HealthCheckTimeout LicenseParameters MetricsAuthUsers MetricsParameters PowerAction"),
    (SLURM, "SlurmctldHttpAuthParameters SlurmdHttpAuthParameters"),
    (SLURMDBD, "ArchiveJobEnv ArchiveJobScript DisableRollups PurgeJobEnvAfter PurgeJobScriptAfter"),
)
for _keys, _names in _SINCE_26_05:
    _keys.update({name.lower(): _keys[name.lower()]._replace(since="26.05") for name in _names.split()})

_GONE = "Remove it here too."
REMOVED = {
    **dict.fromkeys(
        """
        CacheGroups CheckpointType ExtSensorsParameters FrontendName JobCheckpointDir Layouts MsgAggregationParams
        SchedulerAuth SchedulerPort SchedulerRootFilter AllowedKmemSpace CgroupReleaseAgentDir ConstrainKmemSpace
        MaxKmemPercent MinKmemSpace
        """.split(),  # noqa: SIM905
        _GONE,
    ),
    **dict.fromkeys(
        ("AccountingStorageLoc", *(f"DefaultStorage{end}" for end in ("Host", "Loc", "Pass", "Port", "Type", "User"))),
        "Use cluster.accounting.",
    ),
    "AccountingStoreJobComment": "Use AccountingStoreFlags: job_comment.",
    "DefMemPerTask": "Use DefMemPerCPU.",
    "FastSchedule": f"{_GONE} For FastSchedule=2, use SlurmdParameters: config_overrides.",
    "JobAcctFrequency": "Use JobAcctGatherFrequency.",
    "JobAcctType": "Use JobAcctGatherType.",
    "MaxMemPerTask": "Use MaxMemPerCPU.",
    "MemLimitEnforce": f"{_GONE} A job that exceeds its memory is ended without it.",
    "SallocDefaultCommand": "Use LaunchParameters: use_interactive_step.",
    "SlurmctldPlugstack": _GONE,
    "TaskAffinity": f"{_GONE} TaskPlugin has task/affinity already.",
}
"""Keys of earlier releases, each with what to do."""

PASSWORDS = ("AccountingStoragePass", "JobCompPass", "ProfileInfluxDBPass", "StoragePass")
