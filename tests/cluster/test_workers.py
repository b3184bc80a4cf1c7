"""However a plain worker is stopped, its jobs end first. On Slinky these are the workers of `admission: none`."""

import json
import time

import pytest

from tests.cluster.slurm import SLURM, USER
from tests.support import eventually, stack

WORKERS = {"profile": "unprivileged", "replicas": 4, "memory": "1Gi", "update_strategy": {"max_unavailable": 1}}


def with_workers(project, **fields):
    """A test keeps the workers that it finds, since any will do. That spares a roll."""
    earlier = getattr(project, "content", {}).get("node_sets", {}).get("cpu", {})
    workers = WORKERS | {key: earlier[key] for key in ("features", "memory") if key in earlier} | fields
    return project.settle(stack({"admission": "none"}, node_sets={"cpu": workers}))


@pytest.fixture
def site(shared_project):
    return with_workers(shared_project)


@pytest.fixture
def pair(shared_project):
    return with_workers(shared_project, replicas=2)


def edit(site, wait="workers", **fields):
    site.content["node_sets"]["cpu"] |= fields
    return site.change(wait=wait)


def has_feature(site, feature):
    return {line.split()[0] for line in site.sinfo("%N %T %f") if " idle " in line and feature in line}


def is_stopping(site, pod):
    return "deletionTimestamp" in site.get(f"pod/{pod}")["metadata"]


def evict(site, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    path = f"/api/v1/namespaces/{site.namespace}/pods/{pod}/eviction"
    site.cluster.kubectl("create", f"--raw={path}", "-f-", stdin=json.dumps(eviction))


def test_the_nodes_of_a_job_find_each_other_by_their_names_in_slurm_and_by_their_host_names(site):
    script = "for name in $(scontrol show hostnames) hpc-worker-cpu-3; do getent hosts $name | cut -d' ' -f1; done"
    found = site.srun("--nodelist=cpu-[0-1]", "--nodes=2", "--ntasks=2", "sh", "-c", script).split()
    assert sorted(found) == sorted(2 * [site.get(f"pod/hpc-worker-cpu-{n}")["status"]["podIP"] for n in (0, 1, 3)])


def test_a_roll_replaces_idle_workers_first_and_drains_busy_ones_together(site):
    releases = {node: site.hold("cpu", f"--nodelist={node}") for node in ("cpu-2", "cpu-3")}
    edit(site, wait="controller", features=["second"], memory="800Mi")
    eventually(lambda: has_feature(site, "second") == {"cpu-0", "cpu-1"})
    assert {"cpu-2 draining", "cpu-3 draining"} <= set(site.sinfo("%N %T"))
    assert "rolling out" in site.command("status", "--stack=test")
    releases["cpu-3"]()
    eventually(lambda: "cpu-3" in has_feature(site, "second"))
    releases["cpu-2"]()
    eventually(lambda: len(has_feature(site, "second")) == 4)
    assert [site.usable_memory(f"cpu-{number}") for number in range(4)] == [600] * 4


@pytest.mark.long
def test_an_image_that_cannot_start_takes_down_one_worker(site):
    site.content["cluster"]["rehearse"] = False
    site.content["node_sets"]["cpu"]["image"] = f"registry.invalid/slurmd:{SLURM}"
    assert "worker hpc-worker-cpu-0 does not start" in site.change(fails=True, wait="controller")
    assert site.sinfo("%N %T") == ["cpu-1 idle", "cpu-2 idle", "cpu-3 idle"]
    others = {name: pod for name, pod in site.pods().items() if name[-5:] in ("cpu-1", "cpu-2", "cpu-3")}
    edit(site, image=None)
    assert site.pods().items() >= others.items()
    assert len(has_feature(site, "cpu")) == 4


def test_a_scale_down_an_eviction_and_a_deletion_wait_for_the_jobs(site):
    releases = [site.hold("cpu", f"--nodelist=cpu-{number}") for number in (1, 2, 3)]
    before = site.pods()
    evict(site, "hpc-worker-cpu-1")
    site.kubectl("delete", "pod", "hpc-worker-cpu-2", "--wait=false")
    edit(site, wait="controller", replicas=3)
    eventually(lambda: site.sinfo("%N %T") == ["cpu-0 idle", "cpu-1 draining", "cpu-2 draining", "cpu-3 draining"])
    time.sleep(5)
    for release in releases:
        release()
    eventually(lambda: site.sinfo("%N %T") == ["cpu-0 idle", "cpu-1 idle", "cpu-2 idle"])
    eventually(lambda: {name[-1] for name, _ in before.items() - site.pods().items()} == {"1", "2", "3"})


@pytest.mark.long
def test_they_wait_while_slurmctld_is_down_too(shared_project):
    site = with_workers(shared_project, replicas=3)
    releases = [site.hold("cpu", f"--nodelist=cpu-{number}") for number in (0, 1, 2)]
    with site.slurmctld_down():
        site.kubectl("delete", "pod", "hpc-worker-cpu-0", "--wait=false")
        evict(site, "hpc-worker-cpu-1")
        site.kubectl("scale", "statefulset/hpc-worker-cpu", "--replicas=2")
        time.sleep(35)  # beyond Kubernetes' default grace period, and several unanswered questions
        assert all(is_stopping(site, f"hpc-worker-cpu-{number}") for number in range(3))
    for release in releases:
        release()
    edit(site, replicas=2)
    eventually(lambda: site.sinfo("%N %T") == ["cpu-0 idle", "cpu-1 idle"])


def test_an_administrators_drain_and_a_queued_job_survive_a_replacement(pair):
    """Less memory makes the new slurmd invalid for the node that Slurm remembers."""
    site = pair
    reason = "disk 2 is failing: it's $(serious)"
    site.admin("scontrol", "update", "nodename=cpu-1", "state=drain", f"reason={reason}")
    release = site.hold("cpu", "--nodelist=cpu-0", "--exclusive")
    queued = [site.sbatch("true", option) for option in ("--nodelist=cpu-0", "--constraint=cpu")]
    assert "Still unproved" in edit(site, wait="controller", features=["third"], memory="600Mi")
    release()
    for job in queued:
        site.await_state(job, "COMPLETED")
    site.change(wait="workers")
    assert (f"cpu-1 drained {reason}" in site.sinfo("%N %T %E"), site.usable_memory("cpu-1")) == (True, 450)
    site.admin("scontrol", "update", "nodename=cpu-1", "state=resume")
    eventually(lambda: has_feature(site, "third") == {"cpu-0", "cpu-1"})


@pytest.mark.long
def test_a_worker_that_died_without_a_word_comes_back_with_its_new_settings(pair):
    site = pair
    edit(site, update_strategy="on-delete", features=["fourth"])
    assert has_feature(site, "fourth") == set()
    site.inside("hpc-worker-cpu-1", "rm", "/run/slurm/conf")  # its preStop hook then does nothing
    site.kubectl("delete", "pod", "hpc-worker-cpu-1")
    eventually(lambda: has_feature(site, "fourth") == {"cpu-1"})
    # Root would also see the canary job's hidden partition.
    assert site.inside("hpc-worker-cpu-1", *USER, "sinfo", "--noheader", "--format=%R") == "batch"


@pytest.mark.long
def test_a_busy_set_becomes_a_daemon_set_on_the_machines_network_and_rolls(project):
    site = with_workers(project, replicas=1)
    release = site.hold()
    site.content["node_sets"]["cpu"] = {"profile": "unprivileged", "daemon_set": True}
    site.write(site.content)
    with site.start("up", "--yes", "--skip-preview") as up:
        eventually(lambda: any(line.endswith("draining") for line in site.sinfo("%N %T")))
        release()
        output = up.communicate()[0]
    assert up.returncode == 0, output
    machines = {name.partition(".")[0] for name in site.get("nodes")}
    assert has_feature(site, "cpu") == machines
    edit(site, features=["fifth"], host_network=True)
    assert has_feature(site, "fifth") == machines
    site.submit_host = "hpc-controller-0"
    site.await_state(site.admin("sbatch", "--parsable", "--output=/dev/null", "--wrap=true"), "COMPLETED")


@pytest.mark.long
def test_a_worker_that_is_deleted_while_it_starts_does_not_stay(project):
    slow = {"profile": "unprivileged", "start_hooks": {"slow": "#!/bin/sh\ntouch /tmp/starting\nsleep 8\n"}}
    site = project.settle(stack({"admission": "none", "wait": "none"}, node_sets={"slow": slow}))
    eventually(lambda: site.inside("hpc-worker-slow-0", "ls", "/tmp/starting"))
    site.kubectl("delete", "pod", "hpc-worker-slow-0", "--timeout=60s")
    eventually(lambda: "slow-0 idle" in site.sinfo("%N %T"))
