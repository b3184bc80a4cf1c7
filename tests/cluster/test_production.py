"""Logins, accounting, mounts and hooks."""

import subprocess

import pytest

from sandbox.cache import MissingError
from tests.cluster.slurm import SHARED
from tests.support import eventually, stack

pytestmark = pytest.mark.long

STACK = stack(
    {
        "accounting": True,
        "rest_api": {"token": {"user": "slurm"}},
        "metrics": True,
        "mounts": {
            "home": {"path": "/home", "claim": "home", "owner": 65534, "group": 65534, "mode": "0750"},
            "archive": {"path": "/archive", "claim": "archive", "read_only": True, "mode": "0777"},
            "licence": {
                "path": "/etc/licence.txt",
                "secret": "licence",
                "file": "text",
                "owner": 65534,
                "group": 100,
                "mode": "0440",
            },
            "shm": {"path": "/dev/shm", "memory": "100Mi"},
        },
        "hooks": {
            "start": "#!/bin/sh\necho \"$(hostname) $(pgrep -cx 'slurmd|sackd')\" >/tmp/started\n",
            "once": "#!/bin/sh\nsinfo --noheader --format=%R >>/home/once\n",
            "prolog": "#!/bin/sh\necho first >/tmp/prolog\n",
            "controller_epilog": "#!/bin/sh\necho $SLURM_JOB_ID >/tmp/ended\n",
        },
    },
    node_sets={"cpu": SHARED},
    partitions={"batch": {"node_sets": ["ALL"], "default": True, "qos": "small"}},
    login_sets={"main": {"service": "NodePort"}},
    qos={"small": {"max_tres_per_job": {"cpu": 1, "gres/gpu": 2}, "max_wall": "01:00:00", "priority": 5}},
    accounts={
        "lab": {"description": "the lab"},
        "vision": {"parent": "lab", "users": ["nobody", "games"], "qos": ["small"]},
    },
)


@pytest.fixture(scope="module")
def prepared(shared_project):
    project = shared_project
    project.kubectl("create", "namespace", project.namespace)
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    for name in ("home", "archive"):
        metadata = {"name": name, "namespace": project.namespace}
        project.cluster.apply(
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim}
        )
    project.kubectl("create", "secret", "generic", "licence", "--from-literal=text=licensed")
    key = project.folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    project.submit_host = "deployment/hpc-login-main"
    login = STACK["login_sets"]["main"] | {"root_ssh_keys": key.with_suffix(".pub").read_text()}
    return project, STACK | {"login_sets": {"main": login}}


@pytest.fixture
def site(prepared):
    project, content = prepared
    return project.settle(content)


def records(site, *query):
    return site.admin("sacctmgr", "--noheader", "--parsable2", "show", *query).splitlines()


def test_a_job_from_the_login_pod_is_accounted(site):
    job = site.sbatch("true")
    query = ("sacct", "--noheader", "--parsable2", "--allocations", f"--jobs={job}", "--format=user,account,qos,state")
    eventually(lambda: site.user(*query) == "nobody|vision|small|COMPLETED")
    eventually(lambda: site.admin("cat", "/tmp/ended") == job)


def test_root_logs_in_at_the_published_address(site):
    host, port = site.outputs()["logins"]["main"].split(":")
    site.kubectl(
        "exec",
        "--stdin",
        site.submit_host,
        "--container=login",
        "--",
        "sh",
        "-c",
        "umask 077; cat >/tmp/key",
        stdin=(site.folder / "key").read_text(),
    )
    options = ("-i", "/tmp/key", "-p", port, "-o", "StrictHostKeyChecking=no", "-o", "LogLevel=error")
    assert (
        site.inside(site.submit_host, "ssh", *options, f"root@{host}", "sinfo", "--noheader", "--format=%R") == "batch"
    )


def test_the_rest_token_is_secret_and_works_and_metrics_are_served(site):
    def fetch(service, port, path, header="Accept: */*"):
        request = f"GET {path} HTTP/1.1\r\nHost: {service}\r\nConnection: close\r\n{header}\r\n\r\n"
        return site.admin(
            "bash", "-c", f'exec 3<>/dev/tcp/{service}/{port}; printf %s "$0" >&3; timeout 3 cat <&3 || true', request
        )

    token = site.outputs()["rest_token"]
    assert token not in site.pulumi("stack", "export")
    assert '"pings"' in fetch("hpc-restapi", 6820, "/slurm/v0.0.44/ping", f"X-SLURM-USER-TOKEN: {token}")
    assert "slurm_nodes" in fetch("hpc-controller", 6817, "/metrics/nodes")


def test_mounts_have_their_owner_mode_and_access(site):
    assert (
        site.srun("sh", "-c", "stat --format='%u %g %a %F' /etc/licence.txt; cat /etc/licence.txt")
        == "65534 100 440 regular file\nlicensed"
    )
    for command in ("touch /archive/new", "chmod 666 /etc/licence.txt"):
        with pytest.raises(MissingError, match="Read-only file system"):
            site.srun(*command.split())
    assert site.srun("stat", "--format=%u %a", "/home") == "65534 750"
    assert site.srun("df", "--output=size", "--block-size=1M", "/dev/shm").split()[-1] == "100"


def test_a_late_node_set_has_the_shared_home_and_the_start_hook(site):
    site.user("sh", "-c", "echo hello >/home/note")
    site.inside(site.submit_host, "touch", "/home/roots")
    site.write({"node_sets": {"late": {"profile": "unprivileged", "replicas": 2}}}, "late")
    site.up()
    assert site.srun("--constraint=late", "cat", "/home/note") == "hello"
    assert site.user("stat", "--format=%u", "/home/roots") == "0"  # the owner is not handed down
    # Each hook saw no daemon yet.
    for node in ("cpu-0", "late-0", "late-1"):
        assert site.inside(f"hpc-worker-{node}", "cat", "/tmp/started").endswith(f"{node} 0")


def test_a_qos_limit_refuses_a_job_until_it_is_raised(site):
    with pytest.raises(MissingError, match="QOSMaxCpuPerJobLimit"):
        site.sbatch("true", "--ntasks=2")
    assert records(site, "qos", "small", "format=maxtres,maxwall,priority") == ["cpu=1,gres/gpu=2|01:00:00|5"]
    for command in (
        "add qos manual priority=7",
        "modify qos small set maxjobsperuser=9",
        "add user daemon account=vision",
    ):
        site.admin("sacctmgr", "--immediate", *command.split())

    site.content["qos"]["small"] = {"max_tres_per_job": {"cpu": 8}}
    site.content["accounts"]["vision"]["users"] = ["nobody"]
    site.content["accounts"]["lab"]["users"] = ["games"]
    site.write(site.content)
    site.up()
    site.await_state(site.sbatch("true", "--ntasks=2"), "COMPLETED")
    # What the stack no longer declares is taken back, and what it never declared stays.
    assert records(site, "qos", "small", "format=maxtres,maxwall,priority,maxjobsperuser") == ["cpu=8||0|9"]
    assert records(site, "qos", "manual", "format=priority") == ["7"]
    members = records(site, "association", "accounts=lab,vision", "format=account,user,parentname")
    assert sorted(members) == ["lab|games|", "lab||root", "vision|daemon|", "vision|nobody|", "vision||lab"]


def test_an_edited_prolog_runs_for_the_next_job_and_the_once_hook_never_again(site):
    eventually(lambda: not any("late" in name for name in site.pods()))
    assert site.srun("--constraint=cpu", "cat", "/tmp/prolog") == "first"
    before = site.pods()
    site.content["cluster"]["hooks"] |= {
        "prolog": "#!/bin/sh\necho second >/tmp/prolog\n",
        "once": "#!/bin/sh\necho again >>/home/once\n",
    }
    site.write(site.content)
    site.up()
    assert site.srun("--constraint=cpu", "cat", "/tmp/prolog") == "second"
    assert site.pods() == before
    assert site.user("cat", "/home/once") == "batch"
    assert site.changes() == []


def test_an_upgrade_stops_at_a_slurmdbd_that_does_not_start(site):
    def controller():
        return {"controller": site.get("statefulset/hpc-controller" if site.is_plain else "controller/hpc")}

    def generations():
        return {name: item["metadata"]["generation"] for name, item in (site.worker_objects() | controller()).items()}

    before = generations()
    output = site.change(fails=True, images={"system": "absent"}, wait_timeout=10, rehearse=False)
    assert "Gave up waiting for slurmdbd" in output
    assert generations() == before
    site.change(images={}, wait_timeout=300)
    assert records(site, "qos", "small", "format=priority") == ["5"]
