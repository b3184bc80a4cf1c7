"""Edits that would stop a running cluster. A job runs through each test, and must then complete."""

import json
import signal

import pytest

from tests.cluster.slurm import SHARED, SLURM
from tests.mutations import LUA
from tests.support import eventually, signal_all, stack

pytestmark = pytest.mark.long

GOOD = stack(
    {"slurm_conf": {"JobSubmitPlugins": "lua"}, "config_files": {"job_submit.lua": LUA}}, node_sets={"cpu": SHARED}
)
NO_END = {"job_submit.lua": LUA.replace("    end\n", "")}
MISTYPED = f"ghcr.io/slinkyproject/{{}}:{SLURM}-ubunt26.04"


@pytest.fixture
def site(shared_project):
    release = shared_project.settle(GOOD).hold()
    yield shared_project
    release()
    assert shared_project.srun("hostname")


def untouched(site):
    """All that `up` could have written, and the pods."""
    items = site.get("configmaps").items()
    files = {name: item.get("data") for name, item in items if "rehearsal" not in name and "status" not in name}
    return files, site.slurm_conf(), site.worker_images(), site.pods(), site.loaded_at()


def is_swept(site):
    return not [name for name in site.get("pods,jobs,configmaps") if "rehearsal" in name]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"config_files": NO_END}, ["cluster.config_files.job_submit.lua", "job_submit.lua:9: 'end' expected"]),
        (
            {"config_files": {"job_submit.lua": LUA, "plugstack.conf": "required /opt/absent.so\n"}},
            ["cluster.config_files.plugstack.conf", "plugstack.conf:1: Failed to load plugin /opt/absent.so"],
        ),
        ({"hooks": {"prolog": "#!/bin/bash\nif true; then\n"}}, ["cluster.hooks.prolog.main", "syntax error"]),
    ],
    ids=["lua", "plugstack", "prolog"],
)
def test_a_fatal_file_is_stopped_with_the_cluster_untouched(site, edit, words):
    before = untouched(site)
    output = site.change(fails=True, **edit)
    assert [each for each in (*words, "cluster.yaml:", "nothing was changed") if each not in output] == [], output
    assert untouched(site) == before
    eventually(lambda: is_swept(site), 15)


def test_mistyped_image_tags_are_stopped_with_the_cluster_untouched(site):
    before = untouched(site)
    site.content["node_sets"]["cpu"]["image"] = MISTYPED.format("slurmd")
    output = site.change(fails=True, controller={"image": MISTYPED.format("slurmctld")})
    assert f"node_sets.cpu.image: {MISTYPED.format('slurmd')} cannot be pulled" in output
    assert f"cluster.controller.image: {MISTYPED.format('slurmctld')} cannot be pulled" in output
    assert untouched(site) == before


def test_a_pull_request_is_rehearsed_only_when_asked(site):
    site.content["cluster"]["config_files"] = NO_END
    site.write(site.content)
    assert "rehears" not in site.command("report", "--stack=test")
    output = site.command("rehearse", "--stack=test", status=1)
    assert "'end' expected" in output
    assert "passed: node_sets.cpu" in output
    made = json.loads(site.command("report", "--stack=test", "--rehearse", "--json", status=1))
    assert [finding["rule"] for finding in made["findings"]] == ["rehearsal"]
    assert made["items"]
    assert [subject.split()[0] for subject in made["rehearsed"]] == ["node_sets.cpu"]


def test_the_pods_get_plugins_but_no_secret_and_go_after_a_kill(site):
    site.kubectl("create", "configmap", "policy", "--from-literal=policy.lua=limit = 1")
    volumes = [
        {"name": "policy", "configMap": {"name": "policy"}},
        {"name": "key", "secret": {"secretName": "hpc-auth-jwt"}},
    ]
    mounts = [{"name": name, "mountPath": f"/opt/{name}"} for name in ("policy", "key")]
    site.content["cluster"] |= {
        "controller": {"pod": {"volumes": volumes}, "container": {"volumeMounts": mounts}},
        "config_files": {"job_submit.lua": f'dofile("/opt/policy/policy.lua")\n{LUA}'},
    }
    site.write(site.content)
    with site.start("up", "--yes", "--skip-preview") as process:
        pod = eventually(lambda: site.rehearsing("slurmctld"), pause=0.1)
        eventually(lambda: pod["metadata"]["ownerReferences"][0]["name"] in site.get("configmaps"), pause=0.1)
        signal_all(process, signal.SIGKILL)
    site.pulumi("cancel", "--yes")
    assert {kind for volume in pod["spec"]["volumes"] for kind in volume} == {"name", "configMap", "emptyDir"}
    [policy] = [use for use in pod["spec"]["containers"][0]["volumeMounts"] if use["mountPath"].startswith("/opt")]
    assert (policy["mountPath"], policy["readOnly"]) == ("/opt/policy", True)
    assert not [label for label in pod["metadata"]["labels"] if label.startswith("app.")]
    eventually(lambda: site.get(f"pod/{pod['metadata']['name']}")["status"]["phase"] == "Succeeded", 15)
    eventually(lambda: is_swept(site), 60)


def test_without_room_it_is_skipped_and_an_up_that_changes_no_file_needs_none(site):
    site.kubectl("create", "quota", "full", "--hard=pods=0")
    try:
        eventually(lambda: site.get("resourcequota/full")["status"])
        assert "rehears" not in site.change()
        output = site.change(slurm_conf={"JobSubmitPlugins": "lua", "MinJobAge": 900})
    finally:
        site.kubectl("delete", "quota", "full")
    assert "Skipped the rehearsal" in output
    assert "exceeded quota" in output


def test_a_fatal_file_that_is_written_ends_up_at_once_and_there_is_a_way_back(site):
    output = site.change(fails=True, slurm_conf_lines=["Bogus=1"], rehearse=False)
    assert "(cluster.slurm_conf_lines[0]): scontrol: error: _parse_next_key" in output
    assert "goes on with its earlier files" in output
    output = site.change(fails=True, slurm_conf_lines=[], config_files=NO_END)
    assert "slurmctld refuses what was just written (cluster.config_files.job_submit.lua)" in output
    assert "'end' expected" in output
    assert "goes on with its earlier files, but would not survive a restart" in output

    site.kubectl("delete", "pod", "hpc-controller-0")
    eventually(lambda: "fatal:" in site.kubectl("logs", "hpc-controller-0", "--all-containers"))
    assert "slurmctld is down" in site.change(fails=True)
    site.change(config_files=GOOD["cluster"]["config_files"], wait_timeout=90)


def test_a_file_that_only_workers_read_fails_up_too(site):
    files = {"job_submit.lua": LUA, "gres.conf": "Bogus=1\n"}
    output = site.change(fails=True, config_files=files, suppress=["invalid-gres-conf"], wait="controller")
    assert "Worker cpu-0 refuses what was just written (cluster.config_files.gres.conf)" in output
    site.change(config_files=GOOD["cluster"]["config_files"])


def test_a_state_that_has_lost_every_object_takes_them_over_with_their_pods(site):
    before = site.pods()
    site.pulumi("stack", "rm", "--force", "--yes", "--preserve-config")
    site.pulumi("stack", "init", "test")
    site.change()
    assert site.pods() == before
