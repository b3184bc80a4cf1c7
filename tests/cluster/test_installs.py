"""An installed library has the agent and the scripts that its pods need."""

import pytest

from tests.cluster.slurm import SHARED, SlurmProject
from tests.support import PLAIN, install_library, stack

pytestmark = [pytest.mark.long, pytest.mark.only_on("none")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_deploys_and_runs_a_job(tmp_path, kubernetes, source):
    python = install_library(tmp_path, source)
    site = SlurmProject(tmp_path / "platform", kubernetes, PLAIN, python=python, wait="workers")
    program = site.folder / "__main__.py"
    program.write_text(f"{program.read_text()}\npulumi.export('library', slurm.__file__)\n")
    site.settle(stack(node_sets={"cpu": SHARED}))
    assert site.pulumi("stack", "output", "library").startswith(str(tmp_path / "env"))
    assert site.srun("printenv", "SLURMD_NODENAME") == "cpu-0"
    site.tear_down()
