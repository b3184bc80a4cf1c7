"""Moving running unprivileged workers between the admission policy and plain pods."""

import pytest

from tests.cluster.slurm import SHARED
from tests.support import eventually, stack

pytestmark = pytest.mark.only_on("slinky")


@pytest.fixture(scope="module")
def site(shared_project):
    sets = {"cpu": SHARED, "light": {"profile": "unprivileged", "replicas": 2}}
    shared_project.content = stack(node_sets=sets)
    shared_project.change()
    return shared_project


def owners(site):
    pods = (pod["metadata"] for name, pod in site.get("pods").items() if "worker-light" in name)
    return sorted(pod["ownerReferences"][0]["kind"] for pod in pods)


def test_an_unfinished_switch_deletes_nothing_and_can_be_taken_back(site):
    release = site.hold("light")
    output = site.change(fails=True, admission="none", wait="none", wait_timeout=15)
    assert "Gave up waiting for the earlier workers of NodeSet 'light'" in output
    site.change(admission=site.choice["admission"], wait="workers", wait_timeout=300)
    release()
    assert owners(site) == ["NodeSet"] * 2


@pytest.mark.parametrize(("admission", "kind"), [("none", "StatefulSet"), (None, "NodeSet")])
def test_a_job_outlives_the_switch(site, admission, kind):
    release, others = site.hold("light"), {name: pod for name, pod in site.pods().items() if "light" not in name}
    site.content["cluster"]["admission"] = admission or site.choice["admission"]
    site.write(site.content)
    assert "2 workers drained and replaced" in site.command("report", "--stack=test", "--fail-above=replace")
    with site.start("up", "--yes", "--skip-preview") as up:
        # Only the busy one is left. A StatefulSet starts no worker past a name that is still taken.
        eventually(lambda: len([each for each in owners(site) if each != kind]) == 1)
        release()
        output = up.communicate()[0]
    assert up.returncode == 0, output
    assert owners(site) == [kind] * 2
    assert site.pods().items() >= others.items()
    policies = site.cluster.kubectl("get", "mutatingadmissionpolicies", "--output=name")
    assert (site.namespace in policies) == (kind == "NodeSet")
    # One job on the operator's worker and on both of these.
    nodes = site.srun("--nodes=3", "printenv", "SLURMD_NODENAME")
    assert sorted(nodes.split()) == ["cpu-0", "light-0", "light-1"]
