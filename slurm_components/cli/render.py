"""`slurm-components render`."""

import sys
from argparse import Namespace

from slurm_components.backends import check_folder, plan, stack_of
from slurm_components.backends.shared import sharing
from slurm_components.backends.shared.objects import Object
from slurm_components.findings import errors
from slurm_components.model.stack import Stack
from slurm_components.model.teams import Team
from slurm_components.slurmconf import passwords
from slurm_components.stackfile.folder import read_folder
from slurm_components.stackfile.writing import to_yaml


def _objects(stack: Stack, options: Namespace) -> list[Object]:
    if options.stack:
        from slurm_components.cli import connection  # it imports the client, which is slow

        with connection.reachable():
            return connection.inspect(options, options.path).objects
    if not stack.existing:
        return plan(stack)
    print("note: the workers take their settings from the cluster. To render them too, add --stack", file=sys.stderr)
    return [sharing.declaration(stack, Team("new", "", stack.node_sets, stack.partitions), stack)]


def run(options: Namespace) -> int:
    stack_folder = read_folder(options.path)
    findings = check_folder(stack_folder)
    for finding in findings:
        print(finding, file=sys.stderr)
    if stack_folder.declared is None or errors(findings):
        return 1
    if stack_folder.installation:
        print("note: the charts of install_operator are not rendered here", file=sys.stderr)
    for item in _objects(stack_of(stack_folder.declared), options):
        note = f"# The value of {item.secret.key} is left out.\n" if item.secret else ""
        sys.stdout.write(f"---\n{note}{to_yaml(passwords.hidden(item.manifest, passwords.without_passwords))}")
    return 0
