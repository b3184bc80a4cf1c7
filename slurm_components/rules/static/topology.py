"""Rules for topology.conf and topology.yaml."""

import re
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from slurm_components.agent import hostlist
from slurm_components.findings import quoted, suggest
from slurm_components.kube.manifests import dig
from slurm_components.model.stack import Stack
from slurm_components.model.text import UnreadableError
from slurm_components.rules.rule import Problem, Problems, fatal
from slurm_components.rules.static.partitions import setting
from slurm_components.slurmconf import files, parsing, slurm, syntax
from slurm_components.stackfile import document

Faults = Iterator[tuple[str, str]]
"""Each a problem and its remedy."""

# The key that begins each kind of line, and those that may follow it.
_KEYS = {"switch": ("SwitchName", "LinkSpeed", "Nodes", "Switches"), "block": ("BlockName", "BlockSizes", "Nodes")}
_PARTS = {"tree": "switch", "block": "block"}


class _Part(NamedTuple):
    """A switch or a block."""

    name: str
    children: str


def _structure(kind: str, parts: list[_Part]) -> Faults:
    counts = Counter(part.name for part in parts)
    if not parts:
        yield f"it defines no {kind}", "Add one, or remove the file."
    for name in (name for name, count in counts.items() if count > 1):
        yield f"{kind} {quoted(name)} is defined twice", "Keep one of the two."
    children = {part.name: hostlist.hosts(part.children) for part in parts}
    for name, below in children.items():
        if child := next((each for each in below if each not in counts), None):
            yield f"switch {quoted(name)} has the child {quoted(child)}, which is not defined", "Define or remove it."
    try:
        TopologicalSorter(children).prepare()
    except CycleError as loop:
        yield f"switch {quoted(loop.args[1][0])} is below itself", "Remove one of the links."


def _conf_faults(text: str, kind: str) -> Faults:
    parts, known = [], _KEYS[kind]
    for line in parsing.lines(text):
        if not (pairs := {key.lower(): value for key, value in line.pairs}):
            return  # such as an Include
        if unknown := [key for key, _ in line.pairs if key.lower() not in map(str.lower, known)]:
            yield f"line {line.number} has the unknown key {quoted(unknown[0])}", suggest(unknown[0], known)
            return
        if "switches" in pairs and "nodes" in pairs:
            return  # Slurm leaves such a switch out
        if name := pairs.get(known[0].lower()):
            parts.append(_Part(name, pairs.get("switches", "")))
    yield from _structure(kind, parts)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _yaml_faults(text: str) -> Faults:
    try:
        documents = document.parse(text)[0]
    except UnreadableError as error:
        if "not valid YAML" in error.problem:
            yield f"line {error.line}: {error.problem}", error.remedy
        return
    if not documents or not isinstance(documents[0], list):
        yield "it is not a list of topologies", "Add one, beginning with '- topology: NAME', or remove the file."
    for topology in _listed(documents[0] if documents else None):
        for plugin, kind in _PARTS.items():
            if isinstance(given := dig(topology, plugin), dict):
                items = _listed(given.get("switches" if kind == "switch" else "blocks"))
                parents = [(dig(each, kind), None if dig(each, "nodes") else dig(each, "children")) for each in items]
                parts = [_Part(str(name), below if isinstance(below, str) else "") for name, below in parents]
                yield from _structure(kind, parts)


@fatal
def invalid_topology(stack: Stack) -> Problems:
    """A topology file that has no switch or block, one twice, or a child that is not defined."""
    given = stack.cluster.config_files
    plugin = (syntax.lookup(slurm.settings(stack), "TopologyPlugin") or "").rpartition("/")[2]
    if "topology.yaml" in given:
        name, faults = "topology.yaml", _yaml_faults(str(given["topology.yaml"]))
    elif "topology.conf" in given and plugin in _PARTS:
        name, faults = "topology.conf", _conf_faults(str(given["topology.conf"]), _PARTS[plugin])
    else:
        return
    yield from (Problem(("cluster", "config_files", name), *fault) for fault in faults)


@fatal
def unknown_topology(stack: Stack) -> Problems:
    """A partition names a topology that topology.yaml does not define."""
    text = stack.cluster.config_files.get("topology.yaml")
    if text is None and "topology.yaml" in files.names(stack):
        return
    names = re.findall(r"""(?m)\btopology["']?\s*:\s*["']?([^\s"',}#]+)""", str(text or "")) or ["default"]
    for name, args in stack.partitions.items():
        if (found := setting(name, args, "Topology")) and found[1] not in names:
            remedy = suggest(found[1], names, "Define it in a topology.yaml among config_files, or remove this.")
            yield Problem(found[0], f"there is no topology {quoted(found[1])}", remedy)
