"""Changes that would lose a job. Each test has a job that then completes."""

import signal
import time
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from sandbox.cache import MissingError
from tests.cluster.slurm import SHARED, SLINKY_PATIENCE, SlurmProject
from tests.support import ROOT, eventually, signal_all, stack

LIGHT = {"profile": "unprivileged"}
BASE = stack({"admission": "none"}, node_sets={"cpu": SHARED, "spare": LIGHT | {"memory": "1Gi"}})


@pytest.fixture
def site(shared_project):
    return shared_project.settle(BASE)


def preview(site, **fields):
    site.write(site.content | {"cluster": site.content["cluster"] | fields})
    return site.pulumi("preview", fails=True)


def test_a_change_that_replaces_the_cluster_or_forgets_its_jobs_is_refused(site):
    release = site.hold()
    assert "'hpc' would be replaced by one with other names" in preview(site, names={"prefix": "x"})
    assert f"'hpc' in namespace '{site.namespace}' would be deleted" in preview(site, namespace=f"{site.namespace}-2")
    lines = ["StateSaveLocation=/tmp"]
    output = preview(site, slurm_conf={"SwitchType": "switch/nvidia_imex"}, slurm_conf_lines=lines)
    assert [key for key in ("StateSaveLocation", "SwitchType") if f"when {key} goes" not in output] == []

    program = (site.folder / "__main__.py").read_text()
    site.program("import pulumi_kubernetes\nslurm.load('stacks/test')")
    assert "[missing-object]" in site.change(fails=True, images={"pull_secrets": "absent"})
    (site.folder / "__main__.py").write_text(program)
    release()


@pytest.mark.long
def test_a_job_that_starts_steps_outlasts_a_slow_restart_of_slurmctld(site):
    job = site.sbatch("until [ -e /tmp/restarted ]; do srun true || exit; sleep 0.1; done", "--constraint=cpu")
    site.await_state(job, "RUNNING")
    with site.slurmctld_down():
        time.sleep(15)
    site.inside(site.submit_host, "touch", "/tmp/restarted")
    site.await_state(job, "COMPLETED")


@pytest.mark.long
def test_a_busy_set_stays_while_slurmctld_has_no_pod(site):
    release = site.hold("spare")
    with site.slurmctld_down():
        site.write(site.content)
        site.pulumi("refresh", "--yes", "--skip-preview")
        assert "Slurm cannot say if it has jobs" in site.pulumi("destroy", "--yes", "--skip-preview", fails=True)
        del site.content["node_sets"]["spare"]
        assert "NodeSet 'spare' would be removed, and Slurm cannot say if it has jobs" in site.change(fails=True)
    release()


def test_a_busy_set_stays_if_pods_cannot_be_listed(site):
    release = site.hold("spare")
    del site.content["node_sets"]["spare"]
    rules = yaml.safe_load((ROOT / "docs" / "tenant-role.yaml").read_text())["rules"]
    others = {"apiGroups": ["slinky.slurm.net"], "resources": ["*"], "verbs": ["get", "list"]}
    site.restrict([others, *(rule for rule in rules if rule["resources"] != ["pods"])])
    try:
        assert "NodeSet 'spare' would be removed while it has jobs" in preview(site)
    finally:
        site.pulumi("config", "set", "kubernetes:kubeconfig", str(site.cluster.kubeconfig))
    release()


@pytest.mark.long
def test_a_busy_set_under_an_external_controller_stays(site):
    edge = SlurmProject(site.folder / "edge", site.cluster, site.choice, name="edge", **site.defaults)
    keys = {f"{kind}_key": {"secret": f"hpc-auth-{kind}", "key": f"{kind}.key"} for kind in ("slurm", "jwt")}
    cluster = {"name": "edge", "cluster_name": "hpc", "create_namespace": False, **keys}
    cluster["controller"] = {"external": {"host": "hpc-controller"}}
    edge.content = stack(cluster, node_sets={"far": SHARED}, partitions={})
    edge.change()
    release = site.hold("far")
    edge.content["node_sets"] = {}
    assert "NodeSet 'far' would be removed while it has jobs" in edge.change(fails=True)
    release()
    edge.pulumi("destroy", "--yes", "--skip-preview")
    eventually(lambda: "far-0" not in site.sinfo("%N"))


@pytest.mark.long
def test_a_worker_that_is_replaced_inside_a_reservation_gets_its_new_settings(site):
    site.admin("scontrol", "create", "reservation=work", "nodes=spare-0", "start=now", "duration=20", "users=-games")
    release = site.hold("spare", "--reservation=work")
    site.content["node_sets"]["spare"] |= {"memory": "800Mi", "features": ["new"]}
    site.change(wait="controller")
    release()
    eventually(
        lambda: "new" in site.node_field("spare-0", "AvailableFeatures") and "spare-0 reserved" in site.sinfo("%N %T")
    )
    assert site.usable_memory("spare-0") == 600
    assert " Nodes=spare-0 " in site.admin("scontrol", "show", "reservation", "work")
    assert "reserved" not in site.admin("sinfo", "--future", "--all", "--format=%N")
    site.hold("new", "--reservation=work")()
    eventually(lambda: site.admin("scontrol", "delete", "reservation=work") == "")


def test_a_set_is_closed_before_it_goes_and_a_job_that_arrives_meanwhile_keeps_it(site):
    queued = site.sbatch("true", "--constraint=spare", "--hold")
    del site.content["node_sets"]["spare"]
    assert f"no other can run these queued jobs: {queued}" in preview(site)
    site.admin("scontrol", "release", queued)
    site.await_state(queued, "COMPLETED")

    with site.start("up", "--yes", "--skip-preview") as process:
        eventually(lambda: site.rehearsing("slurmctld"), pause=0.1)  # the checks have passed
        signal_all(process, signal.SIGSTOP)
        try:
            release = site.hold("spare")
        finally:
            signal_all(process, signal.SIGCONT)
        assert "A job has arrived since up began" in process.communicate()[0]
    release()
    assert "spare-0 idle" in site.sinfo("%N %T")
    site.change()
    eventually(lambda: site.sinfo("%N") == ["cpu-0"])


@pytest.mark.only_on("slinky")
def test_a_scheduled_update_gives_workers_their_new_settings_and_keeps_them_reserved(site):
    strategy = {"type": "scheduled", "start_time": "2040-01-31T02:00:00Z", "duration": "10m"}
    timed = SHARED | {"replicas": 2, "update_strategy": strategy}
    site.content["node_sets"] = {"cpu": SHARED, "timed": timed}
    site.change()
    # Only now, since the operator makes no reservation whose start has passed.
    eventually(lambda: "Nodes=timed-[0-1]" in site.admin("scontrol", "show", "reservations"))
    strategy["start_time"] = (datetime.now(UTC) + timedelta(seconds=30)).strftime("%Y-%m-%dT%H:%M:%SZ")
    timed["features"] = ["later"]
    site.change(wait="controller")
    eventually(
        lambda: [line.split()[0] for line in site.sinfo("%N %f") if "later" in line] == ["timed-0", "timed-1"],
        SLINKY_PATIENCE,
    )
    eventually(lambda: {"timed-0 maint", "timed-1 maint"} <= set(site.sinfo("%N %T")))


@pytest.mark.long
def test_accounting_and_a_first_account_come_in_one_up_and_an_idle_cluster_can_be_destroyed(project):
    site = project.settle(stack({"admission": "none"}, node_sets={"cpu": SHARED}))
    release = site.hold()
    site.content |= {"qos": {"small": {}}, "accounts": {"lab": {"users": "nobody"}}}
    site.content["partitions"]["batch"]["qos"] = "small"
    site.change(accounting=True)
    release()
    assert site.srun("printenv", "SLURM_JOB_ACCOUNT") == "lab"

    eventually(lambda: site.admin("squeue", "--noheader") == "")
    site.pulumi("destroy", "--yes", "--skip-preview", "--run-program")
    with pytest.raises(MissingError, match="NotFound"):
        site.get("configmap/hpc-config-files")
