"""Privileged and unprivileged workers in one cluster."""

import shlex

import pytest

from tests.cluster.slurm import SHARED, SLURMD, stand_in_gpus
from tests.support import eventually, stack

MIG = {"profile": "unprivileged", "gpus": {"mig": "1g.18gb"}, "memory": "512Mi", "container": stand_in_gpus(3)}
BATCH = {"batch": {"node_sets": ["cpu"], "default": True, "def_mem_per_cpu": 64}}


ALONE = stack({"wait": "job"}, node_sets={"cpu": SHARED}, partitions=BATCH)
VISION = {"node_sets": {"mig": MIG}, "partitions": {"vision": {"node_sets": ["mig", "cpu"]}}}
BOTH = ALONE | {section: ALONE[section] | members for section, members in VISION.items()}


@pytest.fixture
def alone(shared_project, mig_slices):
    return shared_project.settle(ALONE)


@pytest.fixture
def site(shared_project, mig_slices):
    return shared_project.settle(BOTH)


def test_up_returns_a_working_cluster(alone):
    site = alone
    assert set(site.admin("squeue", "--noheader", "--states=all", "--name=smoke", "--format=%T").split()) == {
        "COMPLETED"
    }
    assert site.sinfo("%P %N") == ["batch* cpu-0"]
    assert site.admin("stat", "--format=%U %a", "/var/spool/slurmctld/hpc") in ("slurm 770", "slurm 2770")
    program, *arguments = shlex.split(site.outputs()["first_job"])
    assert (program, site.cluster.kubectl(*arguments).strip()) == ("kubectl", "cpu-0")


def test_the_first_unprivileged_set_joins_while_a_job_runs(alone):
    site = alone
    eventually(lambda: "hpc-worker-mig-0" not in site.get("pods"))
    release, before = site.hold(), site.pods()
    site.write(BOTH)
    assert not [change for change in site.changes() if change[0] not in ("create", "update")]
    site.up()
    assert site.sinfo("%P %N") == ["batch* cpu-0", "vision cpu-0", "vision mig-0"]
    release()
    after = site.pods()
    assert after.pop("hpc-worker-mig-0")[1] == 0
    assert after == before


@pytest.mark.parametrize("node_set", ["cpu", "mig"])
def test_jobs_run_as_their_user_on_each_profile(site, node_set):
    where = ("--partition=vision", f"--constraint={node_set}")
    assert site.srun(*where, "sh", "-c", "id -un; echo $SLURMD_NODENAME").split() == ["nobody", f"{node_set}-0"]
    site.await_state(site.sbatch('[ "$(id -un)" = nobody ] && srun true', *where), "COMPLETED")


@pytest.mark.parametrize("pod", ["hpc-worker-cpu-0", "hpc-worker-mig-0"])
def test_slurmds_output_still_has_a_reader_after_a_reconfigure(site, pod):
    slurmd = ("--full", SLURMD)

    def only_slurmd():  # there are two during any reconfigure, also during the agent's
        return (found := site.inside(pod, "pgrep", *slurmd)).isdecimal() and found

    first = eventually(only_slurmd)
    site.inside(pod, "pkill", "-HUP", *slurmd)
    eventually(lambda: only_slurmd() not in (first, False))
    write = 'echo still read >"/proc/$(pgrep --newest "$@")/fd/2"'
    site.inside(pod, "timeout", "5", "sh", "-c", write, "-", *slurmd)
    eventually(lambda: "still read" in site.kubectl("logs", pod, "--container=slurmd"), 10)


def test_only_the_privileged_worker_confines_jobs(site):
    def cgroups(node_set):
        return site.srun("--partition=vision", f"--constraint={node_set}", "cat", "/proc/self/cgroup")

    assert "/step_0" in cgroups("cpu")
    assert "/step_0" not in cgroups("mig")
    threads = int(site.admin("sinfo", "--noheader", "--nodes=cpu-0", "--partition=batch", "--format=%Z"))
    assert site.srun("--cpus-per-task=1", "nproc") == str(threads)


def test_the_unprivileged_worker_passes_baseline_and_has_one_gpu(site):
    pod = site.get("pod/hpc-worker-mig-0")
    [slurmd] = pod["spec"]["containers"]
    assert slurmd.get("securityContext") == (None if site.is_plain else {"privileged": False})
    assert slurmd["resources"]["limits"]["nvidia.com/mig-1g.18gb"] == "1"
    objections = site.kubectl(
        "label", "--dry-run=server", "namespace", site.namespace, "pod-security.kubernetes.io/enforce=baseline"
    )
    assert [line.split()[1] for line in objections.splitlines() if "privileged" in line] == ["hpc-worker-cpu-0:"]

    eventually(lambda: "mig-0 idle gpu:1g.18gb:1" in site.sinfo("%N %T %G"))
    assert (
        site.srun("--partition=vision", "--gres=gpu:1", "sh", "-c", "echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES")
        == "mig-0 0"
    )


def _sorted(line):
    head, _, features = line.rpartition(" ")
    return f"{head} {','.join(sorted(features.split(',')))}"


@pytest.mark.long
def test_changed_features_and_gpus_reach_slurm(site):
    whole = {**MIG, "gpus": {"type": "l4", "count": 2}, "container": stand_in_gpus(2, 5), "features": ["fast"]}
    site.write(BOTH | {"node_sets": {"cpu": SHARED, "mig": whole}})
    release = site.hold("mig", "--partition=vision", "--gres=gpu:1")
    with site.start("up", "--yes", "--skip-preview") as up:
        eventually(lambda: "DRAIN" in site.admin("scontrol", "show", "node", "mig-0"))
        eventually(lambda: "gpu:l4:2" in str(site.worker_objects()["hpc-worker-mig"]["spec"]))
        release()
        assert "error" not in up.communicate()[0]
    eventually(lambda: "mig-0 idle gpu:l4:2 fast,mig" in [_sorted(line) for line in site.sinfo("%N %T %G %f")], 30)
    assert site.srun("--partition=vision", "--gres=gpu:l4:2", "printenv", "CUDA_VISIBLE_DEVICES") == "0,1"


def test_running_workers_cannot_change_their_profile(site):
    site.write(BOTH | {"node_sets": {"cpu": {"profile": "unprivileged"}, "mig": MIG}})
    assert "its running workers are not unprivileged [profile-change]" in site.pulumi("preview", fails=True)


def test_an_edited_file_is_reloaded_without_a_restart_even_if_up_does_not_wait(site):
    before = site.pods()
    site.change(wait="none", cgroup_conf={"AllowedRAMSpace": 97})
    eventually(lambda: "AllowedRAMSpace=97" in site.admin("scontrol", "show", "config").replace(" ", ""), 180)
    assert site.pods() == before


@pytest.mark.only_on("slinky")
def test_without_the_mutating_policy_no_worker_starts(project, mig_slices):
    site = project.settle(BOTH)
    site.kubectl("delete", "mutatingadmissionpolicy", f"hpc-unprivileged.{site.namespace}")

    def refused():
        site.kubectl("delete", "pod", "hpc-worker-mig-0", "--ignore-not-found")
        return "admission-policy-did-not-run" in site.kubectl(
            "get", "events", "--field-selector=involvedObject.kind=NodeSet"
        )

    eventually(refused)
    assert "hpc-worker-mig-0" not in site.get("pods")
