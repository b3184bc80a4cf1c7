"""Mutates good configurations, and has `check`, the rehearsal and real slurmctld judge each.

`python -m tests.mutations` prints the figures of the rehearsal's guide.
"""

import copy
import random
import re
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from slurm_components.backends import backend_of, check_folder, plan, stack_of
from slurm_components.findings import errors
from slurm_components.live.snapshot import LiveObjects, snapshot_of
from slurm_components.rehearsal import judging
from slurm_components.rules.snapshot import Run
from slurm_components.slurmconf import files, rehearsal_files, slurm
from tests import slurmctld
from tests.support import read, stack

COUNT = 300

LUA = """\
function slurm_job_submit(job, partitions, uid)
    if job.name == "big" then
        job.comment = "checked"
    end
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid)
    return slurm.SUCCESS
end
"""
TREE = "SwitchName=leaf0 Nodes=cpu-0\nSwitchName=leaf1 Nodes=cpu-1\nSwitchName=spine Switches=leaf[0-1]\n"
BLOCKS = "BlockName=a Nodes=cpu-0\nBlockName=b Nodes=cpu-1\nBlockSizes=1,2\n"


def _good(settings, extra, **fields):
    partition = {"node_sets": ["cpu"], "default": True, "extra": extra}
    return stack({"slurm_conf": settings, **fields}, partitions={"batch": partition})


GOOD = [
    _good(
        {
            "JobSubmitPlugins": "lua,require_timelimit",
            "MaxArraySize": "4k",
            "SchedulerType": "sched/backfill",
            "SchedulerParameters": "bf_continue,max_script_size=100000",
            "TaskPluginParam": "Cores",
            "PrivateData": "jobs,usage",
        },
        {"MaxTime": "2-00:00:00", "OverSubscribe": "FORCE:2", "PriorityTier": "5"},
        config_files={"job_submit.lua": LUA},
    ),
    _good(
        {
            "PreemptType": "preempt/partition_prio",
            "PreemptMode": "SUSPEND,GANG",
            "SchedulerTimeSlice": "30",
            "JobCompType": "jobcomp/filetxt",
            "JobCompLoc": "/run/jobs.log",
            "Licenses": "matlab:4,fluent:2",
            "PropagateResourceLimitsExcept": "MEMLOCK",
        },
        {"GraceTime": "60", "TRESBillingWeights": "CPU=1.0,Mem=0.25G", "State": "UP"},
        config_files={"topology.conf": TREE},
        cgroup_conf={"AllowedRAMSpace": "100", "ConstrainSwapSpace": "no"},
    ),
    _good(
        {
            "PriorityType": "priority/multifactor",
            "PriorityDecayHalfLife": "7-0",
            "PriorityWeightTRES": "CPU=1000",
            "SwitchType": "switch/nvidia_imex",
            "MCSPlugin": "mcs/user",
            "DebugFlags": "Backfill,Gres",
            "ReconfigFlags": "KeepPartState",
            "AcctGatherEnergyType": "acct_gather_energy/rapl",
        },
        {"DefMemPerCPU": "512", "SuspendTime": "INFINITE", "CpuBind": "core"},
        config_files={"topology.conf": BLOCKS, "plugstack.conf": "optional /absent.so\nrequired spank_pbs.so\n"},
        slurm_conf_lines=["NodeName=far NodeAddr=127.0.0.3 CPUs=4 State=FUTURE", "MinJobAge=30"],
    ),
]
ODD_VALUES = ["0", "1", "-1", "yes", "none", "UNLIMITED", "1.5", "0x10", "2k", "70000", "4294967296", "1h", "a,b"]


def _mistyped(text, chance):
    at = chance.randrange(len(text))
    word = chance.choice(list(re.finditer(r"\w+", text)) or [re.match("", text)])
    return chance.choice(
        [
            text[:at] + text[at + 1 :],
            text[:at] + chance.choice("aes-_1") + text[at:],
            text[: word.start()] + word[0].swapcase() + text[word.end() :],
            text[: word.start()] + text[word.end() :],
        ]
    )


def mutated(seed):
    chance = random.Random(seed)
    content = copy.deepcopy(chance.choice(GOOD))
    cluster = content["cluster"]
    holders = [cluster["slurm_conf"]] * 3 + [content["partitions"]["batch"]["extra"], *[cluster["config_files"]] * 2]
    holder = chance.choice([*holders, *filter(None, map(cluster.get, ("cgroup_conf", "slurm_conf_lines")))])
    key = chance.randrange(len(holder)) if isinstance(holder, list) else chance.choice(sorted(holder))
    is_text = isinstance(holder, list) or holder is cluster["config_files"]
    action = chance.choice(
        ["value"] * 4 + ["drop", "line"] if is_text else ["value", "value", "odd", "odd", "key", "drop"]
    )
    if action == "drop":
        del holder[key]
    elif action == "key":
        holder[_mistyped(key, chance)] = holder.pop(key)
    elif action == "line":
        lines = holder[key].splitlines(keepends=True)
        holder[key] = "".join(chance.sample(lines, len(lines) - 1))
    else:
        holder[key] = chance.choice(ODD_VALUES) if action == "odd" else _mistyped(holder[key], chance)
    return content


def rehearsed(site):
    """What `up` would say, of the trials that read files."""
    snapshot, backend = snapshot_of(site, plan(site), LiveObjects("slurm"), Run()), backend_of(site)
    found = []
    for trial in backend.trials(site, snapshot):
        given = trial.files
        if judging.reads_slurm_conf(trial):
            lines = backend.operators_lines(site, snapshot)
            given = rehearsal_files.isolated(
                given, lines, bool(site.cluster.accounting), {"cpu-0": ["cpu"], "cpu-1": ["cpu"]}
            )
        found.append(
            judging.finding_of(site, snapshot, trial, slurmctld.rehearse(trial, given), given.get("slurm.conf", ""))
        )
    return list(filter(None, found))


class Verdicts(NamedTuple):
    works: bool
    said: str
    check: list
    rehearsal: list | None
    """None if the stack cannot even be read."""


def judge(content):
    with tempfile.TemporaryDirectory() as folder:
        loaded = read(Path(folder), content)
    if loaded.findings:
        return Verdicts(False, "", loaded.findings, None)
    site = stack_of(loaded.declared)
    nodes = "NodeName=cpu-[0-1] NodeAddr=127.0.0.1,127.0.0.1 State=FUTURE\n"
    works, said = slurmctld.start(
        nodes + slurm.slurm_conf(site), files.config_files(site) | files.hook_files(site), then="sbatch --version"
    )
    return Verdicts(works, said, errors(check_folder(loaded)), errors(rehearsed(site)))


def main():
    with ThreadPoolExecutor(2) as pool:
        judged = [each for each in pool.map(judge, map(mutated, range(COUNT))) if each.rehearsal is not None]
    counts = Counter((each.works, bool(each.check), bool(each.rehearsal)) for each in judged)
    print(f"{COUNT - len(judged)} are malformed.\n| Real Slurm | Mutations | Refused by `check` | By the rehearsal |")
    for works, title in ((False, "fails"), (True, "starts")):
        row = [sum(n for key, n in counts.items() if key[0] == works and (not at or key[at])) for at in range(3)]
        print(f"| {title} | {' | '.join(map(str, row))} |")


if __name__ == "__main__":
    main()
