"""What a stack that sets nothing is spared. These tests share one cluster, and each leaves it in working order."""

import json
import re
import subprocess
from contextlib import suppress

import pytest

from sandbox.cache import MissingError
from tests.cluster.slurm import SHARED, stand_in_gpus
from tests.support import eventually, stack

HOME = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "home"},
    "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}},
}
LIGHT = {"profile": "unprivileged", "memory": "1Gi", "gpus": 1, "container": stand_in_gpus(0)}
ON_BOTH_PROFILES = pytest.mark.parametrize("node_set", ["cpu", "light"])


@pytest.fixture(scope="module")
def site(shared_project, mig_slices):
    project, key = shared_project, shared_project.folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    project.pulumi("config", "set-all", "--secret=password=JobCompPass=hunter2")
    project.content = stack(
        {
            "accounting": True,
            "backup": True,
            "topology": {"switches": {"leaf": "cpu-0,light-0"}},
            "secret_files": {"password.conf": {"config": "password"}},
            "slurm_conf_lines": "Include password.conf",
            "slurm_conf": {"MinJobAge": 3600},
            "extra_objects": [HOME],
            "mounts": {"home": {"path": "/home", "claim": "home"}},
        },
        node_sets={"cpu": SHARED | {"memory": "1Gi", "resources": {"rdma/ib": 1}}, "light": dict(LIGHT)},
        partitions={"batch": {"node_sets": ["ALL"], "default": True, "max_time": 60}},
        login_sets={"main": {"root_ssh_keys": key.with_suffix(".pub").read_text()}},
        qos={"spare": {}, "set": {"priority": 3}, "where": {"priority": 4}},
        accounts={
            "zoology": {"users": ["nobody"]},
            "anatomy": {"users": ["nobody", "games"], "qos": ["normal", "spare"]},
            "surgery": {"users": ["games"], "parent": "anatomy"},
            "virology": {"users": ["games"]},
            "botany": {"users": ["games"]},
            "budget": {"users": ["nobody"], "grp_tres_mins": {"cpu": 5}},
        },
    )
    project.change()
    project.submit_host = "deployment/hpc-login-main"
    return project


def accounted(site, job, field):
    return site.admin("sacct", "--noheader", "--parsable2", "--allocations", f"--jobs={job}", f"--format={field}")


def records(site, *query):
    return sorted(site.admin("sacctmgr", "--noheader", "--parsable2", "show", *query).splitlines())


@ON_BOTH_PROFILES
def test_a_job_that_exceeds_its_memory_ends_alone(site, node_set):
    before, release = site.pods(), site.hold(node_set)
    greedy = site.sbatch(
        """python3 -c 'x = b"x" * 1500 * 2**20; import time; time.sleep(60)'""",
        "--mem=100",
        "--requeue",
        f"--constraint={node_set}",
    )
    site.await_state(greedy, "OUT_OF_MEMORY")
    release()
    assert site.pods() == before


def test_memory_that_a_jobs_processes_share_counts_once(site):
    script = "import os, time; x = b'x' * 100 * 2**20; os.fork(); os.fork(); time.sleep(3)"
    assert site.srun("--constraint=light", "--mem=200", "python3", "-c", script) == ""


def test_files_that_a_job_has_left_in_shared_memory_do_not_kill_the_worker(site):
    before, fill = site.pods(), "head -c 450M /dev/zero >/dev/shm/left"
    site.inside("hpc-worker-light-0", "setpriv", "--reuid=games", "sh", "-c", fill)
    script = "import time; x = [time.sleep(0.01) or b'x' * 10 * 2**20 for _ in range(65)]"
    assert site.srun("--constraint=light", "--mem=700", "python3", "-c", script) == ""
    assert site.inside("hpc-worker-light-0", "ls", "/dev/shm") == ""
    assert site.pods() == before


@ON_BOTH_PROFILES
def test_no_process_outlives_its_job_and_no_step_logs_an_error(site, node_set):
    pod = f"hpc-worker-{node_set}-0"
    job = site.sbatch("setsid sleep 777 & srun setsid --fork sleep 778; sleep 1", f"--constraint={node_set}")
    site.await_state(job, "COMPLETED")
    eventually(lambda: "sleep 77" not in site.inside(pod, "ps", "-eo", "args"), 10)
    log = site.kubectl("logs", pod, "--all-containers")
    assert re.findall(rf".*\[{job}\.\w+\].*error.*", log) == []
    assert re.findall(".*(?:CgroupPlugin|Constrain).*", log) == []


def test_jobs_that_name_no_memory_share_a_worker_of_its_own_size(site):
    assert site.sinfo("%N %m") == ["cpu-0 768", "light-0 768"]
    options = ("--parsable", "--output=/dev/null", "--constraint=light", "--wrap=exec sleep 60")
    jobs = [site.user("sbatch", *options) for _ in range(2)]
    for job in jobs:
        site.await_state(job, "RUNNING")
    site.admin("scancel", *jobs)


@pytest.mark.parametrize("option", ["--time=61", "--nodes=3", "--mem=900"])
def test_a_job_that_could_never_run_is_refused(site, option):
    with pytest.raises(MissingError, match="Batch job submission failed"):
        site.sbatch("true", option)


def test_a_job_that_would_run_out_of_budget_does_not_start(site):
    release = site.hold("cpu", "--account=budget", "--time=4")
    late = site.sbatch("true", "--account=budget", "--time=4")
    eventually(lambda: site.admin("squeue", "--noheader", f"--jobs={late}", "--format=%r") == "AssocGrpCPUMinutesLimit")
    release()
    site.await_state(late, "COMPLETED")


def test_a_job_is_charged_for_its_gpus_to_the_account_declared_first(site):
    job = site.sbatch("true", "--gpus=1")
    eventually(lambda: re.match(r"zoology\|billing=9,", accounted(site, job, "account,alloctres")), 30)


def test_a_qos_may_have_the_name_of_one_of_sacctmgrs_words(site):
    assert records(site, "qos", "name=set,where", "format=name,priority") == ["set|3", "where|4"]


def test_a_worker_with_devices_has_shared_and_locked_memory(site):
    for node_set in ("cpu", "light"):
        assert site.srun(f"--constraint={node_set}", "df", "--output=size", "-m", "/dev/shm").split()[-1] == "512"
    asked = ("prlimit", "--memlock=65536", "srun", "--quiet", "--constraint=cpu", "sh", "-c", "ulimit -l")
    # Some hosts let not even a privileged container raise a hard limit.
    most = site.inside("hpc-worker-cpu-0", "sh", "-c", "ulimit -l unlimited 2>/dev/null; ulimit -Hl")
    assert site.user(*asked) == most


def test_no_daemon_is_first_in_line_for_eviction_and_no_port_is_open(site):
    daemons = [pod for pod in site.get("pods").values() if "app.kubernetes.io/name" in pod["metadata"]["labels"]]
    assert len(daemons) == 7
    assert "BestEffort" not in [pod["status"]["qosClass"] for pod in daemons]
    assert {service["spec"]["type"] for service in site.get("services").values()} == {"ClusterIP"}


def test_failed_logins_from_one_address_lock_nobody_out(site):
    script = """umask 077; cat >/tmp/key; ssh-keygen -qt ed25519 -N '' -f /tmp/other
    log_in() { ssh -q -o StrictHostKeyChecking=no -o BatchMode=yes -i "$1" root@hpc-login-main hostname; }
    for try in 1 2 3 4 5 6 7 8; do log_in /tmp/other; done </dev/null; log_in /tmp/key"""
    key = (site.folder / "key").read_text()
    output = site.kubectl("exec", "-i", "hpc-worker-cpu-0", "--container=slurmd", "--", "sh", "-c", script, stdin=key)
    assert output.startswith("hpc-login-main-")


def test_a_password_reaches_slurm_and_no_config_map(site):
    assert site.admin("cat", "/etc/slurm/password.conf") == "JobCompPass=hunter2"
    assert "hunter2" not in json.dumps(site.get("configmaps")) + site.pulumi("stack", "export")


def test_a_slow_roll_keeps_the_queued_jobs_that_name_a_node(site):
    options = (["--nodelist=light-0", "--gpus=1"], ["--nodelist=cpu-0,light-0"], ["--nodelist=light-0", "--array=1-2"])
    queued = [site.sbatch("true", "--begin=now+3600", *each) for each in options]
    site.content["node_sets"]["light"] |= {"start_hooks": "#!/bin/sh\nuntil [ -e /home/go ]; do sleep 0.2; done\n"}
    site.content["node_sets"]["light"] |= {"features": "GPU_MEM:16GB"}
    site.change(wait="none")
    eventually(lambda: "light-0" not in site.sinfo("%N"))
    site.admin("scontrol", "reconfigure")
    meanwhile = site.sbatch("true", "--nodelist=light-0")
    site.inside("hpc-worker-cpu-0", "touch", "/home/go")
    eventually(lambda: "light-0 idle" in site.sinfo("%N %T"))
    site.await_state(meanwhile, "COMPLETED")
    site.admin("scontrol", "reconfigure")
    assert site.srun("--constraint=GPU_MEM:16GB", "printenv", "SLURMD_NODENAME") == "light-0"
    named = site.admin("squeue", "--noheader", "--sort=i", "--format=%n")
    assert named.split() == ["light-0", "cpu-0,light-0", "light-0"]
    site.admin("scancel", *queued)
    site.content["cluster"]["wait"] = "workers"


def test_removal_revokes_once_the_jobs_have_ended_and_past_jobs_stay(site):
    release = site.hold("cpu", "--account=anatomy", "--qos=spare")
    job = site.admin("squeue", "--noheader", "--account=anatomy", "--format=%i")
    del site.content["accounts"]["anatomy"], site.content["accounts"]["surgery"]["parent"], site.content["qos"]["spare"]
    site.write(site.content)
    output = site.pulumi("preview", fails=True)
    for record in ("account 'anatomy'", "QOS 'spare'"):
        assert f"{record} would be removed while it has jobs: {job}" in output
    release()
    site.change()
    for option in ("--account=anatomy", "--qos=spare"):
        with pytest.raises(MissingError, match=r"Invalid (account|qos)"):
            site.sbatch("true", option)
    assert records(site, "user", "games", "format=defaultaccount") == ["surgery"]
    assert accounted(site, job, "account,state") == "anatomy|COMPLETED"


def test_status_reports_a_worker_that_was_killed(site):
    # Outside any job, and with the container's first process as the kernel's first choice.
    with suppress(MissingError):
        site.inside("hpc-worker-light-0", "sh", "-c", "choom -p 1 -n 1000; choom -n 0 -- tail /dev/zero")

    def causes():
        return [each["cause"] for each in json.loads(site.command("status", "--json"))["troubles"]]

    eventually(lambda: [cause for cause in causes() if re.match("was killed .* and so were its jobs", cause)])
    eventually(lambda: "light-0 idle" in site.sinfo("%N %T"))


def test_the_queue_the_history_and_the_homes_outlive_their_pods_and_a_destroy(site):
    finished = site.sbatch("true")
    eventually(lambda: accounted(site, finished, "state") == "COMPLETED")
    site.inside("hpc-worker-cpu-0", "touch", "/home/thesis")
    query = 'MYSQL_PWD=$MARIADB_PASSWORD mariadb -h127.0.0.1 -uslurm -Ne "select @@innodb_snapshot_isolation"'
    assert site.kubectl("exec", "hpc-mariadb-0", "--", "sh", "-c", query).split()[-1] == "0"
    site.pulumi("destroy", "--yes", "--skip-preview")
    site.kubectl("delete", "pods", "--all", "--grace-period=1")
    site.content["login_sets"] = {}
    site.change(topology=None, rehearse=False)
    assert accounted(site, finished, "state") == "COMPLETED"
    assert "thesis" in site.inside("hpc-worker-cpu-0", "ls", "/home")
