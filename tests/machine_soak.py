"""Strikes a cluster on three machines with random events, under a steady stream of jobs.

`python -m tests.machine_soak [SEED [EVENTS]]` prints the figures of the guide "Machines that leave". A machine that is
dead or cut off comes back after a random time, so other events meet it while it is away.
"""

import copy
import random
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sandbox import cluster
from tests.cluster import machines
from tests.cluster.machines import AT_RISK, NUMBERS, ON_FIRST, SAVE_SECONDS, SHARED_STATE
from tests.cluster.slurm import SHARED, SlurmProject
from tests.soak import setting
from tests.support import PLAIN, eventually

LOGIN = "deployment/hpc-login-main"
# Each run notes its start and then its end, with its worker's address, which tells the machine.
JOB = """began=$(date +%s); note() { echo $SLURM_JOB_NAME $(hostname -i) $began $1 >>/home/runs; }
note -; sleep $(shuf -i 2-14 -n 1); note $(date +%s)"""
EDITS = {
    "a limit": setting("partitions", "batch", "max_time", to=[20, 30, 40]),
    "a setting": setting("cluster", "slurm_conf", "MaxArraySize", to=["2k", "4k", "8k"]),
    "a prolog": setting("cluster", "hooks", "prolog", to=["#!/bin/sh\ntrue\n", "#!/bin/bash\n[[ 1 ]]\n", None]),
    "replicas": setting("node_sets", "light", "replicas", to=[1, 2, 3]),
    "features": setting("node_sets", "cpu", "features", to=["a", "b"]),
    "slurmctld's size": setting("cluster", "controller", "memory", to=["1Gi", "2Gi"]),
}


class Outage(NamedTuple):
    machine: int
    fate: str
    began: float
    ended: float


class Events:
    """Each public method is one kind, and returns what it did."""

    def __init__(self, site, chance):
        self._site, self._chance, self._outage, self.outages = site, chance, None, []

    def edit(self):
        name, wanted = self._chance.choice(sorted(EDITS)), copy.deepcopy(self._site.content)
        EDITS[name](wanted, self._chance)
        self._site.write(wanted)
        with self._site.start("up", "--yes", "--skip-preview") as process:
            output = process.communicate()[0]
        self._site.content = wanted  # also if it has failed, since part of it may be live
        errors = [line.strip() for line in output.splitlines() if "error" in line]
        return f"{name}, failed: {errors[:2]}" if process.returncode else f"{name}, deployed"

    def pod_kill(self):
        pods = [name for name in self._site.get("pods") if not any(map(name.count, ("login", "agent", "rehearsal")))]
        self._site.kubectl("delete", "pod", name := self._chance.choice(pods), "--wait=false", "--ignore-not-found")
        return name

    def agent_kill(self):
        return self._site.kill_agent() or ""

    def drain(self):
        self.await_machines()
        name = self._chance.choice(sorted(NUMBERS))
        self._site.cluster.kubectl("drain", name, "--delete-emptydir-data", "--force", "--timeout=400s")
        self._site.cluster.kubectl("uncordon", name)
        return name

    def death(self):
        return self._strike("dead")

    def cut(self):
        return self._strike("cut off")

    def _strike(self, fate):
        self.await_machines()
        number, seconds = self._chance.choice(sorted(NUMBERS.values())), self._chance.choice([8, 30, 70, 130])
        began = time.time()
        self._site.cluster.set_machine(number, fate)

        def bring_back():
            time.sleep(seconds)
            self._site.cluster.set_machine(number, "up")
            self._site.cluster.await_machine(number)
            self.outages.append(Outage(number, fate, began, time.time()))

        self._outage = threading.Thread(target=bring_back)
        self._outage.start()
        return f"machine {number}, for {seconds} s"

    def await_machines(self):
        if self._outage:
            self._outage.join()


WEIGHTS = {Events.edit: 12, Events.pod_kill: 12, Events.agent_kill: 6, Events.death: 7, Events.cut: 7, Events.drain: 6}


class Run(NamedTuple):
    machine: int
    began: int
    ended: int | None


def runs_by_job(notes):
    found = defaultdict(list)
    for name, address, began, ended in map(str.split, notes.splitlines()):
        run = Run(int(address.split(".")[2]), int(began), None if ended == "-" else int(ended))
        found[name] = [*(each for each in found[name] if each[:2] != run[:2]), run]
    return {name: sorted(runs, key=lambda run: run.began) for name, runs in found.items()}


def verdict(submission, state, runs, outages):
    """Those in capitals are faults."""

    def is_unsaved(when):
        return any(o.fate == "dead" and -2 < o.began - when < SAVE_SECONDS + 1 for o in outages)

    def is_struck(run):
        return any(o.machine == run.machine and run.began < o.ended and o.began < run.began + 20 for o in outages)

    if state is None:
        return "accepted in the window" if is_unsaved(submission.ended) else "FORGOTTEN"
    if state != "COMPLETED" or not any(run.ended for run in runs):
        return state if state != "COMPLETED" else "COMPLETED WITHOUT A RUN"
    if len(runs) == 1:
        return "completed"
    if is_unsaved(runs[0].began) or is_unsaved(runs[0].ended or 0):
        return "completed again, having started or ended in the window"
    if any((earlier.ended or 0) > later.began for earlier, later in pairwise(runs)):
        return "RAN TWICE AT ONCE"
    return "completed after its machine was lost" if all(map(is_struck, runs[:-1])) else "RAN AGAIN WITHOUT A CAUSE"


def _content():
    controller = AT_RISK | SHARED_STATE | {"standby": True}
    accounting = AT_RISK | {"mariadb": ON_FIRST}
    content = machines.site_with(controller, AT_RISK | SHARED | {"replicas": 2}, accounting=accounting, rehearse=True)
    content["node_sets"]["light"] = AT_RISK | {"profile": "unprivileged", "replicas": 2}
    return content | {"login_sets": {"main": ON_FIRST}}


def soak(site, seed, count):
    site.settle(_content())
    site.admin_host, chance = LOGIN, random.Random(seed)
    events, kinds = Events(site, chance), chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count)
    with (
        machines.never_two_slurmctlds(site),
        machines.client(site, LOGIN, "--time=10", f"--wrap={JOB}", pause=3) as submissions,
    ):
        for number, kind in enumerate(kinds, 1):
            print(time.strftime("%H:%M:%S"), number, kind.__name__, end=" ", flush=True)
            print(kind(events), flush=True)
            time.sleep(chance.randint(1, 8))
        events.await_machines()
    site.change()
    eventually(lambda: site.admin("squeue", "--noheader") == "", 900)
    print(site.command("status", "--stack=test", "--fail-if-unhealthy"))
    states, runs, by_verdict = machines.states_by_name(site), runs_by_job(site.admin("cat", "/home/runs")), {}
    for each in (each for each in submissions if each.is_accepted):
        said = verdict(each, states.get(each.name), runs.get(each.name, []), events.outages)
        by_verdict[each.name] = said
        if said.isupper():
            print(said, each, runs.get(each.name))
    print(f"Events: {dict(Counter(kind.__name__ for kind in kinds))}\nJobs: {dict(Counter(by_verdict.values()))}")
    print(f"Failed submissions: {dict(Counter(each.said for each in submissions if not each.is_accepted))}")
    return not any(map(str.isupper, by_verdict.values()))


def main(seed="1", count="50"):
    with tempfile.TemporaryDirectory() as name:
        try:
            kubernetes = cluster.start(Path(name, "node"), node=True)
            machines.power_on(kubernetes)
            site = SlurmProject(Path(name, "project"), kubernetes, PLAIN, wait="workers")
            return 0 if soak(site, int(seed), int(count)) else 1
        finally:
            cluster.stop(Path(name, "node"))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
