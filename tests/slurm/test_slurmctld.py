"""Real slurmctld judges the rules and the configuration text."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings

from slurm_components.backends import RULES, check_folder, stack_of
from slurm_components.findings import errors
from slurm_components.rules.static.setting_values import objection
from slurm_components.slurmconf import files, keys, slurm, syntax
from tests import slurmctld, strategies
from tests.rules.static_cases import CASES, batch, conf
from tests.support import SOPERATOR, read, stack


def judge(content):
    """The errors that the rules find, whether slurmctld started, and what it then says."""
    with tempfile.TemporaryDirectory() as folder:
        loaded = read(Path(folder), content)
    site = stack_of(loaded.declared)
    return errors(check_folder(loaded)), *slurmctld.start(
        slurm.slurm_conf(site), files.config_files(site) | files.hook_files(site)
    )


FATAL = [pytest.param(content, id=f"{rule}:{where}") for rule, where, content in CASES if RULES[rule].fatal]


@pytest.mark.parametrize("content", FATAL)
def test_it_refuses_what_a_rule_calls_fatal(content):
    found, started, log = judge(content)
    assert found
    assert not started
    assert re.search("fatal: |error: ", log)
    assert "Unable to listen" not in log  # that would be this test's fault


CHECKED = [
    pytest.param(place(key.name), id=key.name)
    for table, place in (
        (keys.SLURM, lambda key: conf(**{key: "bogus"})),
        (keys.PARTITION, lambda key: batch(extra={key: "bogus"})),
    )
    for key in table.values()
    if objection(key, "bogus") and (key.kind in ("text", "time") or key.name.startswith("Max"))
]


@pytest.mark.parametrize("content", CHECKED)
def test_a_bad_value_is_called_fatal_exactly_if_it_is(content):
    found, started, _ = judge(content)
    assert found
    assert any(RULES[finding.rule].fatal for finding in found) != started


def test_it_refuses_one_partition_written_twice():
    _, started, log = judge(conf(PartitionName="batch"))
    assert not started
    assert "duplicate entry for partition batch" in log


@pytest.mark.parametrize(
    ("content", "surprise"),
    [
        (stack(partitions={n: {"node_sets": "cpu", "default": True} for n in "ab"}), r"PartitionName=a .* Default=NO"),
        (stack(partitions={"default": {"node_sets": "cpu"}}), "No partitions"),
        (batch(max_time=5, default_time=10), "DefaultTime=NONE"),
    ],
)
def test_it_starts_with_what_the_rules_call_only_wrong(content, surprise):
    found, started, shown = judge(content)
    assert found
    assert not any(RULES[finding.rule].fatal for finding in found)
    assert started
    assert re.search(surprise, shown)


@settings(max_examples=30)
@given(strategies.stacks())
@example(conf(MailDomain="a # b\\ MaxJobCount=7 \\"))
@example(conf(PreemptType="preempt/partition_prio", PreemptMode="SUSPEND,GANG"))
def test_it_starts_with_what_passes_and_reads_back_what_was_written(content):
    found, started, shown = judge(content)
    assert found == []
    assert started, shown
    read_back = dict(re.findall(r"(?m)^PartitionName=(\S+) .* MaxTime=(\S+)", shown))
    assert read_back.keys() == content["partitions"].keys()
    for name, fields in content["partitions"].items():
        assert syntax.minutes(read_back[name]) == syntax.minutes(fields.get("max_time", "UNLIMITED"))
    written = content["cluster"]["slurm_conf"]
    assert re.search(r"(?m)^MailDomain +=\ (.*)$", shown)[1] == written.get("MailDomain", "(null)")
    assert re.search(r"(?m)^MaxJobCount += (\d+)", shown)[1] == str(written.get("MaxJobCount", 10000))


def test_a_partition_on_soperator_holds_whether_or_not_the_operator_defines_its_members(tmp_path):
    site = read(
        tmp_path, stack(SOPERATOR | {"accounting": False}, node_sets={"cpu": {}, "spare": {"replicas": 0}})
    ).declared
    operators = "NodeName=cpu-0 State=CLOUD Feature=cpu\nPartitionName=batch Nodes=cpu,spare\nNodeSet=cpu Nodes=cpu-0\n"
    assert not slurmctld.start(operators)[0]
    started, shown = slurmctld.start(operators + slurm.slurm_conf(stack_of(site)))
    assert started, shown
    assert " Nodes=cpu-0 " in shown
