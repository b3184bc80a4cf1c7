"""slurmctld and the database outlive their machines."""

import copy
import time

import pytest

from tests.cluster.machines import (
    AT_RISK,
    NUMBERS,
    ON_FIRST,
    ONLY_AT_RISK,
    SAVE_SECONDS,
    SHARED_STATE,
    active,
    await_both_controllers,
    client,
    controllers,
    forgotten,
    machine_of,
    needs_the_sandbox,
    never_two_slurmctlds,
    power_on,
    site_with,
)
from tests.cluster.slurm import OTHER_TAG
from tests.support import eventually

pytestmark = [pytest.mark.long, needs_the_sandbox]
on_plain = pytest.mark.only_on("none")

WORKER = "hpc-worker-cpu-0"
ADD_A_NODE = "sleep 3; scontrol create nodename=extra state=future; until scontrol -F show node extra; do sleep 1; done"
LONE = site_with(ONLY_AT_RISK | SHARED_STATE, ON_FIRST)
PAIR = site_with(ONLY_AT_RISK | SHARED_STATE | {"standby": True}, ON_FIRST, rehearse=True)


@pytest.fixture
def site(machines, shared_project):
    power_on(shared_project.cluster)
    shared_project.admin_host = "service/hpc-controller"
    return shared_project


@pytest.fixture
def pair(site):
    site.settle(PAIR)
    await_both_controllers(site)
    eventually(lambda: site.sinfo("%T") == ["idle"])
    return site


@on_plain
def test_a_standby_is_switched_on_and_off_under_a_running_job(site):
    site.settle(LONE)
    release, queued = site.hold(), site.sbatch("true", "--hold")
    with never_two_slurmctlds(site):
        site.settle(PAIR)
        assert active(site) == "hpc-controller-1"
        assert len({machine_of(site, name) for name in controllers(site)}) == 2
        assert "2/2" in site.command("status", "--stack=test", "--fail-if-unhealthy")
        assert "service/hpc-controller" in site.outputs()["first_job"]
        site.settle(LONE)
    eventually(lambda: [*controllers(site)] == ["hpc-controller-0"])
    site.kubectl("delete", "pod", "hpc-controller-0")  # its successor needs nothing that has gone with the standby
    assert eventually(lambda: site.state(queued)) == "PENDING"
    release()


@on_plain
def test_a_client_sees_no_failure_while_the_image_and_the_settings_change(pair):
    release, before, changed = pair.hold(), pair.pods(), copy.deepcopy(PAIR)
    changed["cluster"]["controller"]["image"] = f"ghcr.io/slinkyproject/slurmctld:{OTHER_TAG}"
    changed["cluster"]["slurm_conf"]["KillWait"] = 31
    with never_two_slurmctlds(pair), client(pair, WORKER, "--hold", "--wrap=true") as submissions:
        pair.settle(changed)
    assert ([each for each in submissions if not each.is_accepted], forgotten(pair, submissions)) == ([], [])
    assert all(pair.pods()[name] != before[name] for name in controllers(pair))
    assert "31 sec" in pair.admin("sh", "-c", "scontrol show config | grep ^KillWait")
    release()


@on_plain
@pytest.mark.parametrize("fate", ["cut off", "dead"])
def test_the_standby_takes_over_from_a_machine_that_is(pair, fate):
    release, first = pair.hold(), active(pair)
    with never_two_slurmctlds(pair):
        with client(pair, WORKER, "--hold", "--wrap=true") as submissions:
            time.sleep(SAVE_SECONDS + 2)
            pair.cluster.set_machine(NUMBERS[machine_of(pair, first)], fate)
            struck = time.time()
            eventually(lambda: active(pair) not in (first, None) and pair.user("squeue"))
        assert submissions[-1].is_accepted
        # One that is cut off still saves the jobs that it has accepted.
        assert all(fate == "dead" and each.ended > struck - SAVE_SECONDS for each in forgotten(pair, submissions))
        power_on(pair.cluster)
        await_both_controllers(pair)
    assert active(pair) != first
    release()


@on_plain
def test_a_job_whose_end_was_not_saved_does_not_stay_running(pair):
    where, saved = NUMBERS[machine_of(pair, active(pair))], "/var/spool/slurmctld/hpc/job_state"
    job = pair.sbatch("until [ -e /tmp/end ]; do sleep 0.1; done")
    pair.await_state(job, "RUNNING")
    time.sleep(SAVE_SECONDS)
    pair.admin("ln", saved, f"{saved}.running")
    pair.inside(WORKER, "touch", "/tmp/end")
    pair.await_state(job, "COMPLETED")
    time.sleep(SAVE_SECONDS)
    pair.admin("mv", f"{saved}.running", saved)  # as if the machine had died before that save
    pair.cluster.set_machine(where, "dead")
    pair.await_state(job, "NODE_FAIL")


@on_plain
def test_a_slurmctld_that_is_cut_off_saves_the_jobs_that_it_still_accepts(pair):
    first, accepted = active(pair), "/var/spool/slurmctld/hpc/accepted"
    submit = f"while sbatch --parsable --hold --job-name=local --wrap=true >>{accepted}; do sleep 0.3; done"
    pair.inside(first, "sh", "-c", 'setsid sh -c "$0" >/dev/null 2>&1 &', submit)
    pair.cluster.set_machine(NUMBERS[machine_of(pair, first)], "cut off")
    eventually(lambda: active(pair) not in (first, None) and pair.user("squeue"))
    jobs = pair.admin("cat", accepted).split()
    assert len(jobs) > 10
    assert {*jobs} <= {*pair.admin("squeue", "--noheader", "--name=local", "--format=%i").split()}


@on_plain
def test_a_standby_has_the_files_of_the_last_up(pair):
    pair.settle(PAIR | {"partitions": PAIR["partitions"] | {"late": {"node_sets": ["cpu"]}}})
    job, first = pair.sbatch("true", "--hold", "--partition=late"), active(pair)
    pair.kubectl("delete", "pod", first)
    eventually(lambda: active(pair) not in (first, None) and pair.state(job))
    assert pair.state(job) == "PENDING"
    pair.admin("scancel", job)


def test_a_lone_slurmctld_and_the_database_come_back_from_a_machine_that_is_cut_off(site):
    site.cluster.kubectl("cordon", "sandbox-3")
    accounting = {**AT_RISK, "mariadb": AT_RISK}
    site.settle(site_with({**AT_RISK, **SHARED_STATE}, ON_FIRST, accounting=accounting))
    daemons = ("hpc-controller-0", "hpc-accounting-0", "hpc-mariadb-0")
    assert {machine_of(site, name) for name in daemons} == {"sandbox-2"}
    site.cluster.kubectl("uncordon", "sandbox-3")
    site.admin("scontrol", "reconfigure")  # which saves the accounts, as slurmctld does by itself after five minutes
    release, queued = site.hold(), site.sbatch("true", "--hold")
    with never_two_slurmctlds(site):
        site.cluster.set_machine(2, "cut off")
        eventually(lambda: all(machine_of(site, name) not in ("sandbox-2", None) for name in daemons), 240)
        eventually(lambda: site.state(queued) == "PENDING")
        power_on(site.cluster)
        eventually(
            lambda: "hpc-" not in site.cluster.kubectl("get", "--raw=/api/v1/nodes/sandbox-2/proxy/runningpods/")
        )
    release()
    history = ("sacct", "--allusers", "--allocations", "--noheader", "--name=wrap", "--format=State")
    eventually(lambda: "COMPLETED" in site.admin(*history), 240)


@pytest.mark.parametrize(("victim", "seconds"), [("hpc-accounting-0", 30), ("hpc-mariadb-0", 120)])
def test_slurmctld_does_not_wait_for_accounting_whose_machine_has_died(site, victim, seconds):
    accounting = AT_RISK | {"mariadb": ON_FIRST} if "accounting" in victim else ON_FIRST | {"mariadb": AT_RISK}
    site.settle(site_with(ON_FIRST | SHARED_STATE, ON_FIRST, accounting=accounting))
    before = site.pods()["hpc-controller-0"]
    with client(site, WORKER, "--hold", "--wrap=true") as submissions:
        site.cluster.set_machine(NUMBERS[machine_of(site, victim)], "dead")
        # A new node is one of the things that slurmctld tells slurmdbd while it holds its locks.
        site.admin("timeout", str(seconds), "sh", "-c", ADD_A_NODE)
    assert site.pods()["hpc-controller-0"] == before
    last = [each.said for each in submissions if each.is_accepted][-1]
    eventually(lambda: "PENDING" in site.admin("sacct", f"--jobs={last}"), 300)
    site.admin("sh", "-c", "scontrol delete nodename=extra; scancel --state=pending")
