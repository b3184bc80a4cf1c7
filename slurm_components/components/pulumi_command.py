"""Which command of Pulumi runs the program. With `--run-program`, `destroy` and `refresh` run it too.

The engine does not tell a program, so this reads the engine's command line.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePath
from typing import Literal

import psutil
import pulumi

Operation = Literal["up", "destroy", "refresh"]
"""`up` also stands for its preview, and for whatever cannot be told."""

_WORDS: dict[Operation, tuple[str, ...]] = {
    "up": ("up", "update", "preview", "pre", "watch"),
    "destroy": ("destroy", "down", "dn"),
    "refresh": ("refresh",),
}
_TAKE_A_VALUE = ("-C", "--cwd", "-m", "--message", "-s", "--stack", "--profiling", "--tracing")


def operation_in(arguments: Sequence[str]) -> Operation:
    words = (word for before, word in pairwise(["", *arguments]) if before not in _TAKE_A_VALUE)
    return next((name for word in words for name, spellings in _WORDS.items() if word in spellings), "up")


def _engines(processes: Sequence[psutil.Process]) -> list[list[str]]:
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if (words := process.cmdline()) and PurePath(words[0]).stem == "pulumi":
                found.append(words[1:])
    return found


def current() -> Operation:
    own, stack = psutil.Process(), pulumi.get_stack()
    # An inline program of the Automation API is the engine's parent, and may have started several.
    inline = [words for words in _engines(own.children()) if any(word.split("/")[-1] == stack for word in words)]
    operations = set(map(operation_in, inline or _engines(own.parents())[:1]))
    return operations.pop() if len(operations) == 1 else "up"
