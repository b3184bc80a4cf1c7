"""A user's own gres.conf, read as slurmd reads it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from slurm_components.agent import hostlist
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.stack import Declared
from slurm_components.slurmconf import parsing

KEYS = (
    "AutoDetect",
    "Cores",
    "Count",
    "CPUs",
    "File",
    "Files",
    "Flags",
    "Link",
    "Links",
    "MultipleFiles",
    "Name",
    "NodeName",
    "Type",
)


class GresLine(NamedTuple):
    number: int
    values: dict[str, str]
    """By lower-case key."""

    @property
    def is_gpu(self) -> bool:
        return self.values.get("name") == "gpu"

    @property
    def device_count(self) -> int:
        return len(hostlist.hosts(self.values.get("file") or self.values.get("files", ""))) or int(
            "multiplefiles" in self.values
        )

    def names(self, node: str) -> bool:
        return node in hostlist.hosts(self.values.get("nodename", ""))

    def is_for(self, name: str, args: NodeSetArgs) -> bool:
        """Whether it names nodes of this set, as far as their names are known."""
        if args.node_names:
            return not args.listed_nodes.keys().isdisjoint(hostlist.hosts(self.values.get("nodename", "")))
        return args.has_numbered_nodes and bool(
            re.search(rf"(^|,){re.escape(name)}-[\[\d]", self.values.get("nodename", ""))
        )


def own_lines(stack: Declared) -> Iterator[GresLine]:
    for line in parsing.lines(str(stack.cluster.config_files.get("gres.conf", ""))):
        yield GresLine(line.number, {key.lower(): value for key, value in line.pairs})
