"""From what a daemon logged as it failed, to its own words and the setting that they are about."""

import re
from collections.abc import Iterator

from slurm_components.findings import KeyPath, masked
from slurm_components.model.stack import Stack
from slurm_components.rules.static.given_settings import given_settings
from slurm_components.slurmconf import parsing

_HARMLESS = re.compile(
    "MailProg is invalid|but not stored|world writable|SEVERE SECURITY|####|more than once|not open .*state"
)
_LINES = 5


def complaint(log: str) -> str:
    """The errors that lead up to the first `fatal`, on one line."""
    lines = [re.sub(r"^\[[^]]*\] ", "", line).strip() for line in log.splitlines() if not _HARMLESS.search(line)]
    end = next((number for number, line in enumerate(lines, 1) if "fatal:" in line), len(lines))
    errors = [line for line in lines[:end] if re.search("(error|fatal):", line)]
    return " | ".join(masked(line)[:300] for line in list(dict.fromkeys(filter(None, errors or lines)))[-_LINES:])


def _settings(stack: Stack) -> Iterator[tuple[KeyPath, str, str]]:
    yield from ((each.path, each.key, each.value) for each in given_settings(stack))
    for index, text in enumerate(stack.cluster.slurm_conf_lines):
        for key, value in parsing.Line(1, text).pairs or [(text.split()[-1], "")] * bool(text.strip()):
            yield ("cluster", "slurm_conf_lines", index), key, value


def _mentions(text: str, word: str) -> bool:
    return len(word) > 2 and bool(re.search(rf"(?i)(?<![\w.-]){re.escape(word)}(?![\w-])", text))


def origin(stack: Stack, slurm_conf: str, said: str) -> KeyPath | None:
    """The place in the stack that `said` most likely is about."""
    files = stack.cluster.config_files
    if named := next((name for name in files if _mentions(said, name)), None):
        return "cluster", "config_files", named
    if number := re.search(r"slurm\.conf line (\d+)", said):
        said += "".join(f" {line.text}" for line in parsing.lines(slurm_conf) if line.number == int(number[1]))
    partition = re.search(r"(?i)partition(?:name=| )(\S+?)[:,]?(?:\s|$)", said)
    within: KeyPath = ("partitions", partition[1]) if partition and partition[1] in stack.partitions else ()
    scores = {
        path: _mentions(said, key) + any(_mentions(said, item) for item in value.split(",") if not item.isdecimal())
        for path, key, value in _settings(stack)
        if path[: len(within)] == within
    }
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    topology = [name for name in files if name.startswith("topology.") and re.search("(?i)topology|switch|block", said)]
    return within or (("cluster", "config_files", topology[0]) if topology else None)
