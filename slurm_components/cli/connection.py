"""Finds a stack's folder and its Kubernetes cluster, as `pulumi --stack` would from the current folder."""

import subprocess
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slurm_components.backends import plan, stack_of
from slurm_components.backends.shared import sharing
from slurm_components.cli import CommandError
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.target import Target
from slurm_components.live.discovery import inspect_live
from slurm_components.live.inspection import Inspection, inspect_joined, inspect_own
from slurm_components.model.plain_data import Json
from slurm_components.model.text import UnreadableError, read_text
from slurm_components.rules.snapshot import Run
from slurm_components.stackfile import document
from slurm_components.stackfile.folder import read_folder


def _mapping(file: Path) -> Json:
    try:
        return next((top for top in document.parse(read_text(file))[0] if isinstance(top, dict)), {})
    except UnreadableError as error:
        raise CommandError(
            f"{file}: {error.problem}. Run this in the Pulumi project's folder, and check --stack.", 2
        ) from None


def short_name(options: Namespace) -> str:
    return str(options.stack).rpartition("/")[2]


def folder(options: Namespace) -> Path:
    return options.path or Path("stacks", short_name(options))


def _setting(options: Namespace, config: Json, key: str) -> str | None:
    value = config.get(f"kubernetes:{key}")
    if not isinstance(value, dict):
        return value
    try:  # only Pulumi can decrypt it
        command = ["pulumi", "config", "get", f"--stack={options.stack}", f"kubernetes:{key}"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        raise CommandError(
            f"kubernetes:{key} is encrypted, and 'pulumi config get' failed. Log in to Pulumi first."
        ) from None


def target(options: Namespace) -> Target:
    file = Path(_mapping(Path("Pulumi.yaml")).get("stackConfigDir") or ".", f"Pulumi.{short_name(options)}.yaml")
    config = _mapping(file).get("config") or {}
    found = Target(*(_setting(options, config, key) for key in ("kubeconfig", "context", "cluster")))
    if not found.kubeconfig and not found.context:
        raise CommandError(
            f"{file} names no cluster. Run: pulumi config set --stack {options.stack} kubernetes:context <name>", 2
        )
    return found


@contextmanager
def reachable() -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        raise CommandError(str(error)) from None


def inspect(options: Namespace, path: Path | None = None, keeps_lines: bool = True) -> Inspection:
    """With `keeps_lines`, the lines that portals have added count as the stack's, as they do for `up`."""
    stack_folder = read_folder(path or folder(options))
    if stack_folder.declared is None or stack_folder.findings:
        raise CommandError("\n".join(["the stack cannot be read:", *map(str, stack_folder.findings)]))
    stack, run = stack_of(stack_folder.declared), Run(short_name(options))
    namespace = str(stack.cluster.namespace)
    if stack.existing:
        return inspect_joined(target(options), namespace, stack, run, None)
    published = str(sharing.published(stack)) if keeps_lines and stack.conventions.is_configless else None
    return inspect_own(target(options), namespace, stack, plan(stack), run, published)


def running_cluster(options: Namespace) -> tuple[Target, Inspection]:
    """With the stack's files, unless the options name the cluster or there are none."""
    found = Target(context=options.context) if options.context else target(options)
    is_live_only = options.context or options.namespace or options.cluster
    if not is_live_only and (options.path or folder(options).exists()):
        return found, inspect(options)
    return found, inspect_live(found, options.namespace or "slurm", options.cluster)
