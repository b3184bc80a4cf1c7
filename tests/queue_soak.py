"""Makes random edits to a running cluster that has a varied queue, and compares each verdict with the truth.

`python -m tests.queue_soak [SEED [EDITS]]` prints the figures of the rehearsal's guide. No green `up` may cost a job.
Each refusal is then overridden, and must cost one. With SLINKY_OPERATOR set, it runs on Slinky.
"""

import copy
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from sandbox import cluster
from slurm_components.agent import losses
from tests.cluster.slurm import SHARED, SlurmProject
from tests.soak import setting
from tests.support import PLAIN, stack

BASE = stack(
    {"accounting": True, "admission": "none", "slurm_conf": {"Licenses": "matlab:2,ansys:1", "MinJobAge": 2}},
    node_sets={"cpu": SHARED | {"features": "fast"}},
    partitions={"batch": {"node_sets": "cpu", "default": True}, "other": {"node_sets": "cpu"}},
    qos={"small": {}},
    accounts={"lab": {"users": "nobody", "qos": ["normal", "small"]}},
    reservations={"work": {"start": "2040-01-31T02:00:00Z", "duration": 600, "nodes": "cpu-0", "accounts": "lab"}},
)
QUEUE = {
    "running": "--begin=now",
    "array": "--array=1-5",
    "matlab": "--licenses=matlab:2",
    "ansys": "--licenses=ansys",
    "featured": "--constraint=fast",
    "named": "--nodelist=cpu-0",
    "reserved": "--reservation=work",
    "small": "--qos=small",
    "other": "--partition=other",
    "both": "--partition=batch,other",
    "dependent": "--dependency=singleton",
}
SUBMIT = "sbatch -Q --mem=32 --time=300 --no-requeue -o /dev/null --begin=now+99999 -J {} {} --wrap='sleep 17000'"
EDITS = [
    setting(
        "cluster", "slurm_conf", "Licenses", to=["matlab:2,ansys:1", "matlab:9,ansys:2,a", "matlab:2", "ansys", None]
    ),
    setting("cluster", "slurm_conf", "MaxJobCount", to=[8, 14, 1500, 20000, None]),
    setting("cluster", "slurm_conf", "MaxArraySize", to=[3, 7, None]),
    setting("cluster", "slurm_conf", "MaxNodeCount", to=[1, 64, None]),
    setting("cluster", "slurm_conf", "FirstJobId", to=[1, 5000, None]),
    setting("cluster", "slurm_conf", "PriorityType", to=["priority/basic", None]),
    setting("cluster", "slurm_conf", "SchedulerType", to=["sched/builtin", None]),
    setting("cluster", "slurm_conf", "EnforcePartLimits", to=["ALL", "NO", None]),
    setting("cluster", "slurm_conf", "DependencyParameters", to=["kill_invalid_depend", None]),
    setting("partitions", "batch", "max_time", to=[10, 600, None]),
    setting("partitions", "batch", "allow_qos", to=["normal", None]),
    setting("partitions", "other", "state", to=["DOWN", "INACTIVE", None]),
    setting("partitions", "other", "max_mem_per_node", to=[16, 4096, None]),
    setting("partitions", "spare", to=[{"node_sets": "ALL"}, None]),
    setting("qos", "small", "max_wall", to=[5, 900, None]),
    setting("accounts", "lab", "fairshare", to=[2, 30, None]),
    setting("reservations", "work", "duration", to=[600, 900]),
]


def _intact(site):
    """The names of the jobs that wait or run, and are not held."""
    lines = site.admin("squeue", "--noheader", "--states=PENDING,RUNNING", "--account=lab", "--format=%j %Q")
    return {name for name, priority in map(str.split, lines.splitlines()) if priority != "0"}


def _fill(site):
    site.admin("scancel", "--account=lab")
    site.user("sh", "-ec", "\n".join(SUBMIT.format(*each) for each in QUEUE.items()))


def _up(site, content):
    site.write(content)
    with site.start("up", "--yes", "--skip-preview") as process:
        return process.communicate()[0], process.returncode


def _edit(site, chance):
    wanted, before = copy.deepcopy(site.content), _intact(site)
    chance.choice(EDITS)(wanted, chance)
    output, status = _up(site, wanted)
    if not status:
        site.content = wanted
        return "deployed, " + ("LOST A JOB" if before - _intact(site) else "lost no job"), output
    if not (token := re.search(r"accept_job_loss: (\w+)", output)) or before - _intact(site):
        return "FAILED", output
    wanted["cluster"]["accept_job_loss"] = token[1]
    _up(site, wanted)
    outcome = "refused, and " + ("loses a job if forced" if before - _intact(site) else "IS HARMLESS")
    site.admin("scancel", "--account=lab")
    site.settle(BASE)
    _fill(site)
    return outcome, output


def soak(site, seed, count):
    site.settle(BASE)
    site.defaults["wait"] = "controller"
    _fill(site)
    outcomes, chance = Counter(), random.Random(seed)
    for number in range(count):
        outcome, output = _edit(site, chance)
        outcomes[outcome] += 1
        print(f"{number + 1}: {outcome}", *[output] * (not outcome.islower()), sep="\n", flush=True)
    print(dict(outcomes))
    return all(map(str.islower, outcomes))


def cost(site):
    """The fastest of three `up` that change slurm.conf, with ever more jobs."""
    site.admin("scancel", "--account=lab")
    site.content = copy.deepcopy(BASE)
    site.change(slurm_conf={"MaxJobCount": 50000})
    submit = "seq {} | xargs -P4 -I_ sbatch -Q --mem=32 -o /dev/null --begin=now+99999 --wrap=true"
    for earlier, count in pairwise([0, 0, 2000, 20000]):
        for _ in range((count - earlier) // 1000):
            site.user("sh", "-c", submit.format(1000))
        time.sleep(losses.SAVE_SECONDS)
        times = []
        for age in (301, 302, 303):
            start = time.monotonic()
            site.change(slurm_conf={"MaxJobCount": 50000, "MinJobAge": age})
            times.append(time.monotonic() - start)
        print(f"{count} jobs: {min(times):.1f} s", flush=True)
    return True


def main(seed="1", count="200"):
    operator = "slinky" if os.environ.get("SLINKY_OPERATOR") else None
    with tempfile.TemporaryDirectory() as name:
        try:
            kubernetes = cluster.start(Path(name, "node"), node=True, operator=operator)
            site = SlurmProject(Path(name, "project"), kubernetes, {} if operator else PLAIN, wait="workers")
            return 0 if soak(site, int(seed), int(count)) and cost(site) else 1
        finally:
            cluster.stop(Path(name, "node"))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
