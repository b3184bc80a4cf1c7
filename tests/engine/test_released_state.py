"""State that a released version wrote opens with this one, which changes only what the upgrade guide names."""

import json
import re

import pytest
import yaml

from tests.releases import RELEASES, use_release
from tests.support import GOLDEN, Project, control_plane, required

KINDS = "configmaps,secrets,pvc,statefulsets,jobs,controllers,restapis,loginsets,accountings,slurmclusters"
CORRECTED = {
    "everything": {
        ("ConfigMap", "hpc-records", "records"),
        ("ConfigMap", "hpc-records", "limits"),
        ("NodeSet", "hpc-worker-every", "extraConf"),
        ("NodeSet", "hpc-worker-gpu", "slurmd"),
    },
    "portable": {("SlurmCluster", "hpc", "slurmConfig")},
}


def differences(old, new):
    return {re.sub("-[0-9a-f]{16}$", "", key) for key in old | new if old.get(key) != new.get(key)}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane"), "1.2.1", "4.1.7") as started:
        yield started


def specs(project):
    kinds = f"{KINDS},nodesets.slinky.slurm.net,nodesets.slurm.nebius.ai"
    items = json.loads(project.kubectl("get", kinds, "--output=json"))["items"]
    return {
        (item["kind"], item["metadata"]["name"], item["metadata"]["uid"]): item.get("spec") or item.get("data") or {}
        for item in items
        if "ownerReferences" not in item["metadata"]
    }


@pytest.mark.parametrize("commit", RELEASES)
@pytest.mark.parametrize("example", ["everything", "portable"])
def test_nothing_is_replaced_and_no_pod_restarts(tmp_path, api, commit, example):
    project = Project(tmp_path / "project", api, wait="none")
    project.write(yaml.load((GOLDEN / example / "cluster.yaml").read_text(), yaml.BaseLoader))
    program = project.folder / "__main__.py"
    current = program.read_text()
    required(use_release, project, commit)
    project.up()
    before = specs(project)

    program.write_text(current)
    assert {operation for operation, _, _ in project.changes()} <= {"update"}
    project.up()
    after = specs(project)
    assert after.keys() == before.keys()
    changed = {
        (kind, name, field)
        for (kind, name, uid), old in before.items()
        for field in differences(old, after[kind, name, uid])
    }
    assert changed == CORRECTED[example]
    assert project.changes("--refresh") == []
