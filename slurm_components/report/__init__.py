"""What a Pulumi preview will do to a cluster's jobs."""

from dataclasses import dataclass

from slurm_components.backends.shared.effects import Effect
from slurm_components.report import access, declarations, external_members, impact
from slurm_components.report.items import Item
from slurm_components.report.layout import Layout, layouts
from slurm_components.report.preview import Message, Preview

_OF_JOBS = ("change-loses-jobs", "interrupts-jobs", "jobs-cannot-start")


@dataclass(frozen=True)
class Report:
    stack: str
    effect: Effect
    """The greatest."""
    failed: bool
    items: list[Item]
    """The greatest effect first."""
    unknown: list[str]
    findings: list[Message]
    layouts: list[Layout]
    other_changes: int
    """Resources of the program that are not the library's."""
    outside_members: list[external_members.ReportedMember]
    rehearsed: list[str]
    """The pods whose new images and files passed, with `--rehearse`."""
    access: list[access.AccessChange]


def report(preview: Preview) -> Report:
    # The stack writes a portal's lines again, which is no change to that partition.
    others = {(step.cluster, step.kind, step.name) for step in preview.outside if step.kind == "Partition"}
    recorded = {cluster for cluster, (old, _) in preview.declared.items() if old is not None}
    steps = [
        step for step in preview.steps if step.cluster not in recorded or step.purpose not in declarations.PURPOSES
    ]
    items = [item for item in impact.items(steps) if (item.cluster, item.kind, item.name) not in others]
    items = declarations.added_to(preview, items)
    items += external_members.items(preview.outside)
    items.sort(key=lambda item: (-item.effect, item.cluster, item.kind, item.name))
    unknown = [
        *(
            f"{item.kind} {item.name}: {c.setting}"
            for item in items
            for c in item.changes
            if c.effect == Effect.UNKNOWN
        ),
        *preview.skipped,
        *["The preview failed, so the changes below may be incomplete."] * preview.failed,
    ]
    effects = [
        *(item.effect for item in items),
        *(Effect.JOBS_AT_RISK for finding in preview.findings if finding.rule in _OF_JOBS),
        Effect.UNKNOWN if unknown else Effect.NONE,
    ]
    drawn = layouts(preview, items)
    return Report(
        preview.stack,
        max(effects),
        preview.failed,
        items,
        unknown,
        preview.findings,
        drawn,
        preview.others,
        external_members.present(preview.outside),
        preview.rehearsed,
        list(access.changes(preview)),
    )
