"""Machines die, are cut off and are drained, and Slurm goes on."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox.cache import MissingError
from slurm_components.agent.protocol import KEEP_AWAY
from tests.cluster.machines import AT_RISK, BEATS, NUMBERS, ON_FIRST, is_ready, needs_the_sandbox, power_on, site_with
from tests.cluster.slurm import SLURMD
from tests.support import eventually

pytestmark = needs_the_sandbox

CONTENT = site_with(ON_FIRST, {"replicas": 2, **AT_RISK})


@pytest.fixture
def site(machines, shared_project):
    power_on(shared_project.cluster)
    shared_project.user = shared_project.admin
    return shared_project.settle(CONTENT)


def placed(site):
    return {name: pod["spec"].get("nodeName") for name, pod in site.get("pods").items() if "worker" in name}


def beating_job(site, *options):
    """Returns it once it runs on a machine that can be killed, with its worker's pod and that machine."""
    pod, where = next(each for each in placed(site).items() if each[1] in NUMBERS)
    job = site.sbatch(BEATS, "--chdir=/", f"--nodelist={pod.removeprefix('hpc-worker-')}", *options)
    site.await_state(job, "RUNNING")
    return job, pod, where


def beats(site, job):
    return site.inside(other_worker(site), "cat", f"/home/beats-{job}").split()


def other_worker(site):
    ready = (name for name, pod in site.get("pods").items() if "worker" in name and is_ready(pod))
    return next(ready)


def finish(site, job):
    site.inside(other_worker(site), "touch", f"/home/end-{job}")
    site.await_state(job, "COMPLETED")


def await_second_run(site, job):
    eventually(lambda: site.state(job) == "PENDING", 180)
    site.admin("scontrol", "update", f"jobid={job}", "starttime=now")  # spares the two minutes after a requeue
    site.await_state(job, "RUNNING")


def test_a_job_runs_across_machines_and_the_worker_of_a_dead_one_comes_back_elsewhere(site):
    assert len(set(placed(site).values())) == 2
    assert sorted(site.srun("--nodes=2", "--chdir=/", "printenv", "SLURMD_NODENAME").split()) == ["cpu-0", "cpu-1"]
    job, pod, where = beating_job(site, "--requeue")
    site.cluster.set_machine(NUMBERS[where], "dead")
    await_second_run(site, job)
    assert placed(site)[pod] != where
    finish(site, job)
    eventually(lambda: is_ready(site.get(f"pod/{pod}")))
    site.command("status", "--stack=test", "--fail-if-unhealthy")


@pytest.mark.long
def test_a_worker_that_is_only_cut_off_never_runs_beside_its_successor(site):
    job, pod, where = beating_job(site, "--requeue")
    site.cluster.set_machine(NUMBERS[where], "cut off")
    await_second_run(site, job)
    eventually(lambda: "1" in beats(site, job))
    successor = site.pods()[pod]
    power_on(site.cluster)
    # Its kubelet runs the preStop hook before it stops the earlier pod.
    running = f"/api/v1/nodes/{where}/proxy/runningpods/"
    eventually(lambda: pod not in site.cluster.kubectl("get", f"--raw={running}"))
    assert (site.state(job), site.pods()[pod], site.leftovers()) == ("RUNNING", successor, [])
    finish(site, job)
    assert beats(site, job) == sorted(beats(site, job))


@pytest.mark.long
def test_a_short_cut_only_pauses_a_job_also_if_slurmd_reads_its_files_meanwhile(site):
    job, pod, where = beating_job(site)
    reconfigure = f"until ps -eo state= | grep -q T; do sleep 0.2; done; pkill -HUP --full '{SLURMD}'"
    site.inside(pod, "sh", "-c", 'setsid sh -c "$0" >/dev/null 2>&1 &', reconfigure)
    site.cluster.set_machine(NUMBERS[where], "cut off")
    witness = next(name for name in placed(site) if name != pod)
    count = f"a=$(wc -l </home/beats-{job}); sleep 2; [ $a = $(wc -l </home/beats-{job}) ] && echo still"
    eventually(lambda: site.inside(witness, "sh", "-c", count), 40)
    power_on(site.cluster)
    finish(site, job)


def annotations(site, pod):
    return KEEP_AWAY.items() & site.get(f"pod/{pod}")["metadata"].get("annotations", {}).items()


@pytest.mark.long
def test_autoscalers_are_kept_from_a_busy_worker_and_a_drain_waits_for_its_job(site):
    job, pod, where = beating_job(site)
    eventually(lambda: annotations(site, pod) == annotations(site, "hpc-controller-0") == KEEP_AWAY.items())
    eventually(lambda: not annotations(site, next(name for name in placed(site) if name != pod)))
    with pytest.raises(MissingError, match=r"timeout|deadline exceeded"):  # as a cloud's upgrade does
        site.cluster.kubectl("drain", where, "--delete-emptydir-data", "--timeout=5s")
    with ThreadPoolExecutor() as pool:
        drain = pool.submit(site.cluster.kubectl, "drain", where, "--delete-emptydir-data", "--timeout=300s")
        eventually(lambda: f"{pod.removeprefix('hpc-worker-')} draining" in site.sinfo("%N %T"))
        assert not drain.done()
        finish(site, job)
        drain.result()
    eventually(lambda: site.sinfo("%N %T") == ["cpu-0 idle", "cpu-1 idle"])


@pytest.mark.long
@pytest.mark.parametrize("is_stopping", [False, pytest.param(True, marks=pytest.mark.only_on("none"))])
def test_a_busy_worker_can_be_stopped_now_and_stays_out(site, is_stopping):
    job, pod, _ = beating_job(site)
    node, earlier = pod.removeprefix("hpc-worker-"), site.pods()[pod]
    if is_stopping:
        site.kubectl("delete", "pod", pod, "--wait=false")
        eventually(lambda: f"{node} draining" in site.sinfo("%N %T"))
    for state in ("drain", "down"):
        site.admin("scontrol", "update", f"nodename={node}", f"state={state}", "reason=bad fan")
    site.await_state(job, "NODE_FAIL")
    if is_stopping:
        eventually(lambda: site.pods()[pod] != earlier and is_ready(site.get(f"pod/{pod}")))
    site.admin("scontrol", "reconfigure")  # a node that is only down comes back as it registers
    eventually(lambda: site.node_field(node, "State").startswith("IDLE+DRAIN"))
    assert f"{node} bad fan" in site.sinfo("%N %E")
    site.admin("scontrol", "update", f"nodename={node}", "state=resume")
    # Not srun: slurmctld cannot call one back that waits in its own pod.
    site.await_state(site.sbatch("srun true", f"--nodelist={node}", "--chdir=/"), "COMPLETED")


@pytest.mark.long
def test_the_node_of_a_machine_that_is_gone_leaves_slurm(site):
    site.settle(CONTENT | {"node_sets": {"cpu": {"replicas": 0}, "each": {"daemon_set": True}}})
    assert site.sinfo("%N") == ["sandbox", *NUMBERS]
    site.cluster.set_machine(3, "dead")
    site.cluster.kubectl("delete", "node", "sandbox-3")  # as a cloud does
    eventually(lambda: "sandbox-3" not in site.admin("scontrol", "--future", "show", "nodes"), 420)
    assert site.sinfo("%N %T") == ["sandbox idle", "sandbox-2 idle"]
