"""Backups are made and restored."""

import re
import time

import pytest

from tests.cluster.slurm import OTHER_TAG, SHARED
from tests.support import eventually, stack

pytestmark = pytest.mark.long

RESERVE = "scontrol create reservation=manual start=2041-01-01 duration=5 nodes=cpu-0 users=root"
# Each run leaves a line, so that a second one shows.
COUNTED = "echo $SLURM_JOB_ID >>/home/runs; until [ -e /home/release-$SLURM_JOB_ID ]; do sleep 1; done"


@pytest.fixture
def site(shared_project):
    cluster = {"accounting": True, "backup": {"keep": 1}, "mounts": {"home": {"path": "/home", "size": "1Gi"}}}
    content = stack(
        cluster | {"slurm_conf": {"MinJobAge": 3600}},
        node_sets={"cpu": SHARED},
        accounts={"lab": {"users": ["nobody"]}},
    )
    return shared_project.settle(content)


def back_up(site):
    """Returns the Job's words."""
    time.sleep(6)  # slurmctld saves its state within five seconds
    site.kubectl("create", "job", "now", "--from=cronjob/hpc-backup")
    site.kubectl("wait", "--for=condition=Complete", "job/now", "--timeout=120s")
    said = site.kubectl("logs", "job/now")
    site.kubectl("delete", "job", "now")
    return said


def history(site, job):
    return site.admin("sacct", "--noheader", "--parsable2", "--allocations", f"--jobs={job}", "--format=state")


def started(site, *options):
    site.await_state(job := site.sbatch(COUNTED, *options), "RUNNING")
    return job


def finish(site, *jobs):
    site.user("touch", *(f"/home/release-{job}" for job in jobs))
    for job in jobs:
        site.await_state(job, "COMPLETED")


def test_the_database_is_restored_alone_under_a_running_job(site):
    ended_since, still_running = started(site), started(site)
    back_up(site)
    finish(site, ended_since)
    site.content["accounts"]["later"] = {"users": ["nobody"]}
    site.change()
    queued = site.sbatch("true", "--account=later", "--hold")
    drop = 'mariadb -u slurm -p"$MARIADB_PASSWORD" -h 127.0.0.1 slurm_acct_db -e "delete from hpc_job_table"'
    site.kubectl("exec", "hpc-mariadb-0", "--", "sh", "-c", drop)
    assert history(site, still_running) == ""
    assert "There is no backup 20200101-000000" in site.command(
        "restore", "20200101-000000", "--only=database", status=1
    )
    assert site.command("restore", "latest", "--only=database").endswith(": database\n")
    assert (history(site, still_running), history(site, ended_since)) == ("RUNNING", "COMPLETED")
    site.admin("scontrol", "release", queued)
    site.await_state(queued, "COMPLETED")
    finish(site, still_running)
    eventually(lambda: history(site, still_running) == "COMPLETED")


def test_one_command_restores_the_queue_and_no_job_runs_again_unasked(site):
    array = site.sbatch("true", "--array=1-3", "--hold")
    site.admin("scontrol", "release", f"{array}_1")
    site.await_state(f"{array}_1", "COMPLETED")
    requeueable, only_once = started(site, "--requeue"), started(site)
    site.admin("scontrol", "release", f"{array}_2,{array}_3")
    queued = site.sbatch(COUNTED)
    back_up(site)
    assert "would replace these jobs" in site.command("restore", "latest", status=1)
    finish(site, requeueable, only_once, queued)
    site.await_state(last := site.sbatch("true"), "COMPLETED")
    eventually(lambda: not site.admin("squeue", "--noheader"))
    runs = site.user("cat", "/home/runs")
    site.kubectl("delete", "pod", site.submit_host)  # the backup has its earlier address
    eventually(lambda: site.sinfo("%T") == ["idle"])
    assert "database state" in site.command("restore", "latest")
    eventually(lambda: site.sinfo("%T") == ["idle"] and site.user("echo", "there"), 60)
    site.await_state(only_once, "CANCELLED")
    site.await_state(requeueable, "PENDING")
    site.await_state(new := site.sbatch("true"), "COMPLETED")
    assert int(new) > int(last)
    assert site.state(f"{array}_3") == "PENDING"
    assert (site.state(queued), site.user("cat", "/home/runs")) == ("PENDING", runs)
    assert "RUNNING" not in site.admin("sacct", "--allusers")
    site.admin("scontrol", "release", queued)
    site.await_state(queued, "COMPLETED")
    site.admin("scancel", requeueable, array)


def test_a_backup_precedes_an_upgrade_and_a_new_cluster_starts_from_it_in_one_up(site):
    site.admin(*RESERVE.split())
    finished, queued = site.sbatch("true"), site.sbatch("true", "--begin=now+1hour")
    eventually(lambda: history(site, finished) == "COMPLETED")
    back_up(site)
    scheduled = re.fullmatch(r"Wrote (\S+)\. The claim has: \1\n", back_up(site))[1]
    site.change(controller={"image": f"ghcr.io/slinkyproject/slurmctld:{OTHER_TAG}"})
    upgrade = re.search(rf"The claim has: {scheduled} (\S+-upgrade)\n", site.kubectl("logs", "job/hpc-backup"))[1]
    assert "nor the database is empty" in site.change(fails=True, backup={"restore": scheduled})
    site.admin("scancel", queued)  # the backup still has it
    site.pulumi("destroy", "--yes", "--skip-preview")
    site.kubectl("delete", "pods", "--all", "--grace-period=1")
    site.kubectl("delete", "pvc", "statesave-hpc-controller-0", "data-hpc-mariadb-0")
    site.change(backup={"restore": upgrade})
    assert history(site, finished) == "COMPLETED"
    assert "ReservationName=manual" in site.admin("scontrol", "show", "reservations")
    site.admin("scontrol", "update", f"jobid={queued}", "starttime=now")
    site.await_state(site.sbatch("true"), "COMPLETED")
    assert site.state(queued) == "PENDING"
    site.admin("scontrol", "release", queued)
    site.await_state(queued, "COMPLETED")
