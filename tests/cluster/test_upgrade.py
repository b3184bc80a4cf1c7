"""A cluster with all that a site has goes from an earlier Slurm to 26.05, and `up` is killed at each stage."""

import re
import signal

import pytest

from sandbox import cluster, images
from tests.cluster import machines
from tests.cluster.machines import ON_FIRST, SHARED_STATE, needs_the_sandbox, site_with
from tests.cluster.slurm import SHARED, SlurmProject
from tests.support import PLAIN, eventually, required, signal_all

pytestmark = [pytest.mark.long, pytest.mark.only_on("none"), needs_the_sandbox]

EARLIER = "25.11" if images.built_earlier_slurm() else "24.11"
# Before 25.11 the daemons answer no HTTP.
_PASSES = {"exec": {"command": ["true"]}}
_ANSWERS = {"exec": {"command": ["sh", "-c", "! pgrep -x slurmctld || scontrol ping"]}, "timeoutSeconds": 5}
OF_CONTROLLER = {"livenessProbe": _PASSES, "startupProbe": _PASSES, "readinessProbe": _ANSWERS}
WORKER = ON_FIRST | SHARED | ({"container": {"livenessProbe": _PASSES}} if EARLIER == "24.11" else {})
# 24.11 also knows no StoragePassScript, and refuses a slurmdbd.conf that its group may read.
_WITH_OWN_FILES = """
install -D -m 600 -t /tmp/etc /etc/slurm/* && cd /tmp/etc
sed -i "s/^StoragePassScript=.*/StoragePass=$(cat database-password)/" slurmdbd.conf
SLURM_CONF=/tmp/etc/slurm.conf exec entrypoint.sh
"""
OF_ACCOUNTING = {"container": {"command": ["sh", "-c", _WITH_OWN_FILES]}} if EARLIER == "24.11" else {}
SETS = ("cpu", "vision", "burst")
# What each stage writes.
STAGES = ("job/hpc-backup", "statefulset/hpc-accounting", "statefulset/hpc-controller", "statefulset/hpc-worker-cpu")


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    started = required(lambda: cluster.start(folder, node=True, with_earlier_slurm=True))
    started.set_machine(2, "up")
    started.await_machine(2)
    yield started
    cluster.stop(folder)


@pytest.fixture(scope="module")
def site(kubernetes, tmp_path_factory):
    site = SlurmProject(tmp_path_factory.mktemp("project"), kubernetes, PLAIN, wait="workers", wait_timeout=300)
    controller = SHARED_STATE | {"standby": True} | ({"container": OF_CONTROLLER} if EARLIER == "24.11" else {})
    own = {
        "accounting": ON_FIRST | OF_ACCOUNTING | {"mariadb": ON_FIRST},
        "backup": {"access_modes": "ReadWriteMany"},
        "external_members": True,
        "rehearse": True,
    }
    content = site_with(controller, WORKER, **own, **PLAIN | {"slurm_version": "25.11"})
    site.admin_host = site.submit_host
    site.settle(content | {"accounts": {"lab": {"users": ["nobody"]}}})
    site.team("vision").join(node_sets={"vision": WORKER}, partitions={"vision": {"node_sets": ["vision"]}})
    site.add_portal_sets("burst")
    site.add_line("NodeSet=ns_burst Feature=burst", "portal")
    site.change(slurm_conf={"MinJobAge": 7201})
    eventually(lambda: all(f"{name}-0 idle" in site.sinfo("%N %T") for name in SETS))
    return site


def versions(site):
    """Of slurmctld and of each node."""
    shown = site.admin("sh", "-c", "scontrol show config; scontrol show nodes")
    return re.findall(r"(?:SLURM_VERSION += | Version=)(\d+\.\d+)", shown)


def history(site):
    return dict(
        map(str.split, site.admin("sacct", "-nXa", "--starttime=now-1day", "--format=jobid,state").splitlines())
    )


def has_reached(site, stage):
    found = site.kubectl("get", stage, "--ignore-not-found", "--output=jsonpath={..image}")
    return "26.05" in found or (stage.startswith("job/") and found)


def kill_up_at(site, stage):
    with site.start("up", "--yes", "--skip-preview") as up:
        eventually(lambda: up.poll() is not None or has_reached(site, stage), 600, pause=0.1)
        assert up.poll() is None, up.communicate()[0]
        signal_all(up, signal.SIGKILL)
    site.pulumi("cancel", "--yes")  # the dead run's lock


def test_every_job_completes_history_stays_and_the_backup_from_before_restores(site):
    assert versions(site) == [EARLIER] * 4
    site.await_state(finished := site.sbatch("true"), "COMPLETED")
    running = [site.sbatch(machines.BEATS, f"--constraint={name}", "--exclusive") for name in SETS]
    for job in running:
        site.await_state(job, "RUNNING")
    queued = [site.sbatch("srun true", f"--constraint={name}") for name in SETS]

    site.content["cluster"]["slurm_version"] = "26.05"
    for daemon in ("controller", "accounting"):
        site.content["cluster"][daemon].pop("container", None)
    site.write(site.content)
    for stage in STAGES:
        kill_up_at(site, stage)
    site.change(wait="controller")
    assert (versions(site)[0], [site.state(job) for job in running]) == ("26.05", ["RUNNING"] * 3)

    site.user("touch", *(f"/home/end-{job}" for job in running))
    eventually(lambda: versions(site) == ["26.05"] * 4, 300)
    jobs = [finished, *running, *queued]
    eventually(lambda: [history(site).get(job) for job in jobs] == ["COMPLETED"] * len(jobs))
    assert {site.user("sort", "-u", f"/home/beats-{job}") for job in running} == {"0"}  # none ran twice
    site.change(wait="workers")
    site.command("status", "--stack=test", "--fail-if-unhealthy")

    first_backup = re.search(r"The claim has: (\S+-upgrade)", site.kubectl("logs", "job/hpc-backup"))[1]
    assert ": database state\n" in site.command("restore", first_backup)
    eventually(lambda: site.sinfo("%N %T") == [f"{name}-0 idle" for name in sorted(SETS)], 300)
    assert history(site)[finished] == "COMPLETED"
    eventually(lambda: [site.state(job) for job in queued] == ["PENDING"] * 3)
    site.await_state(site.sbatch("true"), "COMPLETED")
