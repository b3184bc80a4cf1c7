"""Real slurmctld judges the rules and the configuration text."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings

from sandbox import images
from sandbox.cache import debian
from slurm_components.checks import RULES, check_stack
from slurm_components.checks.setting_values import objection
from slurm_components.conf import files, keys, profiles, slurm, syntax
from slurm_components.findings import errors
from tests.support import read, required, stack
from tests.unit import strategies
from tests.unit.rule_cases import CASES, batch, conf

# The least that slurmctld needs from the operator's part of the file.
HEAD = """\
ClusterName=hpc
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/slurm
CredType=cred/slurm
StateSaveLocation=/run/state
"""

# Runs in namespaces of its own, and changes nothing in the root file system.
RUN = """
root=$1
# With only 127.0.0.1, the C library says that there is no IPv4.
ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost
cp -a $root/etc/passwd $root/etc/group $root/etc/alternatives . && echo 127.0.0.1 localhost >hosts
mount -t proc proc $root/proc && mount -t tmpfs tmpfs $root/run && mount --bind . $root/etc
exec chroot $root /usr/bin/env PATH=/usr/sbin:/usr/bin sh -c '
    head -c 1024 /dev/urandom >/etc/slurm/slurm.key && chmod 600 /etc/slurm/slurm.key && mkdir /run/state /run/slurmctld
    slurmctld -D >/run/log 2>&1 &
    until grep -q "Running as primary" /run/log && scontrol ping | grep -q UP; do
        kill -0 $! 2>/dev/null || { cat /run/log; exit 3; }
        sleep 0.05
    done
    scontrol --all --oneliner show partitions; scontrol show config'
"""


def judge(content):
    """The errors that the rules find, whether slurmctld started, and what it then says."""
    root = required(images.root_file_system)
    required(lambda: debian(iproute2="ip"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        loaded = read(folder, content)
        shared = {"slurm.conf": HEAD + slurm.slurm_conf(loaded.site), **files.config_files(loaded.site)}
        for directory, texts in (("slurm", shared), ("slurm-profile", profiles.local_files("privileged"))):
            (folder / directory).mkdir()
            for file, text in texts.items():
                (folder / directory / file).write_text(text)
        isolated = ("unshare", "--net", "--mount", "--pid", "--uts", "--fork", "--kill-child")
        done = subprocess.run(
            [*isolated, "sh", "-ec", RUN, "-", root], cwd=folder, capture_output=True, text=True, timeout=60
        )
    assert done.returncode in (0, 3), done.stderr
    return errors(check_stack(loaded)), done.returncode == 0, done.stdout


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
