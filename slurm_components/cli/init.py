"""`slurm-components init`."""

import getpass
import json
import re
import shlex
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path

from slurm_components.cli import CommandError
from slurm_components.cli.schema import file_schema
from slurm_components.findings import quoted
from slurm_components.model import users
from slurm_components.model.text import UnreadableError, read_text
from slurm_components.rules.static.users import SYSTEM_GROUPS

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
  accounting: true
  mounts:
    home: {path: /home, size: 100Gi, mode: "0755"} # add the storage_class of a shared file system

login_sets:
  main: {}

node_sets:
  cpu: {replicas: 2, cpus: 2, memory: 2Gi}

partitions:
  batch: {node_sets: [ALL], default: true, max_time: 24:00:00}
""",
    "dev": """\
# It fits on one small machine. Mappings merge with the base's, and null removes an entry.
extends: ../base

cluster:
  mounts:
    home: {size: 10Gi, access_modes: ReadWriteOnce}

node_sets:
  cpu: {replicas: 1, cpus: null, memory: 1Gi, profile: unprivileged}
""",
    "prod": """\
extends: ../base

cluster:
  backup: true

login_sets:
  main: {replicas: 2} # `service: LoadBalancer` opens SSH to the outside

node_sets:
  cpu: {replicas: 4, cpus: 8, memory: 32Gi}
""",
}
_PEOPLE = """\
accounts:
  lab: {{}}

users:
  {name}:
    uid: 2001
    default_account: lab
    ssh_keys:{keys}
"""
_NEXT = """\
Wrote a Pulumi project. In {folder}, with this Python environment active, run:

  pulumi stack init dev
  pulumi up --config kubernetes:context=<a context of your kubeconfig>
  pulumi stack output first_job | sh"""


def _user(given: str | None) -> str:
    name = given or getpass.getuser().lower()
    if re.fullmatch(users.NAME, name) and name not in SYSTEM_GROUPS:
        return name
    if given:
        raise CommandError(f"{quoted(given)} cannot be a user. Use {users.NAME_HINT}, and no name of the system's.", 2)
    return "first-user"


def _keys(given: Path | None) -> list[str]:
    own = (Path.home() / ".ssh" / f"id_{kind}.pub" for kind in ("ed25519", "ecdsa", "rsa"))
    if not (file := given or next(filter(Path.exists, own), None)):
        return []
    try:
        users.fingerprints(text := read_text(file))
    except UnreadableError as error:
        raise CommandError(f"{error.problem}. {error.remedy}", 2) from None
    except ValueError as error:
        raise CommandError(f"{file}: {error}", 2) from None
    return users.key_lines(text)


def _people(options: Namespace) -> str:
    keys = "".join(f"\n      - {json.dumps(key, ensure_ascii=False)}" for key in _keys(options.ssh_key))
    return _PEOPLE.format(name=json.dumps(_user(options.user)), keys=keys or " [] # the line of their .pub file")


def _files(folder: Path, people: str) -> dict[str, str]:
    name = re.sub(r"[^\w.-]+", "-", folder.resolve().name, flags=re.ASCII).strip("-.")[:100] or "slurm"
    return {
        "Pulumi.yaml": _PROJECT.format(name=name),
        "__main__.py": _PROGRAM,
        **({} if (folder / ".gitignore").exists() else {".gitignore": ".pulumi/\n.venv/\n__pycache__/\n"}),
        "requirements.txt": f"slurm-components~={version('slurm-components')}\n",
        "schema.json": json.dumps(file_schema(), indent=2) + "\n",
        "stacks/base/people.yaml": _FOR_EDITORS + people,
        **{f"stacks/{stack}/cluster.yaml": _FOR_EDITORS + text for stack, text in _STACKS.items()},
    }


def run(options: Namespace) -> int:
    files = {options.folder / name: text for name, text in _files(options.folder, _people(options)).items()}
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
