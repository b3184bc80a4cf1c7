"""What a rehearsal's slurmctld is given."""

import tempfile
from pathlib import Path

from hypothesis import given

from slurm_components.slurmconf import parsing, rehearsal_files, slurm
from tests import strategies
from tests.support import site


@given(strategies.stacks())
def test_every_line_keeps_its_number_and_its_other_settings(content):
    with tempfile.TemporaryDirectory() as folder:
        conf = slurm.slurm_conf(site(Path(folder), content))
    changed = rehearsal_files.isolated({"slurm.conf": conf}, ["ClusterName=hpc"], True, {"a-0": ["a"]})["slurm.conf"]
    after = {line.number: line.pairs for line in parsing.lines(changed)}
    for line in parsing.lines(conf):
        kept = [pair for pair in line.pairs if "qos" not in pair[0].lower() and "tres" not in pair[0].lower()]
        assert set(kept) <= set(after.get(line.number, ()))


def test_nothing_real_is_reached_even_from_an_included_file():
    files = {
        "slurm.conf": "SlurmctldHost=real(real)\naccountingstoragetype = accounting_storage/slurmdbd\nInclude a.conf\n",
        "a.conf": "JobCompType=jobcomp/mysql SlurmctldPrimaryOnProg=/bin/page\nSuspendTime=1\nInclude /etc/slurm/b\n",
        "b": "AccountingStorageExternalHost=real:6819\nInclude a.conf\nPartitionName=a QOS=high MaxTime=5\n",
        "job_submit.lua": "QOS=1\n",
    }
    result = rehearsal_files.isolated(files, [], True, {})
    assert result.pop("job_submit.lua") == "QOS=1\n"
    pairs = {pair for text in result.values() for line in parsing.lines(text) for pair in line.pairs}
    own = {"AuthType", "CredType", "SlurmctldLogFile", "SlurmUser"}
    assert {pair for pair in pairs if pair[0] not in own} == {
        ("SlurmctldHost", "localhost"),
        ("SuspendTime", "999999"),
        ("PartitionName", "a"),
        ("MaxTime", "5"),
    }
