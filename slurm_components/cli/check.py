"""`slurm-components check`."""

import json
from argparse import Namespace
from dataclasses import asdict

from slurm_components.backends import check_folder
from slurm_components.cli.colour import in_colour
from slurm_components.findings import Finding, errors
from slurm_components.stackfile.folder import read_folder


def _summary(findings: list[Finding]) -> str:
    failed = len(errors(findings))
    counts = {"error": failed, "warning": len(findings) - failed}
    return ", ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items() if count) or "no findings"


def run(options: Namespace) -> int:
    by_path = {path: check_folder(read_folder(path)) for path in options.paths}
    # Environments that share a base share its mistakes.
    findings = list(dict.fromkeys(finding for found in by_path.values() for finding in found))
    if options.json:
        print(json.dumps([asdict(finding) for finding in findings], indent=2))
    else:
        print(*map(in_colour, findings), *(f"{path}: {_summary(found)}" for path, found in by_path.items()), sep="\n")
    return 1 if errors(findings) else 0
