"""A cluster's files, changed so that a throwaway slurmctld can read them and reaches nothing real.

Every line keeps its number, so that what Slurm says of a line holds for the real file.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from slurm_components.slurmconf import parsing, syntax

_PAIR = re.compile(r'(?<!\S)(\w+)[ \t]*=[ \t]*("[^"\n]*"|[^\s#\\]+)')
_INCLUDE = re.compile(r"(?im)^\s*include\s+(?:/etc/slurm/)?(\S+)")

_OWN = {
    "SlurmctldHost": "localhost",
    "SlurmctldLogFile": "/dev/null",  # it logs to its output too
    "SlurmUser": "slurm",
    "AuthType": "auth/slurm",
    "CredType": "cred/slurm",
}

Edit = Callable[[str], str | None]
"""From a key's value to its stand-in, or to None for leaving the key out."""


def _left_out(keys: str) -> dict[str, Edit]:
    return dict.fromkeys(keys.lower().split(), lambda _: None)


def _without_gres(weights: str) -> str | None:
    """Only a database tracks resources such as gres/gpu."""
    return ",".join(item for item in weights.strip('"').split(",") if "/" not in item) or None


_ALWAYS: dict[str, Edit] = {
    **_left_out(" ".join(_OWN)),
    **_left_out("AccountingStorageExternalHost SlurmctldAddr SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg"),
    "jobcomptype": lambda value: None if re.search("jobcomp/(elasticsearch|kafka|mysql)$", value) else value,
    "suspendtime": lambda value: "999999" if value.isdecimal() else value,
}
_WITHOUT_DATABASE: dict[str, Edit] = {
    **_left_out("AccountingStorageEnforce AccountingStorageTRES AccountingStorageType AccountingStoreFlags"),
    **_left_out("AllowQos DenyQos QOS"),
    **dict.fromkeys(("priorityweighttres", "tresbillingweights"), _without_gres),
}


def _edited(text: str, edits: Mapping[str, Edit]) -> str:
    def replace(pair: re.Match[str]) -> str:
        if (edit := edits.get(pair[1].lower())) is None:
            return pair[0]
        return "" if (value := edit(pair[2])) is None else f"{pair[1]}={value}"

    return _PAIR.sub(replace, text)


def included(text: str) -> list[str]:
    return _INCLUDE.findall(text)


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
    edits = _ALWAYS | (_WITHOUT_DATABASE if has_accounting else {})
    given = {key.lower() for line in parsing.lines(files["slurm.conf"]) for key, _ in line.pairs[:1]}
    given -= {"nodeset", "partitionname"}
    added = [line for line in other_lines if line.partition("=")[0].lower() not in given]
    result = {**files, "slurm.conf": f"{files['slurm.conf']}\n{syntax.text(added)}"}
    read = ["slurm.conf"]
    for name in read:
        result[name] = _edited(result[name], edits)
        read += [each for each in included(result[name]) if each in files and each not in read]
    result["slurm.conf"] += syntax.text([*syntax.each_on_a_line(_OWN), *_stand_ins(nodes)])
    return result
