"""What a user does the moment `up` returns."""

import re
import shlex
import subprocess
import time

import pytest

from sandbox import toolchain
from tests.cluster.slurm import SHARED
from tests.support import eventually, stack

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def site(shared_project):
    shared_project.content = stack({"wait": "controller"}, node_sets={"cpu": SHARED})
    shared_project.change()
    return shared_project


def paste(site):
    environment = {"KUBECONFIG": site.cluster.kubeconfig, "PATH": str(toolchain.kubernetes()), "HOME": site.folder}
    command = shlex.split(site.outputs()["first_job"])
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_first_job_waits_for_a_worker_that_is_still_starting(site):
    site.kubectl("scale", f"{site.worker_kind}/hpc-worker-cpu", "--replicas=0")
    eventually(lambda: "cpu-0" not in site.admin("scontrol", "--future", "show", "nodes"))
    with paste(site) as job:
        eventually(lambda: "--test-only" in site.admin("ps", "-ww", "-eo", "args"))
        site.kubectl("scale", f"{site.worker_kind}/hpc-worker-cpu", "--replicas=1")
        assert (job.communicate(timeout=90)[0], job.returncode) == ("cpu-0\n", 0)


def test_first_job_waits_its_turn_on_a_busy_cluster(site):
    release = site.hold("cpu", "--exclusive")
    with paste(site) as job:
        eventually(lambda: site.admin("squeue", "--noheader", "--states=PENDING"))
        release()
        assert (job.communicate(timeout=60)[0], job.returncode) == ("cpu-0\n", 0)


def test_a_new_partition_accepts_a_job_within_ten_seconds_and_restarts_nothing(site):
    before = site.pods()
    site.write({"partitions": {"late": {"node_sets": ["cpu"]}}}, "late")
    with site.start("up", "--yes", "--skip-preview") as up:
        eventually(lambda: "PartitionName=late" in "\n".join(site.slurm_conf()), pause=0.1)
        written = time.monotonic()
        job = eventually(lambda: site.sbatch("true", "--partition=late"), pause=0.2)
        seconds = time.monotonic() - written
        up.communicate()
    assert (up.returncode, seconds < 10) == (0, True), seconds
    site.await_state(job, "COMPLETED")
    assert site.pods() == before


@pytest.mark.parametrize("wait", ["controller", "workers"])
def test_no_reconfigure_follows_up(site, wait):
    site.content["node_sets"][f"after-{wait}"] = SHARED
    site.change(wait=wait)
    loaded, start = site.loaded_at(), time.monotonic()
    site.await_state(site.sbatch("true", "--constraint=cpu"), "COMPLETED")
    assert time.monotonic() - start < 15
    # Had a file been left to come, this would bring it now and not in a minute.
    site.kubectl("annotate", "--overwrite", "pod/hpc-controller-0", f"test={wait}")
    time.sleep(8)
    assert site.loaded_at() == loaded


def test_a_smoke_job_that_fails_ends_up_at_once(site):
    pods = [name for name in site.get("pods") if "-worker-" in name]
    for pod in pods:
        site.inside(pod, "ln", "-s", "/bin/false", "/usr/local/bin/getent")
    output = site.change(fails=True, wait="job")
    assert re.search(r"The smoke job \d+ has ended as FAILED", output)
