"""`slurm-components rehearse`."""

from argparse import Namespace

from slurm_components import rules
from slurm_components.backends import check_folder
from slurm_components.cli import connection
from slurm_components.cli.colour import in_colour
from slurm_components.findings import errors, printable
from slurm_components.rehearsal import judging
from slurm_components.stackfile.folder import read_folder


def run(options: Namespace) -> int:
    stack_folder = read_folder(connection.folder(options))
    if mistakes := errors(check_folder(stack_folder)):
        print(*map(in_colour, mistakes), "Nothing was rehearsed.", sep="\n")
        return 1
    with connection.reachable():
        live = connection.inspect(options)
    trials = list(judging.distinct(live.stack, judging.planned(live)).values())
    result = judging.rehearse(live, trials, judging.of_slurmctld(trials), is_up=False)
    lines = [*(f"passed: {subject}" for subject in result.passed), *(f"warning: {text}" for text in result.skipped)]
    print(
        *map(printable, lines),
        *map(in_colour, rules.located(result.findings, stack_folder.declarations.place)),
        sep="\n",
    )
    return 1 if errors(result.findings) else 0
