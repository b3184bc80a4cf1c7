"""The members that other stacks and portals have added, in the report of the cluster's own stack."""

from collections.abc import Iterator
from dataclasses import dataclass

from slurm_components.backends.shared.effects import Workers
from slurm_components.report import settings
from slurm_components.report.items import Change, Item
from slurm_components.report.preview import OutsideStep


@dataclass(frozen=True)
class ReportedMember:
    cluster: str
    kind: str
    name: str
    added_by: str
    settings: str
    """Of a partition."""


def present(steps: list[OutsideStep]) -> list[ReportedMember]:
    return [
        ReportedMember(step.cluster, step.kind, step.name, str(new.get("added_by")), str(new.get("settings", "")))
        for step in steps
        if (new := step.new)
    ]


def items(steps: list[OutsideStep]) -> Iterator[Item]:
    """Only an upgrade is this run's doing. That a member has come or gone has happened already."""
    for step in steps:
        if upgrade := (step.new or {}).get("upgrade"):
            count, old, new = int(upgrade.get("workers", 0)), upgrade.get("from_image"), step.shown.get("image")
            row = ("image", settings.shown("image", old), settings.shown("image", new))
            row = row if old != new else ("the cluster's mounts, hooks or files", None, None)
            change = Change(*row, *Workers(count, are_drained=True).go("replaced", count))
            yield Item(step.cluster, step.kind, step.name, "changed", [change], str(step.shown.get("added_by")))
