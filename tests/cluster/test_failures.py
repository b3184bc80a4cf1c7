"""Without a rehearsal, a controller that cannot start fails `up` with the cause."""

import pytest

from tests.cluster.slurm import SLURM
from tests.support import stack

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("cluster", "causes"),
    [
        (
            {"controller": {"image": f"registry.invalid/slurmctld:{SLURM}"}},
            [f"registry.invalid/slurmctld:{SLURM}", "pull"],
        ),
        (
            {"controller": {"state": {"storage_class": "missing"}}, "suppress": "unbindable-volume"},
            ["cannot be scheduled", '"missing" not found'],
        ),
        (
            {"slurm_conf": {"Licenses": "a:b"}},
            ["(cluster.slurm_conf.Licenses)", "fatal: Invalid configured", "is down"],
        ),
    ],
    ids=["image", "volume", "configuration"],
)
def test_up_fails_and_says_why(project, cluster, causes):
    project.write(stack({**cluster, "wait_timeout": 25, "rehearse": False}))
    output = project.up(fails=True)
    report = output[output.index("slurmctld refuses" if "slurm_conf" in cluster else "Gave up waiting for slurmctld") :]
    assert [cause for cause in causes if cause not in report] == [], report
    assert project.worker_objects() == {}
