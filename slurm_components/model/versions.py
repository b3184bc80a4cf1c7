"""Releases of Slurm, and how versions compare."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from slurm_components.model.values import matching

SLURM_RELEASES = {
    "24.05": "ubuntu24.04",
    "24.11": "ubuntu24.04",
    "25.05": "ubuntu24.04",
    "25.11": "ubuntu24.04",
    "26.05": "ubuntu26.04",
}
"""Oldest first, each with the system that upstream builds its images on."""

VERSION_ANNOTATION = "slurm-components/slurm-version"
"""On a daemon's pod, for an image whose tag does not tell."""

WINDOW = 3
"""slurmctld talks to this many earlier releases, and reads their saved state."""


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def series(version: str) -> str:
    """`26.05` for `26.05.3`."""
    return ".".join(version.split(".")[:2])


def is_newer(version: str, than: str) -> bool:
    """Compare patch levels only if both have one: `26.05` stands for whichever is current."""
    pairs = list(zip(numbers(version), numbers(than), strict=False))
    return [a for a, _ in pairs] > [b for _, b in pairs]


def releases_between(older: str, newer: str) -> int:
    """Slurm is released every six months."""
    (year, month), (later_year, later_month) = numbers(older)[:2], numbers(newer)[:2]
    return ((later_year - year) * 12 + later_month - month) // 6


def version_in(image: str) -> str | None:
    """The Slurm version that an image's tag names, as in `26.05-ubuntu26.04` or `cuda-slurm25.11.3`."""
    tag = image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    match = re.search(r"(?:^|(?:slurm(?:ctld|d|dbd|restd)?|sackd)[-_]?)v?(\d\d\.(?:05|11)(?:\.\d+)?)(?!\d)", tag)
    # After other words it could be another program's version, unless it has Slurm's three numbers or a system follows.
    match = match or re.search(r"slurm[a-z]*(?:-[a-z]\w*)+-(\d\d\.(?:05|11)(?:\.\d+|(?=-ubuntu|-rocky)))", tag)
    return match[1] if match else None


def _two_decimals(value: Any) -> Any:
    return f"{value:.2f}" if isinstance(value, float) else value


SlurmVersion = Annotated[
    str,
    BeforeValidator(_two_decimals),
    matching(r"\d\d\.\d\d(\.\d+)?", "a Slurm release such as 26.05 or 26.05.3"),
]
