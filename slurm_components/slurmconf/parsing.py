"""slurm.conf text back into settings and partitions, read as Slurm reads it."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from slurm_components.agent import hostlist
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.model.plain_data import Json
from slurm_components.slurmconf import keys, partitions, syntax

_PAIR = re.compile(r'\s*([\w.]+)\s*=\s*(?:"([^"]*)"|(\S+))(?=\s|$)')
_FIELDS = {key.lower(): field for field, key in partitions.FIELDS.items()}
_SWITCHES = {**dict.fromkeys(syntax.YES, True), **dict.fromkeys(("no", "false", "down", "0"), False)}
# A line of its own begins with one of these, or may be repeated.
_NOT_SETTINGS = (
    "nodename",
    "nodeset",
    "downnodes",
    "poweraction",
    "prolog",
    "epilog",
    "prologslurmctld",
    "epilogslurmctld",
)


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    """Without its comment, and with continued lines joined."""
    file: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.number}"

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Empty unless the whole line is `Key=Value` pairs."""
        text, found, position = re.sub(r"\\(.)", r"\1", self.text), [], 0
        while match := _PAIR.match(text, position):
            found.append((match[1], match[3] or match[2]))
            position = match.end()
        return [] if text[position:].strip() else found


def lines(text: str, file: str = "") -> Iterator[Line]:
    pending, first = "", 0
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        code = raw
        if "#" in raw:
            code = re.sub(r"^((?:[^\\#]|\\.)*)#.*", r"\1", raw)
        code, first = code.rstrip(), first or number
        if (len(code) - len(code.rstrip("\\"))) % 2:
            pending += code[:-1]
            continue
        if joined := (pending + code).strip():
            yield Line(first, joined, file)
        pending, first = "", 0


@dataclass
class Parsed:
    settings: dict[str, tuple[str, Line]] = field(default_factory=dict)
    """By Slurm's own spelling of each key, where it has one."""
    partitions: dict[str, tuple[Json, Line]] = field(default_factory=dict)
    """Each as the keys of a stack file."""
    others: list[Line] = field(default_factory=list)
    """What has no field."""
    repeated: list[tuple[str, Line]] = field(default_factory=list)
    """Partitions that an earlier line defined already."""
    overruled: list[str] = field(default_factory=list)
    """Partitions that said they were the default, before another did."""
    replaced: list[tuple[str, Line]] = field(default_factory=list)
    """Settings that a later line gives again."""
    defaults: Json = field(default_factory=dict)
    """What the `PartitionName=DEFAULT` lines say in the end. Each partition has what they said before its line."""


def _typed(name: str, value: str) -> Any:
    """The value as the field takes it, or None if only `extra` can carry it."""
    if name in ("default", "hidden"):
        return _SWITCHES.get(value.lower())
    try:
        typed = getattr(PartitionArgs.model_validate({"node_sets": [], name: value}), name)
    except ValidationError:
        return None
    return typed


def _partition(pairs: dict[str, tuple[str, str]], node_sets: dict[str, str]) -> Json:
    nodes = hostlist.split_hosts(pairs.pop("nodes", ("", ""))[1].replace(" ", ""))
    everything = ALL in map(str.upper, nodes)
    fields: Json = {"node_sets": [ALL] if everything else sorted({node_sets[n] for n in nodes if n in node_sets})}
    if not everything and (literal := [item for item in nodes if item not in node_sets]):
        fields["nodes"] = ",".join(literal)
    extra = {}
    for lower, (key, value) in pairs.items():
        if lower in _FIELDS and (typed := _typed(_FIELDS[lower], value)) is not None:
            fields[_FIELDS[lower]] = typed
        else:
            extra[keys.PARTITION[lower].name if lower in keys.PARTITION else key] = value
    return {**fields, "extra": extra} if extra else fields


def parse(text: str | Iterable[Line], node_sets: Collection[str]) -> Parsed:
    """`node_sets` are those that exist. A `NodeSet=` line that only renames one of them is resolved."""
    parsed = Parsed()
    names = {prefix + name: name for name in node_sets for prefix in ("", partitions.NODE_SET_PREFIX)}
    definitions = []
    for line in lines(text) if isinstance(text, str) else text:
        pairs = line.pairs
        head, given = pairs[0][0].lower() if pairs else "", {key.lower(): (key, value) for key, value in pairs[1:]}
        if head == "partitionname":
            definitions.append((pairs[0][1], given, line))
        elif head == "nodeset" and list(given) == ["feature"] and given["feature"][1] in node_sets:
            names[pairs[0][1]] = given["feature"][1]
        elif not pairs or head in _NOT_SETTINGS:
            parsed.others.append(line)
        else:
            for key, value in pairs:
                name = keys.SLURM[key.lower()].name if key.lower() in keys.SLURM else key
                parsed.replaced += [(name, parsed.settings[name][1])] if name in parsed.settings else []
                parsed.settings[name] = (value, line)
    defaults: dict[str, tuple[str, str]] = {}
    for name, given, line in definitions:
        if name.upper() == "DEFAULT":
            defaults |= given
        elif name in parsed.partitions:
            parsed.repeated.append((name, line))
        else:
            parsed.partitions[name] = (_partition(defaults | given, names), line)
    parsed.defaults = _partition(defaults, names)
    parsed.overruled = [name for name, (fields, _) in parsed.partitions.items() if fields.get("default")][:-1]
    for name in parsed.overruled:
        del parsed.partitions[name][0]["default"]
    return parsed


def given_settings(cluster: ClusterArgs) -> dict[str, str]:
    """Those that the stack itself gives for slurm.conf, as keys or in whole lines."""
    in_lines = parse(syntax.text(cluster.slurm_conf_lines), ()).settings if cluster.slurm_conf_lines else {}
    as_keys = {key: str(value) for key, value in cluster.slurm_conf.items()}
    return syntax.overlay(as_keys, {key: value for key, (value, _) in in_lines.items()})
