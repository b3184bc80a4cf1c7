"""`report` on real previews. tests/cluster checks that what it predicts happens."""

import json

import pytest

from tests.support import SOPERATOR, Project, stack

pytestmark = pytest.mark.long

SETS = {"cpu": {"replicas": 4, "cpus": 8}, "old": {"replicas": 2}}
PARTITIONS = {"batch": {"node_sets": ["cpu"], "default": True, "max_time": "60"}, "gone": {"node_sets": ["old"]}}


def report(project, *options, status=0):
    return json.JSONDecoder().raw_decode(project.command("report", "--stack=test", "--json", *options, status=status))[
        0
    ]


def rows(made):
    return {
        (item["kind"], item["name"], item["action"], change["setting"]): (
            change["old"],
            change["new"],
            change["detail"],
        )
        for item in made["items"]
        for change in item["changes"]
    }


@pytest.fixture
def deployed(project):
    project.write(stack(node_sets=SETS, partitions=PARTITIONS))
    project.up()
    return project


def test_each_setting_is_listed_with_its_effect(deployed):
    assert "Nothing in Slurm changes." in deployed.command("report", "--stack=test", "--fail-above=none")
    sets = {"cpu": {"replicas": 4, "cpus": 16, "min_ready_seconds": 5}, "gpu": {"gpus": 8}}
    partitions = {"batch": {"node_sets": ["cpu", "gpu"], "default": True, "max_time": "120"}}
    cluster = {
        "controller": {"priority_class": "high"},
        "slurm_conf": {"MinJobAge": 5},
        "cgroup_conf": {"AllowedRAMSpace": 90},
    }
    deployed.write(stack(cluster, node_sets=sets, partitions=partitions))
    made = report(deployed, "--fail-above=replace", status=1)
    assert made["effect"] == "jobs-at-risk"
    assert rows(made) == {
        ("NodeSet", "old", "removed", ""): (None, None, "jobs at risk: 2 workers removed without draining"),
        ("Partition", "gone", "removed", ""): (None, None, "jobs at risk: those queued in it fail"),
        ("NodeSet", "cpu", "changed", "cpus"): ("8", "16", "4 workers drained and replaced"),
        ("NodeSet", "cpu", "changed", "minReadySeconds"): (None, "5", "none"),
        ("Controller", "hpc", "changed", "priorityClassName"): (None, "high", "controller restart"),
        ("Controller", "hpc", "changed", "MinJobAge"): (None, "5", "reconfigure"),
        ("ConfigMap", "hpc-config-files", "changed", "cgroup.conf"): ("(a file)", "(a file)", "reconfigure"),
        ("ConfigMap", "hpc-config-files", "changed", "gres.conf"): ("(a file)", "(a file)", "reconfigure"),
        ("Deployment", "hpc-agent", "changed", "priorityClassName"): (None, "high", "none"),
        ("Cluster", "hpc", "changed", "controller.priority_class"): (None, "high", "as in the other rows"),
        ("Cluster", "hpc", "changed", "slurm_conf.MinJobAge"): (None, "5", "as in the other rows"),
        ("Cluster", "hpc", "changed", "cgroup_conf.AllowedRAMSpace"): (None, "90", "as in the other rows"),
        ("NodeSet", "cpu", "changed", "min_ready_seconds"): (None, "5", "as in the other rows"),
        ("NodeSet", "gpu", "added", "gpus.count"): (None, "8", "reconfigure"),
        ("NodeSet", "gpu", "added", "replicas"): (None, "1", "reconfigure"),
        ("NodeSet", "gpu", "added", "image"): (None, "ghcr.io/slinkyproject/slurmd:26.05-ubuntu26.04", "reconfigure"),
        ("NodeSet", "gpu", "added", "Gres"): (None, "gpu:8", "reconfigure"),
        ("NodeSet", "gpu", "added", "nvidia.com/gpu"): (None, "8", "reconfigure"),
        ("Partition", "batch", "changed", "node_sets"): ("cpu", "cpu, gpu", "reconfigure"),
        ("Partition", "batch", "changed", "max_time"): ("60", "120", "reconfigure"),
    }
    assert [finding["rule"] for finding in made["findings"]] == ["missing-object"]
    assert made["layouts"][0]["partitions"] == {"batch": ["cpu", "gpu"], "gone": ["old"]}

    saved = deployed.folder / "preview.json"
    saved.write_text(deployed.pulumi("preview", "--json", "--show-sames"), encoding="utf-16")  # as PowerShell would
    assert deployed.command("report", f"--preview={saved}") == deployed.command("report", "--stack=test")


def test_a_mistake_fails_the_report_and_is_in_it(deployed):
    deployed.write(stack(node_sets=SETS, partitions={"batch": {"node_sets": ["cpus"], "default": True}}))
    text = deployed.command("report", "--stack=test", status=1)
    assert "the preview failed" in text
    assert "there is no NodeSet 'cpus' [unknown-node-set]\n    Did you mean 'cpu'?" in text
    assert "no stack named" in deployed.command("report", "--stack=absent", status=1)


def test_the_unknown_and_the_skipped_are_above_any_threshold(deployed):
    deployed.program("""
import pulumi_kubernetes as k8s
image = k8s.core.v1.ConfigMap('new', metadata={'namespace': 'default'}).id.apply(lambda _: 'slurmd:26.05')
slurm.load('stacks/test', {'node_sets': {'cpu': {'image': image}}})
""")
    made = report(deployed, "--fail-above=jobs-at-risk", status=1)
    assert (made["effect"], made["unknown"], made["other_changes"]) == ("unknown", ["NodeSet cpu: image"], 1)

    deployed.program("slurm.load('stacks/test')")
    groups = [{"apiGroups": ["slinky.slurm.net"], "resources": ["*"]}, {"apiGroups": [""], "resources": ["configmaps"]}]
    deployed.restrict([group | {"verbs": ["*"]} for group in groups])
    [skipped] = report(deployed, "--fail-above=jobs-at-risk", status=1)["unknown"]
    assert skipped.startswith("Skipped checks of")


def test_it_holds_no_secret(deployed):
    deployed.pulumi("config", "set", "--secret", "password", "hunter2-one")
    cluster = {"accounting": {"database": {"host": "db", "password": {"config": "password"}}}}
    cluster["hooks"] = {"prolog": "#!/bin/sh\necho hunter2-two\n"}
    sets = SETS | {"cpu": {"container": {"env": [{"name": "KEY", "value": "hunter2-three"}]}}}
    deployed.write(stack(cluster, node_sets=sets, partitions=PARTITIONS))
    deployed.program(
        "slurm.load('stacks/test', {'node_sets': {'old': {'image': pulumi.Output.secret('hunter2:26.05')}}})"
    )
    for options in ([], ["--json"]):
        text = deployed.command("report", "--stack=test", *options)
        assert "slurmd.env.KEY" in text
        assert "hunter2" not in text


def test_on_soperator_a_rollout_risks_jobs(tmp_path, empty_api):
    empty_api.install_crds("4.1.7")
    project = Project(tmp_path, empty_api, wait="none")
    project.write(stack(SOPERATOR, node_sets=SETS, partitions=PARTITIONS))
    project.up()
    sets = {"cpu": {"replicas": 4, "cpus": 8, "memory": "8Gi"}, "old": {"replicas": 3}}
    project.write(
        stack(SOPERATOR, node_sets=sets, partitions=PARTITIONS | {"gone": {"node_sets": ["old"], "hidden": True}})
    )
    found = rows(report(project))
    assert found["NodeSet", "cpu", "changed", "memory"] == (
        "2Gi",
        "8Gi",
        "jobs at risk: 4 workers replaced without draining",
    )
    assert found["NodeSet", "old", "changed", "replicas"] == ("2", "3", "reconfigure")
    assert found["Partition", "gone", "changed", "hidden"] == (None, "true", "reconfigure")
