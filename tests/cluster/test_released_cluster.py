"""A cluster that a released version made comes through this one's first `up` with its jobs, keys and history."""

import pytest

from tests.cluster.slurm import SHARED
from tests.releases import RELEASES, use_release
from tests.support import eventually, required, stack


@pytest.mark.long
@pytest.mark.parametrize("commit", RELEASES)
def test_no_job_is_lost(project, commit):
    if project.is_plain and commit == "818bd86":
        pytest.skip("that release had no 'operator: none'")
    site, program = project, project.folder / "__main__.py"
    current = program.read_text()
    required(use_release, site, commit)
    site.content = stack(
        {"accounting": True, "slurm_conf": {"MinJobAge": 3600}},
        node_sets={"cpu": SHARED | {"memory": "1Gi"}, "light": {"profile": "unprivileged", "memory": "1Gi"}},
        accounts={"lab": {"users": ["nobody"]}},
    )
    site.change()
    finished = site.sbatch("true")
    history = ("sacct", "--noheader", "--parsable2", "--allocations", f"--jobs={finished}", "--format=account,state")
    eventually(lambda: site.admin(*history) == "lab|COMPLETED")
    releases = [site.hold(node_set, "--exclusive") for node_set in ("cpu", "light")]
    # The released workers of Slinky's own delete their node as they stop, as the changelog says.
    option = "--nodelist={}-0" if site.is_plain else "--constraint={}"
    queued = [site.sbatch("true", option.format(node_set)) for node_set in ("cpu", "light")]
    keys = {name: item["data"] for name, item in site.get("secrets").items()}

    program.write_text(current)
    site.change(wait="controller")
    eventually(lambda: site.sinfo("%N %T") == ["cpu-0 draining", "light-0 draining"])
    for release in releases:
        release()
    site.change(wait="workers")
    for job in queued:
        site.await_state(job, "COMPLETED")
    assert [site.usable_memory(node) for node in ("cpu-0", "light-0")] == [768, 768]
    assert site.admin(*history) == "lab|COMPLETED"
    assert {name: item["data"] for name, item in site.get("secrets").items() if name in keys} == keys
    assert site.changes() == []
