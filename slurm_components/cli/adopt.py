"""`slurm-components adopt`. It only reads the cluster; the next `pulumi up` takes the objects over."""

from argparse import Namespace
from itertools import count
from pathlib import Path

from slurm_components.cli import CommandError, connection, new_file
from slurm_components.importers.live_objects import SKIPPED, AdoptionError, from_additions, from_running_cluster
from slurm_components.importers.notes import Notes
from slurm_components.stackfile.declarations import stack_files


def _free_name(folder: Path) -> str:
    names = (f"adopted{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
    return next(name for name in names if not (folder / name).exists())


def _new_text(options: Namespace, present: list[Path], notes: Notes) -> str | None:
    try:
        if not present:
            return from_running_cluster(connection.target(options), options.namespace, options.controller, notes)
        live = connection.inspect(options, keeps_lines=False)
        if live.stack.existing:
            raise CommandError(
                "only the cluster's own stack can adopt. Declare a NodeSet with 'adopt: true' instead.", 2
            )
        return from_additions(live.stack, live.snapshot, live.found.objects, present, notes)
    except AdoptionError as error:
        raise CommandError(str(error)) from None


def run(options: Namespace) -> int:
    folder, notes = connection.folder(options), Notes()
    present = stack_files(folder) if folder.is_dir() else []
    with connection.reachable():
        text = _new_text(options, present, notes)
    if text is None:
        print(*notes.findings, "There is nothing to write: no new NodeSet, login set, partition or setting.", sep="\n")
        return int(any(finding.rule != SKIPPED for finding in notes.findings))
    status = new_file.write(folder, _free_name(folder) if present else "cluster.yaml", text, notes)
    print(f"Review it, then run: pulumi preview --stack {options.stack} --diff")
    return status
