"""The verdict of a slurmctld on a copy of the state, against what the real one then does. It needs no Kubernetes."""

import json

import pytest

from slurm_components.backends.shared import agent
from tests import slurmctld

CONF = """\
ClusterName=hpc
SlurmctldHost=localhost
SlurmUser=slurm
AuthType=auth/slurm
CredType=cred/slurm
StateSaveLocation=/run/state
MaxNodeCount=64
SelectType=select/cons_tres
ProctrackType=proctrack/linuxproc
Licenses=matlab:2
MailProg=/etc/slurm/witness
EpilogSlurmctld=/etc/slurm/witness
NodeSet=ns_cpu Feature=cpu
PartitionName=batch Nodes=ns_cpu Default=YES
PartitionName=other Nodes=ns_cpu
"""
# It records that somebody has run it, who is not the real slurmctld.
WITNESS = "#!/bin/sh\ncase $SLURM_CONF in /run/scratch/*) touch /run/scratch/has-run ;; esac\n"

SCENE = r"""
mkdir -p /var/spool/slurmd /run/scratch && chown 401 /run/scratch && cd /run
slurmd -D -Z -N cpu-0 --conf Features=cpu >/run/worker-log 2>&1 &
until sinfo -h -o %T | grep -q idle; do sleep 0.05; done
submit() { sbatch --quiet --output=/dev/null --mail-type=ALL --no-requeue "$@" --wrap='sleep 99'; }
later() { submit --begin=now+3600 "$@"; }
submit --partition=other
until squeue -h -t running | grep -q .; do sleep 0.05; done
scontrol create reservation=work start=now+7200 duration=60 users=root nodes=cpu-0 flags=ignore_jobs >/dev/null
later; later -L matlab; later -w cpu-0; later --array=1-3; later -p other; later -d afterok:2; submit --hold
submit --reservation=work --time=1
"""
JUDGE = r"""
set -- setpriv --reuid=401 --regid=401 --clear-groups env PYTHONPATH=/etc TMPDIR=/run/scratch python3 -B -m agent.gate
cp /etc/new/slurm.conf /etc/slurm/slurm.conf
logged=$(wc -l </run/worker-log)
echo "said: $("$@" 2>&1)"
echo "reached: $(ls /run/scratch)$(tail -n +$((logged + 1)) /run/worker-log | grep -iE 'auth|cred|terminate|kill')"
scontrol reconfigure
echo "intact: $(squeue -h -t pending,running -o '%i %Q' | grep -v ' 0$' | cut -d' ' -f1 | sort -n | paste -sd' ')"
"""
ALL = "1 2 3 4 5_[1-3] 6 7 9"


def judged(conf, then=""):
    files = {"slurm.conf": CONF, "cgroup.conf": "CgroupPlugin=disabled\n", "witness": WITNESS}
    folders = {"slurm": files, "agent": agent.top_modules(), "new": {"slurm.conf": conf}}
    script = f"({slurmctld.START}) >/dev/null || exit 3; {SCENE}{then}{JUDGE}"
    _, shown = slurmctld.in_image(script, folders, slurmctld.GPUS)
    found = dict(line.partition(": ")[::2] for line in shown.splitlines())
    assert found["reached"] == "", shown
    return found["said"], found["intact"]


@pytest.mark.parametrize(
    ("old", "new", "words", "lost"),
    [
        ("MaxNodeCount=64", "MaxNodeCount=64\nMinJobAge=9", "", ""),
        ("Nodes=ns_cpu Default=YES", "Nodes=ns_cpu Default=YES MaxTime=1", "", ""),
        ("matlab:2", "matlab:3,other", "", ""),
        ("Licenses=matlab:2", "", "job 3 of root would be held (", "3"),
        ("MaxNodeCount=64", "MaxNodeCount=64\nMaxJobCount=7", "of root would be erased", "6 7 9"),
        ("PartitionName=other", "PartitionName=renamed", "job 1 of root would be killed", "1 6"),
    ],
    ids=["a setting", "a time limit", "more licences", "no licence", "MaxJobCount", "a partition renamed"],
)
def test_the_copy_foretells_what_slurmctld_does_and_reaches_nobody(old, new, words, lost):
    said, intact = judged(CONF.replace(old, new))
    gone = sorted({*ALL.split()} - {*intact.split()})
    assert (words in said, bool(said)) == (True, bool(gone)), said
    assert (bool(gone), [job for job in gone if f"{job} of root" not in said]) == (bool(lost), []), (said, gone)


def test_a_reconfigure_that_changes_nothing_would_still_end_the_jobs_of_a_partition_made_by_hand():
    said, intact = judged(CONF, "scontrol create partition=manual nodes=cpu-0; later -p manual\n")
    assert (said.startswith("job 10 of root would be ended as NODE_FAIL"), intact) == (True, ALL), said


def test_jobs_that_the_stack_gives_up_are_no_objection():
    accepted = json.dumps({"everything": False, "partitions": ["other"]})
    then = f"echo '{accepted}' >/etc/slurm/accepted-losses.json\n"
    assert judged(CONF.replace("PartitionName=other", "PartitionName=renamed"), then)[0] == ""
