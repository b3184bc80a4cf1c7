"""Colour, where the output is a terminal. `NO_COLOR` and `FORCE_COLOR` overrule that."""

from termcolor import colored

from slurm_components.findings import Finding


def in_colour(finding: Finding) -> str:
    word = f"{finding.severity}:"
    return str(finding).replace(
        word, colored(word, "red" if finding.severity == "error" else "yellow", attrs=["bold"]), 1
    )
