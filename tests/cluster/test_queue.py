"""Edits that would cost a job are refused, whenever the job came. Each test leaves the queue empty."""

import json
import re
import signal

import pytest

from tests.cluster.slurm import SHARED, SLURM
from tests.support import eventually, signal_all, stack

SETTINGS = {"Licenses": "matlab:2", "MinJobAge": 2}
BASE = stack(
    {"slurm_conf": SETTINGS, "wait": "controller"},
    node_sets={"cpu": SHARED | {"features": "fast"}},
    partitions={"batch": {"node_sets": "cpu", "default": True, "max_time": 120}},
)
LATER = "--begin=now+3600"
holds_without_a_licence = pytest.mark.skipif(SLURM == "25.11", reason="25.11 lets a job go on whose licence has gone")


@pytest.fixture
def site(shared_project):
    shared_project.settle(BASE).user = shared_project.admin
    yield shared_project
    shared_project.admin("scancel", "--user=slurm")


def queue(site):
    """Each job's state, and whether it is held."""
    rows = map(str.split, site.admin("squeue", "--noheader", "--format=%i %T %Q").splitlines())
    return {job: (state, priority == "0") for job, state, priority in rows}


def status(site, exit_status):
    found = json.loads(site.command("status", "--stack=test", "--json", "--fail-if-unhealthy", status=exit_status))
    return "\n".join(f"{each['subject']}: {each['cause']}" for each in found["troubles"])


@holds_without_a_licence
def test_an_edit_that_would_erase_or_hold_jobs_is_refused_until_it_is_meant(site):
    release = site.hold()
    *_, licensed = [site.sbatch("true hunter2", LATER, *options) for options in [[]] * 4 + [["--licenses=matlab"]]]
    before = queue(site), site.slurm_conf(), site.loaded_at()
    erasing = site.change(fails=True, slurm_conf=SETTINGS | {"MaxJobCount": 3})
    assert re.search(rf"{licensed} of slurm would be erased \[change-loses-jobs\]", erasing), erasing
    holding = site.change(fails=True, slurm_conf={"MinJobAge": 2})
    assert re.search(rf"job {licensed} of slurm would be held \(.*licen", holding, re.IGNORECASE), holding
    assert (queue(site), site.slurm_conf(), site.loaded_at()) == before
    assert "hunter2" not in erasing + holding

    site.change(accept_job_loss=re.search(r"accept_job_loss: (\w+)", holding)[1])
    assert queue(site) == before[0] | {licensed: ("PENDING", True)}
    assert "would be erased" in site.change(fails=True, slurm_conf={"MaxJobCount": 3})
    release()


@pytest.mark.long
@holds_without_a_licence
@pytest.mark.parametrize("edit", [{}, {"controller": {"memory": "2Gi"}}], ids=["a reconfigure", "a restart"])
def test_a_job_that_comes_after_the_rehearsal_is_not_forgotten(site, edit):
    site.content["cluster"] |= {"slurm_conf": {"MinJobAge": 2}, **edit}
    site.write(site.content)
    with site.start("up", "--yes", "--skip-preview") as process:
        eventually(lambda: site.rehearsing("slurmctld"), pause=0.1)
        signal_all(process, signal.SIGSTOP)
        try:
            job = site.sbatch("true", LATER, "--licenses=matlab")
        finally:
            signal_all(process, signal.SIGCONT)
        assert f"job {job} of slurm would be held" in process.communicate()[0]
    if not edit and site.is_plain:  # Slinky has one object for both, so the last look comes before any write
        assert "slurmctld: is not given its new files" in status(site, 1)
    site.settle(BASE)
    assert queue(site) == {job: ("PENDING", False)}


@pytest.mark.long
def test_jobs_that_could_no_longer_start_are_named_and_stay(site):
    options = ("--constraint=fast", "--time=100", "--nodelist=cpu-0")
    featured, long, named = (site.sbatch("true", LATER, "--time=1", option) for option in options)
    site.content["node_sets"]["cpu"]["features"] = []
    site.content["partitions"]["batch"]["max_time"] = 60
    site.write(site.content)
    for output in (site.command("report", "--stack=test"), site.change(wait="workers")):
        assert re.search(rf"job {featured} of slurm could no longer start, since .* the features fast", output), output
        assert f"job {long} of slurm could no longer start, since partition 'batch' allows only 60" in output
        assert f"job {named} " not in output
    assert f"job {long} of slurm: can never start" in status(site, 0)

    site.content["node_sets"]["cpu"]["replicas"] = 0
    assert f"job {named} of slurm could no longer start" in site.change()
    eventually(lambda: "hpc-worker-cpu-0" not in site.get("pods"))
    site.change(slurm_conf=SETTINGS | {"MaxArraySize": 2000})
    assert queue(site) == dict.fromkeys([featured, long, named], ("PENDING", False))


@pytest.mark.long
def test_nothing_is_changed_while_slurmctld_cannot_save_its_state(project):
    """A claim of the sandbox has no size, so a small file system in memory takes its place."""
    state = {"volumes": [{"name": "small", "emptyDir": {"medium": "Memory", "sizeLimit": "4Mi"}}]}
    use = {"volumeMounts": [{"name": "small", "mountPath": "/small"}]}
    cluster = {"controller": {"pod": state, "container": use, "helpers": use}, "wait": "controller"}
    site = project.settle(stack(cluster | {"slurm_conf_lines": "StateSaveLocation=/small"}, node_sets={"cpu": SHARED}))
    site.user = site.admin
    jobs, loaded = [site.sbatch("true", LATER) for _ in range(3)], site.loaded_at()
    site.admin("sh", "-c", "cat /dev/zero >/small/filler || true")
    assert "No space left on device [state-not-saved]" in site.change(fails=True, slurm_conf={"MinJobAge": 9})
    assert "the saved state: slurmctld cannot save its state" in status(site, 1)

    # As the agent, a team or a portal would.
    site.kubectl("patch", "configmap/hpc-config-files", "--type=merge", '--patch={"data": {"more.conf": "#"}}')
    eventually(lambda: "cannot save" in site.kubectl("logs", "hpc-controller-0", "--container=reconfigure"))
    assert site.loaded_at() == loaded
    site.admin("rm", "/small/filler")
    jobs.append(site.sbatch("true", LATER))  # or slurmctld would try to save only within five minutes
    eventually(lambda: site.loaded_at() != loaded)
    assert sorted(queue(site)) == sorted(jobs)


@pytest.mark.long
def test_the_first_account_names_those_whom_it_shuts_out_and_status_notices_a_wiped_database(project):
    site = project.settle(stack({"accounting": True}, node_sets={"cpu": SHARED}))
    job = site.sbatch("true", LATER)
    site.content["accounts"] = {"lab": {"users": "games"}}
    assert f"job {job} of nobody could no longer start, since its user has no account" in site.change()
    assert queue(site) == {job: ("PENDING", False)}
    site.admin("scontrol", "update", "nodename=cpu-0", "state=drain", "reason=new cable")
    eventually(lambda: site.get("configmap/hpc-agent-status")["data"].get("database-marked"))
    assert "cpu-0: is drained: new cable" in status(site, 0)

    site.kubectl("delete", "pvc", "data-hpc-mariadb-0", "--wait=false")
    site.kubectl("delete", "pods", "hpc-mariadb-0")
    site.kubectl("delete", "pods", "hpc-accounting-0")
    assert "the accounting database: " in status(site, 1)


@pytest.mark.long
def test_a_job_whose_launch_a_reconfigure_has_dropped_still_runs(site):
    """Slurm drops one by chance, and always if the job is in its PrologSlurmctld."""
    site.content["node_sets"]["cpu"] |= {"replicas": 4}
    slow = '#!/bin/sh\nwhile [ -e /tmp/slow ] && [ "$SLURM_JOB_RESTART_COUNT" = 0 ]; do sleep 1; done\n'
    site.change(hooks={"controller_prolog": slow}, wait="workers", slurm_conf={"SchedulerParameters": "bf_interval=2"})

    def submit(script):
        two_parts = ["sbatch", "--parsable", "--mem=64", "--no-requeue", "--output=/dev/null", ":", "--mem=64"]
        return [site.sbatch(script), site.user(*two_parts, "--no-requeue", f"--wrap={script}")]

    def shown(jobs):
        columns = ("--states=all", "--Format=State,RestartCnt,Requeue")
        rows = site.admin("squeue", "--noheader", f"--jobs={','.join(jobs)}", *columns)
        return {" ".join(row.split()) for row in rows.splitlines()}

    def runs_script_of(job):
        imports = "from agent.commands import LocalSlurm; from agent.slurm import Job"
        question = f"{imports}; print(LocalSlurm().runs_script_of(Job('{job}', [], [])))"
        return site.kubectl("exec", "deployment/hpc-agent", "--", "python3", "-Bc", question).split() == ["True"]

    launched = submit("sleep 900")
    eventually(lambda: all(map(runs_script_of, launched)))
    site.admin("touch", "/tmp/slow")
    dropped = submit("true")
    eventually(lambda: shown(dropped) == {"CONFIGURING 0 0"})
    assert not any(map(runs_script_of, dropped))
    site.admin("scontrol", "reconfigure")
    eventually(lambda: shown(dropped) == {"PENDING 1 0"})
    eventually(lambda: shown(dropped) == {"COMPLETED 1 0"}, 240)
    assert shown(launched) == {"RUNNING 0 0"}
    site.admin("scancel", *launched)
    site.admin("rm", "/tmp/slow")
