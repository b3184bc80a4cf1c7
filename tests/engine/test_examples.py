"""What the documentation shows of real runs."""

import re

import pytest
import yaml

from sandbox import toolchain
from sandbox.cache import run
from tests.support import ROOT, charts, required


def test_the_readmes_report_is_real(project):
    """The edit is made in a base of the stack."""
    base, content = project.folder / "base.yaml", {"extends": str(ROOT / "stacks" / "dev")}
    base.write_text(yaml.safe_dump(content))
    project.write({"extends": "../../base.yaml", "cluster": {}})
    project.up()
    content["node_sets"] = {"cpu": {"memory": "8Gi"}, "l4": {"gpus": {"type": "l4"}}}
    content["partitions"] = {"debug": {"node_sets": ["cpu", "l4"], "max_time": "08:00:00"}}
    base.write_text(yaml.safe_dump(content))
    made = project.command("report", "--stack=test").replace("Stack `test`", "Stack `dev`")
    shown = re.search(r"(?s)<!-- report -->\n(.*)<!-- end of report -->", (ROOT / "README.md").read_text())[1]
    assert shown == "".join(f"> {line}".rstrip() + "\n" for line in made.splitlines()), made


def test_the_workflows_pass_actionlint():
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    assert len(workflows) == 3
    assert run(required(toolchain.kubernetes) / "actionlint", *workflows, cwd=ROOT) == ""


@pytest.mark.inputs
def test_a_real_helm_release_is_adopted_and_then_forgotten(project):
    def helm(*arguments):
        where = (f"--kubeconfig={project.cluster.kubeconfig}", f"--namespace={project.namespace}")
        return run(toolchain.kubernetes() / "helm", *where, *arguments)

    values = "nodesets.cpu.partition.enabled=true,loginsets.main.enabled=true,partitions.all.enabled=true"
    helm("install", "slurm", charts("1.2.1") / "slurm", "--create-namespace", f"--set={values}")
    project.command("adopt", "--stack=test", f"--namespace={project.namespace}")
    project.write(yaml.safe_load((project.stack_folder / "cluster.yaml").read_text()))
    assert "Workers replaced or removed: 1." in project.command("report", "--stack=test")
    project.kubectl("delete", "secret", "--selector=owner=helm,name=slurm")
    uids = project.versions("uid")
    project.pulumi("up", "--yes")
    assert helm("list", "--short") == ""
    assert project.versions("uid").items() >= uids.items()
    assert project.changes() == []
