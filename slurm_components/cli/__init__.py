"""The `slurm-components` command. Exit status: 0 fine, 1 findings of severity error, 2 wrong usage."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no file or folder {text!r}")
    return Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="slurm-components", description="Slurm on Kubernetes as typed code.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, reads_stack: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        if reads_stack:
            added.add_argument("path", metavar="PATH", type=_existing, help="a stack folder, or one file")
        return added

    check = command("check", "List every mistake in a stack, with its place and remedy.", reads_stack=True)
    check.add_argument("--json", action="store_true", help="print the findings as JSON")
    command("render", "Print a stack's Kubernetes objects, without secret values.", reads_stack=True)
    command("schema", "Print the JSON Schema of stack files, for editors.")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    # Each command imports only what it needs.
    command = import_module(f"{__name__}.{options.command.replace('-', '_')}")
    try:
        status = int(command.run(options))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
