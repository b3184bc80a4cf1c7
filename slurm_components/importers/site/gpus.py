"""From a node's `Gres` and the site's gres.conf to `gpus`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from slurm_components.agent.hostlist import hosts
from slurm_components.importers.site.draft import Draft
from slurm_components.importers.site.files import values_of
from slurm_components.model.plain_data import Json
from slurm_components.slurmconf import syntax
from slurm_components.slurmconf.parsing import Line

_GPU = re.compile(r"gpu(?::(?!\d+$)([^:]+))?(?::(\d+))?")
NOT_CONSUMED = re.compile(r"\bgpu(:[^:,]+)?:no_consume")
_CARRIED = ("nodename", "name", "type", "file", "files", "count")


class GpuLine(NamedTuple):
    nodes: frozenset[str]
    """Empty for all."""
    type: str
    files: list[str]
    is_amd: bool


def read(lines: Sequence[Line], draft: Draft) -> list[GpuLine]:
    """The lines for other resources stay as they are."""
    found, others = [], []
    for line in lines:
        if not (values := values_of(line)):
            draft.left_out(line.place, "this line", "Slurm reads only Key=Value here.")
        elif values.get("name", "gpu") != "gpu":
            others.append(line)
        else:
            files = hosts(values.get("file") or values.get("files", ""))
            is_amd = bool(re.search("(?i)rsmi|amd_gpu_env|/dev/dri/", line.text)) and "/dev/nvidia" not in line.text
            found.append(GpuLine(frozenset(hosts(values.get("nodename", ""))), values.get("type", ""), files, is_amd))
            for key, value in (pair for pair in line.pairs if pair[0].lower() not in _CARRIED):
                why = "The GPUs' lines come from each NodeSet's gpus. Slurm detects those without files."
                draft.left_out(line.place, syntax.pair(key, value), why)
    if others:
        text = syntax.text(syntax.line(dict(line.pairs)) for line in others)
        draft.put(("cluster", "config_files", "gres.conf"), text, others[0].place)
    return found


def of_node(node: str, gres: str, lines: Sequence[GpuLine]) -> tuple[Json, list[str]]:
    """The field, and the node's other resources."""
    counts, others = Counter[str](), []
    for item in filter(None, gres.split(",")):
        if match := _GPU.fullmatch(item.replace(":no_consume", "")):
            counts[match[1] or ""] += int(match[2] or 1)
        else:
            others.append(item)
    if not (counts := +counts):
        return {}, others
    own = [line for line in lines if not line.nodes or node in line.nodes]
    listed = Counter(line.type for line in own for _ in line.files)
    if list(counts) == [""] and listed.total() == counts.total():
        counts = listed  # jobs can ask for the types that only gres.conf names
    fields: Json = {"count": counts.total(), "type": next(iter(counts))}
    if len(counts) > 1:
        fields = {"count": counts.total()} if "" in counts else {"types": dict(counts)}
    if listed == counts or (list(listed) == [""] and len(counts) == 1 and listed.total() == counts.total()):
        order = list(counts)
        with_files = sorted(
            (line for line in own if line.files), key=lambda line: len(order) > 1 and order.index(line.type)
        )
        fields["files"] = [file for line in with_files for file in line.files]
    return fields | ({"vendor": "amd"} if any(line.is_amd for line in own) else {}), others
