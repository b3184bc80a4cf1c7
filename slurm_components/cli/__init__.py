"""The `slurm-components` command. Exit status: 0 fine, 1 findings of severity error, 2 wrong usage."""

import argparse
import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from slurm_components.findings import suggest

_PATH = "a stack folder, or one file (default: the folder of the selected stack)"
# The arguments that can tell each command what to read.
_SOURCES = {
    "check": ("paths",),
    "render": ("path",),
    "adopt": ("stack",),
    "rehearse": ("stack",),
    "status": ("stack", "context"),
    "restore": ("stack", "context"),
    "report": ("stack", "preview"),
}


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


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # it is slow to import

        print(parser.prog, version("slurm-components"))
        parser.exit()


def _parser(first_word: str = "-") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="slurm-components", description="Slurm on Kubernetes as typed code.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    init = command("init", "Write a Pulumi project with a base and two environments.")
    init.add_argument("folder", metavar="DIR", type=Path, help="a new or an empty folder")
    init.add_argument("--user", metavar="NAME", help="the cluster's first user (default: your name here)")
    init.add_argument("--ssh-key", metavar="FILE", type=_existing, help="their public key (default: yours, in ~/.ssh)")
    check = command("check", "List every mistake in some stacks, with its place and remedy.")
    check.add_argument("paths", metavar="PATH", nargs="*", type=_existing, help=_PATH)
    check.add_argument("--json", action="store_true", help="print the findings as JSON")
    render = command("render", "Print a stack's Kubernetes objects, without secret values.")
    render.add_argument("path", metavar="PATH", nargs="?", type=_existing, help=_PATH)
    render.add_argument("--stack", help="read this Pulumi stack's cluster, for the objects that depend on it")
    command("schema", "Print the JSON Schema of stack files, for editors.")
    command("explain", "Say what a rule finds, and how to silence it.").add_argument("rule", metavar="RULE")
    command("completion", "Print a shell's completion script.").add_argument("shell", choices=("bash", "zsh", "tcsh"))
    helm = command("import-helm", "Turn values files of Slinky's slurm chart into a stack folder.")
    helm.add_argument("values", metavar="VALUES", nargs="+", type=_existing, help="merged in order, as by helm -f")
    helm.add_argument("--chart-version", required=True, type=_chart_version, help="1.0, 1.1 or 1.2, or a full version")
    helm.add_argument("--out", required=True, metavar="DIR", type=Path, help="a folder without stack files")
    helm.add_argument("--release", default="slurm", help="the Helm release's name (default: slurm)")
    helm.add_argument("--namespace", default="slurm", help="its namespace (default: slurm)")
    helm.add_argument(
        "--slurm-conf", metavar="FILE", type=_existing, help="also take the partitions of this slurm.conf"
    )
    site = command("import-slurm-conf", "Turn the slurm.conf of a cluster outside Kubernetes into a stack folder.")
    site.add_argument(
        "file", metavar="FILE", type=_existing, help="what it includes, gres.conf and the like lie beside it"
    )
    site.add_argument("--out", required=True, metavar="DIR", type=Path, help="a folder without stack files")
    site.add_argument(
        "--sacctmgr-dump", metavar="FILE", type=_existing, help="also take the accounts, QOS and users in it"
    )

    adopt = command("adopt", "Write stack files for a running cluster, or for what was added to it from outside.")
    adopt.add_argument(
        "--namespace", default="slurm", help="where to look, if there is no stack file yet (default: slurm)"
    )
    adopt.add_argument("--controller", metavar="NAME", help="which Controller, if the namespace has several")
    status = command("status", "Say what is running, and why the rest is not.")
    status.add_argument("--fail-if-unhealthy", action="store_true", help="exit with 1 if something does not work")
    status.add_argument("--json", action="store_true", help="print JSON")
    restore = command("restore", "Put a backup in the place of a running cluster's queue and accounting database.")
    restore.add_argument("backup", metavar="BACKUP", help="latest, or a name such as 20300131-020000")
    extent = restore.add_mutually_exclusive_group()
    extent.add_argument("--only", choices=["database"], help="leave the queue alone, so that all jobs go on")
    extent.add_argument("--discard-jobs", action="store_true", help="give up the jobs that the cluster has now")
    restore.add_argument("--timeout", metavar="SECONDS", type=int, default=3600, help="for each step (default: 3600)")
    for live in (status, restore):
        live.add_argument("--context", help="use this context of your kubeconfig, and no Pulumi stack or file")
        live.add_argument("--namespace", help="use this namespace, and no file (default without files: slurm)")
        live.add_argument("--cluster", metavar="NAME", help="which cluster, if that namespace has several")
    rehearse = command("rehearse", "Start a stack's images and files in throwaway pods, as up does first.")
    for live in (adopt, status, restore, rehearse):
        live.add_argument("--stack", help="the Pulumi stack that names the Kubernetes cluster (default: the selected)")
        live.add_argument("path", metavar="PATH", nargs="?", type=Path, help="the stack folder (default: stacks/STACK)")

    report = command("report", "Say what a Pulumi preview will do to jobs, as Markdown for a pull request.")
    source = report.add_mutually_exclusive_group()
    source.add_argument("--stack", help="run the preview of this stack (default: the selected one)")
    source.add_argument(
        "--preview", metavar="FILE", type=_existing, help="read a saved 'pulumi preview --json --show-sames'"
    )
    report.add_argument("--refresh", action="store_true", help="with --stack, read the live objects first")
    report.add_argument("--rehearse", action="store_true", help="with --stack, also try new images and files in pods")
    report.add_argument("--json", action="store_true", help="print JSON")
    report.add_argument(
        "--fail-above",
        choices=("none", "policy", "reconfigure", "restart", "replace", "jobs-at-risk"),
        help="exit with 1 if the effect is greater than this, or unknown",
    )
    if first_word not in commands.choices and not first_word.startswith("-"):
        parser.error(f"there is no command {first_word!r}. {suggest(first_word, commands.choices)}")
    return parser


def _choose_stack(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Unless one of the command's arguments says what to read, take the stack that Pulumi has selected."""
    sources = _SOURCES.get(options.command, ())
    if sources and not any(getattr(options, name) for name in sources):
        from slurm_components.cli.selection import selected_stack

        if not (stack := getattr(options, "stack", None) or selected_stack()):
            argument = " or ".join(f"--{name}" for name in sources) if sources[0] == "stack" else "a PATH"
            parser.error(f"no Pulumi stack is selected here. Give {argument}, or run: pulumi stack select")
        folder = Path("stacks", stack.rpartition("/")[2])
        if sources[0] != "stack" and not folder.exists():
            parser.error(f"stack {stack!r} has no folder {folder}. Give a PATH.")
        if (path := getattr(options, "path", None)) and path.resolve() != folder.resolve():
            parser.error(f"{path} is not the folder of the selected stack {stack!r}. Give --stack too.")
        setattr(options, sources[0], {"stack": stack, "path": folder, "paths": [folder]}[sources[0]])


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    parser = _parser(*words[:1])
    options = parser.parse_args(words)
    _choose_stack(parser, options)
    gc.set_threshold(100_000)  # a short run makes many objects and little garbage
    atexit.register(gc.freeze)  # and Python would search them all for garbage as it exits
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
