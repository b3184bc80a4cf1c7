"""For each rule, stacks that deserve it: (rule, where, stack). tests/slurm puts the fatal ones to slurmctld."""

from tests.support import PLAIN, SOPERATOR, stack


def conf(**settings):
    return stack({"slurm_conf": settings})


def batch(cluster=None, **fields):
    return stack(cluster, partitions={"batch": {"node_sets": ["cpu"], "default": True, **fields}})


def cpu(cluster=None, **fields):
    return stack(cluster, node_sets={"cpu": fields})


def mounts(**given):
    return stack({"mounts": {name: {"claim": "data", **fields} for name, fields in given.items()}})


POLICY = {"admission": "policy"}
OLD = {"operator_version": "1.1.2"}
DBD = {"accounting": True}
KEYS = {key: {"secret": "keys", "key": key} for key in ("slurm_key", "jwt_key")}
LIGHT = {"profile": "unprivileged"}
PARTITION = {"node_sets": ["cpu"], "default": True}
LOGIN = {"root_ssh_keys": "ssh-ed25519 AAAAC3Nz root"}
HOME = {"mounts": {"home": {"path": "/home", "size": "1Gi"}}}
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
A_MOUNT = {"name": "a", "mountPath": "/a"}
SCRIPTS = {"name": "slurm-components", "mountPath": "/a"}  # a volume of the library's
LARGE_SCRIPT = "#!/bin/sh\n" + "#" * 2**20
HERE = {"id": "node-group-id-here"}
NOWHERE = {
    "apiVersion": "v1",
    "kind": "PersistentVolume",
    "metadata": {"name": "jail"},
    "spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": []}]}}},
}


def with_files(settings=None, **files):
    given = {name.replace("_conf", ".conf").replace("_yaml", ".yaml"): text for name, text in files.items()}
    return stack({"slurm_conf": settings or {}, "config_files": given})


def with_gres(line, **fields):
    return cpu({"config_files": {"gres.conf": f"{line}\n"}}, **fields)


GRES = "cluster.config_files.gres.conf"
AMD = {"vendor": "amd", "count": 1, "files": ["/dev/dri/renderD128"]}
TOPOLOGY, TREE = "cluster.config_files.topology.conf", "- topology: t\n  cluster_default: true\n  tree:\n    switches:"
SCALED = {"max": 2}
CHECKED = {"hooks": {"health_check": "#!/bin/sh\ntrue\n"}}
EXTERNAL = {"controller": {"external": {"host": "head"}}, **KEYS}


def reserved(**fields):
    return stack(reservations={"a": {"start": "2030-01-31T02:00:00Z", "duration": 60, **fields}})


def account(**fields):
    return stack(DBD, accounts={"a": {"users": "games", **fields}})


def people(cluster=None, groups=None, **users):
    return stack(HOME | (cluster or {}), users=users, groups=groups or {})


def qos(**fields):
    return account() | {"qos": {"a": fields}}


def preempting(mode, **low):
    partitions = {"low": PARTITION | low, "high": {"node_sets": "cpu", "priority_tier": 2}}
    return stack({"slurm_conf": {"PreemptType": "preempt/partition_prio", "PreemptMode": mode}}, partitions=partitions)


def blaming_the_first(rule, *settings):
    return [(rule, f"cluster.slurm_conf.{next(iter(each))}", conf(**each)) for each in settings]


CONFLICTS = [
    *blaming_the_first(
        "conflicting-settings",
        {"PreemptMode": "GANG,WITHIN,REQUEUE", "PreemptType": "preempt/partition_prio"},
        {"PreemptMode": "GANG,PRIORITY,SUSPEND", "PreemptType": "preempt/partition_prio"},
        {"PreemptMode": "OFF,CANCEL", "PreemptType": "preempt/partition_prio"},
        {"PreemptMode": "SUSPEND", "PreemptType": "preempt/qos"},
        {"PreemptMode": "WITHIN"},
        {"PrologFlags": "X11", "ProctrackType": "proctrack/linuxproc"},
        {"SelectTypeParameters": "CR_CPU_Memory,CR_ONE_TASK_PER_CORE"},
        {"JobAcctGatherParams": "UsePSS,NoShared", "JobAcctGatherType": "jobacct_gather/linux"},
        {"LaunchParameters": "enable_nss_slurm,disable_send_gids"},
        {"CommunicationParameters": "DisableIPv4"},
        {"FirstJobId": 2000, "MaxJobId": 1000},
        {"FirstJobId": 67100000},
        {"MaxJobId": 0},
        {"MaxDBDMsgs": 9999},
        {"MaxNodeCount": 65537},
        {"MaxStepCount": 0},
        {"PropagatePrioProcess": 3},
        {"SchedulerParameters": "defer,max_script_size=536870913"},
        {"SchedulerParameters": "max_submit_line_size=2097153"},
        {"MCSParameters": "ondemand"},
        {"MCSPlugin": "mcs/group"},
        {"JobCompType": "jobcomp/script"},
        {"PriorityDecayHalfLife": "0-0"},
        {"PriorityCalcPeriod": 0},
        {"TaskPluginParam": "Cores,Threads"},
        {"TaskPluginParam": "Autobind=Cores,Autobind=Threads"},
        {"TaskPluginParam": "SlurmdOffSpec,SlurmdSpecOverride"},
        {"TaskPluginParam": "OOMKillStep", "TaskPlugin": "task/affinity"},
        {"TaskPluginParam": "SlurmdSpecOverride", "TaskPlugin": "task/affinity"},
    ),
    *blaming_the_first(
        "ignored-setting",
        {"DefMemPerCPU": 1, "DefMemPerNode": 2},
        {"MaxMemPerCPU": 1, "MaxMemPerNode": 2},
        {"PropagateResourceLimits": "NONE", "PropagateResourceLimitsExcept": "STACK"},
        {"SbcastParameters": "Compression=lz4", "BcastParameters": "send_libs"},
        {"EpilogMsgTime": 1000001},
        {"HealthCheckTimeout": 0},
        {"MaxJobId": 2**26},
        {"MinJobAge": 1},
        {"SchedulerTimeSlice": 4},
        {"TreeWidth": 0},
        {"CliFilterPlugins": "none,syslog"},
        {"PreemptMode": "SUSPEND,PRIORITY", "PreemptType": "preempt/partition_prio"},
    ),
    *blaming_the_first(
        "doubtful-setting",
        {"MaxArraySize": 4000002},
        {"MessageTimeout": 101},
        {"PrologFlags": "RunInJob,Serial"},
        {"UnkillableStepTimeout": 299, "MessageTimeout": 60},
        {"UnkillableStepTimeout": 49},
        {"HealthCheckTimeout": 30, "HealthCheckInterval": 30},
        {"HealthCheckProgram": "/usr/bin/true"},
        {"JobAcctGatherParams": "UsePSS"},
        {"MCSParameters": "ondemand", "MCSPlugin": "mcs/none"},
        {"CommunicationParameters": "NoAddrCache"},
        {"PriorityWeightAge": 2**31, "PriorityWeightQOS": 2**31},
        {"PriorityWeightAge": 1, "PriorityType": "priority/basic"},
    ),
    *(
        ("ignored-setting", "partitions.low.preempt_mode", preempting("REQUEUE", preempt_mode=mode))
        for mode in ("SUSPEND", "SUSPEND,GANG", "GANG", "CANCEL,REQUEUE")
    ),
    (
        "ignored-setting",
        "qos.a.preempt_mode",
        qos(preempt_mode="SUSPEND", preempt="normal")
        | {"slurm_conf": {"PreemptType": "preempt/qos", "PreemptMode": "CANCEL"}},
    ),
    ("ignored-setting", "partitions.batch.over_subscribe", batch(over_subscribe="YES:1")),
    ("ignored-setting", "partitions.batch.extra.ExclusiveUser", batch(extra={"ExclusiveUser": 1, "ExclusiveTopo": 1})),
    ("doubtful-setting", "partitions.batch.preempt_mode", batch(preempt_mode="REQUEUE")),
    ("doubtful-setting", "partitions.low.preempt_mode", preempting("SUSPEND,GANG", preempt_mode="SUSPEND,GANG")),
    ("nothing-preempts", "cluster.slurm_conf.PreemptType", preempting("REQUEUE", priority_tier=2)),
    ("nothing-preempts", "cluster.slurm_conf.PreemptType", preempting("REQUEUE", preempt_mode="OFF")),
    (
        "nothing-preempts",
        "cluster.slurm_conf.PreemptType",
        qos() | {"slurm_conf": {"PreemptType": "preempt/qos", "PreemptMode": "CANCEL"}},
    ),
]

CASES = [
    *CONFLICTS,
    (
        "default-cpus-too-many",
        "partitions.batch.def_cpu_per_gpu",
        batch(def_cpu_per_gpu=9) | {"node_sets": {"cpu": {"cpus": 8, "gpus": 1}}},
    ),
    (
        "not-enforced",
        "cluster.slurm_conf.AccountingStorageEnforce",
        qos(max_wall=5) | {"slurm_conf": {"AccountingStorageEnforce": "qos"}},
    ),
    (
        "not-enforced",
        "cluster.slurm_conf.AccountingStorageEnforce",
        account(grp_tres_mins="cpu=9") | {"slurm_conf": {"AccountingStorageEnforce": "limits"}},
    ),
    ("unknown-topology", "partitions.batch.extra.Topology", batch(extra={"Topology": "racks"})),
    ("invalid-topology", "cluster.config_files.topology.yaml", with_files(topology_yaml="")),
    ("invalid-topology", "cluster.config_files.topology.yaml", with_files(topology_yaml="# later\n")),
    ("plugin-lacks-file", "cluster.slurm_conf.NamespaceType", conf(NamespaceType="namespace/linux")),
    *blaming_the_first(
        "missing-program", {"TaskProlog": "/etc/slurm/a"}, {"TaskEpilog": "a"}, {"PrologSlurmctld": "/opt/a"}
    ),
    *blaming_the_first(
        "unwritable-log",
        {"JobCompType": "jobcomp/filetxt"},
        {"JobCompLoc": "/etc/jobs", "JobCompType": "jobcomp/filetxt"},
    ),
    ("owned-setting", "cluster.slurm_conf.AuthAltParameters", conf(AuthAltParameters="jwt_key=/etc/slurm/site.key")),
    (
        "secret-setting",
        "cluster.config_files.acct_gather.conf",
        with_files(acct_gather_conf="ProfileInfluxDBPass=canary"),
    ),
    ("files-too-large", "cluster.hooks.start", stack({"hooks": {"start": LARGE_SCRIPT}})),
    ("files-too-large", "node_sets.cpu.start_hooks", cpu(start_hooks=LARGE_SCRIPT)),
    ("files-too-large", "cluster.hooks.once", stack({"hooks": {"once": LARGE_SCRIPT}})),
    (
        "conflicting-fields",
        "node_sets.cpu.memory",
        cpu(memory="1Gi", extra={"RealMemory": 2000}, suppress="worker-pitfall"),
    ),
    ("worker-pitfall", "node_sets.cpu.resources", cpu(resources={"rdma/ib": 1}, **LIGHT)),
    (
        "ineffective-override",
        "node_sets.cpu.container.lifecycle.preStop",
        cpu(container={"lifecycle": {"preStop": {"httpGet": {"port": 1}}}}),
    ),
    (
        "set-twice",
        "cluster.topology",
        stack({"topology": {"labels": "a"}, "external_config_files": {"a": "topology.conf"}}),
    ),
    ("set-twice", "cluster.topology", stack({"topology": {"switches": {"a": "cpu-[0-1]", "b": "cpu-1"}}})),
    (
        "set-twice",
        "cluster.slurm_conf.HealthCheckInterval",
        stack(CHECKED | {"slurm_conf": {"HealthCheckInterval": 9}}),
    ),
    ("missing-shebang", "cluster.hooks.health_check", stack({"hooks": {"health_check": "check.sh"}})),
    ("unknown-node", "cluster.topology.switches.a", stack({"topology": {"switches": {"a": "cpus-[0-1]"}}})),
    ("unknown-node", "reservations.a.nodes", reserved(nodes="cpu-[0-1]")),
    ("invalid-reservation", "reservations.a.node_count", reserved(node_count=2)),
    ("cannot-back-up", "cluster.backup.restore", stack({"backup": {"restore": "latest"}, "wait": "none"})),
    (
        "unscraped-metrics",
        "cluster.metrics.service_monitor.paths",
        stack({"metrics": {"alerts": True, "service_monitor": {"paths": "/metrics/nodes"}}}),
    ),
    ("unknown-node", "reservations.a.nodes", reserved(nodes="cpu0")),
    ("invalid-reservation", "reservations.a.duration", reserved(duration="1h")),
    ("invalid-reservation", "reservations.a.duration", reserved(duration="2-0", repeat="daily")),
    ("invalid-reservation", "reservations.a.partition", reserved(partition="bach")),
    ("unknown-account", "reservations.a.accounts", reserved(accounts="lab")),
    ("unsupported-by-soperator", "reservations.a", reserved() | {"cluster": stack(SOPERATOR)["cluster"]}),
    (
        "cannot-autoscale",
        "node_sets.spare.autoscale",
        stack(
            node_sets={"cpu": {}, "spare": {"autoscale": SCALED, "suppress": "unused-node-set"}},
            partitions={"batch": {"node_sets": "cpu", "default": True}},
        ),
    ),
    *(
        ("impossible-standby", f"cluster.controller.{place}", stack(PLAIN | {"controller": {"standby": True, **given}}))
        for place, given in {
            "state.access_modes": {},
            "standby": {"state": {"persistent": False}},
            "pod.serviceAccountName": {"state": {"claim": "shared"}, "pod": {"serviceAccountName": "mine"}},
        }.items()
    ),
    ("unsupported-by-operator", "cluster.controller.standby", stack({"controller": {"standby": True}})),
    (
        "cannot-back-up",
        "cluster.backup",
        stack({"backup": True, "controller": {"state": {"access_modes": "ReadWriteOncePod"}}}),
    ),
    ("needs-own-controller", "cluster.backup", stack(EXTERNAL | {"backup": True}, partitions={})),
    ("blocked-traffic", "cluster.network_policy", cpu({"network_policy": True}, host_network=True)),
    ("blocked-traffic", "cluster.network_policy", stack({"network_policy": True, "metrics": True})),
    ("without-effect", "accounts.a.fairshare", account(fairshare=60)),
    ("without-effect", "accounts.a.user_shares", account(user_shares={"games": 2})),
    ("without-effect", "qos.a.priority", qos(priority=1)),
    ("without-effect", "qos.a.preempt", qos(preempt="normal")),
    (
        "inconsistent-account",
        "accounts.a.user_shares.cl",
        account(user_shares={"cl": 2}) | {"slurm_conf": {"PriorityWeightFairshare": 1}},
    ),
    ("unknown-user", "accounts.a.coordinators", account(coordinators="cl")),
    ("invalid-record-setting", "qos.a.extra.MaxJobs", qos(extra={"MaxJobs": 1})),
    ("invalid-record-setting", "qos.a.extra.GraceTime", qos(extra={"GraceTime": 1})),
    ("invalid-record-setting", "accounts.a.extra.MaxJobs", account(extra={"MaxJobs": "1 2"})),
    ("invalid-topology", TOPOLOGY, with_files(topology_conf="# later\n")),
    ("invalid-topology", TOPOLOGY, with_files(topology_conf="SwitchName=a0\nSwitchName=top Switches=a[0-1]\n")),
    ("invalid-topology", TOPOLOGY, with_files(topology_conf="SwitchName=a\nSwitchName=a\n")),
    ("invalid-topology", TOPOLOGY, with_files(topology_conf="SwitchName=a Switches=b\nSwitchName=b Switches=a\n")),
    ("invalid-topology", TOPOLOGY, with_files(topology_conf="SwitchName=a Node=cpu-0\n")),
    ("invalid-topology", TOPOLOGY, with_files(topology_conf="BlockName=a\nBlockName=a\nBlockSizes=1\n")),
    ("invalid-topology", "cluster.config_files.topology.yaml", with_files(topology_yaml=f"{TREE} []\n")),
    (
        "invalid-topology",
        "cluster.config_files.topology.yaml",
        with_files(topology_yaml=f"{TREE} [{{switch: top, children: absent}}]\n"),
    ),
    ("unknown-plugin", "cluster.slurm_conf.JobCompType", conf(JobCompType="jobcomp/filetext")),
    ("unknown-plugin", "cluster.slurm_conf.SwitchType", conf(SwitchType="nvidia_imex")),
    ("unknown-plugin", "cluster.slurm_conf.JobSubmitPlugins", conf(JobSubmitPlugins="logging,throtle")),
    ("unknown-plugin", "cluster.slurm_conf.MpiDefault", conf(MpiDefault="pmi3")),
    ("unknown-plugin", "cluster.slurm_conf.TopologyPlugin", stack(OLD | {"slurm_conf": {"TopologyPlugin": "ring"}})),
    ("plugin-lacks-file", "cluster.slurm_conf.JobSubmitPlugins", conf(JobSubmitPlugins="job_submit/lua")),
    ("plugin-lacks-file", "cluster.slurm_conf.CliFilterPlugins", conf(CliFilterPlugins="lua")),
    ("plugin-lacks-file", "cluster.slurm_conf.TopologyPlugin", conf(TopologyPlugin="topology/block")),
    ("file-lacks-plugin", "cluster.config_files.job_submit.lua", stack({"config_files": {"job_submit.lua": "--"}})),
    ("file-not-on-workers", "cluster.config_files.enroot.conf", with_files(enroot_conf="ENROOT_TEMP_PATH /a")),
    ("file-not-on-workers", "cluster.slurm_conf.TaskProlog", with_files({"TaskProlog": "/etc/slurm/a"}, a="#!")),
    ("file-not-on-workers", "cluster.slurm_conf.RebootProgram", with_files({"RebootProgram": "a"}, a="#!")),
    ("ineffective-setting", "cluster.slurm_conf.PrivateData", conf(PrivateData="jobs,usrs")),
    ("ineffective-setting", "cluster.slurm_conf.GetEnvTimeout", conf(GetEnvTimeout=2)),
    ("ambiguous-time", "partitions.batch.max_time", batch(max_time="24:00")),
    (
        "ambiguous-time",
        "qos.long.max_wall",
        stack(DBD, qos={"long": {"max_wall": "72:00"}}, accounts={"a": {"users": "games"}}),
    ),
    ("image-not-built", "cluster.images.system", stack(OLD | {"images": {"system": "ubuntu26.04"}})),
    ("unknown-volume", "node_sets.cpu.container.volumeMounts[0]", cpu(container={"volumeMounts": [A_MOUNT]})),
    ("unknown-volume", "node_sets.cpu.container.volumeMounts[0]", cpu(PLAIN, container={"volumeMounts": [A_MOUNT]})),
    (
        "unknown-volume",
        "cluster.controller.pod.initContainers[0].volumeMounts[0]",
        stack({"controller": {"pod": {"initContainers": [{"name": "first", "volumeMounts": [A_MOUNT]}]}}}),
    ),
    ("invalid-pod", "node_sets.cpu.container.resources", cpu(container={"resources": {"claims": [{"name": "a"}]}})),
    ("invalid-pod", "node_sets.cpu.pod", cpu(pod={"volumes": [{"name": "a", "emptyDir": {}}] * 2})),
    ("invalid-setting", "cluster.slurm_conf.TaskPluginParam", conf(TaskPluginParam="Core")),
    ("ineffective-setting", "cluster.slurm_conf.ReconfigFlags", conf(ReconfigFlags="KeepPartitions")),
    ("invalid-setting", "cluster.slurm_conf.PropagateResourceLimits", conf(PropagateResourceLimits="MEMLOK")),
    ("invalid-setting", "cluster.slurm_conf.KillWait", conf(KillWait="1k")),
    (
        "unusable-setting",
        "cluster.accounting.slurmdbd_conf.PurgeStepAfter",
        stack({"accounting": {"slurmdbd_conf": {"PurgeStepAfter": "2weeks"}}}),
    ),
    (
        "default-memory-too-large",
        "cluster.slurm_conf.DefMemPerCPU",
        cpu(conf(DefMemPerCPU=2048)["cluster"], memory="1Gi"),
    ),
    ("conflicting-settings", "cluster.slurm_conf.BcastExclude", conf(BcastExclude="/lib,usr")),
    ("conflicting-settings", "cluster.slurm_conf.HealthCheckNodeState", conf(HealthCheckNodeState="START_ONLY,IDLE")),
    ("ignored-setting", "node_sets.cpu.extra.CoreSpecCount", cpu(extra={"CoreSpecCount": 1, "CpuSpecList": 0})),
    ("ignored-setting", "node_sets.cpu.extra.MemSpecLimit", cpu(memory="1Gi", extra={"MemSpecLimit": 1024})),
    (
        "ignored-setting",
        "cluster.slurm_conf_lines[0]",
        stack({"slurm_conf_lines": "PartitionName=a DefMemPerCPU=1 DefMemPerNode=1"}),
    ),
    ("owned-setting", "cluster.slurm_conf_lines[0]", stack({"slurm_conf_lines": "AuthAltParameters=jwt_key=/etc/key"})),
    (
        "default-memory-too-large",
        "partitions.batch.def_mem_per_cpu",
        batch(def_mem_per_cpu="4Gi") | {"node_sets": {"cpu": {"cpus": 8, "memory": "32Gi"}}},
    ),
    *(
        ("secret-setting", "cluster.hooks.epilog.main", stack({"hooks": {"epilog": f"#!/bin/sh\n{line}\n"}}))
        for line in ("curl https://ann:canary@billing.test", "PGPASSWORD=canary psql", "export DB_PASSWORD='canary 1'")
    ),
    ("secret-setting", "cluster.slurm_conf_lines[0]", stack({"slurm_conf_lines": ["JobCompPass=canary"]})),
    ("secret-setting", "cluster.slurm_conf.JobCompLoc", conf(JobCompLoc="https://slurm:canary@search.test/jobs")),
    ("unknown-setting", "cluster.slurm_conf.MaxJobCnt", conf(MaxJobCnt=5)),
    ("unknown-setting", "cluster.slurm_conf.SallocDefaultCommand", conf(SallocDefaultCommand="sh")),
    ("unknown-setting", "partitions.batch.extra.GraceTim", batch(extra={"GraceTim": 5})),
    ("invalid-setting", "partitions.batch.max_time", batch(max_time="1h")),
    ("invalid-setting", "partitions.batch.default_time", batch(default_time="1:2:3:4")),
    ("invalid-setting", "partitions.batch.over_subscribe", batch(over_subscribe="sometimes")),
    ("unusable-setting", "partitions.batch.preempt_mode", batch(preempt_mode="never")),
    ("unusable-setting", "cluster.slurm_conf.KillWait", conf(KillWait="010")),
    ("unusable-setting", "node_sets.cpu.extra.TmpDisk", cpu(extra={"TmpDisk": "1T"})),
    ("invalid-setting", "partitions.batch.extra.RootOnly", batch(extra={"RootOnly": "maybe"})),
    ("invalid-setting", "cluster.slurm_conf.MaxJobCount", conf(MaxJobCount="1e+06")),
    ("invalid-setting", "cluster.slurm_conf.MaxJobCount", conf(MaxJobCount=0)),
    ("invalid-setting", "cluster.slurm_conf.KillWait", conf(KillWait=70000)),
    ("invalid-setting", "cluster.slurm_conf.DebugFlags", conf(DebugFlags="Gres,Backfil")),
    ("invalid-setting", "cluster.slurm_conf.SchedulerType", conf(SchedulerType="sched/backfil")),
    ("invalid-setting", "cluster.slurm_conf.SelectType", conf(SelectType="select/linear")),
    ("invalid-setting", "cluster.slurm_conf.SlurmctldDebug", conf(SlurmctldDebug="loud")),
    ("conflicting-settings", "cluster.slurm_conf.PreemptMode", conf(PreemptMode="REQUEUE")),
    ("conflicting-settings", "cluster.slurm_conf.PreemptType", conf(PreemptType="preempt/partition_prio")),
    (
        "conflicting-settings",
        "cluster.slurm_conf.PreemptMode",
        conf(PreemptType="preempt/partition_prio", PreemptMode="SUSPEND"),
    ),
    (
        "conflicting-settings",
        "cluster.slurm_conf.PreemptMode",
        conf(PreemptType="preempt/partition_prio", PreemptMode="CANCEL,REQUEUE"),
    ),
    ("conflicting-settings", "cluster.slurm_conf.PrologFlags", conf(PrologFlags="NoHold")),
    ("setting-loses-jobs", "cluster.slurm_conf.PrologFlags", conf(PrologFlags="Alloc,deferbatch")),
    ("conflicting-settings", "cluster.slurm_conf.SelectTypeParameters", conf(SelectTypeParameters="CR_LLN")),
    ("conflicting-settings", "cluster.slurm_conf.JobAcctGatherParams", conf(JobAcctGatherParams="OverMemoryKill")),
    ("needs-accounting", "partitions.batch.qos", batch(qos="high")),
    ("needs-accounting", "partitions.batch.allow_qos", batch(allow_qos=["high"])),
    ("needs-accounting", "cluster.slurm_conf.AccountingStorageTRES", conf(AccountingStorageTRES="gres/gpu")),
    ("unknown-node-set", "partitions.batch.node_sets[1]", batch(node_sets=["cpu", "gpu"])),
    ("untracked-resource", "partitions.batch.tres_billing_weights", batch(tres_billing_weights={"GRES/gpu": 8})),
    ("untracked-resource", "partitions.batch.tres_billing_weights", batch(tres_billing_weights={"cpus": 1})),
    ("owned-setting", "cluster.slurm_conf.SlurmctldPort", conf(SlurmctldPort=7000)),
    ("owned-setting", "cluster.slurm_conf.partitionname", conf(partitionname="batch")),
    ("owned-setting", "partitions.batch.extra.Nodes", batch(extra={"Nodes": "ALL"})),
    (
        "reservation-is-over",
        "reservations.past.start",
        stack(reservations={"past": {"start": "2020-01-01T00:00:00Z", "duration": 60}}),
    ),
    ("secret-setting", "cluster.slurm_conf.JobCompPass", conf(JobCompPass="canary")),
    ("duplicate-setting", "partitions.batch.extra.maxtime", batch(max_time=5, extra={"maxtime": 6})),
    ("profile-conflict", "cluster.cgroup_conf.CgroupPlugin", stack({"cgroup_conf": {"CgroupPlugin": "disabled"}})),
    ("profile-conflict", "cluster.slurm_conf.PrologFlags", cpu({"slurm_conf": {"PrologFlags": "X11"}}, **LIGHT)),
    ("lower-cased-setting", "cluster.slurm_conf.AuthAltParameters", conf(AuthAltParameters="userclaimfield=userName")),
    (
        "several-default-partitions",
        "partitions.a.default",
        stack(partitions={"a": PARTITION, "b": {"node_sets": "cpu", "extra": {"default": "yes"}}}),
    ),
    ("no-default-partition", "partitions.batch", batch(default=False)),
    ("empty-partition", "partitions.b.node_sets", stack(partitions={"a": PARTITION, "b": {"node_sets": []}})),
    ("literal-nodes", "partitions.batch.nodes", batch(nodes="big-[0-1]")),
    ("placeholder", "node_sets.cpu.node_selector.pool", cpu(node_selector={"pool": "node-group-id-here"})),
    ("unused-node-set", "node_sets.cpu", stack(partitions={})),
    ("limits-out-of-order", "partitions.batch.default_time", batch(default_time="1-0", max_time="23:00:00")),
    ("limits-out-of-order", "partitions.batch.def_mem_per_cpu", batch(def_mem_per_cpu="2Gi", max_mem_per_cpu=2000)),
    (
        "default-memory-too-large",
        "partitions.batch.def_mem_per_cpu",
        batch(def_mem_per_cpu="8Gi") | {"node_sets": {"cpu": {"memory": "4Gi"}}},
    ),
    ("ignored-setting", "partitions.batch.def_mem_per_cpu", batch(def_mem_per_cpu=1, def_mem_per_node=1)),
    ("groups-unknown-to-controller", "partitions.batch.allow_groups", batch(allow_groups="vision")),
    ("name-too-long", "cluster.name", stack({"name": "a" * 41})),
    ("name-too-long", f"node_sets.{'n' * 42}", stack(node_sets={"n" * 42: {}})),
    ("reserved-name", "partitions.Default", stack(partitions={"Default": PARTITION})),
    ("name-clash", "node_sets.cpu-1", stack(node_sets={"cpu": {}, "cpu-1": {}})),
    ("name-clash", "node_sets.cpu", cpu(node_names="cpu")),
    ("name-clash", "node_sets.cpu.node_names", cpu(node_names="cn[1-2],cn2")),
    ("name-clash", "node_sets.gpu.node_names", stack(node_sets={"cpu": {}, "gpu": {"node_names": "cpu-[4-5]"}})),
    ("too-few-names", "node_sets.cpu.node_names", cpu(node_names="cn[1-2]", replicas=3)),
    ("too-few-names", "node_sets.cpu.node_names", cpu(node_names="cn[1-2]", autoscale={"max": 3})),
    ("gpu-mismatch", "node_sets.cpu.gpus", cpu(gpus={"types": {"a100": 1, "t4": 1}}, **LIGHT)),
    (
        "limits-out-of-order",
        "cluster.partition_defaults.default_time",
        batch({"partition_defaults": {"default_time": 9}}, max_time=5),
    ),
    ("undeclared-user", "users.ada.from_directory", stack(users={"ada": {"from_directory": True}})),
    ("name-clash", "node_sets.gpu", stack(node_sets={"cpu": {}, "gpu": {"object_name": "hpc-worker-cpu"}})),
    ("feature-is-node-set", "node_sets.gpu.features[0]", stack(node_sets={"cpu": {}, "gpu": {"features": ["cpu"]}})),
    ("unknown-slurm-version", "cluster.slurm_version", stack({"slurm_version": "26.50"})),
    ("version-skew", "node_sets.cpu.slurm_version", cpu(OLD, slurm_version="26.05")),
    ("version-skew", "node_sets.cpu.slurm_version", cpu({"slurm_version": "26.05.2"}, slurm_version="26.05.10")),
    ("version-skew", "node_sets.cpu.slurm_version", cpu(slurm_version="24.05")),
    ("version-skew", "node_sets.cpu.image", cpu(OLD, image="own.test:5000/slurmd:26.05-cuda")),
    ("version-skew", "cluster.slurm_version", stack({"slurm_version": "25.05"})),
    ("version-skew", "cluster.controller.image", stack({"controller": {"image": "slurmctld:25.11"}})),
    ("unversioned-image", "node_sets.cpu.image", cpu(image="own.test/worker:latest")),
    (
        "unused-digest",
        "cluster.images.digests.slurmd:25.11",
        stack({"images": {"digests": {"slurmd:25.11": "sha256:" + "0" * 64}}}),
    ),
    ("unsupported-by-operator", "node_sets.cpu.pin_to_node", cpu(OLD, pin_to_node=True)),
    ("unsupported-by-operator", "node_sets.cpu.oversubscribe_node", cpu(OLD, oversubscribe_node=True)),
    ("external-controller", "partitions.batch", stack({"controller": {"external": {"host": "head"}}, **KEYS})),
    ("external-controller", "cluster.slurm_key", stack({"accounting": {"external": {"host": "head"}}})),
    ("known-operator-bug", "cluster.operator_version", stack({"operator_version": "1.2.0"})),
    ("known-operator-bug", "node_sets.cpu.daemon_set", cpu(daemon_set=True)),
    ("too-many-nodes", "node_sets.gpu.replicas", stack(node_sets={"cpu": {}, "gpu": {"replicas": 1024}})),
    ("conflicting-fields", "node_sets.cpu.replicas", cpu(OLD, daemon_set=True, replicas=0)),
    ("too-few-cpus", "node_sets.cpu.cpus", cpu(cpus="500m")),
    ("mig-needs-unprivileged", "node_sets.cpu.gpus.mig", cpu(gpus={"mig": "1g.18gb"})),
    ("gpu-mismatch", "node_sets.cpu.gpus", cpu(gpus={"count": 2, "files": ["/dev/nvidia0"]})),
    ("gpu-mismatch", "node_sets.cpu.gpus", stack(node_sets={"cpu": {"gpus": AMD, "host_network": True}, "other": {}})),
    ("gpu-mismatch", "node_sets.cpu.gpus", cpu(gpus=AMD | {"machines": "gpu-1"})),
    ("undetectable-gpus", "node_sets.cpu.gpus", cpu(gpus={"vendor": "amd", "count": 1})),
    ("invalid-gres-conf", GRES, with_gres("AutoDetect=nvml", gpus=1)),
    ("invalid-gres-conf", GRES, with_gres("AutoDetect=cuda")),
    ("invalid-gres-conf", GRES, with_gres("Name=gpu File=/dev/nvidia0 Typ=a100", gpus=1)),
    ("gres-conf-mismatch", GRES, with_gres("Name=gpu Count=1", gpus=1)),
    ("gres-conf-mismatch", GRES, with_gres("Name=gpu File=/dev/nvidia[0-3]", gpus=8)),
    ("gres-conf-mismatch", GRES, with_gres("Name=gpu File=/dev/nvidia0")),
    ("gres-conf-mismatch", GRES, with_gres("Name=gpu Type=a100 File=/dev/nvidia0", gpus={"type": "h100", "count": 1})),
    ("gres-conf-mismatch", GRES, with_gres("NodeName=gpu-[0-3] Name=gpu File=/dev/nvidia0", gpus=1)),
    ("gres-conf-mismatch", GRES, with_gres("Name=nic Count=1")),
    ("shared-machine", "node_sets.cpu", cpu(replicas=2, **LIGHT)),
    ("shared-machine", "node_sets.cpu.gpus", cpu(replicas=2, gpus=1, cpus=4, oversubscribe_node=True)),
    ("worker-pitfall", "node_sets.cpu.ordinal_padding", cpu(host_network=True, ordinal_padding=2)),
    ("worker-pitfall", "node_sets.cpu.extra", cpu(memory="8Gi", extra={"RealMemory": 8000})),
    ("worker-pitfall", "node_sets.cpu.ssh", cpu(host_network=True, ssh=True)),
    ("worker-pitfall", "node_sets.cpu.ssh", cpu(ssh=True, **LIGHT)),
    ("hidden-mount", "cluster.mounts.a.path", stack({"pyxis": True, "mounts": {"a": {"path": "/tmp", "claim": "a"}}})),
    ("gpus-without-worker", "node_sets.cpu.replicas", cpu(SOPERATOR, gpus=1, replicas=0)),
    ("too-few-cpus", "node_sets.cpu.cpus", cpu(SOPERATOR, gpus=8)),
    ("gpu-mismatch", "node_sets.cpu.resources.nvidia.com/gpu", cpu(resources={"nvidia.com/gpu": 1})),
    ("gpu-mismatch", "node_sets.cpu.extra.Gres", cpu(extra={"Gres": "gpu:2"})),
    (
        "ineffective-override",
        "node_sets.cpu.container.securityContext.privileged",
        cpu(container={"securityContext": {"privileged": False}}),
    ),
    ("ineffective-override", "node_sets.cpu.pod.hostname", cpu(pod={"hostname": "other"})),
    ("ineffective-override", "node_sets.cpu.pod.containers[0]", cpu(pod={"containers": [{"name": "slurmd"}]})),
    ("ineffective-override", "cluster.rest_api.service.port", stack({"rest_api": {"service": {"port": 80}}})),
    ("not-baseline", "node_sets.cpu", cpu({"mounts": {"scratch": {"path": "/scratch", "host_path": "/mnt"}}}, **LIGHT)),
    ("unknown-qos", "partitions.batch.qos", batch(DBD, qos="high")),
    ("unknown-account", "accounts.a.parent", stack(DBD, accounts={"a": {"parent": "b"}})),
    ("inconsistent-account", "accounts.a.parent", stack(DBD, accounts={"a": {"parent": "b"}, "b": {"parent": "a"}})),
    ("no-users", "qos.high", stack(DBD, qos={"high": {}})),
    ("file-clash", "cluster.config_files.slurm.conf", stack({"config_files": {"slurm.conf": "#"}})),
    (
        "file-clash",
        "cluster.external_config_files.topology",
        stack(
            {"config_files": {"topology.conf": "SwitchName=a"}, "external_config_files": {"topology": "topology.conf"}}
        ),
    ),
    ("misnamed-file", "cluster.config_files.topology.yml", stack({"config_files": {"topology.yml": "#"}})),
    ("files-too-large", "cluster.config_files", stack({"config_files": {"big": "#" * 2**20}})),
    ("mount-clash", "cluster.mounts.b.path", mounts(a={"path": "/data"}, b={"path": "/data/"})),
    ("mount-clash", "cluster.mounts.b.path", mounts(a={"path": "/data", "file": "f"}, b={"path": "/data/x"})),
    ("mount-clash", "cluster.mounts.a.path", mounts(a={"path": "/etc/slurm/extra"})),
    (
        "mount-clash",
        "node_sets.cpu.mounts.b.path",
        cpu({"mounts": {"a": {"path": "/d", "claim": "a"}}}, mounts={"b": {"path": "/d", "claim": "b"}}),
    ),
    ("missing-shebang", "cluster.hooks.prolog.main", stack({"hooks": {"prolog": "scripts/prolog.sh"}})),
    ("missing-shebang", "cluster.hooks.once", stack({"hooks": {"once": "#!/bin/sh echo folded"}})),
    ("partial-pyxis", "node_sets.cpu.image", cpu(image="own.test/slurmd-pyxis:26.05")),
    ("placeholder", "cluster.controller.node_selector.id", stack(SOPERATOR | {"controller": {"node_selector": HERE}})),
    ("matches-no-node", "cluster.extra_objects[0].spec.nodeAffinity", stack({"extra_objects": [NOWHERE]})),
    ("unsupported-by-operator", "cluster.soperator", stack({"soperator": {"cgroup_version": "v1"}})),
    ("unsupported-by-soperator", "node_sets.cpu.profile", cpu(SOPERATOR, **LIGHT)),
    ("unsupported-by-soperator", "node_sets.cpu.daemon_set", cpu(SOPERATOR, daemon_set=True)),
    ("unsupported-by-soperator", "node_sets.cpu.gpus.mig", cpu(SOPERATOR, gpus={"mig": "1g.18gb"})),
    ("unsupported-by-soperator", "node_sets.cpu.pod.hostPID", cpu(SOPERATOR, pod={"hostPID": True})),
    ("unsupported-by-soperator", "login_sets.b", stack(SOPERATOR, login_sets={"a": LOGIN, "b": LOGIN})),
    (
        "unsupported-by-soperator",
        "login_sets.a.service",
        stack(SOPERATOR, login_sets={"a": LOGIN | {"service": "ClusterIP"}}),
    ),
    ("unsupported-by-soperator", "cluster.accounting", stack(SOPERATOR | {"accounting": False})),
    ("unsupported-by-soperator", "cluster.slurm_version", stack(SOPERATOR | {"slurm_version": "26.05"})),
    ("unsupported-by-soperator", "cluster.images.pull_secrets", stack(SOPERATOR | {"images": {"pull_secrets": "a"}})),
    (
        "unknown-volume",
        "node_sets.cpu.container.volumeMounts[0]",
        cpu(SOPERATOR, container={"volumeMounts": [{"name": "a", "mountPath": "/a"}]}),
    ),
    ("reserved-name", "node_sets.login", stack(SOPERATOR, node_sets={"login": {}})),
    ("erases-jail", "cluster.keep_on_destroy", stack(SOPERATOR | {"keep_on_destroy": False})),
    ("erases-jail", "cluster.soperator.jail.claim", stack(SOPERATOR | {"soperator": {"jail": {"claim": "data"}}})),
    (
        "erases-jail",
        "cluster.soperator.maintenance",
        stack(SOPERATOR | {"soperator": {"maintenance": "downscaleAndOverwritePopulateJail"}}),
    ),
    ("needs-operator", "node_sets.cpu.pin_to_node", cpu(PLAIN, pin_to_node=True)),
    ("needs-operator", "node_sets.cpu.pin_to_node", cpu({"admission": "none"}, pin_to_node=True, **LIGHT)),
    ("needs-operator", "node_sets.cpu.protect_jobs", cpu(PLAIN, protect_jobs=False)),
    (
        "needs-operator",
        "node_sets.cpu.update_strategy.start_time",
        cpu(PLAIN, update_strategy={"type": "scheduled", "start_time": "2030-01-31T02:00:00Z"}),
    ),
    (
        "needs-operator",
        "node_sets.cpu.volume_claims",
        cpu(PLAIN, daemon_set=True, volume_claims={"a": {"volumeMode": "Block"}}),
    ),
    ("needs-operator", "cluster.hooks.config_maps", stack(PLAIN | {"hooks": {"config_maps": {"prolog": "theirs"}}})),
    ("needs-operator", "cluster.admission", stack(PLAIN | {"admission": "kyverno"})),
    ("needs-operator", "cluster.soperator", stack(PLAIN | {"soperator": {"cgroup_version": "v1"}})),
    (
        "needs-operator",
        "cluster.rest_api.token.lifetime",
        stack(PLAIN | {"rest_api": {"token": {"user": "a", "lifetime": "30s"}}}),
    ),
    ("mig-needs-unprivileged", "node_sets.cpu.gpus.mig", cpu(PLAIN, gpus={"mig": "1g.18gb"})),
    (
        "ineffective-override",
        "node_sets.cpu.container.securityContext",
        cpu(POLICY, container={"securityContext": {"runAsUser": 0}}, **LIGHT),
    ),
    ("name-too-long", f"node_sets.{'n' * 50}", stack(SOPERATOR, node_sets={"n" * 50: {}})),
    ("no-way-to-log-in", "login_sets.main", stack(login_sets={"main": {}})),
    ("duplicate-id", "users.b.uid", people(a={"uid": 2001}, b={"uid": 2001})),
    ("duplicate-id", "groups.g.gid", people(groups={"g": 2001}, a={"uid": 2001})),
    ("taken-name", "users.slurm", people(slurm={"uid": 2001})),
    ("taken-name", "groups.sudo", people(groups={"sudo": 3001})),
    ("taken-name", "groups.a", people(groups={"a": 3001}, a={"uid": 2001})),
    ("unknown-group", "users.a.groups", people(a={"uid": 2001, "groups": "g"})),
    ("unknown-group", "users.a.primary_group", people(a={"uid": 2001, "primary_group": "g"})),
    ("unknown-account", "users.a.default_account", people(DBD, a={"uid": 2001, "default_account": "lab"})),
    ("undeclared-user", "accounts.a.users", account(users="stranger") | {"login_sets": {"main": LOGIN}}),
    ("undeclared-user", "reservations.a.users", reserved(users="stranger")),
    ("needs-account", "users.a.max_jobs", people(a={"uid": 2001, "max_jobs": 0})),
    ("cannot-submit", "users.a", people(DBD, a={"uid": 2001}) | {"accounts": {"lab": {"users": "games"}}}),
    ("homes-not-kept", "users.a", people({"homes": "/people"}, a={"uid": 2001})),
    (
        "own-keys-command",
        "login_sets.main.sshd_config",
        people(a={"uid": 2001, "ssh_keys": SSH_KEY})
        | {"login_sets": {"main": {"sshd_config": "authorizedkeyscommand=/a"}}},
    ),
    (
        "claim-declared-twice",
        "cluster.mounts.b",
        mounts(a={"path": "/a", "size": "1Gi"}, b={"path": "/b", "size": "2Gi"}),
    ),
    ("unsupported-by-soperator", "users.a", people(SOPERATOR, a={"uid": 2001})),
]
