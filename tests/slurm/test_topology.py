"""Real slurmctld starts with any topology.yaml that the agent writes."""

import random
import re

import pytest

from slurm_components.agent import hostlist
from slurm_components.agent.duties import topology
from tests import slurmctld

NODES = [f"cpu-{number}" for number in range(6)]
CONF = "SelectType=select/cons_tres\nNodeName=cpu-[0-5] State=CLOUD\n"


@pytest.mark.parametrize("seed", range(8))
def test_every_node_has_one_place(seed):
    chance, sizes = random.Random(seed), [2, 4] if seed % 4 == 0 else []
    depth, values = 1 if sizes else chance.randint(1, 3), ["others", "root", "unlabelled", "Rack.07", "1"]
    places = {node: "/".join(chance.choices(values, k=depth)) for node in NODES[1:]}
    text = topology.text(topology.by_leaf(NODES, places, []), sizes)
    has_started, said = slurmctld.start(CONF, {"topology.yaml": text}, then="scontrol show topology")
    assert has_started, said
    leaves = re.findall(r"(?m)^(?:BlockName=|SwitchName=\S+ Level=0 ).*Nodes=(\S+)", said)
    assert sorted(node for nodes in leaves for node in hostlist.hosts(nodes)) == NODES
