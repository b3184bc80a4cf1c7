"""`slurm-components check`."""

import json
from argparse import Namespace
from dataclasses import asdict

from slurm_components.backends import check_stack
from slurm_components.findings import errors
from slurm_components.stackfile.stack import read_stack


def run(options: Namespace) -> int:
    findings = check_stack(read_stack(options.path))
    failed = len(errors(findings))
    if options.json:
        print(json.dumps([asdict(finding) for finding in findings], indent=2))
    else:
        counts = [
            f"{n} {kind}{'s' * (n != 1)}" for n, kind in ((failed, "error"), (len(findings) - failed, "warning")) if n
        ]
        print(*findings, f"{options.path}: {', '.join(counts) or 'no findings'}", sep="\n")
    return 1 if failed else 0
