"""`slurm-components init`."""

import json
import re
import shlex
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path

from slurm_components.cli import CommandError
from slurm_components.cli.schema import file_schema

_PROJECT = """\
name: "{name}"
description: Slurm on Kubernetes, one stack for each environment in stacks/
runtime: python
stackConfigDir: stacks
"""
_PROGRAM = '''\
"""Deploys the files in stacks/<stack>/."""

from pathlib import Path

import pulumi

import slurm_components as slurm

slurm.require_kubernetes_target()
cluster = slurm.load(Path("stacks", pulumi.get_stack()))
for name, value in cluster.outputs.items():
    pulumi.export(name, value)
'''
_FOR_EDITORS = "# yaml-language-server: $schema=../../schema.json\n"
_STACKS = {
    "base": """\
# What all environments share.
cluster:
  name: hpc
  operator: none # plain Kubernetes objects
  slurm_version: "26.05"

node_sets:
  cpu: {replicas: 2, cpus: 2, memory: 2Gi}

partitions:
  batch: {node_sets: [ALL], default: true, max_time: 24:00:00}
""",
    "dev": """\
# It fits on one small machine. Mappings merge with the base's, and null removes an entry.
extends: ../base

node_sets:
  cpu: {replicas: 1, cpus: null, memory: 1Gi, profile: unprivileged}
""",
    "prod": """\
extends: ../base

cluster:
  accounting: true

node_sets:
  cpu: {replicas: 4, cpus: 8, memory: 32Gi}
""",
}
_NEXT = """\
Wrote a Pulumi project. In {folder}, with this Python environment active, run:

  pulumi stack init dev
  pulumi up --config kubernetes:context=<a context of your kubeconfig>
  pulumi stack output first_job | sh"""


def _files(folder: Path) -> dict[str, str]:
    name = re.sub(r"[^\w.-]+", "-", folder.resolve().name, flags=re.ASCII).strip("-.")[:100] or "slurm"
    return {
        "Pulumi.yaml": _PROJECT.format(name=name),
        "__main__.py": _PROGRAM,
        "requirements.txt": f"slurm-components~={version('slurm-components')}\n",
        "schema.json": json.dumps(file_schema(), indent=2) + "\n",
        **{f"stacks/{stack}/cluster.yaml": _FOR_EDITORS + text for stack, text in _STACKS.items()},
    }


def run(options: Namespace) -> int:
    files = {options.folder / name: text for name, text in _files(options.folder).items()}
    try:
        if present := next((file for file in files if file.exists()), None):
            raise CommandError(f"{present} exists, so nothing was written. Name a new folder.", 2)
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            file.write_text(text, "utf-8")
    except OSError as error:
        raise CommandError(f"cannot write {error.filename}: {error.strerror}. Choose another folder.", 2) from None
    print(_NEXT.format(folder=shlex.quote(str(options.folder))))
    return 0
