"""Makes random edits, good and bad, to a running cluster under a steady stream of jobs.

`python -m tests.soak [SEED]` prints the figures of the rehearsal's guide. With SLINKY_OPERATOR set, it runs on Slinky.
"""

import copy
import os
import random
import sys
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

from sandbox import cluster
from sandbox.cache import MissingError
from tests.cluster.slurm import SHARED, SlurmProject
from tests.mutations import LUA
from tests.support import PLAIN, eventually, stack

EDITS = 50
LIGHT = {"profile": "unprivileged"}


def setting(*path, to):
    """An edit that sets the value at `path` to one of `to` that it does not have. None removes the key."""

    def edit(content, chance):
        for key in path[:-1]:
            content = content.setdefault(key, {})
        content[path[-1]] = chance.choice([value for value in to if value != content.get(path[-1])])
        if content[path[-1]] is None:
            del content[path[-1]]

    return edit


GOOD = {
    "a limit": setting("partitions", "batch", "max_time", to=[10, 20, 30]),
    "a setting": setting("cluster", "slurm_conf", "MaxArraySize", to=["2k", "4k", "8k"]),
    "a prolog": setting("cluster", "hooks", "prolog", to=["#!/bin/sh\ntrue\n", "#!/bin/bash\n[[ 1 ]]\n", None]),
    "a Lua script": setting("cluster", "config_files", "job_submit.lua", to=[LUA, f"-- checked\n{LUA}"]),
    "replicas": setting("node_sets", "light", "replicas", to=[1, 2, 3]),
    "features": setting("node_sets", "cpu", "features", to=["a", "b"]),
    "memory": setting("node_sets", "light", "memory", to=["700Mi", "900Mi"]),
    "every image": setting("cluster", "images", "system", to=["ubuntu24.04", None]),
    "slurmctld's size": setting("cluster", "controller", "memory", to=["1Gi", "2Gi"]),
}
# Whether these go through depends on the jobs of the moment.
RISKY = {
    "a NodeSet comes or goes": setting("node_sets", "spare", to=[LIGHT, None]),
    "a partition comes or goes": setting("partitions", "short", to=[{"node_sets": "ALL"}, None]),
}
BAD = {
    "Lua without an end": setting("cluster", "config_files", "job_submit.lua", to=[LUA.replace("    end\n", "")]),
    "a missing plugin": setting("cluster", "config_files", "plugstack.conf", to=["required /opt/absent.so\n"]),
    "a broken epilog": setting("cluster", "hooks", "epilog", to=["#!/bin/sh\nif true; then\n"]),
    "a mistyped tag": setting("node_sets", "cpu", "image", to=["ghcr.io/slinkyproject/slurmd:26.05-ubunt"]),
    "a wrong line": setting("cluster", "slurm_conf_lines", to=["Bogus=1", "Licenses=a:b", "Include absent.conf"]),
    "a lost state": setting("cluster", "slurm_conf_lines", to=["StateSaveLocation=/tmp"]),
    "other names": setting("cluster", "names", "prefix", to=["other"]),
    "another namespace": setting("cluster", "namespace", to=["elsewhere"]),
}


def _submit(site, chance, jobs, stop):
    """A submission that Slurm refuses is not a lost job: its user is told."""
    while not stop.wait(2):
        where = chance.choice([[], [], ["--partition=short"], ["--constraint=spare"], ["--constraint=cpu"]])
        options = ("--parsable", "--no-requeue", "--mem=32", "--time=5", "--output=/dev/null", *where)
        with suppress(MissingError):
            jobs.append(site.admin("sbatch", *options, f"--wrap=sleep {chance.randint(1, 8)}").split()[-1])


def _edit(site, chance):
    kind, edits = chance.choices([("good", GOOD), ("risky", RISKY), ("bad", BAD)], [5, 2, 3])[0]
    name, wanted = chance.choice(sorted(edits)), copy.deepcopy(site.content)
    edits[name](wanted, chance)
    site.write(wanted)
    with site.start("up", "--yes", "--skip-preview") as process:
        output = process.communicate()[0]
    outcome = "refused" if process.returncode else "deployed"
    print(f"{kind}, {outcome}: {name}", flush=True)
    if (kind, outcome) in (("good", "refused"), ("bad", "deployed")):
        print(output, flush=True)
    if outcome == "deployed":
        site.content = wanted
    return kind, outcome


def soak(site, seed):
    settings = {"slurm_conf": {"JobSubmitPlugins": "lua", "MinJobAge": 86400}, "config_files": {"job_submit.lua": LUA}}
    site.content = stack(settings | {"admission": "none"}, node_sets={"cpu": dict(SHARED), "light": dict(LIGHT)})
    site.change()
    jobs, stop, chance = [], threading.Event(), random.Random(seed)
    stream = threading.Thread(target=_submit, args=(site, random.Random(seed), jobs, stop))
    stream.start()
    try:
        outcomes = Counter(_edit(site, chance) for _ in range(EDITS))
    finally:
        stop.set()
        stream.join()
    site.change()
    eventually(lambda: site.admin("squeue", "--noheader") == "", 900)
    states = dict(map(str.split, site.admin("squeue", "--noheader", "--states=all", "--format=%i %T").splitlines()))
    ends = Counter(states.get(job, "FORGOTTEN") for job in jobs)
    print(f"Edits: {dict(sorted(outcomes.items()))}\nJobs: {dict(ends)}")
    return set(ends) == {"COMPLETED"} and not outcomes["good", "refused"] and not outcomes["bad", "deployed"]


def main(seed="1"):
    operator = "slinky" if os.environ.get("SLINKY_OPERATOR") else None
    with tempfile.TemporaryDirectory() as name:
        try:
            kubernetes = cluster.start(Path(name, "node"), node=True, operator=operator)
            site = SlurmProject(Path(name, "project"), kubernetes, {} if operator else PLAIN, wait="workers")
            return 0 if soak(site, int(seed)) else 1
        finally:
            cluster.stop(Path(name, "node"))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
