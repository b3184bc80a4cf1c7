"""`slurm-components import-slurm-conf`."""

from argparse import Namespace

from slurm_components.cli import CommandError, new_file
from slurm_components.findings import printable
from slurm_components.importers.notes import Notes
from slurm_components.importers.site.conversion import from_slurm_conf
from slurm_components.importers.site.files import SiteError


def run(options: Namespace) -> int:
    new_file.require_no_stack(options.out)
    notes, main = Notes(), options.file / "slurm.conf" if options.file.is_dir() else options.file
    try:
        text = from_slurm_conf(main, options.sacctmgr_dump, notes)
    except SiteError as error:
        raise CommandError(printable(str(error))) from None
    return new_file.write(options.out, "cluster.yaml", text, notes)
