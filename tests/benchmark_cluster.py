"""Times real clusters on one sandbox, without an operator and, if SLINKY_OPERATOR is set, with Slinky in turn."""

import os
import time
from contextlib import contextmanager

from sandbox import cluster
from tests.cluster.slurm import SHARED, SlurmProject
from tests.support import PLAIN, eventually, stack

CHOICES = {"`operator: none`": PLAIN, "Slinky": {}}


@contextmanager
def timed(times, work):
    start = time.perf_counter()
    yield
    times.setdefault(work, []).append(time.perf_counter() - start)


def one_cluster(project, times):
    project.content = stack(node_sets={"cpu": dict(SHARED)})
    with timed(times, "first `up` to a finished job"):
        project.change()
        project.admin("timeout", "120", "sh", "-c", "until sbatch --wrap=true --output=/dev/null; do sleep 0.2; done")
        eventually(lambda: project.admin("squeue", "--noheader", "--states=COMPLETED"), pause=0.2)
    project.content["node_sets"]["cpu"]["replicas"] = 8
    project.change(wait="workers")
    project.content["node_sets"]["cpu"]["features"] = ["rolled"]
    with timed(times, "`up` that rolls eight idle workers"):
        project.change()
    assert ["rolled" in line for line in project.sinfo("%N %f")] == [True] * 8


def main(folder, runs):
    operator = cluster.slinky_operator() if os.environ.get("SLINKY_OPERATOR") else None
    times = {title: {} for title, choice in CHOICES.items() if operator or choice == PLAIN}
    try:
        kubernetes = cluster.start(folder / "node", node=True, operator=operator)
        for run in range(runs):
            for number, title in enumerate(times):
                project = SlurmProject(folder / f"{run}-{number}", kubernetes, CHOICES[title])
                one_cluster(project, times[title])
                project.tear_down()
                eventually(lambda gone=project: gone.get("pods") == {})
    finally:
        cluster.stop(folder / "node")
    print(f"\n| Seconds | {' | '.join(times)} |\n|---|{'--:|' * len(times)}")
    for work in next(iter(times.values())):
        print(f"| {work} | {' | '.join(f'{min(each[work]):.1f}' for each in times.values())} |")
