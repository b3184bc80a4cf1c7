"""The choice of a back end: the values of `cluster.operator`, and the releases of each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Literal

from slurm_components.model.base import expected
from slurm_components.model.versions import series

OperatorName = Literal["slinky", "soperator", "none"]
DEFAULT_OPERATOR: Final = "slinky"


@dataclass(frozen=True)
class Release:
    """One series of an operator. Users' clusters follow these values, so they never change."""

    tested: str
    slurm: str
    oldest_slurm: str
    oldest_kubernetes: str


@dataclass(frozen=True)
class OperatorReleases:
    title: str
    releases: Mapping[str, Release]
    """By series, such as `1.2`. The only key is empty where there is no operator to have a version."""
    needs_accounting: bool = False

    @property
    def has_versions(self) -> bool:
        return "" not in self.releases

    @property
    def newest(self) -> Release:
        return self.releases[max(self.releases)]


OPERATORS = {
    "slinky": OperatorReleases(
        "Slinky",
        {
            "1.1": Release(tested="1.1.2", slurm="25.11", oldest_slurm="25.11", oldest_kubernetes="1.29"),
            "1.2": Release(tested="1.2.1", slurm="26.05", oldest_slurm="25.11", oldest_kubernetes="1.29"),
        },
    ),
    "soperator": OperatorReleases(
        "Soperator",
        {"4.1": Release(tested="4.1.7", slurm="25.11.3", oldest_slurm="25.11", oldest_kubernetes="1.31")},
        needs_accounting=True,  # it reloads Slurm through slurmrestd, which it runs only beside slurmdbd
    ),
    "none": OperatorReleases(
        "'operator: none'",
        {"": Release(tested="", slurm="26.05", oldest_slurm="25.11", oldest_kubernetes="1.29")},
    ),
}


def version_of(operator: str, value: str) -> str:
    """Validates an operator's version."""
    value, chosen = value.removeprefix("v"), OPERATORS[operator]
    if re.fullmatch(r"\d+\.\d+\.\d+", value, re.ASCII) and series(value) in chosen.releases:
        return value
    tested = " or ".join(release.tested for release in chosen.releases.values())
    hint = "".join(
        f", or 'operator: {name}'"
        for name, other in OPERATORS.items()
        if other is not chosen and series(value) in other.releases
    )
    raise expected(f"a full version of {chosen.title} {' or '.join(chosen.releases)}, such as {tested}{hint}")
