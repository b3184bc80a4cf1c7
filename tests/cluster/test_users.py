"""People log in with a real SSH client, and run jobs under their names."""

import json
import time

import pytest

from tests.cluster.people import HOME, LOGIN, SSSD_CONF, Laptop, run_directory
from tests.cluster.slurm import SHARED
from tests.support import eventually, stack

pytestmark = pytest.mark.long

WAITS = "--wrap='until [ -e ~/go-$SLURM_JOB_ID ]; do sleep 1; done; srun --quiet whoami'"
WORKER = "hpc-worker-cpu-0"


@pytest.fixture(scope="module")
def laptop(shared_project):
    laptop = Laptop(shared_project)
    run_directory(shared_project, "dora", 5001, laptop.public_key("dora"))
    shared_project.pulumi("config", "set", "--secret", "sssd", SSSD_CONF)
    return laptop


@pytest.fixture
def site(shared_project, laptop):
    def user(name, uid, **fields):
        return {"uid": uid, "ssh_keys": laptop.public_key(name), "default_account": "lab", **fields}

    cluster = {"accounting": True, "mounts": HOME, "sssd": {"conf": {"config": "sssd"}}, "external_members": True}
    content = stack(
        cluster | {"rest_api": {"token": {"user": "alice"}}, "slurm_conf": {"MinJobAge": 3600}},
        node_sets={"cpu": {"ssh": True}},
        partitions={
            "batch": {"node_sets": ["cpu"], "default": True},
            "vision": {"node_sets": ["cpu"], "allow_groups": ["vision"]},
        },
        login_sets={"main": {}},
        accounts={"guests": {"users": ["dora", "alice"]}, "lab": {}},
        groups={"vision": {"gid": 3001}},
        users={
            "alice": user("alice", 2001, groups=["vision"], admin_level="operator", max_submit_jobs=9),
            "bob": user("bob", 2002, shell="/bin/sh"),
        },
        reservations={"course": {"start": "2040-01-01T00:00:00Z", "duration": 60, "nodes": "cpu-0", "users": "bob"}},
    )
    content["node_sets"]["cpu"] |= SHARED
    shared_project.submit_host = f"deployment/{LOGIN}"
    shared_project.settle(content)
    await_replaced_login_pods(shared_project)
    laptop.trust()
    return shared_project


def await_replaced_login_pods(site):
    """`up` does not wait until they have gone."""
    eventually(lambda: sum("login" in name for name in site.get("pods")) == 1)


def worker(site):
    return WORKER if site.is_plain else "cpu-0"


def submit(laptop, user, *options):
    return laptop.ssh(user, f"sbatch --parsable --mem=64 --output=%j.out {' '.join(options)}")


def finish(site, user, job):
    site.inside(WORKER, "touch", f"/home/{user}/go-{job}")
    site.await_state(job, "COMPLETED")
    return site.inside(WORKER, "cat", f"/home/{user}/{job}.out")


def records(site, *query):
    return site.admin("sacctmgr", "--noheader", "--parsable2", "show", *query).split()


@pytest.mark.parametrize(("user", "account"), [("alice", "lab"), ("dora", "guests")])
def test_a_user_logs_in_runs_jobs_and_reaches_a_worker_only_with_a_job_there(site, laptop, user, account):
    eventually(lambda: not laptop.is_refused(user))
    assert laptop.is_refused(user, key="bob")
    assert laptop.is_refused(user, host=worker(site))
    assert laptop.ssh(user, "srun --quiet --mem=64 --pty sh -c 'test -t 0 && whoami'", "-tt") == user
    job = submit(laptop, user, WAITS)
    site.await_state(job, "RUNNING")
    assert f"job_{job}/step_extern" in laptop.ssh(user, "cat /proc/self/cgroup", host=worker(site))
    assert laptop.is_refused("bob", host=worker(site))
    assert finish(site, user, job) == user
    assert laptop.is_refused(user, host=worker(site))
    history = f"sacct --noheader --parsable2 --allocations --jobs={job} --format=user,account,state"
    eventually(lambda: laptop.ssh(user, history) == f"{user}|{account}|COMPLETED")


def test_one_declaration_gives_a_home_groups_limits_and_a_name_in_slurmctld(site, laptop):
    assert laptop.ssh("alice", "id; stat -c '%n %U %G %a' ~ /home").splitlines() == [
        "uid=2001(alice) gid=2001(alice) groups=2001(alice),3001(vision)",
        "/home/alice alice alice 700",
        "/home root root 775",
    ]
    assert laptop.ssh("bob", "echo $SHELL") == "/bin/sh"
    job = submit(laptop, "alice", "--partition=vision", "--hold", "--wrap=true")
    assert site.admin("squeue", "--noheader", "--user=alice", "--format=%i") == job
    assert "not permitted" in laptop.ssh("bob", "sbatch --partition=vision --wrap=true 2>&1 || true")
    assert "Users=bob" in site.admin("scontrol", "show", "reservation", "course")
    assert records(site, "user", "alice", "format=adminlevel,defaultaccount") == ["Operator|lab"]
    assert records(site, "association", "user=alice", "format=maxsubmit") == ["9", "9"]
    body = {"job": {"script": "#!/bin/sh\nwhoami", "environment": ["PATH=/bin"], "memory_per_node": 64}}
    body["job"] |= {"current_working_directory": "/home/alice", "standard_output": "rest.out"}
    request = f"""import json, sys, urllib.request as r
headers = {{"X-SLURM-USER-TOKEN": sys.argv[1], "Content-Type": "application/json"}}
url = "http://hpc-restapi:6820/slurm/v0.0.44/job/submit"
print(json.load(r.urlopen(r.Request(url, {json.dumps(body).encode()!r}, headers)))["job_id"])"""
    site.await_state(site.user("python3", "-c", request, site.outputs()["rest_token"]), "COMPLETED")
    assert laptop.ssh("alice", f"scancel {job}; cat rest.out") == "alice"


def test_users_come_and_change_without_a_restart_also_on_a_teams_and_a_portals_workers(site, laptop):
    team = site.team("vision")
    team.join(node_sets={"team": SHARED | {"profile": "unprivileged"}}, partitions={"team": {"node_sets": ["team"]}})
    if site.is_plain:  # an operator makes its own
        site.kubectl("create", "configmap", "hpc-worker-portal-ssh-config", "--from-literal=sshd_config=")
    site.add_portal_sets("portal")
    eventually(lambda: site.node_field("portal-0", "State") == "IDLE+DYNAMIC_NORM")
    before, users = site.pods(), site.content["users"]
    users["carol"] = {"uid": 2003, "ssh_keys": laptop.public_key("carol"), "default_account": "lab"}
    users["bob"] |= {"groups": ["vision"], "ssh_keys": laptop.public_key("second")}
    del users["alice"]["admin_level"], users["alice"]["max_submit_jobs"]
    site.write(site.content)
    said = site.command("report")
    assert "carol gains a login, the account lab, the key SHA256:" in said
    assert "alice loses the level operator" in said
    site.up()
    assert laptop.ssh("carol", "srun --quiet --mem=64 --partition=batch pwd") == "/home/carol"
    assert laptop.is_refused("bob")
    assert laptop.ssh("bob", "srun --quiet --mem=64 --partition=vision id -Gn", key="second") == "bob vision"
    for pod in ("hpc-worker-team-0", "hpc-worker-portal-0"):
        assert site.inside(pod, "stat", "-c", "%U", "/home/carol") == "carol"
    assert records(site, "user", "alice", "format=adminlevel") == ["None"]
    assert records(site, "association", "user=alice", "format=account,maxsubmit") == ["guests|", "lab|"]
    assert site.pods() == before
    users["carol"]["uid"] = 2004
    assert "the files of 'carol' have uid 2003, not 2004" in site.change(fails=True)
    users["erin"] = users.pop("carol") | {"uid": 2003}
    assert "uid 2003 is that of the files of 'carol'" in site.change(fails=True)
    team.pulumi("destroy", "--yes", "--skip-preview")
    site.kubectl("delete", site.worker_kind, "hpc-worker-portal")


def test_a_removed_user_is_locked_out_at_once_and_their_running_job_ends_in_peace(site, laptop):
    site.content["users"]["frank"] = {"uid": 2005, "ssh_keys": laptop.public_key("frank"), "default_account": "lab"}
    site.change()
    laptop.ssh("frank", f"mkdir .ssh; echo {laptop.public_key('own')} >.ssh/authorized_keys")
    assert not laptop.is_refused("frank", key="own")
    running = submit(laptop, "frank", "--exclusive", WAITS)
    site.await_state(running, "RUNNING")
    queued, of_the_directory = (submit(laptop, user, "--wrap=true") for user in ("frank", "dora"))
    with laptop.session("frank", "echo in; sleep 999") as session:
        del site.content["users"]["frank"]
        site.content["accounts"]["guests"]["users"] = ["alice"]
        site.content["partitions"]["batch"]["max_time"] = 600
        assert "the removed user 'frank'" in site.change()
        session.wait(15)
    assert "MaxTime=10:00:00" in site.admin("scontrol", "show", "partition", "batch")
    assert laptop.is_refused("frank")
    assert laptop.is_refused("frank", key="own")
    submitting = "setpriv --reuid=2005 --regid=2005 --clear-groups sbatch --wrap=true 2>&1 || true"
    assert "violates accounting" in site.inside(WORKER, "sh", "-c", submitting)
    assert finish(site, "frank", running) == "frank"
    site.await_state(submit(laptop, "alice", "--wrap=true"), "COMPLETED")
    assert (site.state(queued), site.state(of_the_directory)) == ("PENDING", "PENDING")
    site.change(force_removal=["frank", "dora"])
    assert (site.state(queued), site.state(of_the_directory)) == ("CANCELLED", "CANCELLED")
    eventually(lambda: not records(site, "association", "user=frank,dora", "format=user"))


def test_a_declared_user_takes_the_place_of_the_directorys_and_a_reservation_for_users_stops_no_change(site, laptop):
    waiting = submit(laptop, "bob", "--reservation=course", "--time=5", "--wrap=true")
    site.content["users"]["dora"] = {"uid": 2006, "ssh_keys": laptop.public_key("other")}
    site.change(slurm_conf={"MinJobAge": 3601})
    assert laptop.is_refused("dora")
    assert "2006" in laptop.ssh("dora", "id -u", key="other").split()  # the home stays the other dora's
    assert site.admin("squeue", "--noheader", f"--jobs={waiting}", "--format=%r") == "Reservation"
    site.admin("scancel", waiting)
    del site.content["users"]["dora"]
    site.change(forget_users=["dora"])
    eventually(lambda: not laptop.is_refused("dora"))


def test_a_replaced_login_pod_stays_for_its_session_and_takes_no_new_one(site, laptop):
    interactive = "srun --quiet --mem=64 --pty sh -c 'echo $SLURM_JOB_ID; read word; echo got $word'; hostname"
    with laptop.session("alice", interactive) as session:
        old = laptop.ssh("alice", "hostname")
        site.content["login_sets"]["main"]["annotations"] = {"changed": "once"}
        site.change()
        assert "deletionTimestamp" in site.get(f"pod/{old}")["metadata"]
        assert laptop.ssh("alice", "hostname") != old  # under the same host key
        knock = "socat /dev/null TCP:localhost:22 2>&1 || true"
        eventually(lambda: "refused" in site.inside(old, "sh", "-c", knock))
        said = session.communicate("this\n", timeout=60)[0]
    assert "This login pod is being replaced" in said
    assert said.split()[-3:] == ["got", "this", old]
    site.await_state(session.first_line, "COMPLETED")
    eventually(lambda: old not in site.get("pods"), 60)


def test_an_interactive_job_ends_at_the_limit_of_its_pod_and_when_its_pod_dies(site, laptop):
    interactive = "salloc --quiet --mem=64 sh -c 'echo $SLURM_JOB_ID; sleep 999'"
    site.content["login_sets"]["main"]["keep_sessions"] = "5s"
    site.change(slurm_conf={"MinJobAge": 3600, "InactiveLimit": 9})
    await_replaced_login_pods(site)
    with laptop.session("alice", interactive) as session:
        site.kubectl("delete", "pod", laptop.ssh("alice", "hostname"))
        session.wait(30)
    eventually(lambda: site.state(session.first_line) not in ("RUNNING", "COMPLETING"), 20)
    eventually(lambda: not laptop.is_refused("alice"))
    with laptop.session("alice", interactive) as session:
        site.inside(site.submit_host, "pkill", "-KILL", "--uid", "alice")
    time.sleep(2)
    assert site.state(session.first_line) == "RUNNING"
    site.await_state(session.first_line, "TIMEOUT")


def test_a_new_sssd_conf_takes_effect(site, laptop):
    site.pulumi("config", "set", "--secret", "sssd", f"{SSSD_CONF}override_shell = /bin/dash\n")
    site.up()
    site.kubectl("annotate", "pods", "--all", "test=sssd")  # spares the kubelet's minute
    for pod in (WORKER, site.submit_host):
        eventually(lambda pod=pod: site.inside(pod, "getent", "passwd", "dora").endswith("/bin/dash"))


def test_two_thousand_users(site, laptop, monkeypatch):
    monkeypatch.setitem(site.environment, "PULUMI_SKIP_CHECKPOINTS", "true")  # or the state is written for each
    key = laptop.public_key("many")
    many = {f"u{n}": {"uid": 10000 + n, "groups": "vision", "default_account": "lab"} for n in range(2000)}
    site.content["users"] |= {name: each | {"ssh_keys": key} for name, each in many.items()}
    before = site.pods()
    site.change()
    assert laptop.ssh("u1999", "srun --quiet --mem=64 --partition=vision pwd", key="many") == "/home/u1999"
    assert site.pods() == before
