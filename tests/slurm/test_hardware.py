"""Real slurmd registers on a machine that has GPUs, with the files and arguments that the library renders."""

import re

import pytest

from slurm_components.backends import stack_of
from slurm_components.slurmconf import files, nodes, profiles, slurm
from tests import slurmctld
from tests.support import read, stack

AMD = {"vendor": "amd", "count": 2, "files": ["/dev/dri/renderD128", "/dev/dri/renderD136"]}
OTHER = {"other": {"gpus": 2}}


def registered(folder, node, fields, others=None):
    site = stack_of(read(folder, stack(node_sets={"work": fields, **(others or {})})).declared)
    args = site.node_sets["work"]
    without_cgroups = profiles.local_files("unprivileged")
    conf = slurm.slurm_conf(site) + without_cgroups["slurm.conf"]
    given = files.config_files(site) | files.hook_files(site) | {"cgroup.conf": without_cgroups["cgroup.conf"]}
    settings = nodes.dynamic_node_settings(site, "work", args, "work")
    shown = slurmctld.register(conf, given, "-N", node, "--conf", settings, *nodes.slurmd_options(args))
    assert "INVALID" not in shown
    return shown


@pytest.mark.parametrize(
    ("node", "fields", "others", "count"),
    [
        ("work-0", {"gpus": 2}, None, 2),
        ("work-0", {}, OTHER, 0),
        ("machine-1", {"daemon_set": True}, OTHER, 0),
        ("machine-1", {"host_network": True}, None, 0),
        ("work-0", {"gpus": AMD}, OTHER, 2),
        ("machine-1", {"gpus": AMD, "host_network": True}, None, 2),
        ("machine-1", {"gpus": AMD | {"machines": "machine-[1-4]"}, "host_network": True}, OTHER, 2),
    ],
)
def test_a_node_has_the_gpus_that_its_set_declares(tmp_path, node, fields, others, count):
    shown = registered(tmp_path, node, fields, others)
    gres = re.search(r" Gres=(\S+)", shown)[1].partition("(S:")[0]
    assert (0 if gres == "(null)" else int(gres.rpartition(":")[2])) == count


def test_a_named_node_has_two_types_of_gpu(tmp_path):
    gpus = {"types": {"v100": 1, "t4": 1}, "files": ["/dev/nvidia0", "/dev/nvidia1"]}
    shown = registered(tmp_path, "cn07", {"gpus": gpus, "node_names": "cn[06-07]", "host_network": True}, OTHER)
    assert re.search(r" Gres=(\S+)", shown)[1] == "gpu:v100:1,gpu:t4:1"


def test_a_node_has_its_layout_and_parameters(tmp_path):
    fields = {"cpu_layout": {"sockets": 1, "cores_per_socket": 1}, "parameters": "l3cache_as_socket"}
    shown = registered(tmp_path, "work-0", fields).split()
    assert {"CoresPerSocket=1", "Sockets=1", "ThreadsPerCore=1", "Parameters=l3cache_as_socket"} <= set(shown)
