"""A bad change stops at one worker, and no user's job finds it. Each test leaves the cluster as it found it."""

import copy
import threading
from contextlib import contextmanager

import pytest

from tests.cluster.slurm import SHARED
from tests.support import eventually, stack

FAILS = "#!/bin/sh\necho no licence server\nexit 3\n"
MARKS = "#!/bin/sh\necho {} >/tmp/prolog\n".format
HOOKS = {"prolog": MARKS("first"), "health_check": "#!/bin/sh\ntest -d /scratch || { echo no /scratch; exit 1; }\n"}
GOOD = stack(
    {
        "wait": "controller",
        "rehearse": False,  # it would only take time
        "hooks": HOOKS,
        "mounts": {"scratch": {"path": "/scratch", "memory": "10Mi"}},
        "slurm_conf": {"MinJobAge": 3600},
    },
    node_sets={"cpu": SHARED | {"replicas": 2}, "light": {"profile": "unprivileged"}},
)
ALL_IDLE = ["cpu-0 idle", "cpu-1 idle", "light-0 idle"]


@pytest.fixture(scope="module")
def running(shared_project):
    shared_project.content = copy.deepcopy(GOOD)
    shared_project.change(wait="workers")
    shared_project.submit_host = "hpc-controller-0"
    shared_project.user = shared_project.admin  # any worker may be the one that goes
    return shared_project


@pytest.fixture
def site(running):
    running.content = copy.deepcopy(GOOD)
    yield running
    running.content = copy.deepcopy(GOOD)
    running.change(wait="workers")
    eventually(lambda: running.sinfo("%N %T") == ALL_IDLE and running.leftovers() == [], 30)


@contextmanager
def stream_of_jobs(site):
    """Users submit all the while, and each of their jobs must complete."""
    jobs, is_over = [], threading.Event()

    def submit():
        while not is_over.wait(2):
            jobs.append(site.sbatch("srun true", "--chdir=/"))

    submitter = threading.Thread(target=submit)
    submitter.start()
    try:
        yield
    finally:
        is_over.set()
        submitter.join()
    for job in [*jobs, site.sbatch("true", "--chdir=/")]:
        site.await_state(job, "COMPLETED")


BAD_HOOKS = {
    "prolog": ({"hooks": HOOKS | {"prolog": FAILS}}, "Prolog prolog-main exited with status 3"),
    "epilog": ({"hooks": HOOKS | {"epilog": FAILS}}, "Epilog"),
    "controller prolog": ({"hooks": HOOKS | {"controller_prolog": FAILS}}, "PrologSlurmctld"),
    "TaskProlog": ({"slurm_conf": {"MinJobAge": 3600, "TaskProlog": "/scratch/absent"}}, "TaskProlog /scratch/absent"),
    "health check": ({"hooks": HOOKS | {"health_check": FAILS}}, "health check: no licence server"),
}


@pytest.mark.parametrize(
    "kind", [kind if kind == "prolog" else pytest.param(kind, marks=pytest.mark.long) for kind in BAD_HOOKS]
)
def test_a_bad_hook_fails_up_and_users_keep_the_earlier_one(site, kind):
    edit, words = BAD_HOOKS[kind]
    before = site.pods()
    with stream_of_jobs(site):
        output = site.change(fails=True, **edit)
    assert "The new hooks on NodeSet" in output
    assert words in output
    assert words in site.command("status", "--stack=test", "--fail-if-unhealthy", status=1)
    assert site.pods() == before
    eventually(lambda: site.sinfo("%N %T") == ALL_IDLE, 20)


BAD_WORKERS = {
    "mount": ({"mounts": {"scratch": {"path": "/scrach", "memory": "10Mi"}}}, "health check: no /scratch"),
    "start hook": ({"hooks": HOOKS | {"start": FAILS}}, "no licence server"),
}


@pytest.mark.parametrize("kind", ["mount", pytest.param("start hook", marks=pytest.mark.long)])
def test_a_bad_change_to_every_node_set_costs_one_worker(site, kind):
    edit, words = BAD_WORKERS[kind]
    before = site.pods()
    with stream_of_jobs(site):
        assert words in site.change(fails=True, **edit)
    assert len(before.items() - site.pods().items()) == 1
    eventually(lambda: sum(line.endswith(" idle") for line in site.sinfo("%N %T")) == 2, 20)


@pytest.mark.long
def test_on_a_busy_cluster_up_returns_and_the_agent_holds_the_line(site):
    releases = [site.hold(node[:-2], f"--nodelist={node}", "--chdir=/") for node in ("cpu-0", "cpu-1", "light-0")]
    output = site.change(hooks=HOOKS | {"prolog": FAILS})
    assert "Still unproved: the new hooks on NodeSet 'cpu', since every worker is busy" in output
    with stream_of_jobs(site):
        for release in releases:
            release()
        eventually(lambda: "exited with status 3" in site.command("status", "--stack=test"))


@pytest.mark.long
def test_a_good_prolog_is_in_force_when_up_returns_also_if_it_needs_the_new_workers(site):
    site.change(hooks=HOOKS | {"prolog": MARKS("second")})
    assert site.srun("--constraint=light", "--chdir=/", "cat", "/tmp/prolog") == "second"
    mounts = GOOD["cluster"]["mounts"] | {"tools": {"path": "/tools", "memory": "10Mi"}}
    with stream_of_jobs(site):
        site.change(wait="workers", mounts=mounts, hooks=HOOKS | {"prolog": "#!/bin/sh\necho third >/tools/prolog\n"})
    assert site.srun("--constraint=cpu", "--chdir=/", "cat", "/tools/prolog") == "third"


@pytest.mark.long
def test_without_canary_jobs_a_revert_still_heals_nodes_and_held_jobs(site):
    site.change(canary=False, hooks=HOOKS | {"prolog": FAILS})
    job = site.sbatch("true", "--requeue", "--constraint=light", "--chdir=/")
    eventually(lambda: "held" in site.admin("squeue", "--noheader", f"--jobs={job}", "--format=%r"))
    site.change(hooks=HOOKS)
    site.admin("scontrol", "update", f"jobid={job}", "starttime=now")  # spares the two minutes after a requeue
    site.await_state(job, "COMPLETED")


@pytest.mark.long
def test_the_agent_may_be_killed_at_any_moment_of_a_roll(site):
    release = site.hold("cpu", "--nodelist=cpu-1", "--chdir=/")
    site.content["node_sets"]["cpu"]["features"] = site.content["node_sets"]["light"]["features"] = "next"
    site.change(wait="none")
    with stream_of_jobs(site):
        for moment in ("waiting to be replaced", "ReservationName=slurm-components-canary", "waiting to be replaced"):
            eventually(lambda words=moment: words in str(site.leftovers()), pause=0.1)
            site.kill_agent()
        release()
    eventually(lambda: all("next" in line for line in site.sinfo("%N %f")) and site.sinfo("%N %T") == ALL_IDLE)
