"""What `report` predicts for an edit is what happens. Each edit builds on the last."""

import json

import pytest

from slurm_components.model.plain_data import merge, replacing
from tests.cluster.slurm import SHARED
from tests.support import eventually, stack

pytestmark = pytest.mark.long

CONTROLLER, WORKERS = {"hpc-controller-0"}, {"hpc-worker-cpu-0", "hpc-worker-cpu-1"}
EDITS = [
    ("a rollout's pace", {"node_sets": {"cpu": {"update_strategy": {"max_unavailable": 2}}}}, "none", set()),
    ("more workers", {"node_sets": {"cpu": {"replicas": 3}}}, "none", set()),
    ("fewer workers", {"node_sets": {"cpu": {"replicas": 2}}}, "replace", {"hpc-worker-cpu-2"}),
    ("a time limit", {"partitions": {"batch": {"max_time": 60}}}, "reconfigure", set()),
    ("a prolog", {"cluster": {"hooks": {"prolog": "#!/bin/sh\ntrue\n"}}}, "reconfigure", set()),
    ("a NodeSet", {"node_sets": {"new": SHARED}}, "reconfigure", set()),
    ("the controller's size", {"cluster": {"controller": {"memory": "1Gi"}}}, "restart", CONTROLLER),
    ("a feature", {"node_sets": {"cpu": {"features": ["fast"]}}}, "replace", WORKERS),
    (
        "a feature, on delete",
        {"node_sets": {"new": {"features": ["slow"], "update_strategy": "on-delete"}}},
        "none",
        set(),
    ),
    ("a removal", {"node_sets": {"new": None}}, "jobs-at-risk", {"hpc-worker-new-0"}),
]


@pytest.fixture(scope="module")
def site(shared_project):
    shared_project.content = stack(node_sets={"cpu": SHARED | {"replicas": 2}})
    shared_project.change()
    return shared_project


@pytest.mark.parametrize(("edit", "effect", "gone"), [pytest.param(*rest, id=name) for name, *rest in EDITS])
def test_the_prediction_comes_true(site, edit, effect, gone):
    site.content = merge(site.content, edit, replacing)
    site.content["node_sets"] = {name: fields for name, fields in site.content["node_sets"].items() if fields}
    site.write(site.content)
    predicted = json.loads(site.command("report", "--stack=test", "--json"))
    # A plain worker waits for its jobs even when its NodeSet is deleted.
    assert predicted["effect"] == ("replace" if site.is_plain and effect == "jobs-at-risk" else effect)
    assert sum(item["workers"] for item in predicted["items"]) == len(gone - CONTROLLER)

    before, since = site.pods(), site.loaded_at()
    site.up()
    eventually(lambda: {name for name, _ in before.items() - site.pods().items()} == gone)
    if effect in ("none", "reconfigure"):
        assert (site.loaded_at() != since) == (effect == "reconfigure")
