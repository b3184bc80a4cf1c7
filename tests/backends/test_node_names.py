"""Workers with a site's own names, partitions of some of them, and defaults for all partitions."""

import subprocess
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from slurm_components.agent.duties import parts
from slurm_components.agent.hostlist import compressed
from slurm_components.agent.protocol import numbered_node
from slurm_components.agent.slurm import Node
from slurm_components.backends import check, stack_of
from slurm_components.backends.slinky_images.workers import node_name_format
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.scripts import FOLDER
from slurm_components.slurmconf import slurm
from slurm_components.slurmconf.parts import parts_by_partition
from tests.support import PLAIN, read, stack

NAMES = st.lists(st.from_regex(r"(cn|r[12]n|gpu-x)(0?[089]|1[01])?", fullmatch=True), min_size=1, unique=True)


def site(folder, *cluster, **sections):
    return stack_of(read(folder, stack(*cluster, **sections)).declared)


@settings(max_examples=25, deadline=None)
@given(NAMES)
def test_the_agent_and_the_worker_itself_give_each_worker_its_name(names):
    name_format = node_name_format("cpu", NodeSetArgs(node_names=compressed(names)))
    assert [numbered_node(name_format, index) for index in range(len(names) + 1)] == [*names, ""]
    function = subprocess.check_output(
        ["sed", "-n", "/^numbered_node/,/^}/p", FOLDER / "mounted/start-worker.sh"], text=True
    )
    script = f"{function}for POD_INDEX in $(seq 0 {len(names)}); do numbered_node || echo -n none; echo; done"
    done = subprocess.run(
        ["bash", "-euc", script], env={"NODE_NAME_FORMAT": name_format}, capture_output=True, text=True
    )
    assert done.stdout.split() == [*names, "none"]


def test_slurm_conf_names_no_worker_and_the_agent_puts_each_into_its_part(tmp_path):
    whole = site(
        tmp_path, node_sets={"cpu": {"replicas": 3}}, partitions={"debug": {"nodes": "cpu-[0-1]", "default": True}}
    )
    assert "PartitionName=debug Nodes=in_partition_debug Default=YES" in slurm.slurm_conf(whole).splitlines()
    assert check(whole) == []
    inside = {"features": ["cpu", "in_partition_debug"], "partitions": ["debug"]}
    nodes = [Node("cpu-0", **inside), Node("cpu-1", features=["cpu"]), Node("cpu-2", **inside)]
    seen = SimpleNamespace(
        refusals={},
        declared=SimpleNamespace(parts=parts_by_partition(whole)),
        nodes={node.name: node for node in nodes},
        partitions={"debug": {"NodeSets": "in_partition_debug"}},
    )
    assert [action.command[2:4] for step in parts.plan(seen).steps for action in step.actions] == [
        ["nodename=cpu-1", "availablefeatures=cpu,in_partition_debug"],
        ["nodename=cpu-2", "availablefeatures=cpu"],
        ["partitionname=debug", "nodes=in_partition_debug"],
    ]
    seen.nodes = {"cpu-0": nodes[0]}
    assert not parts.plan(seen).steps


def test_a_partition_has_the_defaults_for_which_it_says_nothing_else(tmp_path):
    defaults = {
        "max_time": 60,
        "def_mem_per_node": 500,
        "allow_groups": "users",
        "extra": {"LLN": "YES", "Hidden": "YES"},
    }
    own = {"def_mem_per_cpu": 100, "allow_groups": [], "hidden": False, "extra": {"maxtime": 5}}
    partitions = {"a": {"node_sets": "cpu"}, "b": {"node_sets": "cpu", **own}}
    lines = slurm.slurm_conf(site(tmp_path, {"partition_defaults": defaults}, partitions=partitions)).splitlines()
    assert lines[-2:] == [
        "PartitionName=a Nodes=ns_cpu MaxTime=60 DefMemPerNode=500 AllowGroups=users Hidden=YES LLN=YES",
        "PartitionName=b Nodes=ns_cpu Hidden=NO DefMemPerCPU=100 LLN=YES maxtime=5",
    ]


def test_a_setting_may_repeat_what_the_back_end_writes(tmp_path):
    same = {"SlurmUser": "slurm", "slurmctldport": 6817, "ClusterName": "hpc", "AuthType": "auth/slurm"}
    for back_end in ({}, PLAIN):
        assert check(site(tmp_path, back_end | {"slurm_conf": same})) == []
        assert [each.rule for each in check(site(tmp_path, back_end | {"slurm_conf": {"SlurmUser": "root"}}))] == [
            "owned-setting"
        ]
