"""The `slurm-components` command. Exit status: 0 fine, 1 findings of severity error, 2 wrong usage."""

import argparse
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path


class CommandError(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"there is no file or folder {text!r}")
    return Path(text)


def _chart_version(text: str) -> str:
    if not re.fullmatch(r"v?1\.[012](\.\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a version of chart 1.0, 1.1 or 1.2")
    return text.removeprefix("v")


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
    render = command("render", "Print a stack's Kubernetes objects, without secret values.", reads_stack=True)
    render.add_argument("--stack", help="read this Pulumi stack's cluster, for the objects that depend on it")
    command("schema", "Print the JSON Schema of stack files, for editors.")
    helm = command("import-helm", "Turn values files of Slinky's slurm chart into a stack folder.")
    helm.add_argument("values", metavar="VALUES", nargs="+", type=_existing, help="merged in order, as by helm -f")
    helm.add_argument("--chart-version", required=True, type=_chart_version, help="1.0, 1.1 or 1.2, or a full version")
    helm.add_argument("--out", required=True, metavar="DIR", type=Path, help="a folder without stack files")
    helm.add_argument("--release", default="slurm", help="the Helm release's name (default: slurm)")
    helm.add_argument("--namespace", default="slurm", help="its namespace (default: slurm)")
    helm.add_argument(
        "--slurm-conf", metavar="FILE", type=_existing, help="also take the partitions of this slurm.conf"
    )

    adopt = command("adopt", "Write stack files for a running cluster, or for what was added to it from outside.")
    adopt.add_argument(
        "--namespace", default="slurm", help="where to look, if there is no stack file yet (default: slurm)"
    )
    adopt.add_argument("--controller", metavar="NAME", help="which Controller, if the namespace has several")
    status = command("status", "Compare what a stack declares with what is running.")
    status.add_argument("--json", action="store_true", help="print JSON")
    rehearse = command("rehearse", "Start a stack's images and files in throwaway pods, as up does first.")
    for live in (adopt, status, rehearse):
        live.add_argument(
            "--stack", required=True, help="the Pulumi stack, whose configuration names the Kubernetes cluster"
        )
        live.add_argument("path", metavar="PATH", nargs="?", type=Path, help="the stack folder (default: stacks/STACK)")

    report = command("report", "Say what a Pulumi preview will do to jobs, as Markdown for a pull request.")
    source = report.add_mutually_exclusive_group(required=True)
    source.add_argument("--stack", help="run the preview of this stack, from the Pulumi project's folder")
    source.add_argument(
        "--preview", metavar="FILE", type=_existing, help="read a saved 'pulumi preview --json --show-sames'"
    )
    report.add_argument("--refresh", action="store_true", help="with --stack, read the live objects first")
    report.add_argument("--rehearse", action="store_true", help="with --stack, also try new images and files in pods")
    report.add_argument("--json", action="store_true", help="print JSON")
    report.add_argument(
        "--fail-above",
        choices=("none", "reconfigure", "restart", "replace", "jobs-at-risk"),
        help="exit with 1 if the effect is greater than this, or unknown",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    gc.set_threshold(100_000)  # a short run makes many objects and little garbage
    # Each command imports only what it needs.
    command = import_module(f"{__name__}.{options.command.replace('-', '_')}")
    try:
        status = int(command.run(options))
        sys.stdout.flush()
    except CommandError as error:
        print(f"slurm-components {options.command}: {error}", file=sys.stderr)
        return error.status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
