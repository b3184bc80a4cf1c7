"""A stack file from values files of Slinky's chart."""

from pathlib import Path

from slurm_components.backends.slinky.reading import slurm_name
from slurm_components.findings import errors
from slurm_components.importers import RELEASES, configuration
from slurm_components.importers.chart import Chart
from slurm_components.importers.convert import convert
from slurm_components.importers.notes import Notes
from slurm_components.importers.stack_text import finish
from slurm_components.importers.values import read_values
from slurm_components.model.plain_data import merge, replacing
from slurm_components.model.versions import series
from slurm_components.slurmconf.parsing import Line


def _operator_version(chart: str, notes: Notes) -> str:
    if series(chart) not in RELEASES:
        problem = f"the stack is for Slinky {RELEASES['1.1'].tested}, since the library does not support 1.0"
        notes.differs(
            ("cluster", "operator_version"),
            problem,
            "Upgrade the CRDs and the operator first. The keys keep their Secrets.",
        )
        return RELEASES["1.1"].tested
    return chart if chart != series(chart) else RELEASES[chart].tested


def from_helm_values(
    files: list[Path], chart_version: str, release: str, namespace: str, slurm_conf: list[Line] | None, notes: Notes
) -> str | None:
    """None if a file cannot be read, of which `notes` then tell."""
    values = read_values(files, notes)
    if errors(notes.findings):
        return None
    chart = Chart(values, series(chart_version), release, namespace, notes)
    objects, lines = chart.objects(), ""
    if slurm_conf is not None:
        node_sets = [slurm_name(item) for item in objects if item["kind"] == "NodeSet"]
        lines = configuration.site_partitions(slurm_conf, node_sets, notes)
    stack = convert(objects, _operator_version(chart_version, notes), notes, lines)
    stack = merge(stack, {"cluster": chart.cluster_fields()}, replacing)
    return finish(stack, f"Imported from values of Slinky's slurm chart {chart_version}.", notes)
