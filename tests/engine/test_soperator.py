"""Soperator's kinds on the real engine and API server. No operator runs here."""

import json
import re

import pytest

from sandbox import crds
from tests.support import GOLDEN, ROOT, SOPERATOR, Project, control_plane, rendered, stack


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane"), "4.1.7") as started:
        yield started


@pytest.fixture
def project(tmp_path, api):
    return Project(tmp_path, api, wait="none", **SOPERATOR)


def on_soperator(fields=None, **sections):
    return stack(SOPERATOR | (fields or {}), **sections)


def refusal(project, fields, **sections):
    """With `wait: none` and no pod, there can be no job to ask about."""
    project.write(on_soperator(fields | {"wait": "controller"}, **sections))
    return project.pulumi("preview", fails=True)


def images(project):
    objects = json.dumps([item["spec"] for item in project.get("slurmclusters,nodesets").values()])
    split = re.findall(r'"repository": "(.*?)", "tag": "(.*?)"', objects)
    return {*re.findall(r'"image": "(.*?)"', objects), *map(":".join, split)}


def test_up_a_late_node_set_and_a_move_of_every_image(project):
    project.write(on_soperator({"operator_version": "4.1.6"}))
    project.up()
    before = project.get("slurmclusters,nodesets")
    project.up("--expect-no-changes")
    assert project.get("slurmclusters,nodesets") == before
    assert before["hpc"]["spec"]["slurmConfig"]["topologyPlugin"] == ""
    assert before["hpc"]["spec"]["slurmNodes"]["login"]["sshRootPublicKeys"] == []
    outputs = project.outputs()
    assert outputs["first_job"].endswith("login-0 --container=sshd -- chroot /mnt/jail srun --partition=batch hostname")
    assert outputs["log_in"].endswith("exec -it login-0 --container=sshd -- chroot /mnt/jail bash -l")

    project.write({"node_sets": {"gpu": {"gpus": 8}}, "partitions": {"both": {"node_sets": ["cpu", "gpu"]}}}, "late")
    assert [change for change in project.changes() if change[0] != "create"] == [
        ("update", "SlurmCluster", "hpc/controller")
    ]
    assert "node_sets.cpu: this change restarts" in refusal(
        project, {"operator_version": "4.1.6"}
    )  # the cluster's first GPUs
    project.write(on_soperator({"operator_version": "4.1.6"}))
    project.up()
    after = project.get("slurmclusters,nodesets")
    assert after["cpu"] == before["cpu"]
    assert after["hpc"]["spec"]["partitionConfiguration"]["partitions"][1]["nodeSetRefs"] == ["cpu", "gpu"]

    old = images(project)
    mirror = {"images": {"registry": "mirror.test"}}
    assert "node_sets.gpu: this change restarts its 1 workers, and Slurm cannot say" in refusal(project, mirror)
    project.write(on_soperator(mirror))
    project.up()
    assert len(old) == 9
    assert images(project) == {f"mirror.test/{image.rpartition('/')[2]}".replace("4.1.6", "4.1.7") for image in old}
    assert project.changes("--refresh") == []


def test_removing_a_setting_or_workers_is_refused_unless_they_are_known_to_be_idle(project):
    project.write(on_soperator(node_sets={"a": {"annotations": {"note": "a"}}, "b": {"replicas": 3}}))
    project.up()
    output = refusal(project, {}, node_sets={"a": {}, "b": {"replicas": 1}})
    assert "node_sets.a: this change restarts" in output
    assert "node_sets.b.replicas: 2 workers stop" in output
    project.write(on_soperator({"name": "second"}))
    assert "it already holds SlurmCluster 'hpc' [namespace-taken]" in project.pulumi("preview", fails=True)


def test_the_guard_status_and_adopt_see_a_portals_partition(project):
    project.write(on_soperator(login_sets={"main": {"root_ssh_keys": "ssh-ed25519 AAAAC3Nz root"}}))
    project.up()
    added = {"name": "portal", "nodeSetRefs": ["cpu"], "config": "MaxTime=60"}
    patch = [{"op": "add", "path": "/spec/partitionConfiguration/partitions/-", "value": added}]
    project.kubectl(
        "patch", "slurmcluster/hpc", "--type=json", f"--patch={json.dumps(patch)}", "--field-manager=portal"
    )
    line = "PartitionName=portal Nodes=cpu MaxTime=60"
    assert f"the live SlurmCluster has a line that this stack never wrote: {line}" in project.up(fails=True)
    status = json.loads(project.command("status", "--stack=test", "--json"))
    assert status["outside_lines"] == [line]
    assert [(e["name"], e["declared_version"], e["wanted"], e["note"]) for e in status["node_sets"]] == [
        ("cpu", "25.11.3", 1, "")
    ]
    project.command("adopt", "--stack=test")
    project.up()
    written = project.get("slurmcluster/hpc")["spec"]["partitionConfiguration"]["partitions"][1]
    assert written.items() >= (added | {"config": "MaxTime=60 DefMemPerCPU=1760"}).items()


def test_the_jail_outlives_a_destroy(project):
    project.write(on_soperator())
    project.up()
    claims = {name: item["metadata"]["uid"] for name, item in project.get("pvc").items() if name.startswith("hpc-")}
    project.pulumi("destroy", "--yes", "--skip-preview")
    project.up()
    assert list(claims) == ["hpc-controller-spool", "hpc-jail"]
    assert {name: project.get(f"pvc/{name}")["metadata"]["uid"] for name in claims} == claims


def test_the_wait_is_bounded_and_comes_after_the_node_sets(project):
    database = {"host": "db", "password": {"config": "password"}}
    project.pulumi("config", "set", "--secret", "password", "hunter2")
    project.write(on_soperator({"wait": "controller", "wait_timeout": 2, "accounting": {"database": database}}))
    output = project.up(fails=True)
    assert "Gave up waiting for slurmdbd after 2 s" in output
    assert "Is the operator running" in output
    assert list(project.get("nodesets")) == ["cpu"]


@pytest.mark.inputs
@pytest.mark.parametrize("file", [GOLDEN / "everything-soperator", ROOT / "stacks" / "portable"])
def test_no_field_is_pruned(tmp_path, api, file):
    if not crds.real("4.1.7"):
        pytest.skip("the real CRDs are not at hand: run make crds, or set OPERATOR_CRDS")
    api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "slurm"}})
    items = [
        item
        for (kind, _), item in rendered(tmp_path, (file / "cluster.yaml").read_text()).items()
        if kind != "Namespace"
    ]
    created = api.kubectl(
        "create", "--dry-run=server", "--validate=strict", "-f-", stdin="\n".join(map(json.dumps, items))
    )
    assert created.count("created (server dry run)") == len(items)
