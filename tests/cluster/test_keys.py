"""Keys are replaced under jobs that keep starting steps, and claims grow."""

import base64
import json
import signal
from contextlib import contextmanager

import pytest

from tests.cluster import machines
from tests.cluster.people import HOME
from tests.cluster.slurm import SHARED
from tests.support import eventually, signal_all, stack

pytestmark = pytest.mark.long

LOGIN = "deployment/hpc-login-main"
STEPS = "until [ -e /home/release-$SLURM_JOB_ID ]; do srun --mem=16 true 2>>/home/errors || exit; sleep 0.5; done"
# A sackd of its own, which is given only this key.
WITH_KEY = """cd $(mktemp -d -p /run); umask 077; echo "$1" | base64 -d >key; cp /run/slurm/conf/*.conf .
export RUNTIME_DIRECTORY=$PWD SLURM_SACK_SOCKET=$PWD/sack.socket SLURM_CONF=$PWD/slurm.conf
SLURM_SACK_JWKS=none sackd -D --key-file=key -f slurm.conf 2>log &
sleep 2; timeout 20 sinfo --noheader --format=%R 2>&1 | head -n 1; kill $!"""
WITH_TOKEN = (
    "unset SLURM_SACK_JWKS; export SLURM_JWT=$1; squeue >/dev/null 2>&1; echo $?; sacct >/dev/null 2>&1; echo $?"
)


@pytest.fixture
def site(shared_project):
    cluster = {"accounting": True, "mounts": HOME, "rest_api": {"token": {"user": "slurm"}}}
    content = stack(
        cluster | {"slurm_conf": {"MinJobAge": 3600}},
        node_sets={"cpu": SHARED, "light": {"profile": "unprivileged"}},
        login_sets={"main": {"suppress": "no-way-to-log-in"}},
    )
    shared_project.submit_host = LOGIN
    return shared_project if hasattr(shared_project, "content") else shared_project.settle(content)


def slurm_key(site):
    return site.get("secret/hpc-auth-slurm")["data"]["slurm.key"]


def works(site, key):
    return site.inside(LOGIN, "bash", "-c", WITH_KEY, "-", key) == "batch"


@contextmanager
def no_job_lost(site):
    jobs = [site.sbatch(STEPS, f"--constraint={name}") for name in ("cpu", "light")]
    for job in jobs:
        site.await_state(job, "RUNNING")
    workers = {name: each for name, each in site.pods().items() if "worker" in name or "login" in name}
    with machines.client(site, LOGIN, "--no-requeue", "--wrap=srun true", pause=3) as submissions:
        yield
    assert [each.said for each in submissions if not each.is_accepted] == []
    site.user("touch", *(f"/home/release-{job}" for job in jobs))
    eventually(lambda: not site.admin("squeue", "--noheader"))
    states = set(site.admin("squeue", "--noheader", "--states=all", "--format=%T").split())
    assert states == {"COMPLETED"}, site.user("cat", "/home/errors")
    assert site.pods().items() >= workers.items()


def test_a_new_generation_replaces_both_keys_under_running_jobs(site):
    key, token = slurm_key(site), site.outputs()["rest_token"]
    assert works(site, key)
    assert site.inside(LOGIN, "sh", "-c", WITH_TOKEN, "-", token).split() == ["0", "0"]
    with no_job_lost(site):
        site.write(site.content | {"cluster": site.content["cluster"] | {"key_generation": 2}})
        assert "every REST token stops working" in site.command("report")
        site.change(key_generation=2)
    assert not works(site, key)
    assert works(site, slurm_key(site))
    assert site.inside(LOGIN, "sh", "-c", WITH_TOKEN, "-", token).split() == ["1", "1"]
    assert site.inside(LOGIN, "sh", "-c", WITH_TOKEN, "-", site.outputs()["rest_token"]).split() == ["0", "0"]
    assert site.changes() == []


def test_a_key_of_ones_own_follows_the_generated_one_also_if_up_dies_halfway(site):
    def keys_in_ring():
        return len(json.loads(base64.b64decode(site.get("secret/hpc-keyring")["data"]["slurm.jwks"]))["keys"])

    generated, first, second = slurm_key(site), "first" * 9, "second" * 9
    with no_job_lost(site):
        site.pulumi("config", "set", "--secret", "key", first)
        site.content["cluster"]["slurm_key"] = {"config": "key"}
        site.write(site.content)
        with site.start("up", "--yes", "--skip-preview") as process:
            try:
                eventually(lambda: keys_in_ring() > 1, pause=0.2)
            finally:
                signal_all(process, signal.SIGKILL)
        site.pulumi("cancel", "--yes")
        site.pulumi("config", "set", "--secret", "key", second)
        assert second not in site.up()
    assert keys_in_ring() == 1
    given = [generated, *(base64.b64encode(each.encode()).decode() for each in (first, second))]
    assert [works(site, key) for key in given] == [False, False, True]


def test_claims_grow_in_place_where_their_class_allows_it(site):
    def sized(size):
        scratch = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        site.content["node_sets"]["disk"] = SHARED | {"volume_claims": {"scratch": scratch}}
        return {
            "controller": {"state": {"size": size}},
            "accounting": {"mariadb": {"size": size}},
            "backup": {"size": size},
            "mounts": {"home": {"path": "/home", "size": size}},
        }

    def sizes():
        return {name: each["spec"]["resources"]["requests"]["storage"] for name, each in site.get("pvc").items()}

    assert "its class 'standard' cannot grow it" in site.change(fails=True, **sized("9Gi"))
    site.cluster.kubectl("patch", "storageclass", "standard", '--patch={"allowVolumeExpansion": true}')
    site.change(**sized("9Gi"))
    release, before = site.hold("disk"), site.pods()
    site.change(**sized("10Gi"))
    assert (len(sizes()), set(sizes().values())) == (5, {"10Gi"})
    assert site.pods() == before
    release()
    site.content["node_sets"]["disk"]["replicas"] = 2
    site.change()
    eventually(lambda: sizes()["scratch-hpc-worker-disk-1"] == "10Gi")
    assert "has 10Gi, and cannot shrink to 9Gi" in site.change(fails=True, backup={"size": "9Gi"})
    site.change(backup={"size": "10Gi"})
    site.pulumi("destroy", "--yes", "--skip-preview")
    assert "hpc-mount-home" in sizes()
