"""Slurm's lists of node names."""

from __future__ import annotations

import re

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
