"""`slurm-components import-helm`."""

from argparse import Namespace

from slurm_components.checks.shapes import slurm_name
from slurm_components.cli import CommandError, new_file
from slurm_components.files.declarations import stack_files
from slurm_components.findings import errors
from slurm_components.migration import configuration
from slurm_components.migration.chart import Chart
from slurm_components.migration.convert import convert
from slurm_components.migration.finishing import finish
from slurm_components.migration.notes import Notes
from slurm_components.migration.values import merge, read_values
from slurm_components.model.text import UnreadableError, read_text
from slurm_components.model.versions import SLINKY, series


def _operator_version(chart: str, notes: Notes) -> str:
    if series(chart) not in SLINKY:
        problem = f"the stack is for Slinky {SLINKY['1.1'].tested}, since the library does not support 1.0"
        notes.differs(
            ("cluster", "operator_version"),
            problem,
            "Upgrade the CRDs and the operator first. The keys keep their Secrets.",
        )
        return SLINKY["1.1"].tested
    return chart if chart != series(chart) else SLINKY[chart].tested


def run(options: Namespace) -> int:
    if options.out.is_dir() and (present := stack_files(options.out)):
        raise CommandError(f"{options.out} already holds {present[0].name}. Name a new folder with --out.", 2)
    notes = Notes()
    values = read_values(options.values, notes)
    if unreadable := errors(notes.findings):
        print(*unreadable, sep="\n")
        return 1
    chart = Chart(values, series(options.chart_version), options.release, options.namespace, notes)
    objects, lines = chart.objects(), ""
    if options.slurm_conf:
        try:
            node_sets = [slurm_name(item) for item in objects if item["kind"] == "NodeSet"]
            lines = configuration.site_partitions(read_text(options.slurm_conf), node_sets, notes)
        except UnreadableError as error:
            raise CommandError(f"{error.problem}. {error.remedy}") from None
    stack = convert(objects, _operator_version(options.chart_version, notes), notes, lines)
    stack = merge(stack, {"cluster": chart.cluster_fields()})
    text = finish(stack, f"Imported from values of Slinky's slurm chart {options.chart_version}.", notes)
    return new_file.write(options.out, "cluster.yaml", text, notes)
