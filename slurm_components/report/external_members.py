"""The members that other stacks and portals have added, in the report of the cluster's own stack."""

from dataclasses import dataclass

from slurm_components.backends.shared.effects import NOTHING, Workers
from slurm_components.report import settings
from slurm_components.report.items import Change, Item
from slurm_components.report.preview import OutsideStep


@dataclass(frozen=True)
class ReportedMember:
    cluster: str
    kind: str
    name: str
    added_by: str


def present(steps: list[OutsideStep]) -> list[ReportedMember]:
    return [
        ReportedMember(step.cluster, step.kind, step.name, str(step.new.get("added_by"))) for step in steps if step.new
    ]


def _changes(step: OutsideStep) -> list[Change]:
    """Only an upgrade is this run's doing. The rest has happened already."""
    if not (upgrade := (step.new or {}).get("upgrade")):
        return [] if step.old == step.new else [Change("", None, None, *NOTHING)]
    count, old, new = int(upgrade.get("workers", 0)), upgrade.get("from_image"), step.shown.get("image")
    outcome = Workers(count, are_drained=True).go("replaced", count)
    if old != new:
        return [Change("image", settings.shown("image", old), settings.shown("image", new), *outcome)]
    return [Change("the cluster's mounts, hooks or files", None, None, *outcome)]


def items(steps: list[OutsideStep]) -> list[Item]:
    found = []
    for step in steps:
        action = "added" if not step.old else "changed" if step.new else "removed"
        if changes := _changes(step):
            found.append(Item(step.cluster, step.kind, step.name, action, changes, str(step.shown.get("added_by"))))
    return found
