"""The work of checking and rendering grows no faster than the stack."""

import cProfile
import pstats

import pytest

from tests.support import PLAIN, rendered, stack

WORKERS = {"replicas": 2, "cpus": 8, "memory": "32Gi", "gpus": {"type": "h100", "count": 8}}
SHAPES = {
    "whole NodeSets": lambda name: ({}, {"node_sets": [name]}),
    "numbered nodes": lambda name: ({}, {"nodes": f"{name}-0"}),
    "listed nodes": lambda name: ({"node_names": f"{name}n[1-2]"}, {"nodes": f"{name}n1"}),
}


def function_calls(folder, shape, size):
    """Unlike seconds, they are the same on a busy machine."""
    pairs = {name: SHAPES[shape](name) for name in (f"set{number}" for number in range(size))}
    content = stack(
        PLAIN,
        node_sets={name: WORKERS | {"node_selector": {"pool": name}} | own for name, (own, _) in pairs.items()},
        partitions={name: own | {"default": name == "set0"} for name, (_, own) in pairs.items()},
    )
    with cProfile.Profile() as profile:
        rendered(folder, content)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("shape", SHAPES)
def test_each_further_node_set_and_partition_costs_the_same(tmp_path, shape):
    _warming_up, small, medium, large = (function_calls(tmp_path, shape, size) for size in (1, 5, 35, 65))
    assert large - medium < 1.01 * (medium - small)
