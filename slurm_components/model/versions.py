"""Releases of Slurm and of the operators."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator

from slurm_components.model.base import expected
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


@dataclass(frozen=True)
class Release:
    """One series of the operator. Users' clusters follow these values, so they never change."""

    tested: str
    slurm: str
    oldest_slurm: str
    oldest_kubernetes: str


SLINKY = {
    "1.1": Release(tested="1.1.2", slurm="25.11", oldest_slurm="25.11", oldest_kubernetes="1.29"),
    "1.2": Release(tested="1.2.1", slurm="26.05", oldest_slurm="25.11", oldest_kubernetes="1.29"),
}
SOPERATOR = {"4.1": Release(tested="4.1.7", slurm="25.11.3", oldest_slurm="25.11", oldest_kubernetes="1.31")}
RELEASES = {"slinky": SLINKY, "soperator": SOPERATOR}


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
    match = re.search(r"(?:^v?|slurm-?)(\d\d\.(?:05|11)(?:\.\d+)?)(?!\d)", tag)
    return match[1] if match else None


def version_of(operator: str, value: str) -> str:
    """Validates an operator's version."""
    value, releases = value.removeprefix("v"), RELEASES[operator]
    if re.fullmatch(r"\d+\.\d+\.\d+", value, re.ASCII) and series(value) in releases:
        return value
    tested = " or ".join(release.tested for release in releases.values())
    hint = "".join(
        f", or 'operator: {other}'" for other in RELEASES if series(value) in RELEASES[other].keys() - releases
    )
    raise expected(f"a full version of {operator.title()} {' or '.join(releases)}, such as {tested}{hint}")


def _two_decimals(value: Any) -> Any:
    return f"{value:.2f}" if isinstance(value, float) else value


SlurmVersion = Annotated[
    str,
    BeforeValidator(_two_decimals),
    matching(r"\d\d\.\d\d(\.\d+)?", "a Slurm release such as 26.05 or 26.05.3"),
]
