"""What teams and portals add, with the real engine and API server, on both back ends that share a cluster."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import yaml

from sandbox import toolchain
from slurm_components.agent.__main__ import Loop
from slurm_components.agent.duties import members
from slurm_components.agent.protocol import Settings
from slurm_components.backends.slinky.sections import KINDS
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.target import Target
from tests import chart_shaped
from tests.support import PLAIN, Project, eventually, stack

pytestmark = pytest.mark.long

STOCK = "ghcr.io/slinkyproject/slurmd:{}".format
OLD, NEW = STOCK("25.11-ubuntu24.04"), STOCK("26.05-ubuntu26.04")
VISION = {"node_sets": {"vision": {}}, "partitions": {"vision": {"node_sets": ["vision", "cpu"]}}}


def deploy(owner, fails=False, sections=None, **fields):
    given = {"operator": "none", "operator_version": None} if owner.is_plain else {"admission": "none"}
    owner.write(stack({"external_members": True, "slurm_version": "25.11", **given, **fields}, **(sections or {})))
    return owner.up(fails=fails)


@pytest.fixture(params=["slinky", "none"])
def owner(request, tmp_path, api):
    project = Project(tmp_path, api, PLAIN if request.param == "none" else {}, wait="none")
    deploy(project)
    # No pod runs here, so the agent's duty for the members runs in this process.
    settings = Settings(
        **json.loads(project.get("deployment/hpc-agent")["spec"]["template"]["spec"]["containers"][0]["command"][-1])
    )
    kube = Kube(Target(kubeconfig=str(api.kubeconfig)), project.namespace, KINDS)
    loop, is_over = Loop("cluster", [members.plan], 0, settings, kube), threading.Event()

    project.agent_lock = threading.Lock()

    def run():
        while not is_over.wait(0.3):
            with project.agent_lock, suppress(UnavailableError):
                loop.look()

    for _ in ("act", "report the result"):  # so that a test begins with an agent at rest
        loop.look()
    agent = threading.Thread(target=run)
    agent.start()
    yield project
    is_over.set()
    agent.join()


def included(owner):
    return owner.get("configmap/hpc-members")["data"]["members.conf"]


def test_the_example_project_joins_and_leaves(owner):
    team = owner.example_team()
    team.become_tenant("slurm-team")
    team.up()
    assert "PartitionName=vision Nodes=ns_cpu,ns_vision" in included(owner)
    assert team.changes() == []
    assert owner.changes() == [("create", f"External{kind}", "hpc/vision") for kind in ("NodeSet", "Partition")]
    assert "vision/test" in owner.command("report", "--stack=test")
    refusal = deploy(owner, fails=True, sections={"node_sets": {"other": {}}})
    assert "partition 'vision' of stack vision/test needs it" in refusal
    team.pulumi("destroy", "--yes", "--skip-preview")
    # No slurmctld runs here, to say that it has no jobs.
    eventually(lambda: re.search("PartitionName=vision .* State=DRAIN", included(owner)), 10)


def test_a_team_is_refused_before_anything_is_written(owner):
    team, before = owner.team("vision"), owner.versions()
    for words, sections in {
        "name-in-use": {"node_sets": {"cpu": {}}},
        "reserved-for-owner": {"partitions": {"mine": {"node_sets": ["cpu"], "default": True}}},
        "unknown-node-set": {"partitions": {"mine": {"node_sets": ["cpuu"]}}},
        "external_members": {"existing_cluster": {"name": "absent"}, "node_sets": {"mine": {}}},
    }.items():
        assert words in team.join(fails=True, **sections)
    assert owner.versions() == before
    team.join(fails=None, **VISION)
    team.command("check", "stacks/test")
    assert OLD in team.command("render", "stacks/test", "--stack=test")
    assert "NodeSets added: 1" in team.command("report", "--stack=test")


def test_of_two_teams_that_want_one_name_one_gets_it(owner):
    teams = [owner.team(name) for name in ("a", "b")]
    for team, hours in zip(teams, ("01:00:00", "02:00:00"), strict=True):
        team.join(fails=None, partitions={"same": {"node_sets": ["cpu"], "max_time": hours}})

    def status(team):
        with team.start("up", "--yes", "--skip-preview") as up:
            up.communicate()
        return up.returncode

    with ThreadPoolExecutor() as pool:
        succeeded = [code == 0 for code in pool.map(status, teams)]
    assert sorted(succeeded) == [False, True]
    assert included(owner).count("PartitionName=same") == 1
    assert ("01:00:00" in included(owner)) == succeeded[0]


def test_an_upgrade_reaches_stock_images_and_nobody_takes_it_back(owner):
    team, custom = owner.team("vision"), "registry.example/slurmd-cuda:25.11-1"
    team.join(**VISION)
    owner.add_portal_sets("burst")
    owner.add_portal_sets("custom", image=custom)
    owner.kubectl("patch", owner.worker_kind, "hpc-worker-burst", "--type=merge", '--patch={"spec": {"replicas": 7}}')
    deploy(owner, slurm_version="26.05")
    wanted = {"cpu": NEW, "vision": NEW, "burst": NEW, "custom": custom}
    assert owner.worker_images() == wanted
    assert owner.get(f"{owner.worker_kind}/hpc-worker-burst")["spec"]["replicas"] == 7
    assert "image-lags" in owner.pulumi("preview")
    team.join(**VISION | {"node_sets": {"vision": {"replicas": 2}}})
    assert owner.worker_images() == wanted

    item = owner.get(f"{owner.worker_kind}/hpc-worker-burst")
    owner.slurmd_of(item)["image"] = OLD
    owner.kubectl("replace", "--field-manager=portal", "-f-", stdin=json.dumps(item))
    assert owner.changes() == [("update", "ExternalNodeSet", "hpc/burst")]

    assert "members-remain" in deploy(owner, slurm_version="26.05", external_members=None)
    assert owner.worker_images() == wanted | {"burst": OLD}
    assert "PartitionName=vision" in included(owner)


def test_a_portals_line_is_kept_until_the_portal_takes_it_out(owner):
    owner.add_portal_sets("burst")
    line = "PartitionName=burst Nodes=burst"
    owner.add_line(line, "portal")
    assert "fragile-partition" in deploy(owner, slurm_conf={"MinJobAge": 7})
    assert {line, "MinJobAge=7"} <= set(owner.slurm_conf())
    assert owner.changes() == []
    name, section, key = owner._slurm_conf_place()
    text = "".join(f"{each}\n" for each in owner.slurm_conf() if each != line)
    owner.kubectl("patch", name, "--type=merge", f"--patch={json.dumps({section: {key: text}})}")
    assert "partition 'burst' of portal is gone" in deploy(owner, slurm_conf={"MinJobAge": 8})
    assert line not in owner.slurm_conf()


PORTAL_AT_THE_LAST_MOMENT = """
import json, subprocess
def add_line(_):
    subprocess.run(COMMAND, check=True)
def after_the_librarys_hooks(args):
    if args.name == 'hpc/controller' and args.opts.hooks:
        args.opts.hooks.before_update.append(pulumi.ResourceHook(f'portal-{args.type_}', add_line))
        return pulumi.ResourceTransformationResult(args.props, args.opts)
pulumi.runtime.register_stack_transformation(after_the_librarys_hooks)
slurm.load('stacks/test')
"""


def test_a_portals_line_is_kept_even_if_it_comes_in_the_instant_before_pulumi_writes(owner):
    line, (name, section, key) = "PartitionName=burst Nodes=ns_cpu", owner._slurm_conf_place()
    patch = json.dumps({section: {key: "\n".join([*owner.slurm_conf(), line, ""])}})
    options = [f"--kubeconfig={owner.cluster.kubeconfig}", f"--namespace={owner.namespace}", f"--patch={patch}"]
    command = [
        str(toolchain.kubernetes() / "kubectl"),
        f"--cache-dir={owner.folder}",
        "patch",
        name,
        "--type=merge",
        *options,
    ]
    owner.program(f"COMMAND = {command!r}{PORTAL_AT_THE_LAST_MOMENT}")
    deploy(owner, slurm_conf={"MinJobAge": 7})
    assert {line, "MinJobAge=7"} <= set(owner.slurm_conf())


def test_a_teams_workers_follow_the_clusters_mig_strategy(owner):
    owner.team("vision").join(node_sets={"vision": {"profile": "unprivileged", "gpus": {"mig": "1g.18gb"}}})
    deploy(owner, mig_strategy="single")
    assert owner.slurmd_of(owner.get("statefulset/hpc-worker-vision"))["resources"]["limits"] == {"nvidia.com/gpu": "1"}


def test_members_that_cannot_be_read_stop_the_owner(owner):
    owner.team("vision").join(**VISION)
    [name] = (name for name in owner.get("configmaps") if "-team-" in name)
    owner.kubectl("patch", "configmap", name, "--type=merge", '--patch={"data": {"declarations.json": "{"}}')
    assert f"ConfigMap {name} is damaged" in deploy(owner, fails=True, slurm_conf={"MinJobAge": 7})
    assert "PartitionName=vision" in included(owner)
    assert "MinJobAge=7" not in owner.slurm_conf()


def test_a_preview_asks_no_more_for_a_hundred_outside_node_sets_than_for_one(owner):
    owner.add_portal_sets("first")
    with owner.agent_lock:  # its requests would count too
        reads = owner.reads_of_a_preview()
        owner.add_portal_sets(*(f"more{number}" for number in range(99)))
        assert owner.reads_of_a_preview() == reads > (0, 0)
    assert len(owner.changes()) == 100


@pytest.mark.parametrize("owner", ["slinky"], indirect=True)
def test_adopt_says_what_it_skips_and_pins_no_stock_image(owner):
    owner.add_portal_sets("listed", "burst")
    deploy(owner, slurm_version="26.05", external_members=None, external_node_sets=["listed"])
    assert "listed" in owner.command("adopt", "--stack=test")
    assert yaml.safe_load((owner.stack_folder / "adopted.yaml").read_text())["node_sets"].keys() == {"burst"}
    owner.up()
    assert owner.worker_images() == {"cpu": NEW, "burst": NEW, "listed": OLD}


def test_a_teams_workers_get_the_owners_later_mounts_and_hooks(owner):
    team = owner.team("vision")
    team.join(node_sets={"vision": {}, "light": {"profile": "unprivileged"}})
    shared = {
        "mounts": {"home": {"path": "/home", "nfs": {"server": "files.test", "path": "/home"}}},
        "hooks": {"start": {"a": "#!/bin/sh\ntrue\n"}},
    }
    deploy(owner, **shared)

    def specs():
        names = (f"{owner.worker_kind}/hpc-worker-vision", "statefulset/hpc-worker-light")
        return [owner.get(name)["spec"] for name in names]

    upgraded = specs()
    assert all("files.test" in str(spec) and "start-hooks" in str(spec) for spec in upgraded)
    assert owner.changes() == []
    team.up()
    assert specs() == upgraded
    deploy(owner)
    team.up()
    assert not any("files.test" in str(spec) or "start-hooks" in str(spec) for spec in specs())


@pytest.mark.parametrize("owner", ["slinky"], indirect=True)
def test_a_portals_node_set_does_not_block_the_first_unprivileged_one(owner):
    owner.create(chart_shaped.node_set("burst", "burst"), manager="portal")
    deploy(owner, sections={"node_sets": {"cpu": {}, "light": {"profile": "unprivileged"}}})
    assert "/etc/slurm-profile" in str(owner.get("nodeset/burst")["spec"]["slurmd"]["volumeMounts"])
    assert owner.changes() == []


def test_a_team_is_told_whose_partition_needs_its_node_set(owner):
    team = owner.team("vision")
    team.join(node_sets={"vision": {}})
    wide = {"partitions": {"batch": {"node_sets": ["cpu", "vision"], "default": True}}}
    deploy(owner, sections=wide, external_node_sets=["vision"])
    assert "partition 'batch' of the cluster's own stack needs it" in team.join(fails=True)
    team.pulumi("destroy", "--yes", "--skip-preview")
    assert "NodeSet=ns_vision Feature=vision" in owner.slurm_conf()
