"""Keeps topology.yaml in step with the workers. Slurm forgets the place of a node that registers anew."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..actions import Patch, Plan, RefusalError, Step
from ..hostlist import hosts
from ..observation import Observation
from ..protocol import WORKING, Json, Note
from ..workers import Worker

_FILE, _REMINDER, _ROOT = "topology.yaml", "topology-reminder", "root"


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


def _tree(leaves: dict[str, list[str]]) -> Json:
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


def _places_in(file: str) -> dict[str, str]:
    [layout] = json.loads(file or "[{}]")
    entries = [*layout.get("block", {}).get("blocks", []), *layout.get("tree", {}).get("switches", [])]
    leaves = ((each.get("block") or each["switch"].partition("/")[2], each.get("nodes", "")) for each in entries)
    return {node: leaf for leaf, nodes in leaves for node in hosts(nodes)}


def _places(seen: Observation, given: Json, earlier: Mapping[str, str]) -> dict[str, str]:
    if not given["labels"]:
        return {node: leaf for leaf, nodes in (given["switches"] or given["blocks"]).items() for node in hosts(nodes)}
    places = {node: leaf for node, leaf in earlier.items() if leaf.rstrip("_") != "others"}
    for worker in (worker for each in seen.node_sets for worker in each.workers if worker.machine):
        values = [seen.machine_labels.get(worker.machine, {}).get(label) for label in given["labels"]]
        places.pop(worker.node_name, None)
        if any(values):
            places[worker.node_name] = "/".join(value or "unlabelled" for value in values)
    return places


def _loaded_places(seen: Observation, file: str) -> dict[str, set[str]]:
    # scontrol can read the answer only with the plugin that its own copy of the file names.
    Path("/etc/slurm", _FILE).write_text(file)
    with suppress(RefusalError):
        return {name.removeprefix(f"{_ROOT}/"): set(nodes) for name, nodes in seen.slurm.topology().items()}
    return {}


def _has_joined(worker: Worker) -> bool:
    """Under Slinky, a pod is ready only some seconds after its node takes jobs."""
    node = worker.node
    return bool(node and (worker.is_ready or (node.works and not node.is_closed and not worker.is_stopping)))


def plan(seen: Observation) -> Plan:
    if not (given := seen.declared.topology):
        return Plan()
    name = seen.settings.name_of("topology")
    present = seen.data(name).get(_FILE, "")
    earlier = _places_in(present)
    # Hidden nodes count, or Slurm would refuse the jobs that wait for them. So does one that has a stand-in.
    nodes = sorted({node.removesuffix("-reserved") for node in seen.nodes})
    wanted = text(by_leaf(nodes, _places(seen, given, earlier), list(given["blocks"])), given["block_sizes"])
    if present != (wanted or ""):
        writing = Step([Patch("ConfigMap", name, {"data": {_FILE: wanted}})])
        return Plan([writing], [Note(WORKING, "the topology", f"the agent is writing {_FILE}")])
    loaded = _loaded_places(seen, present) if present else {}
    workers = (worker for each in seen.node_sets for worker in each.workers if _has_joined(worker))
    if not (lost := [each for each in workers if each.node_name not in loaded.get(earlier[each.node_name], ())]):
        return Plan()
    # Any change of slurmctld's files has it reconfigure, if no job would be lost. One serves all who join before it.
    joined, read = max(worker.ready_since or worker.created for worker in lost), seen.configuration.loaded
    is_due = joined >= read - 2 and seen.now > read + 3 and seen.data(name).get(_REMINDER) != str(read)
    steps = [Step([Patch("ConfigMap", name, {"data": {_REMINDER: str(read)}})])] if is_due else []
    return Plan(steps, [Note(WORKING, "the topology", f"Slurm has yet to place {lost[0].node_name}")])
