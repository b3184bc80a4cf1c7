"""Topology, alerts, backups and the like."""

import json
import re
import time

import pytest

from slurm_components.agent import hostlist
from tests.cluster import prometheus, traffic
from tests.cluster.slurm import SHARED
from tests.support import OTHERS_KINDS, eventually, serve, stack

pytestmark = pytest.mark.long

CHECK = "#!/bin/sh\n[ ! -e /tmp/sick ] || { echo first; cat /tmp/sick; exit 1; }\n"
SETTINGS = {"PreemptType": "preempt/qos", "PreemptMode": "REQUEUE", "PriorityWeightFairshare": 1, "MinJobAge": 3600}
MANUAL = "scontrol create reservation=manual start=2041-01-01 duration=5 nodes=cpu-0 users=root"
LATER = {"start": "2040-01-31T02:00:00Z", "duration": "02:00:00"}


def deployed(project):
    serve(project.cluster, *OTHERS_KINDS)
    low = {"preempt_mode": "CANCEL", "grace_time": 1, "usage_factor": 0.5, "grp_tres_mins": {"cpu": 9000}}
    lab = {
        "users": ["nobody", "games"],
        "qos": ["low", "high"],
        "description": "Müller's lab",
        "organization": "Université",
    }
    content = stack(
        {
            "accounting": True,
            "metrics": {"alerts": True},
            "backup": {"keep": 1},
            "network_policy": {"clients": "monitoring"},
            "hooks": {"health_check": {"script": CHECK, "interval": "3s"}},
            "topology": {"switches": {"spine/left": "cpu-[0,2]", "spine/right": "cpu-1"}},
            "slurm_conf": SETTINGS,
        },
        node_sets={
            "cpu": SHARED | {"replicas": 3},
            "pool": SHARED | {"autoscaled": True, "replicas": 0},
        },
        partitions={
            "batch": {"node_sets": ["cpu"], "default": True, "max_time": 60},
            "pool": {"node_sets": ["pool"], "max_time": 60},
        },
        login_sets={"main": {"service": "ClusterIP", "suppress": "no-way-to-log-in"}},
        qos={"low": low | {"extra": {"Flags": "NoDecay", "MaxJobsPerAccount": 50}}, "high": {"preempt": "low"}},
        accounts={"lab": lab | {"coordinators": "games", "user_shares": {"games": 7}, "extra": {"MaxTRES": "cpu=64"}}},
        reservations={"later": LATER | {"nodes": "cpu-[0-1]", "users": "games"}},
    )
    project.submit_host = "deployment/hpc-login-main"
    return project.settle(content)


@pytest.fixture
def site(shared_project):
    return deployed(shared_project)


def status(site, *options, **expected):
    return json.loads(site.command("status", "--json", *options, **expected))


def test_a_two_node_job_lands_under_one_switch_also_after_a_worker_is_replaced(site):
    def nodes_of_a_job():
        return sorted(site.srun("--nodes=2", "--ntasks=2", "printenv", "SLURMD_NODENAME").split())

    assert nodes_of_a_job() == ["cpu-0", "cpu-2"]
    site.kubectl("delete", "pod", "hpc-worker-cpu-2")
    eventually(lambda: "cpu-2 idle" in site.sinfo("%N %T"))
    eventually(lambda: "Nodes=cpu-[0,2]" in site.admin("scontrol", "show", "topology"), 10)
    loaded = site.loaded_at()
    assert nodes_of_a_job() == ["cpu-0", "cpu-2"]
    time.sleep(6)
    assert site.loaded_at() == loaded


def test_the_policies_admit_every_connection_in_use_and_no_stranger(site):
    site.sbatch("srun sleep 12", "--nodes=2", "--ntasks=2")
    site.inside(
        site.submit_host,
        "bash",
        "-c",
        "exec 3<>/dev/tcp/hpc-restapi/6820; sacct; setsid srun --mem=9 sleep 12 &>/dev/null &",
    )
    eventually(lambda: len(site.admin("squeue", "--noheader", "--steps", "--format=%j").split("sleep")) == 3)
    pods, policies = site.get("pods"), site.get("networkpolicies").values()
    running = {pod["status"]["podIP"]: pod for pod in pods.values() if pod["status"]["phase"] == "Running"}
    seen = set()
    for pod in running.values():
        target, container = pod["metadata"]["labels"], pod["spec"]["containers"][0]["name"]
        if "app.kubernetes.io/name" not in target:
            continue
        table = site.kubectl(
            "exec", pod["metadata"]["name"], f"--container={container}", "--", "sh", "-c", "cat /proc/net/tcp*"
        )
        for peer, port in traffic.accepted(table):
            if peer in running and running[peer] is not pod:
                source = running[peer]["metadata"]["labels"]
                assert traffic.admits(policies, source, target, port), (source, target, port)
                assert not traffic.admits(policies, {"app": "stranger"}, target, port)
                seen.add(target["app.kubernetes.io/name"])
    assert seen >= {"slurmctld", "slurmdbd", "mariadb", "slurmd", "login"}
    eventually(lambda: not site.admin("squeue", "--noheader"))


def test_a_failing_check_drains_its_node_until_it_passes_and_status_says_why(site):
    assert status(site, "--fail-if-unhealthy")["troubles"] == []
    site.admin("scontrol", "update", "nodename=cpu-2", "state=drain", "reason=new cable")
    for node in ("cpu-1", "cpu-2"):
        site.inside(f"hpc-worker-{node}", "sh", "-c", 'echo "$0" >/tmp/sick', "GPU 3 isn't $(there)")
    eventually(lambda: "cpu-1 drained" in site.sinfo("%N %T"))
    found = status(site, "--fail-if-unhealthy", status=1)["troubles"]
    assert [(each["subject"], each["cause"]) for each in found] == [
        ("cpu-1", "is drained until it passes the health check: GPU 3 isn't $(there)"),
        ("cpu-2", "is drained: new cable"),
    ]
    for node in ("cpu-1", "cpu-2"):
        site.inside(f"hpc-worker-{node}", "rm", "/tmp/sick")
    eventually(lambda: site.sinfo("%N %T")[-2:] == ["cpu-1 idle", "cpu-2 drained"])
    site.kubectl(*found[1]["next_command"].split()[2:])
    eventually(lambda: "cpu-2 idle" in site.sinfo("%N %T"))


def test_slurmctld_serves_every_metric_that_the_alerts_read(site):
    rules = site.get("prometheusrule/hpc-alerts")["spec"]["groups"][0]["rules"]
    names = set(re.findall(r"slurm_\w+", " ".join(rule["expr"] for rule in rules)))
    with prometheus.scraping(site) as values:
        eventually(lambda: len(names) == 6 and all(map(values, names)), 60)


def test_jobs_queue_for_another_autoscalers_workers_and_its_scaling_in_kills_none(site):
    script, target = "until [ -e /tmp/release ]; do sleep 1; done", f"{site.worker_kind}/hpc-worker-pool"
    jobs = [site.sbatch(script, "--partition=pool", "--exclusive", "--time=30") for _ in range(2)]
    site.kubectl("scale", target, "--replicas=2")
    for job in jobs:
        site.await_state(job, "RUNNING")
    site.kubectl("scale", target, "--replicas=0")
    eventually(lambda: {"pool-0 draining", "pool-1 draining"} <= set(site.sinfo("%N %T")))
    waiting = status(site, "--fail-if-unhealthy")["troubles"]
    assert sorted(re.findall(r"waits for job (\d+) \(ends by 20[\d :-]+ UTC\)", str(waiting))) == jobs, waiting
    for number in range(2):
        site.inside(f"hpc-worker-pool-{number}", "touch", "/tmp/release")
    for job in jobs:
        site.await_state(job, "COMPLETED")
    eventually(lambda: not [name for name in site.get("pods") if "pool" in name])


def records(site):
    queries = (
        "qos low format=preemptmode,gracetime,usagefactor,grptresmins,flags,maxjobsperaccount",
        "account lab withcoordinator format=coordinators",
        "association account=lab user=games format=fairshare,maxtres",
    )
    return [site.admin("sacctmgr", "--noheader", "--parsable2", "show", *query.split()) for query in queries]


def test_one_job_preempts_another_and_the_records_are_as_declared(site):
    assert records(site) == ["cancel|00:00:01|0.500000|cpu=9000|DenyOnLimit,NoDecay|50", "games", "7|cpu=64"]
    shown = site.admin(
        "sacctmgr", "--noheader", "--parsable2", "show", "account", "lab", "format=organization,description"
    )
    assert shown.lower().startswith("université|müller\N{RIGHT SINGLE QUOTATION MARK}s lab (")
    low = site.sbatch("exec sleep 600", "--qos=low", "--nodelist=cpu-0", "--exclusive")
    site.await_state(low, "RUNNING")
    site.await_state(site.sbatch("true", "--qos=high", "--nodelist=cpu-0", "--exclusive"), "COMPLETED")
    assert site.state(low) == "PREEMPTED"


def reservations(site):
    lines = site.admin("scontrol", "--oneliner", "show", "reservations").splitlines()
    return {
        each["ReservationName"]: each for each in (dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines) if each
    }


def test_edits_and_removals_reach_the_records_the_reservations_and_the_topology(site):
    site.admin(*MANUAL.split())
    queued = site.admin("sbatch", "--parsable", "--reservation=later", "--time=1", "--wrap=true")
    [machine, *_] = site.get("nodes")
    site.kubectl("label", "--overwrite", f"node/{machine}", "example.com/rack=r7")
    site.content["qos"]["low"] = {}
    site.content["accounts"]["lab"] = {"users": ["nobody", "games"], "qos": ["low", "high"]}
    site.content["reservations"] = {
        "later": LATER | {"duration": "03:00:00", "nodes": "cpu-1", "accounts": "lab", "flags": "MAGNETIC"},
        "daily": {
            "start": "2020-01-01T00:00:00+02:00",
            "duration": 1,
            "repeat": "daily",
            "node_count": 1,
            "flags": "OVERLAP",
        },
        "over": LATER | {"start": "2020-01-01T00:00:00Z"},
    }
    site.change(topology={"labels": "example.com/rack", "block_sizes": [3]})
    assert records(site) == ["cluster|00:00:00|1.000000||DenyOnLimit|", "", "1|"]
    found = reservations(site)
    assert found.keys() == {"manual", "later", "daily"}
    assert [found["later"][key] for key in ("Duration", "Nodes", "Users", "Accounts")] == [
        "03:00:00",
        "cpu-1",
        "(null)",
        "lab",
    ]
    assert found["daily"]["StartTime"].endswith("T22:00:00")
    assert site.admin("squeue", "--noheader", f"--jobs={queued}", "--format=%v") == "later"
    site.admin("scancel", queued)
    block = re.search(r"BlockName=r7 .*Nodes=(\S+)", site.admin("scontrol", "show", "topology"))[1]
    assert sorted(hostlist.hosts(block)) == ["cpu-0", "cpu-1", "cpu-2"]
    site.admin("scontrol", "delete", "reservation=manual")
