"""`slurm-components render`."""

import sys
from argparse import Namespace

from slurm_components.backends import check_stack, plan, site_of
from slurm_components.findings import errors
from slurm_components.stackfile.stack import read_stack
from slurm_components.stackfile.writing import to_yaml


def run(options: Namespace) -> int:
    stack = read_stack(options.path)
    findings = check_stack(stack)
    for finding in findings:
        print(finding, file=sys.stderr)
    if stack.declared is None or errors(findings):
        return 1
    if stack.installation:
        print("note: the charts of install_operator are not rendered here", file=sys.stderr)
    for item in plan(site_of(stack.declared)):
        note = f"# The value of {item.secret.key} is left out.\n" if item.secret else ""
        sys.stdout.write(f"---\n{note}{to_yaml(item.manifest)}")
    return 0
