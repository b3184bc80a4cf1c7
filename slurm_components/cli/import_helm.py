"""`slurm-components import-helm`."""

from argparse import Namespace

from slurm_components.cli import CommandError, new_file
from slurm_components.findings import errors
from slurm_components.importers.helm import from_helm_values
from slurm_components.importers.notes import Notes
from slurm_components.model.text import UnreadableError, read_text
from slurm_components.stackfile.declarations import stack_files


def run(options: Namespace) -> int:
    if options.out.is_dir() and (present := stack_files(options.out)):
        raise CommandError(f"{options.out} already holds {present[0].name}. Name a new folder with --out.", 2)
    try:
        slurm_conf = read_text(options.slurm_conf) if options.slurm_conf else None
    except UnreadableError as error:
        raise CommandError(f"{error.problem}. {error.remedy}") from None
    notes = Notes()
    text = from_helm_values(
        options.values, options.chart_version, options.release, options.namespace, slurm_conf, notes
    )
    if text is None:
        print(*errors(notes.findings), sep="\n")
        return 1
    return new_file.write(options.out, "cluster.yaml", text, notes)
