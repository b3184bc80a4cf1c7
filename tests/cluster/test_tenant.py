"""A tenant of a shared Kubernetes cluster: one namespace that enforces baseline, and the Role from the docs."""

import json

import pytest

from tests.support import eventually, stack

pytestmark = [pytest.mark.long, pytest.mark.only_on("none")]


def test_a_tenant_deploys_rolls_and_destroys_a_cluster(project):
    project.kubectl("create", "namespace", project.namespace)
    project.kubectl("label", "namespace", project.namespace, "pod-security.kubernetes.io/enforce=baseline")
    project.become_tenant()
    workers = {"profile": "unprivileged", "ordinal_padding": 2}
    project.content = stack(
        {
            "create_namespace": False,
            "wait": "job",
            "rest_api": {"token": {"user": "slurm", "lifetime": "1m"}, "min_available": 1},
        },
        node_sets={"cpu": workers},
        login_sets={"main": {"service": "NodePort", "suppress": "no-way-to-log-in"}},
    )
    project.change()
    outputs = project.outputs()
    assert outputs["logins"]["main"].startswith(project.get("pod/hpc-controller-0")["status"]["hostIP"])
    assert project.sinfo("%N %T") == ["cpu-00 idle"]

    first = project.get("secret/hpc-rest-token")["data"]
    eventually(lambda: project.get("secret/hpc-rest-token")["data"] != first)

    workers["features"] = ["new"]
    project.write(project.content)
    made = json.loads(project.command("report", "--stack=test", "--json"))
    assert [(item["name"], item["effect"]) for item in made["items"]] == [("cpu", "replace")]
    assert made["effect"] == "replace"
    project.change(wait="workers")
    assert project.srun("--constraint=new", "printenv", "SLURMD_NODENAME") == "cpu-00"
    assert "1 idle" in project.command("status", "--stack=test")
    assert project.changes() == project.changes("--refresh") == []

    # A busy worker does not wait for ever for a slurmctld that will not come back.
    project.hold()
    project.change(force_removal="hpc")
    project.pulumi("destroy", "--yes", "--skip-preview")
    eventually(lambda: project.get("pods") == {}, 90)
    project.up()
    assert project.sinfo("%N") == ["cpu-00"]
