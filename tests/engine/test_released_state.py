"""State that a released version wrote opens with this one, which keeps every key, claim and workload."""

import json

import pytest
import yaml

from tests.releases import RELEASES, use_release
from tests.support import GOLDEN, Project, control_plane, required

KINDS = "configmaps,secrets,pvc,statefulsets,controllers,restapis,loginsets,accountings,slurmclusters"
TASKS = ("records", "limits", "records-scripts", "reservations", "roll")
"""The agent does these now."""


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
def test_nothing_that_lasts_is_replaced(tmp_path, api, commit, example):
    project = Project(tmp_path / "project", api, wait="none")
    project.write(yaml.load((GOLDEN / example / "cluster.yaml").read_text(), yaml.BaseLoader))
    program = project.folder / "__main__.py"
    current = program.read_text()
    required(use_release, project, commit)
    project.up()
    before = specs(project)

    program.write_text(current)
    gone = {name for operation, _, name in project.changes() if operation not in ("create", "update")}
    assert gone <= {f"hpc/{role}" for role in TASKS}
    project.up()
    after = specs(project)
    assert {name for _, name, _ in before.keys() - after.keys()} <= {f"hpc-{role}" for role in TASKS}
    stored = {key: spec for key, spec in before.items() if key[0] in ("Secret", "PersistentVolumeClaim")}
    assert stored and after.items() >= stored.items()
    assert project.changes("--refresh") == []
