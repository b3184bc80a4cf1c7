"""The files of a rehearsal's slurmctld."""

from collections.abc import Iterable, Mapping, Sequence

from slurm_components.agent import isolation
from slurm_components.slurmconf import parsing, syntax


def _stand_ins(nodes: Mapping[str, Sequence[str]]) -> list[str]:
    """slurmctld knows the real nodes from its state, and a partition or a topology may name them."""
    lines = (
        {"NodeName": name, "NodeAddr": "127.0.0.1", "State": "FUTURE", "Features": ",".join(features) or "none"}
        for name, features in nodes.items()
    )
    return list(map(syntax.line, lines))


def isolated(
    files: Mapping[str, str], other_lines: Iterable[str], has_accounting: bool, nodes: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """`other_lines` are an operator's part of slurm.conf, and `nodes` are those that exist, with their features."""
    given = {key.lower() for line in parsing.lines(files["slurm.conf"]) for key, _ in line.pairs[:1]}
    given -= {"nodeset", "partitionname"}
    added = [line for line in other_lines if line.partition("=")[0].lower() not in given]
    whole = {**files, "slurm.conf": f"{files['slurm.conf']}\n{syntax.text(added)}"}
    result = isolation.for_an_empty_state(whole, has_accounting)
    result["slurm.conf"] += isolation.STAND_INS + syntax.text(_stand_ins(nodes))
    return result
