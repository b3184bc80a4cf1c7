"""What depends on how an image starts and stops its daemon: with the sandbox's entry points, and with upstream's."""

import os
import time

import pytest

from tests.cluster.slurm import SHARED
from tests.support import eventually, external, stack


@pytest.mark.xdist_group("cluster")
@pytest.mark.parametrize("owner", ["sandbox", pytest.param("upstream", marks=pytest.mark.inputs)])
def test_a_job_that_was_just_accepted_outlives_slurmctlds_pod(request, owner):
    if owner == "upstream":
        external("IMAGE_FILES", "the entry points of upstream's images")
    elif "IMAGE_FILES" in os.environ:
        pytest.skip("the images have upstream's entry points")
    site = request.getfixturevalue("project")
    site.content = stack({"rehearse": False}, node_sets={"cpu": SHARED, "light": {"profile": "unprivileged"}})
    site.change()
    assert sorted(site.srun("--nodes=2", "printenv", "SLURMD_NODENAME").split()) == ["cpu-0", "light-0"]
    site.admin("scontrol", "reconfigure")
    # slurmctld saves the first at once, and the others some seconds later.
    jobs = [site.sbatch("true", "--hold") for _ in range(3)]
    site.kubectl("delete", "pod", "hpc-controller-0")
    eventually(lambda: site.admin("scontrol", "ping"))
    assert sorted(site.admin("squeue", "--noheader", "--format=%i").split()) == jobs


@pytest.mark.long
def test_a_worker_that_is_reconfigured_in_its_first_second_ends_its_jobs(project):
    """A second slurmd would take the socket through which a job's end is reported, and then die."""
    registered = "scontrol show node cpu-0 | grep -q SlurmdStartTime=2"
    reconfigure = f"(until {registered}; do sleep 0.02; done; pkill -HUP --exact slurmd) >/dev/null 2>&1 &"
    workers = SHARED | {"start_hooks": {"reconfigure": f"#!/bin/sh\n{reconfigure}\n"}}
    project.content = stack({"rehearse": False, "canary": False}, node_sets={"cpu": workers})
    project.change()
    time.sleep(3)  # supervisord starts a program again after a second
    project.await_state(project.sbatch("srun true"), "COMPLETED")
    assert project.kubectl("logs", "hpc-worker-cpu-0", "--container=slurmd").count("spawned: 'slurmd'") == 1


@pytest.mark.long
def test_a_jobs_steps_outlast_a_slurmctld_pod_that_stops_while_its_files_are_tried(project):
    """The container that tries them then waits for a slurmctld that is gone, and would hold up the next pod."""
    project.content = stack({"rehearse": False, "canary": False}, node_sets={"cpu": SHARED})
    project.change()
    job = project.sbatch("until [ -e /tmp/release ]; do srun --mem=16 true || exit; sleep 0.5; done")
    project.await_state(job, "RUNNING")
    get_stuck = "echo earlier >$TMPDIR/loaded; until pkill -STOP --full '^python3.*agent.gate'; do :; done"
    project.kubectl("exec", "hpc-controller-0", "--container=reconfigure", "--", "timeout", "30", "sh", "-c", get_stuck)
    project.kubectl("delete", "pod", "hpc-controller-0")
    eventually(lambda: project.admin("scontrol", "ping"))
    project.user("touch", "/tmp/release")
    project.await_state(job, "COMPLETED")
