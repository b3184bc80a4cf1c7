import copy

import pytest

from slurm_components.backends import RULES, check_folder
from slurm_components.findings import dotted
from slurm_components.stackfile.folder import read_folder
from tests.rules.static_cases import A_MOUNT, CASES, DBD, KEYS, OLD, SCRIPTS, batch, conf, cpu, mounts, with_files
from tests.support import PLAIN, ROOT, findings, stack


@pytest.mark.parametrize(("rule", "where", "content"), CASES, ids=[f"{rule}:{where}" for rule, where, _ in CASES])
def test_a_rule_fires_alone_and_can_be_suppressed(tmp_path, rule, where, content):
    found = findings(tmp_path, content)
    assert {finding.rule for finding in found} == {rule}
    assert where in [dotted(finding.path) for finding in found]
    assert all(finding.remedy and finding.place.startswith(f"{tmp_path}/stack.yaml:") for finding in found)
    assert "canary" not in str(found)
    silenced = copy.deepcopy(content)
    silenced["cluster"]["suppress"] = [rule]
    assert findings(tmp_path, silenced) == []


def test_every_rule_has_a_case_and_a_description():
    covered = {*(rule for rule, _, _ in CASES), "reserved-for-owner"}  # which test_members.py has
    assert covered == {name for name, rule in RULES.items() if rule.test}
    assert all(rule.description for rule in RULES.values())


@pytest.mark.parametrize(
    "content",
    [
        conf(maxjobcount=1000000, ReturnToService=0, DisableRootJobs="NO", PreemptMode="OFF"),
        conf(PreemptType="preempt/partition_prio", PreemptMode="suspend,gang"),
        batch(max_time="UNLIMITED", default_time="30", over_subscribe="FORCE:4", state="drain"),
        batch(over_subscribe=False, allow_groups="ALL", allow_qos="ALL"),
        batch(DBD, qos="normal", tres_billing_weights="CPU=1.0,Mem=0.25G,GRES/gpu=8"),
        conf(MaxArraySize="4k", MaxJobCount="0x1000", TaskPluginParam="cores,autobind=Threads", MpiDefault="none"),
        stack({"slurm_conf": {"JobSubmitPlugins": "lua"}, "external_config_files": {"policy": "job_submit.lua"}}),
        stack({"accounting": {"slurmdbd_conf": {"PurgeJobAfter": "12month", "PurgeStepAfter": 1}}}),
        with_files({"TaskProlog": "a"}, a="#!/bin/sh", topology_conf="SwitchName=a0\nSwitchName=top Switches=a[0]\n"),
        cpu(container={"volumeMounts": [A_MOUNT]}, pod={"volumes": [{"name": "a", "emptyDir": {}}]}),
        conf(CliFilterPlugins="lua", CliFilterParameters="cli_filter_lua_path=/opt/site/filter.lua"),
        cpu(PLAIN, container={"volumeMounts": [SCRIPTS]}),
        cpu(profile="unprivileged", pin_to_node=True),
        stack(
            {"hooks": {"epilog": '#!/bin/sh\nPGPASSWORD=$(cat /a) A_PASSWORD="$B" password= passwd=/etc/passwd x\n'}}
        ),
        cpu(slurm_version="25.11", replicas=1024),
        cpu({"slurm_conf": {"MaxNodeCount": 2000}}, replicas=2000),
        cpu({"slurm_version": "26.05"}, slurm_version="26.05.3"),
        cpu(OLD, profile="unprivileged", gpus={"mig": "1g.10gb"}),
        mounts(a={"path": "/data"}, b={"path": "/data/inner"}, c={"path": "/etc/slurmish"}),
        stack({"controller": {"external": {"host": "head"}}, **KEYS}, partitions={}),
    ],
)
def test_ordinary_stacks_have_no_finding(tmp_path, content):
    assert findings(tmp_path, content) == []


@pytest.mark.parametrize("name", ["dev", "local", "portable", "prod", "staging"])
def test_the_examples_have_no_finding(name):
    assert check_folder(read_folder(ROOT / "stacks" / name)) == []


@pytest.mark.parametrize(
    ("key", "content"),
    [
        ("HealthCheckTimeout", cpu({"slurm_conf": {"HealthCheckTimeout": 5}}, slurm_version="25.11")),
        ("CgroupJobIdPaths", cpu({"cgroup_conf": {"CgroupJobIdPaths": "yes"}}, image="own/slurm:slurmd-25.11.6")),
        ("SuspendTime", cpu(OLD, extra={"SuspendTime": 5})),
        ("DisableRollups", stack(OLD | {"accounting": {"slurmdbd_conf": {"DisableRollups": "yes"}}})),
    ],
)
def test_a_key_of_a_newer_slurm_is_unknown_while_a_daemon_that_reads_it_is_older(tmp_path, key, content):
    [finding] = findings(tmp_path, content)
    assert finding.problem.startswith("Slurm 25.11")
    assert finding.problem.endswith(f"has no key {key!r}")


def test_an_older_worker_does_not_hold_back_slurmdbds_keys(tmp_path):
    content = cpu({"accounting": {"slurmdbd_conf": {"DisableRollups": "yes"}}}, slurm_version="25.11")
    assert findings(tmp_path, content) == []


def test_a_plugin_that_the_sites_own_image_may_have_is_only_a_warning(tmp_path):
    content = stack({"slurm_conf": {"JobSubmitPlugins": "site"}, "controller": {"image": "own/slurmctld:26.05"}})
    assert [(each.rule, each.severity) for each in findings(tmp_path, content)] == [("unknown-plugin", "warning")]


def test_a_member_suppresses_only_for_itself(tmp_path):
    content = stack(node_sets={"a": {"cpus": 1, "suppress": "too-few-cpus"}, "b": {"cpus": 1}})
    assert [finding.path for finding in findings(tmp_path, content)] == [("node_sets", "b", "cpus")]


def test_a_misspelt_rule_or_setting_gets_its_nearest_match(tmp_path):
    found = findings(tmp_path, stack({"suppress": ["too-few-cpu"], "slurm_conf": {"MaxJobCnt": 1}}))
    assert [finding.remedy for finding in found] == ["Did you mean 'too-few-cpus'?", "Did you mean 'MaxJobCount'?"]
