"""An owner, two teams and a portal take turns on one cluster, and one job runs through it all."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.slurm import OTHER_SYSTEM, SHARED, stand_in_gpus
from tests.support import eventually, stack

pytestmark = pytest.mark.long

GPUS = {"profile": "unprivileged", "gpus": {"type": "h100", "count": 1}, "container": stand_in_gpus(0)}
VISION = {"node_sets": {"vision": GPUS}, "partitions": {"vision": {"node_sets": ["vision", "cpu"]}}}
SPEECH = {"node_sets": {"speech": SHARED}, "partitions": {"speech": {"node_sets": ["speech"]}}}


@pytest.fixture(scope="module")
def owner(shared_project, mig_slices):
    hooks = {"start": {"mark": "#!/bin/sh\necho hooked >/tmp/mark\n"}}
    cluster = {"external_members": True, "hooks": hooks, **({} if shared_project.is_plain else {"admission": "none"})}
    shared_project.content = stack(cluster, node_sets={"cpu": SHARED})
    shared_project.change()
    shared_project.release = shared_project.hold()
    return shared_project


@pytest.fixture(scope="module")
def vision(owner):
    team = owner.team("vision")
    team.become_tenant("slurm-team")
    return team


@pytest.fixture(scope="module")
def speech(owner):
    return owner.team("speech")


def partitions(owner):
    return set(owner.admin("sinfo", "--noheader", "--format=%R").split())


@pytest.fixture(scope="module")
def earlier_pods(owner, vision, speech):
    """Those from before both teams joined at once."""
    before = owner.pods()
    with ThreadPoolExecutor() as pool:
        for run in [pool.submit(vision.join, **VISION), pool.submit(speech.join, **SPEECH)]:
            run.result()
    return before


@pytest.fixture(scope="module")
def everyone(owner, earlier_pods):
    owner.add_portal_sets("burst")
    owner.add_line("NodeSet=ns_burst Feature=burst", "portal")
    owner.add_line("PartitionName=burst Nodes=ns_burst", "portal")
    owner.change(slurm_conf={"MinJobAge": 3600})
    eventually(lambda: "burst-0 burst idle" in owner.sinfo("%N %R %T"))


def test_two_teams_join_at_once_and_their_jobs_run(owner, vision, earlier_pods):
    nodes = owner.srun("--partition=vision", "--nodes=2", "printenv", "SLURMD_NODENAME")
    assert sorted(nodes.split()) == ["cpu-0", "vision-0"]
    assert owner.srun("--partition=vision", "--gres=gpu:h100:1", "printenv", "CUDA_VISIBLE_DEVICES") == "0"
    assert owner.srun("--partition=speech", "printenv", "SLURMD_NODENAME") == "speech-0"
    assert owner.pods().items() >= earlier_pods.items()
    assert [owner.inside(f"hpc-worker-{name}-0", "cat", "/tmp/mark") for name in ("vision", "speech")] == ["hooked"] * 2
    assert "1 idle" in vision.command("status", "--stack=test")
    assert vision.changes() == []


def test_the_owner_keeps_what_a_portal_adds(owner, everyone):
    assert owner.srun("--partition=burst", "printenv", "SLURMD_NODENAME") == "burst-0"
    status = owner.command("status", "--stack=test")
    assert all(who in status for who in ("stack vision/test", "stack speech/test", "portal"))
    assert owner.changes() == []


def test_one_edit_upgrades_everyone_and_jobs_end_first(owner, vision, everyone):
    releases = [owner.release, *(owner.hold(name, f"--partition={name}") for name in ("vision", "speech", "burst"))]
    owner.content["cluster"]["images"] = {"system": OTHER_SYSTEM}
    owner.write(owner.content)
    with owner.start("up", "--yes", "--skip-preview") as up:
        eventually(lambda: all(OTHER_SYSTEM in image for image in owner.worker_images().values()))
        assert OTHER_SYSTEM in owner.get("pod/hpc-controller-0")["spec"]["containers"][0]["image"]
        for release in releases:
            release()
        output = up.communicate()[0]
    assert up.returncode == 0, output
    owner.release = owner.hold()
    pods = {name: pod for name, pod in owner.get("pods").items() if "-worker-" in name}
    assert [OTHER_SYSTEM in pod["spec"]["containers"][0]["image"] for pod in pods.values()] == [True] * 4
    before = owner.pods()
    vision.up()
    assert owner.pods() == before
    assert OTHER_SYSTEM in owner.worker_images()["vision"]


def test_teams_leave_and_no_job_is_lost(owner, vision, speech, everyone):
    release = owner.hold("speech", "--partition=speech")
    assert "still-has-jobs" in speech.join(fails=True)
    with speech.start("destroy", "--yes", "--skip-preview") as destroy:
        eventually(lambda: "speech-0 draining" in owner.sinfo("%N %T"))
        release()
        output = destroy.communicate()[0]
    assert destroy.returncode == 0, output
    release = owner.hold("cpu", "--partition=vision")
    vision.pulumi("destroy", "--yes", "--skip-preview")
    # A partition stays while it has jobs, and then goes although nobody runs up.
    eventually(lambda: owner.sinfo("%R %a") == ["batch up", "burst up", "vision drain"], 30)
    release()
    eventually(lambda: partitions(owner) == {"batch", "burst"}, 30)
    owner.kubectl("delete", owner.worker_kind, "hpc-worker-burst")
    assert "NodeSet 'burst' of portal is gone" in owner.change()
    assert owner.worker_images().keys() == {"cpu"}

    owner.kubectl("delete", "pod", "hpc-controller-0")
    eventually(lambda: "UP" in owner.admin("scontrol", "ping"))
    owner.release()
