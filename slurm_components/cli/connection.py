"""Finds a stack's folder and its Kubernetes cluster, as `pulumi --stack` would from the current folder."""

import subprocess
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slurm_components.backends import plan, site_of
from slurm_components.cli import CommandError
from slurm_components.deploy import survey
from slurm_components.deploy.snapshot import Survey
from slurm_components.kube.client import Kube, Target
from slurm_components.kube.errors import UnavailableError
from slurm_components.model.site import Site
from slurm_components.model.text import UnreadableError, read_text
from slurm_components.rules.snapshot import Run, Snapshot
from slurm_components.stackfile import document
from slurm_components.stackfile.stack import read_stack


def _mapping(file: Path) -> dict[str, Any]:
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


def _setting(options: Namespace, config: dict[str, Any], key: str) -> str | None:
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


def declared_and_live(options: Namespace) -> tuple[Site, Kube, Survey, Snapshot]:
    stack = read_stack(folder(options))
    if stack.declared is None or stack.findings:
        raise CommandError("\n".join(["the stack cannot be read:", *map(str, stack.findings)]))
    site = site_of(stack.declared)
    kube, objects = survey.connect(target(options), str(site.cluster.namespace), site), plan(site)
    found = survey.survey(kube, site, objects)
    survey.require_essentials(site, found)
    return site, kube, found, survey.take_snapshot(kube, site, objects, found, Run(short_name(options)))
