"""Slurm's lists of node names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

_SPAN = r"\d{1,18}(?:-\d{1,18})?"
_MOST_HOSTS = 65536
"""In one range, as in Slurm."""


def split_hosts(hostlist: str) -> list[str]:
    """`a[1,3],b` is `a[1,3]` and `b`."""
    return re.findall(r"(?:[^,\[]|\[[^]]*\])+", hostlist)


def hosts(hostlist: str) -> list[str]:
    """Every name in a list such as `gpu-[01-03,7],big`."""
    names = []
    for item in split_hosts(hostlist):
        if not (match := re.fullmatch(rf"([^[]*)\[({_SPAN}(?:,{_SPAN})*)\](.*)", item)):
            names.append(item)
            continue
        for span in match[2].split(","):
            first, _, last = span.partition("-")
            for number in range(int(first), int(last or first) + 1)[:_MOST_HOSTS]:
                names += hosts(f"{match[1]}{number:0{len(first)}}{match[3]}") if len(names) < _MOST_HOSTS else ()
    return names


class NameRange(NamedTuple):
    """Names that differ only by a number that counts up."""

    before: str
    digits: str
    """Of the first name. Empty for a name without a number."""
    after: str
    length: int = 1

    def number(self, index: int) -> str:
        return f"{int(self.digits) + index:0{len(self.digits)}}" if self.digits else ""


def runs(names: Iterable[str]) -> list[NameRange]:
    """By the last number in each name, and in the given order."""
    found: list[NameRange] = []
    for name in names:
        last = found[-1] if found else None
        if last and last.digits and name == f"{last.before}{last.number(last.length)}{last.after}":
            found[-1] = last._replace(length=last.length + 1)
        else:
            match = re.fullmatch(r"(.*?)(\d{1,9})(\D*)", name)
            found.append(NameRange(match[1], match[2], match[3]) if match else NameRange(name, "", ""))
    return found


def compressed(names: Iterable[str]) -> str:
    """The reverse of `hosts`."""
    items = []
    for (before, after, has_number), alike in groupby(
        runs(names), lambda run: (run.before, run.after, bool(run.digits))
    ):
        spans = [run.digits + f"-{run.number(run.length - 1)}" * (run.length > 1) for run in alike]
        text = ",".join(spans)
        items += (
            [f"{before}[{text}]{after}"] if has_number and not text.isdecimal() else [before + s + after for s in spans]
        )
    return ",".join(items)
