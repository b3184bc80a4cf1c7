"""Times real clusters on one sandbox, without an operator and, if SLINKY_OPERATOR is set, with Slinky in turn."""

import os
import time
from contextlib import contextmanager

from sandbox import cluster
from tests.cluster.slurm import SHARED, SlurmProject
from tests.support import PLAIN, Project, control_plane, eventually, stack

CHOICES = {"`operator: none`": PLAIN, "Slinky": {}}


@contextmanager
def timed(times, work):
    start = time.perf_counter()
    yield
    times.setdefault(work, []).append(time.perf_counter() - start)


def finish_a_job(project, *options):
    submit = f"until sbatch --wrap=true --output=/dev/null {' '.join(options)}; do sleep 0.2; done"
    job = project.admin("timeout", "120", "sh", "-c", submit).split()[-1]
    eventually(lambda: project.state(job) == "COMPLETED", pause=0.2)


def one_cluster(project, times):
    project.content = stack({"external_members": True}, node_sets={"cpu": dict(SHARED)})
    with timed(times, "first `up` to a finished job"):
        project.change()
        finish_a_job(project)
    team = project.example_team()
    with timed(times, "a team's first `up` to a finished job on its workers"):
        team.up()
        finish_a_job(project, "--partition=vision", "--constraint=vision")
    team.pulumi("destroy", "--yes", "--skip-preview")
    project.change(slurm_conf={"MaxArraySize": "1k"})  # so that neither timed `up` cleans up after the team
    for rehearse, value in ((False, "2k"), (True, "4k")):
        with timed(times, f"`up` that changes slurm.conf, {'with' if rehearse else 'without'} the rehearsal"):
            project.change(rehearse=rehearse, slurm_conf={"MaxArraySize": value})
    project.content["node_sets"]["cpu"]["replicas"] = 8
    project.change(wait="workers")
    project.content["node_sets"]["cpu"]["features"] = ["rolled"]
    with timed(times, "`up` that rolls eight idle workers"):
        project.change()
    assert ["rolled" in line for line in project.sinfo("%N %f") if line.startswith("cpu")] == [True] * 8


def outside_node_sets(folder):
    print("\n| Outside NodeSets | List requests of the owner's preview | Get requests |\n|--:|--:|--:|")
    with control_plane(folder / "api", "1.2.1") as api:
        owner = Project(folder / "owner", api, wait="none")
        owner.write(stack({"external_members": True}))
        owner.up()
        for numbers in (range(1), range(1, 100)):
            owner.add_portal_sets(*(f"portal{number}" for number in numbers))
            print("| {} | {} | {} |".format(numbers.stop, *owner.reads_of_a_preview()))


def main(folder, runs):
    operator = "slinky" if os.environ.get("SLINKY_OPERATOR") else None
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
    outside_node_sets(folder)
