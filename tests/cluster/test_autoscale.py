"""Capacity follows the queue."""

import time

import pytest

from tests.cluster.slurm import SHARED, stand_in_gpus
from tests.support import eventually, stack

pytestmark = pytest.mark.long

OVERBOOKED = {"container": {"resources": {"requests": {"cpu": "50m"}}}}  # the sandbox has few cores
BURST = SHARED | OVERBOOKED | {"autoscale": {"max": 3, "cooldown": "5s"}, "cpus": 1, "memory": "700Mi"}
WITH_A_GPU = {key: BURST[key] for key in ("autoscale", "memory")} | {"profile": "unprivileged", "gpus": {"count": 1}}
WAITS = "until [ -e /tmp/release ]; do sleep 1; done"


@pytest.fixture
def site(shared_project):
    shared_project.user = shared_project.admin  # there is no worker to submit from
    yield shared_project.settle(stack({"slurm_conf": {"MinJobAge": 3600}}, node_sets={"burst": BURST}))
    shared_project.admin("scancel", "--partition=batch")
    eventually(lambda: not workers(shared_project))


def workers(site):
    return sorted(name for name in site.get("pods") if "worker" in name)


def replicas(site):
    return site.get(f"{site.worker_kind}/hpc-worker-burst")["spec"]["replicas"]


def test_a_job_gets_the_workers_that_it_needs_and_they_go_after_it(site):
    assert workers(site) == []
    asking = {"--ntasks=2": 2, "--nodes=3": 3, "--nodelist=burst-1": 2, "--array=1-9%1": 1}
    for option, count in asking.items():
        job = site.sbatch(WAITS, "--chdir=/", option)
        eventually(lambda job=job: "RUNNING" in site.state(job))
        assert replicas(site) == count
        site.admin("scancel", job)
        eventually(lambda: not workers(site))


def test_jobs_that_more_workers_would_not_start_add_none_and_a_busy_worker_stays(site):
    held = site.sbatch("true", "--hold")
    site.sbatch("true", f"--dependency=afterok:{held}")
    site.sbatch("true", "--begin=now+3600")
    job = site.sbatch(WAITS, "--chdir=/")
    site.await_state(job, "RUNNING")
    time.sleep(12)  # twice the cooldown
    site.up()
    assert (replicas(site), site.state(job)) == (1, "RUNNING")
    site.inside("hpc-worker-burst-0", "touch", "/tmp/release")
    site.await_state(job, "COMPLETED")
    eventually(lambda: not workers(site))


def test_gpus_and_memory_count_too(mig_slices, project):
    site = project.settle(stack(node_sets={"burst": WITH_A_GPU | {"container": stand_in_gpus(0)}}))
    site.user = site.admin
    for options in (["--gpus=2"], ["--array=1-2", "--mem=400"]):
        job = site.sbatch(WAITS, "--chdir=/", *options)
        eventually(lambda job=job: {*site.state(job).split()} == {"RUNNING"})
        assert replicas(site) == 2
        site.admin("scancel", job)
        eventually(lambda: not workers(site))
