"""Each mode with exactly the Roles and ClusterRoles that the docs give for it."""

import json

import pytest

from tests.support import OTHERS_KINDS, PLAIN, SOPERATOR, Project, serve, stack

pytestmark = pytest.mark.long

OF_OPERATOR = ["slurm-deployer", "slurm-operator-objects"]
BEYOND = ["slurm-preflight", "slurm-cluster-objects", "slurm-admission"]
INSIDE = {"create_namespace": False, "accounting": True}
DAY_TWO = {"topology": {"labels": "a"}, "backup": True, "network_policy": {"clients": "a"}, "metrics": {"alerts": True}}
LIGHT = {"cpu": {}, "light": {"profile": "unprivileged"}}


@pytest.mark.parametrize(
    ("roles", "content"),
    [
        (["slurm-deployer"], stack(PLAIN | INSIDE, node_sets=LIGHT)),
        (OF_OPERATOR, stack(INSIDE | {"admission": "none", "rest_api": {"token": {"user": "slurm"}}}, node_sets=LIGHT)),
        (OF_OPERATOR, stack(SOPERATOR | INSIDE)),
        (
            OF_OPERATOR + BEYOND,
            stack({"admission": "policy-beta", "priority_class": {"name": "rights", "value": 9}}, node_sets=LIGHT),
        ),
        (
            ["slurm-deployer", "slurm-preflight", "slurm-topology"],
            stack(PLAIN | INSIDE | DAY_TWO, node_sets={"cpu": {"autoscale": {"max": 2}}}),
        ),
    ],
    ids=["plain", "slinky", "soperator", "beyond", "day two"],
)
def test_it_deploys_reports_and_destroys(tmp_path, api, roles, content):
    if content["cluster"].get("operator") == "soperator":
        api.install_crds("4.1.7")
    serve(api, *OTHERS_KINDS)
    project = Project(tmp_path, api, wait="none")
    project.kubectl("create", "namespace", project.namespace)
    project.become_tenant(*roles)
    project.write(content)
    output = project.up()
    assert "Skipped checks" not in output
    assert ("Left out checks" in output) == ("slurm-preflight" not in roles)

    project.write(content | {"slurm_conf": {"MinJobAge": 900}})
    made = json.loads(project.command("report", "--stack=test", "--json", "--fail-above=restart"))
    assert (made["effect"], made["unknown"]) == ("reconfigure", [])
    project.pulumi("destroy", "--yes", "--skip-preview")
