"""`slurm-components explain`."""

import textwrap
from argparse import Namespace

from slurm_components.backends import RULES
from slurm_components.backends.descriptions import NOT_RULES, description
from slurm_components.cli import CommandError
from slurm_components.findings import quoted, suggest


def run(options: Namespace) -> int:
    name = options.rule.strip("[]")  # as findings show it
    if rule := RULES.get(name):
        when = "against the live cluster" if rule.live_test else "by check, render and every Pulumi run"
        silencing = f"To silence it, write 'suppress: [{name}]' on the cluster, or on one member."
        paragraphs = [f"{name}: {rule.severity}, found {when}", description(name), silencing]
    elif name in NOT_RULES:
        paragraphs = [name, NOT_RULES[name], "It cannot be suppressed."]
    else:
        remedy = suggest(name, [*RULES, *NOT_RULES], "A finding ends with its rule's name, in brackets.")
        raise CommandError(f"no rule is called {quoted(name)}. {remedy}", 2)
    print(*map(textwrap.fill, paragraphs), sep="\n\n")
    return 0
