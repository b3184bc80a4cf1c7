"""The scripts in the manual's examples run on each profile."""

import pytest
import yaml

from tests.cluster.people import HOME
from tests.cluster.slurm import SHARED
from tests.support import eventually, stack
from tests.test_docs import blocks

pytestmark = pytest.mark.long


def test_the_hooks_let_jobs_run_on_workers_without_privilege_or_gpus(project):
    examples = [yaml.safe_load(each.values[0]).get("cluster") or {} for each in blocks("yaml")]
    hooks = [hook for example in examples for hook in example.get("hooks", {}).items()]
    assert sorted(dict(hooks)) == sorted(name for name, _ in hooks) == ["health_check", "once", "prolog", "start"]
    node_sets = {"cpu": SHARED, "light": {"profile": "unprivileged"}}
    project.settle(stack({"hooks": dict(hooks), "mounts": HOME}, node_sets=node_sets))
    for name in node_sets:
        assert project.srun(f"--constraint={name}", "stat", "--format=%a", "/tmp/scratch") == "1777"
    eventually(lambda: project.user("ls", "/home") == "shared")
    eventually(lambda: project.sinfo("%N %T") == ["cpu-0 idle", "light-0 idle"])
