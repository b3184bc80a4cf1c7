"""What is rendered where a stack says nothing, and that it yields where the stack speaks."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slurm_components.slurmconf import sizes
from tests.rules.static_cases import DBD, LOGIN, cpu
from tests.support import PLAIN, SOPERATOR, findings, rendered, stack


def slurm_conf(folder, content):
    content["cluster"] |= PLAIN
    return rendered(folder, content)["ConfigMap", "hpc-config"]["data"]["slurm.conf"].splitlines()


def partition(folder, node_sets, cluster=None, **fields):
    content = stack(cluster, node_sets=node_sets, partitions={"batch": {"node_sets": list(node_sets), **fields}})
    [line] = [line for line in slurm_conf(folder, content) if line.startswith("PartitionName=batch")]
    return dict(pair.split("=", 1) for pair in line.split()[2:])


@pytest.mark.parametrize(
    ("cluster", "seconds"),
    [
        ({}, 60),
        ({"controller": {"standby": True, "state": {"access_modes": "ReadWriteMany"}}}, 30),
        ({"slurm_conf": {"MessageTimeout": 15}}, 15),
        ({"slurm_conf": {"UnkillableStepTimeout": 900}}, 60),
    ],
)
def test_commands_outlast_a_restart(tmp_path, cluster, seconds):
    assert f"MessageTimeout={seconds}" in slurm_conf(tmp_path, stack(cluster))
    assert findings(tmp_path, stack(PLAIN | cluster)) == []


def test_a_short_wait_for_unkillable_steps_does_not_shorten_that_for_slurmctld(tmp_path):
    cluster = {"slurm_conf": {"UnkillableStepTimeout": 60}}
    assert "MessageTimeout=60" in slurm_conf(tmp_path, stack(cluster))
    assert [each.rule for each in findings(tmp_path, stack(PLAIN | cluster))] == ["doubtful-setting"]


SMALL, LARGE = {"cpus": 8, "memory": "32Gi"}, {"cpus": 64, "memory": "1024Gi", "gpus": 4}


@pytest.mark.parametrize(
    ("node_sets", "cluster", "fields", "expected"),
    [
        ({"a": SMALL}, {}, {}, {"DefMemPerCPU": "4000"}),
        ({"a": SMALL, "b": LARGE}, {}, {}, {"DefMemPerCPU": "4000"}),
        ({"a": {}}, {}, {}, {}),
        ({"a": {"memory": "1Gi"}}, {}, {}, {"DefMemPerCPU": "192"}),
        ({"a": SMALL}, {}, {"def_mem_per_node": 5}, {"DefMemPerNode": "5"}),
        ({"a": SMALL}, {"slurm_conf": {"DefMemPerCPU": 5}}, {}, {}),
        ({"a": SMALL}, {"slurm_conf_lines": "PartitionName=DEFAULT DefMemPerCPU=5"}, {}, {}),
        ({"a": SMALL}, {"slurm_conf": {"MaxMemPerCPU": 2000}}, {}, {"DefMemPerCPU": "2000"}),
        ({"a": SMALL}, {"slurm_conf": {"SelectTypeParameters": "CR_Core"}}, {}, {}),
        ({"a": SMALL}, {}, {"over_subscribe": "EXCLUSIVE"}, {"OverSubscribe": "EXCLUSIVE", "DefMemPerNode": "0"}),
    ],
)
def test_a_job_gets_its_cpus_share_of_the_leanest_worker(tmp_path, node_sets, cluster, fields, expected):
    assert partition(tmp_path, node_sets, cluster, **fields) == expected


@given(st.integers(4, 2**24))
def test_a_worker_keeps_some_memory_and_offers_most(megabytes):
    assert 0 < sizes.reserve(megabytes) <= min(megabytes // 4, 4096)


@pytest.mark.parametrize(
    ("node_sets", "fields", "weights"),
    [
        ({"a": SMALL}, {}, None),
        ({"a": SMALL, "b": LARGE}, {}, "CPU=1,GRES/gpu=16"),
        ({"a": {"gpus": 1}}, {}, "CPU=1,GRES/gpu=8"),
        ({"b": LARGE}, {"tres_billing_weights": {"CPU": 2}}, "CPU=2"),
    ],
)
def test_a_gpu_is_billed_as_the_cpus_that_go_with_it(tmp_path, node_sets, fields, weights):
    assert partition(tmp_path, node_sets, DBD, **fields).get("TRESBillingWeights") == weights


@pytest.mark.parametrize(
    ("qos", "fields", "default"),
    [
        ({"grp_tres_mins": "cpu=9000"}, {"max_time": 60}, "60"),
        ({"grp_tres_mins": "cpu=9000"}, {"max_time": 60, "default_time": 5}, "5"),
        ({"grp_tres_mins": "cpu=9000"}, {}, None),
        ({"max_wall": 61}, {"max_time": 60}, "60"),
        ({"max_wall": 59, "grp_tres_mins": "cpu=9000"}, {"max_time": 60}, None),
    ],
)
def test_a_job_that_names_no_time_gets_no_more_than_its_partition_allows(tmp_path, qos, fields, default):
    content = stack(DBD, qos={"normal": qos}, partitions={"batch": {"node_sets": "cpu", **fields}})
    [line] = [line for line in slurm_conf(tmp_path, content) if line.startswith("PartitionName")]
    assert dict(pair.split("=", 1) for pair in line.split()).get("DefaultTime") == default


def test_slurm_knows_of_the_workers_that_an_autoscaler_may_add(tmp_path):
    lines = slurm_conf(tmp_path, cpu(autoscaled=True, features="fast", **LARGE))
    assert "MaxNodeCount=1088" in lines
    assert "NodeName=cpu_spare[0-63] State=FUTURE CPUs=64 RealMemory=1044480 Features=cpu,fast Gres=gpu:4" in lines


def test_a_nodes_own_gres_joins_its_gpus(tmp_path):
    content = cpu({"slurm_conf": {"GresTypes": "shard"}}, gpus=2, extra={"Gres": "shard:8"})
    settings = rendered(tmp_path, content)["NodeSet", "hpc-worker-cpu"]["spec"]["extraConf"].split()
    assert [each for each in settings if each.startswith("Gres=")] == ["Gres=gpu:2,shard:8"]


def test_the_stacks_gres_conf_decides_how_gpus_are_found(tmp_path):
    own = {"config_files": {"gres.conf": "AutoDetect=off\nName=gpu File=/dev/dri/renderD128\n"}}
    assert "AutoDetect=rsmi" in str(rendered(tmp_path, cpu(gpus={"vendor": "amd"})))
    assert "AutoDetect=rsmi" not in str(rendered(tmp_path, cpu(own, gpus={"vendor": "amd"})))


FILTERED = {"externalTrafficPolicy": "Local", "loadBalancerSourceRanges": ["10.0.0.0/8"]}


@pytest.mark.parametrize(
    ("service", "expected"),
    [
        (None, {"type": "ClusterIP"}),
        ({"port": 2222}, {"type": "ClusterIP"}),
        ("LoadBalancer", {"type": "LoadBalancer", **FILTERED}),
        (
            {"annotations": {"service.beta.kubernetes.io/aws-load-balancer-type": "nlb"}},
            {"type": "LoadBalancer", **FILTERED},
        ),
        ({"node_port": 30022}, {"type": "NodePort", "externalTrafficPolicy": "Local"}),
    ],
)
@pytest.mark.parametrize("back_end", [PLAIN, {}])
def test_a_login_is_open_only_on_request_and_then_only_to_ssh_from(tmp_path, back_end, service, expected):
    cluster = back_end | {"network_policy": {"ssh_from": "10.0.0.0/8"}}
    objects = rendered(tmp_path, stack(cluster, login_sets={"main": LOGIN | {"service": service}}))
    name = "hpc-login-main"
    spec = objects["Service", name]["spec"] if back_end else objects["LoginSet", name]["spec"]["service"]["spec"]
    assert {key: spec[key] for key in ("type", *FILTERED) if key in spec} == expected


@pytest.mark.parametrize(("service", "is_closed"), [(None, True), ("NodePort", False), ("LoadBalancer", False)])
def test_on_soperator_nothing_answers_behind_a_port_that_nobody_asked_for(tmp_path, service, is_closed):
    objects = rendered(tmp_path, stack(SOPERATOR, login_sets={"main": LOGIN | {"service": service}}))
    login = objects["SlurmCluster", "hpc"]["spec"]["slurmNodes"]["login"]
    assert ("-o ListenAddress=127.0.0.1" in "".join(login["sshd"].get("command", []))) == is_closed
    assert login["sshdServiceType"] == (service or "NodePort")


def test_a_users_line_of_sshd_config_replaces_ours(tmp_path):
    objects = rendered(tmp_path, stack(PLAIN, login_sets={"main": LOGIN | {"sshd_config": "usepam no\n"}}))
    [config] = [item["data"]["sshd_config"] for item in objects.values() if "sshd_config" in item.get("data", ())]
    assert [line for line in config.splitlines() if "usepam" in line.lower()] == ["usepam no"]


def test_a_users_lifecycle_hook_runs_after_ours(tmp_path):
    hooks = {"preStop": {"exec": {"command": ["say", "it's over"]}}}
    pod = rendered(tmp_path, cpu(PLAIN, container={"lifecycle": hooks}))["StatefulSet", "hpc-worker-cpu"]["spec"][
        "template"
    ]
    _, _, script, _, *theirs = pod["spec"]["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    assert script.endswith('leave.sh || exit\nexec "$@"')
    assert theirs == ["say", "it's over"]


def test_a_backup_has_slurmctlds_selinux_level(tmp_path):
    objects = rendered(tmp_path, stack(PLAIN | {"backup": True}))
    controller = objects["StatefulSet", "hpc-controller"]["spec"]
    backup = objects["CronJob", "hpc-backup"]["spec"]["jobTemplate"]["spec"]
    levels = [each["template"]["spec"]["securityContext"]["seLinuxOptions"]["level"] for each in (controller, backup)]
    assert levels == ["s0:c401,c402"] * 2


def test_a_hundred_thousand_users_fit(tmp_path):
    accounts = {f"group{a}": {"users": [f"user{a}-{u}" for u in range(20)]} for a in range(5000)}
    objects = rendered(
        tmp_path, json.dumps(stack(PLAIN | DBD | {"sssd": {"conf": {"config": "sssd"}}}, accounts=accounts))
    )
    texts = [
        "".join(item["data"].values())
        for (kind, name), item in objects.items()
        if kind == "ConfigMap" and "records" in name
    ]
    assert max(map(len, texts)) < 2**20
    assert "".join(texts).count('"user4') == 1111 * 20


@pytest.mark.parametrize(
    ("content", "hint", "misleading"),
    [
        (stack({"slurm_conf": {"PriorityFlags": "FAIR_TREE"}}), "default", "NO_FAIR_TREE'?"),
        (stack({"slurm_conf": {"FastSchedule": 1}}), "", "Did you mean"),
        (stack({"slurm_conf": {"CheckpointType": "none"}}), "", "Did you mean"),
        *(
            (stack({"slurm_conf": {key: 1}}), "manual", "Did you mean")
            for key in ("MaxMemPerGPU", "PriorityWeightGPU", "SlurmctldLogLevel")
        ),
        (cpu(extra={"GPUs": 4}), "gpus", "CPUs"),
    ],
)
def test_a_hint_does_not_mislead(tmp_path, content, hint, misleading):
    [finding] = findings(tmp_path, content)
    assert hint in finding.remedy
    assert misleading not in finding.remedy


def test_the_schedulers_log_has_the_file_without_which_slurmctld_stops(tmp_path):
    assert "SlurmSchedLogFile=/proc/1/fd/1" in slurm_conf(tmp_path, stack({"slurm_conf": {"SlurmSchedLogLevel": 1}}))
