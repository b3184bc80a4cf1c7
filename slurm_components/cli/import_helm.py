"""`slurm-components import-helm`."""

from argparse import Namespace

from slurm_components.cli import CommandError, new_file
from slurm_components.findings import errors, printable
from slurm_components.importers.helm import from_helm_values
from slurm_components.importers.notes import Notes
from slurm_components.importers.site import files


def run(options: Namespace) -> int:
    new_file.require_no_stack(options.out)
    try:
        slurm_conf = files.read(options.slurm_conf) if options.slurm_conf else None
    except files.SiteError as error:
        raise CommandError(printable(str(error))) from None
    notes = Notes()
    text = from_helm_values(
        options.values, options.chart_version, options.release, options.namespace, slurm_conf, notes
    )
    if text is None:
        print(*errors(notes.findings), sep="\n")
        return 1
    return new_file.write(options.out, "cluster.yaml", text, notes)
