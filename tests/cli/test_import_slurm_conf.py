"""`import-slurm-conf`, as far as it can be judged without Slurm."""

import re
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from slurm_components.agent.hostlist import compressed, hosts
from slurm_components.backends import stack_of
from slurm_components.cli import main
from slurm_components.importers.notes import Notes
from slurm_components.importers.site.conversion import from_slurm_conf
from slurm_components.importers.stack_text import read_back

SITE = Path(__file__).with_name("site")
SMALL = "NodeName=cn[1-2] CPUs=4\nPartitionName=batch Nodes=ALL Default=YES\n"


@pytest.fixture
def convert(tmp_path, capsys):
    def run(source=SMALL, *options, status=0, **beside):
        """The stack, and what was said."""
        if not isinstance(source, Path):
            (tmp_path / "slurm.conf").write_bytes(source if isinstance(source, bytes) else source.encode())
        for name, text in beside.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        file, out = source if isinstance(source, Path) else tmp_path / "slurm.conf", tmp_path / "out"
        ended = main(["import-slurm-conf", str(file), "--out", str(out), *options])
        said = "".join(capsys.readouterr())
        assert ended == status, said
        return (yaml.safe_load((out / "cluster.yaml").read_text()) if out.exists() else None), said

    return run


def test_like_nodes_become_one_node_set_and_keep_their_names(convert):
    stack, _ = convert(SITE)
    layout = {"sockets": 2, "cores_per_socket": 16}
    assert list(stack["node_sets"].values()) == [
        {
            "node_names": "cn[001-010,015]",
            "cpu_layout": layout,
            "features": ["cn", "ib"],
            "extra": {"RealMemory": 190000},
        },
        {
            "node_names": "fat",
            "cpu_layout": layout,
            "weight": 10,
            "extra": {"Gres": "bandwidth:4G", "RealMemory": 1500000},
        },
        {
            "node_names": "r1g[1-2],r2g[1-2]",
            "cpu_layout": layout | {"threads_per_core": 2},
            "gpus": {"count": 4, "type": "a100"},
            "features": ["accelerator"],
            "extra": {"CPUs": 32, "RealMemory": 190000},
        },
        {
            "node_names": "mixed1",
            "cpu_layout": layout | {"threads_per_core": 2},
            "gpus": {"types": {"v100": 1, "t4": 2}, "files": ["/dev/nvidia0", "/dev/nvidia1", "/dev/nvidia2"]},
            "features": ["accelerator"],
            "extra": {"RealMemory": 190000},
        },
    ]
    assert stack["partitions"]["debug"]["nodes"] == "cn[001-002]"
    assert stack["cluster"]["topology"] == {
        "switches": {"spine1/leaf1": "cn[001-010,015],fat", "spine1/leaf2": "r1g[1-2],r2g[1-2],mixed1"}
    }
    assert stack["cluster"]["config_files"] == {"gres.conf": "NodeName=fat Name=bandwidth Count=4G Flags=CountOnly\n"}


def test_what_is_left_out_is_reported_with_its_place_and_no_password(convert):
    stack, said = convert(SITE, "--sacctmgr-dump", str(SITE / "dump.cfg"))
    reported = {
        "slurm.conf": {
            3: "SlurmctldHost",
            10: "Prolog",
            12: "FastSchedule",
            13: "MaxJobCount",
            25: "'lua'",
            28: "Pass",
        },
        "conf.d/tide_1-nodes.conf": {2: "NodeAddr", 3: "State=DRAIN"},
        "gres.conf": {1: "AutoDetect=nvml", 2: "Cores=0-15"},
        "cgroup.conf": {1: "CgroupAutomount", 2: "CgroupMountpoint"},
        "topology.conf": {2: "LinkSpeed", 4: "leaf[1-2]"},
        "dump.cfg": {4: "maxjobs", 13: "partition"},
    }
    for file, lines in reported.items():
        for number, word in lines.items():
            assert re.search(rf"(?m)^{re.escape(str(SITE / file))}:{number}: .*{re.escape(word)}.* left out", said), (
                word
            )
    assert "hunter2" not in said + str(stack)
    assert stack["cluster"]["slurm_conf"]["JobSubmitPlugins"] == "require_timelimit"


def test_a_dump_brings_qos_accounts_and_users(convert):
    stack, _ = convert(SITE, "--sacctmgr-dump", str(SITE / "dump.cfg"))
    assert stack["qos"] == {
        "short": {
            "max_jobs_per_user": 2,
            "max_tres_per_user": "cpu=8,gres/gpu:a100=2",
            "max_wall": 30,
            "priority": 100,
            "usage_factor": "0.500000",
            "extra": {"MaxJobsPerAccount": 9, "Flags": "NoDecay"},
        }
    }
    assert stack["accounts"] == {
        "science": {"users": ["ada"], "description": "science: all of it", "fairshare": 60, "grp_tres": "cpu=300"},
        "vision": {
            "parent": "science",
            "users": ["ada", "bo"],
            "organization": "science",
            "qos": ["normal", "short"],
            "default_qos": "short",
            "fairshare": 2**31 - 1,
            "extra": {"MaxJobs": 20},
            "coordinators": ["ada"],
            "user_shares": {"ada": 5},
        },
    }
    ada = {"from_directory": True, "max_submit_jobs": 50, "default_account": "vision", "admin_level": "operator"}
    assert stack["users"] == {"ada": ada}


def test_without_a_dump_a_partition_stays_closed_to_others(convert):
    stack, _ = convert(SITE)
    gpu = stack["partitions"]["gpu"]
    assert (gpu["allow_accounts"], gpu["allow_groups"], list(stack["accounts"])) == (
        ["vision"],
        ["gpuusers"],
        ["vision"],
    )


def test_defaults_stand_once_unless_an_earlier_partition_lacks_them(convert, tmp_path):
    lines = (
        "NodeName=a1\nPartitionName=DEFAULT MaxTime=60 LLN=YES Nodes=a1\nPartitionName=a\nPartitionName=b MaxTime=5\n"
    )
    stack, _ = convert(lines)
    assert stack["cluster"]["partition_defaults"] == {"max_time": "60", "extra": {"LLN": "YES"}}
    assert [each.get("max_time") for each in stack["partitions"].values()] == [None, "5"]
    shutil.rmtree(tmp_path / "out")
    assert "partition_defaults" not in convert(SITE)[0]["cluster"]


@pytest.mark.parametrize(
    "saved",
    [
        b"# caf\xe9\n" + SMALL.encode(),
        SMALL.replace("\n", "\r\n").encode("utf-8-sig"),
        SMALL.upper().replace("CN", "cn").replace("BATCH", "batch").replace(" ", "\t").rstrip().encode(),
        SMALL.replace("=", " = ").encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it_is_read(convert, saved):
    stack, _ = convert(saved)
    assert stack["node_sets"] == {"cn": {"node_names": "cn[1-2]", "extra": {"CPUs": 4}}}
    assert stack["partitions"] == {"batch": {"node_sets": ["ALL"], "default": True}}


@pytest.mark.parametrize(("gres", "gpus"), [("gpu:no_consume:2", {}), ("gpu:tesla:no_consume:2", {"type": "tesla"})])
def test_no_consume_is_reported_and_is_no_type(convert, gres, gpus):
    stack, said = convert(SMALL.replace("CPUs=4", f"CPUs=4 Gres={gres}"))
    assert [each["gpus"] for each in stack["node_sets"].values()] == [{"count": 2, **gpus}]
    assert "slurm.conf:1: warning: no_consume of the GPUs is left out" in said


def test_a_refused_item_goes_alone(convert, tmp_path):
    (dump := tmp_path / "dump").write_text("QOS - 'short':MaxTRESPerUser=cpu=4,gres/gpu=3,gres/gpu:a100=2\n")
    nodes = SMALL.replace("CPUs=4", "CPUs=4 RealMemory=9000 Gres=fpga:1,nic:2")
    stack, said = convert(f"GresTypes=nic\n{nodes}", f"--sacctmgr-dump={dump}")
    assert [each["extra"] for each in stack["node_sets"].values()] == [{"CPUs": 4, "Gres": "nic:2", "RealMemory": 9000}]
    assert stack["qos"]["short"]["max_tres_per_user"] == "cpu=4,gres/gpu=3"
    assert "'fpga:1' of" in said
    assert "'gres/gpu:a100=2' of" in said


def test_a_setting_beside_a_prolog_is_reported(convert):
    assert "'MaxJobCount=77' is left out" in convert(f"Prolog=/bin/true MaxJobCount=77\n{SMALL}")[1]


@pytest.mark.parametrize("plugin", ["tree: {switches: 5}", "block: {block_sizes: 16, blocks: []}"])
def test_a_single_value_for_a_list_of_the_topology_is_an_error(convert, plugin):
    stack, said = convert(status=1, topology_yaml=f"- topology: main\n  {plugin}\n")
    assert (stack, "and not a list" in said) == (None, True)


def test_blocks_come_from_topology_yaml(convert):
    blocks = (
        "- {topology: t, cluster_default: true, block: {block_sizes: [2], blocks: [{block: b1, nodes: 'cn[1-3]'}]}}"
    )
    stack, said = convert(topology_yaml=blocks)
    assert stack["cluster"]["topology"] == {"blocks": {"b1": "cn[1-2]"}, "block_sizes": [2]}
    assert "cn3 is left out" in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "defines no node and no partition"),
        (SMALL + "Include more.conf\n", "slurm.conf:3: the included file 'more.conf' is not here"),
        (SMALL + "include slurm.conf\n", "includes itself"),
        (SMALL + "NodeName=cn2\n", "slurm.conf:3: node 'cn2' is also defined at"),
        ("NodeName=cn[1-\n", "slurm.conf:1: 'cn[1-' is not a list of nodes"),
        ("PartitionName=a Nodes=b oops\n", "slurm.conf:1: this line is not only Key=Value"),
    ],
)
def test_what_slurm_would_refuse_is_an_error_and_nothing_is_written(convert, text, words):
    stack, said = convert(text, status=1)
    assert (stack, words in said) == (None, True), said


NODES = st.from_regex(r"(cn|r[12]n|gpu-|A)(0?[0-9]|1[0-2])?x?", fullmatch=True).filter(lambda name: name[-1] != "-")


@given(st.lists(NODES, unique=True))
def test_a_host_list_expands_to_the_names_that_it_was_made_from(names):
    assert hosts(compressed(names)) == names


@settings(max_examples=15, deadline=None)
@given(st.dictionaries(NODES, st.tuples(st.sampled_from([2, 4]), st.sets(st.sampled_from("pq"))), min_size=1))
def test_every_node_keeps_its_size_and_its_partitions(tmp_path_factory, site):
    lines = [f"NodeName={name} CPUs={cpus}" for name, (cpus, _) in site.items()]
    lines += [f'PartitionName={p} Nodes="{",".join(name for name in site if p in site[name][1])}"' for p in "pq"]
    (file := tmp_path_factory.mktemp("site") / "slurm.conf").write_text("\n".join(lines))
    stack = stack_of(read_back(from_slurm_conf(file, None, Notes())))
    assert site == {
        node: (
            int(args.extra["CPUs"]),
            {p for p, each in stack.partitions.items() if name in each.members or node in hosts(each.nodes or "")},
        )
        for name, args in stack.node_sets.items()
        for node in args.numbered_nodes(name, args.wanted)
    }
