"""`slurm-components completion`."""

from argparse import Namespace

import shtab

from slurm_components.cli import _parser


def run(options: Namespace) -> int:
    print(shtab.complete(_parser(), options.shell))
    return 0
