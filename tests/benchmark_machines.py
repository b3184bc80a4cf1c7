"""Times how a cluster on three machines gets over losing one, and how it grows from no worker."""

import statistics
import time

from sandbox import cluster
from tests.cluster import machines
from tests.cluster.machines import AT_RISK, NUMBERS, ON_FIRST, ONLY_AT_RISK, SHARED_STATE, active, client, machine_of
from tests.cluster.slurm import SHARED, SlurmProject
from tests.support import PLAIN, eventually

CLIENT, HELD = "hpc-worker-cpu-0", ("--hold", "--wrap=true")
# Each sbatch comes just after a save, and so waits longest.
UNTIL_SAVED = """
for _ in $(seq 8); do
    name=$(date +%s.%N) && sbatch --quiet --hold --job-name=$name --wrap=true && accepted=$(date +%s.%N)
    until grep -qsaF $name /var/spool/slurmctld/hpc/job_state; do sleep 0.02; done
    echo $accepted $(date +%s.%N)
done
"""


def _seconds(submissions):
    return [each.ended - each.began for each in submissions]


def _takeover(site, fate):
    first = active(site)
    with client(site, CLIENT, *HELD) as submissions:
        time.sleep(5)
        site.cluster.set_machine(NUMBERS[machine_of(site, first)], fate)
        struck = time.time()
        eventually(lambda: active(site) not in (first, None) and site.user("squeue"))
        time.sleep(6)
    after = [each for each in submissions if each.is_accepted and each.ended > struck + 1]
    yield f"the active slurmctld's machine is {fate}, until `sbatch` works", after[0].ended - struck
    yield "one `sbatch` before a takeover", statistics.median(_seconds(submissions[:4]))
    yield "one `sbatch` after it", statistics.median(_seconds(after[1:]))
    machines.power_on(site.cluster)
    machines.await_both_controllers(site)


def _restart(site):
    with client(site, CLIENT, *HELD) as submissions:
        site.kubectl("rollout", "restart", "statefulset/hpc-controller")
        site.kubectl("rollout", "status", "statefulset/hpc-controller")
    assert all(each.is_accepted for each in submissions)
    yield "the longest `sbatch` while both slurmctld pods are replaced", max(_seconds(submissions))


def _saving(site):
    rows = map(str.split, site.admin("sh", "-ec", UNTIL_SAVED).splitlines())
    yield "a job is accepted, until it is saved", max(float(saved) - float(accepted) for accepted, saved in rows)


def _growth(site):
    eventually(lambda: "hpc-worker-burst-0" not in site.get("pods"))
    start, job = time.time(), site.sbatch("sleep 60", "--constraint=burst")
    eventually(lambda: site.state(job) == "RUNNING", pause=0.2)
    yield "`sbatch` with no worker, until the job runs", time.time() - start
    site.admin("scancel", job)


def _lost_worker(site):
    pod = "hpc-worker-far-0"
    where, start = machine_of(site, pod), time.time()
    site.cluster.set_machine(NUMBERS[where], "dead")
    eventually(lambda: machine_of(site, pod) != where and machines.is_ready(site.get(f"pod/{pod}")), 300)
    yield "a worker's machine dies, until the worker is ready elsewhere", time.time() - start
    machines.power_on(site.cluster)
    machines.await_both_controllers(site)


def _one_run(site):
    for part in (_saving, _growth, _restart):
        yield from part(site)
    for fate in ("dead", "cut off"):
        yield from _takeover(site, fate)
    if machine_of(site, "hpc-worker-far-0") not in NUMBERS:
        site.kubectl("delete", "pod", "hpc-worker-far-0")
    eventually(lambda: machines.is_ready(site.get("pod/hpc-worker-far-0")))
    yield from _lost_worker(site)


def main(folder, runs):
    content = machines.site_with(ONLY_AT_RISK | SHARED_STATE | {"standby": True}, ON_FIRST | SHARED)
    content["node_sets"]["far"] = AT_RISK | SHARED
    content["node_sets"]["burst"] = ON_FIRST | SHARED | {"autoscale": {"max": 2, "cooldown": "5s"}}
    times = {}
    try:
        kubernetes = cluster.start(folder / "machines", node=True)
        machines.power_on(kubernetes)
        site = SlurmProject(folder / "standby", kubernetes, PLAIN, wait="workers").settle(content)
        site.admin_host = "service/hpc-controller"
        for _ in range(runs):
            for event, seconds in _one_run(site):
                times.setdefault(event, []).append(seconds)
    finally:
        cluster.stop(folder / "machines")
    print("\n| On three machines | Seconds, at worst |\n|---|--:|")
    for event, seconds in times.items():
        print(f"| {event} | {max(seconds):.{2 if max(seconds) < 1 else 1}f} |")
