"""From topology.conf or topology.yaml to `cluster.topology`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from slurm_components.agent.hostlist import compressed, hosts
from slurm_components.findings import quoted
from slurm_components.importers.site import files
from slurm_components.importers.site.draft import Draft
from slurm_components.kube.manifests import dig
from slurm_components.model.text import UnreadableError
from slurm_components.stackfile import document


class _Part(NamedTuple):
    """A switch or a block."""

    name: str
    nodes: str
    children: str
    place: str


class _Layout(NamedTuple):
    kind: str
    """`switches` or `blocks`."""
    parts: list[_Part]
    block_sizes: list[Any]


def _of_conf(main: Path, kind: str, draft: Draft) -> _Layout:
    parts, sizes, head = [], list[str](), "blockname" if kind == "blocks" else "switchname"
    for line in files.beside(main, "topology.conf"):
        values = files.values_of(line)
        sizes = values["blocksizes"].split(",") if "blocksizes" in values else sizes
        if head in values:
            parts.append(_Part(values[head], values.get("nodes", ""), values.get("switches", ""), line.place))
        if "linkspeed" in values or values.keys().isdisjoint((head, "blocksizes")):
            draft.left_out(line.place, "LinkSpeed" if head in values else "this line", "Slurm makes no use of it.")
    return _Layout(kind, parts, sizes)


def _of_yaml(file: Path, draft: Draft) -> _Layout:
    try:
        [topologies, *_] = [*document.parse(files.text_of(file))[0], None]
    except UnreadableError as error:
        raise files.SiteError(f"{file}:{error.line}", error.problem, error.remedy) from None
    if not isinstance(topologies, list) or not topologies:
        raise files.SiteError(str(file), "this is not a list of topologies", "Correct it, or move it away.")
    chosen = next((each for each in topologies if str(dig(each, "cluster_default")).lower() == "true"), topologies[0])
    for other in (each for each in topologies if each is not chosen or not (dig(each, "block") or dig(each, "tree"))):
        draft.left_out(
            str(file), f"topology {dig(other, 'topology')!r}", "cluster.topology is one tree, or one set of blocks."
        )
    plugin, kind, head = ("block", "blocks", "block") if dig(chosen, "block") else ("tree", "switches", "switch")
    items, sizes = (dig(chosen, plugin, key) or [] for key in (kind, "block_sizes"))
    for key, value in ((kind, items), ("block_sizes", sizes)):
        if not isinstance(value, list):
            raise files.SiteError(str(file), f"{key} is {quoted(str(value))}, and not a list", "Write it as a list.")
    texts = ([str(dig(each, key) or "") for key in (head, "nodes", "children")] for each in items)
    parts = [_Part(name, nodes, children, str(file)) for name, nodes, children in texts]
    return _Layout(kind, parts, sizes)


def _paths(parts: list[_Part], draft: Draft) -> Iterator[tuple[str, _Part]]:
    """Each part that has nodes, after the switches above it."""
    parents: dict[str, str] = {}
    for part in parts:
        if taken := [child for child in hosts(part.children) if parents.setdefault(child, part.name) != part.name]:
            draft.left_out(part.place, f"the link to {compressed(taken)}", "Here, each switch is below only one other.")
    for part in (part for part in parts if part.nodes):
        path = [part.name]
        while (above := parents.get(path[0])) and above not in path:
            path.insert(0, above)
        yield "/".join(path), part


def add(main: Path, plugin: str, known: Callable[[str], list[str]], draft: Draft) -> None:
    """`known` gives those of some nodes that the site defines."""
    if (file := main.with_name("topology.yaml")).is_file():
        layout = _of_yaml(file, draft)
    elif kind := {"tree": "switches", "block": "blocks"}.get(plugin.rpartition("/")[2]):
        layout = _of_conf(main, kind, draft)
    else:
        if (file := main.with_name("topology.conf")).exists():
            draft.left_out(str(file), "this file", "Slurm reads it only with TopologyPlugin=topology/tree or block.")
        return
    placed: set[str] = set()
    for path, part in _paths(layout.parts, draft):
        nodes = [node for node in known(part.nodes) if node not in placed]
        if rest := sorted(set(hosts(part.nodes)).difference(nodes)):
            draft.left_out(part.place, compressed(rest), "Only a node that is defined has a place, and only one.")
        if nodes:
            draft.put(("cluster", "topology", layout.kind, path), compressed(nodes), part.place)
        placed.update(nodes)
    if placed and layout.kind == "blocks":
        smallest = min(len(hosts(nodes)) for nodes in draft.stack["cluster"]["topology"]["blocks"].values())
        draft.put(
            ("cluster", "topology", "block_sizes"),
            [int(n) if str(n).isdecimal() else n for n in layout.block_sizes] or [smallest],
        )
    if placed:
        problem = (
            "this becomes cluster.topology, from which the agent writes a topology.yaml in the place of TopologyPlugin"
        )
        draft.changed(
            layout.parts[0].place, problem, "Any nodes can share a job, and switches are named by their paths."
        )
