"""`slurm-components rehearse`."""

from argparse import Namespace

from slurm_components import rules
from slurm_components.backends import check_stack
from slurm_components.cli import connection
from slurm_components.cli.colour import in_colour
from slurm_components.deploy import rehearsal
from slurm_components.findings import errors, printable
from slurm_components.stackfile.stack import read_stack


def run(options: Namespace) -> int:
    stack = read_stack(connection.folder(options))
    if mistakes := errors(check_stack(stack)):
        print(*map(in_colour, mistakes), "Nothing was rehearsed.", sep="\n")
        return 1
    with connection.reachable():
        live = connection.inspect(options)
    result = rehearsal.rehearse(
        live, list(rehearsal.distinct(live.site, rehearsal.planned(live)).values()), is_up=False
    )
    lines = [*(f"passed: {subject}" for subject in result.passed), *(f"warning: {text}" for text in result.skipped)]
    print(*map(printable, lines), *map(in_colour, rules.located(result.findings, stack.declarations.place)), sep="\n")
    return 1 if errors(result.findings) else 0
