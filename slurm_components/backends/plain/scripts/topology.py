"""Keeps topology.yaml in step with the workers. Slurm forgets the place of a node that registers anew.

Arguments: the ConfigMap of that file, slurmctld's pod, and the stack's `topology` as JSON.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from . import kubernetes_api

_FILE, _ROOT = "topology.yaml", "root"


def _scontrol(*words: str) -> str:
    return subprocess.check_output(["scontrol", *words], text=True)


def _hosts(hostlist: str) -> list[str]:
    return _scontrol("show", "hostnames", hostlist).split()


def _by_address(labels: list[str]) -> dict[str, str]:
    """The place of each worker's machine, by the pod's address."""
    machines = kubernetes_api.request("api/v1", "nodes", is_namespaced=False)["items"]
    given = {each["metadata"]["name"]: each["metadata"].get("labels", {}) for each in machines}
    places = {}
    for pod in kubernetes_api.request("api/v1", "pods?labelSelector=app.kubernetes.io/name%3Dslurmd")["items"]:
        values = [given.get(pod["spec"].get("nodeName"), {}).get(label) for label in labels]
        if any(values):
            places[pod["status"].get("podIP")] = "/".join(value or "unlabelled" for value in values)
    return places


def _leaves(given: dict[str, Any]) -> dict[str, list[str]]:
    """The nodes of each leaf switch or block. Hidden ones count, or Slurm would refuse the jobs that wait for them."""
    shown = _scontrol("--all", "--future", "--oneliner", "show", "nodes")
    addresses = dict(re.findall(r"(?m)^NodeName=(\S+)(?<!-reserved) .*?NodeAddr=(\S+)", shown))
    if given["labels"]:
        by_address = _by_address(given["labels"])
        places = {node: by_address[address] for node, address in addresses.items() if address in by_address}
    else:
        places = {
            node: leaf for leaf, nodes in (given["switches"] or given["blocks"]).items() for node in _hosts(nodes)
        }
    return by_leaf(sorted(addresses), places, list(given["blocks"]))


def by_leaf(nodes: list[str], places: dict[str, str], blocks: list[str]) -> dict[str, list[str]]:
    others = "others"
    while any(place.startswith(f"{others}/") for place in places.values()):  # slurmctld dies of a switch defined twice
        others += "_"
    leaves: dict[str, list[str]] = {}
    for node in nodes:
        leaves.setdefault(places.get(node, others), []).append(node)
    # Slurm groups blocks in the order of the file.
    order = [*blocks, *sorted(leaves.keys() - {*blocks, others}), others]
    return {leaf: leaves[leaf] for leaf in order if leaf in leaves}


def _tree(leaves: dict[str, list[str]]) -> dict[str, Any]:
    """One switch is above all others, so that any nodes can share a job."""
    children: dict[str, set[str]] = {}
    for leaf in leaves:
        below = f"{_ROOT}/{leaf}"
        while below != _ROOT:
            above = below.rpartition("/")[0]
            children.setdefault(above, set()).add(below)
            below = above
    switches = [{"switch": name, "children": ",".join(sorted(below))} for name, below in sorted(children.items())]
    return {
        "switches": [
            *switches,
            *({"switch": f"{_ROOT}/{leaf}", "nodes": ",".join(nodes)} for leaf, nodes in leaves.items()),
        ]
    }


def text(leaves: dict[str, list[str]], block_sizes: list[int]) -> str | None:
    blocks = [{"block": name, "nodes": ",".join(nodes)} for name, nodes in leaves.items()]
    layout = {"block": {"block_sizes": block_sizes, "blocks": blocks}} if block_sizes else {"tree": _tree(leaves)}
    return json.dumps([{"topology": "default", "cluster_default": True, **layout}], indent=1) + "\n" if leaves else None


def _is_loaded(leaves: dict[str, list[str]], file: str) -> bool:
    # scontrol can read the answer only with the plugin that its own copy of the file names.
    Path("/run/slurm/conf", _FILE).write_text(file)
    shown = subprocess.run(["scontrol", "show", "topology"], capture_output=True, text=True).stdout
    found = dict(re.findall(rf"(?m)^(?:SwitchName={_ROOT}/|BlockName=)(\S+) .*?Nodes=(\S+)", shown))
    return all(leaf in found and set(_hosts(found[leaf])) == set(nodes) for leaf, nodes in leaves.items())


def main(config_map: str, controller_pod: str, declared: str) -> None:
    given, next_reconfigure = json.loads(declared), 0.0
    while True:
        leaves = _leaves(given)
        wanted = text(leaves, given["block_sizes"])
        if kubernetes_api.request("api/v1", f"configmaps/{config_map}").get("data", {}).get(_FILE) != wanted:
            kubernetes_api.request("api/v1", f"configmaps/{config_map}", "PATCH", {"data": {_FILE: wanted}})
            # A change to the pod has the kubelet bring the file at once, and then slurmctld rereads it.
            refresh = {"metadata": {"annotations": {"slurm-components/refreshed": str(time.time())}}}
            kubernetes_api.request("api/v1", f"pods/{controller_pod}", "PATCH", refresh)
            next_reconfigure = time.time() + 90
        elif not wanted or _is_loaded(leaves, wanted):
            return
        elif time.time() > next_reconfigure:
            _scontrol("reconfigure")
            next_reconfigure = time.time() + 90
        time.sleep(2)


if __name__ == "__main__":
    main(*sys.argv[1:])
