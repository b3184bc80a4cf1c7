"""A report as a comment for GitHub. Whatever came from a stack stands in a code span or block."""

import re
from collections import Counter
from collections.abc import Iterable

from slurm_components.backends.shared.effects import Effect
from slurm_components.findings import printable
from slurm_components.report import Report
from slurm_components.report.access import AccessChange
from slurm_components.report.items import Change, Item
from slurm_components.report.layout import Layout

LIMIT = 60_000
"""In bytes. A comment holds 65,536 characters."""
_EDGES = 80
_ROWS = 40

_HEADINGS = {
    Effect.NONE: "no effect on jobs",
    Effect.POLICY: "what jobs and users may do changes",
    Effect.RECONFIGURE: "Slurm reconfigures",
    Effect.RESTART: "daemons restart",
    Effect.REPLACE: "workers are drained and replaced",
    Effect.JOBS_AT_RISK: "jobs at risk",
    Effect.UNKNOWN: "the effect is not fully known",
}
_COLOURS = {"added": "#2da44e", "changed": "#bf8700", "replaced": "#cf222e", "removed": "#cf222e"}


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(value: str | None) -> str:
    if not value:
        return ""
    text = printable(value[:200]).replace("|", "\\|")
    space = " " * ("`" in text)
    return f"{_fence(text, 1)}{space}{text}{space}{_fence(text, 1)}"


def _within(parts: Iterable[str], size: int, noun: str) -> tuple[str, str]:
    """As many whole parts as fit, and a line on the rest."""
    parts, kept = list(parts), []
    for part in parts:
        if (size := size - len(part.encode())) < 0:
            break
        kept.append(part)
    rest = f"\n{len(parts) - len(kept)} more {noun} do not fit here; `--json` has them all.\n"
    return "".join(kept), rest * (len(kept) < len(parts))


def _block(title: str, parts: list[str], size: int) -> str:
    text, rest = _within(parts, size, "entries")
    return f"\n### {title}\n\n{_fence(text, 3)}text\n{text}{_fence(text, 3)}\n{rest}" if parts else ""


def _rows(item: Item, several: bool) -> str:
    name = f"{item.kind} {code(f'{item.cluster}/{item.name}' if several else item.name)} {item.action}"
    name += f" (of {code(item.added_by)})" if item.added_by else ""
    changes = sorted(item.changes, key=lambda change: -change.effect)
    if len(changes) > _ROWS:
        changes[_ROWS - 1 :] = [
            Change(f"and {len(changes) - _ROWS + 1} more", None, None, Effect.NONE, changes[_ROWS - 1].detail, 0)
        ]
    cells = [(name * (not n), code(c.setting), code(c.old), code(c.new), c.detail) for n, c in enumerate(changes)]
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def _diagram(layout: Layout) -> str:
    edges = [
        (f"Partition {name}", f"NodeSet {member}") for name, members in layout.partitions.items() for member in members
    ]
    nodes = [*(f"Partition {name}" for name in layout.partitions), *(f"NodeSet {name}" for name in layout.replicas)]
    note = ""
    if max(len(edges), len(nodes)) > _EDGES:
        edges = [edge for edge in edges if layout.actions.keys() & edge][:_EDGES]
        nodes, note = [], "\nThe cluster is large, so this shows only some of what changes.\n"
    ids = {
        node: f"n{number}"
        for number, node in enumerate(dict.fromkeys([*nodes, *(end for edge in edges for end in edge)]))
    }
    lines = ["flowchart LR"]
    for node, key in ids.items():
        kind, name = node.split(" ", 1)
        label = re.sub(r"[^A-Za-z0-9.-]", lambda match: f"#{ord(match[0])};", name[:40])
        count = layout.replicas.get(name) if kind == "NodeSet" else None
        label += "".join(
            f", {part}"
            for part in (count is not None and f"{count} worker{'s' * (count != 1)}", layout.actions.get(node))
            if part
        )
        lines.append(f'  {key}(["{label}"])' if kind == "Partition" else f'  {key}["{label}"]')
    lines += [f"  {ids[partition]} --> {ids[member]}" for partition, member in edges]
    lines += [
        f"  style {key} stroke:{_COLOURS[layout.actions[node]]},stroke-width:3px"
        for node, key in ids.items()
        if node in layout.actions
    ]
    body = "\n".join(lines)
    return f"\n### Partitions and NodeSets of {code(layout.cluster)}\n\n```mermaid\n{body}\n```\n{note}" if ids else ""


def _access(change: AccessChange) -> str:
    sides = (f"{verb} {', '.join(each)}" for verb, each in (("gains", change.gains), ("loses", change.loses)) if each)
    return printable(f"{change.user} {'; '.join(sides)}"[:600]) + "\n"


def markdown(report: Report) -> str:
    heading = "the preview failed" if report.failed else _HEADINGS[report.effect]
    counts = Counter(f"{item.kind}s {item.action}" for item in report.items if item.kind in ("NodeSet", "Partition"))
    summary = [f"{what}: {count}." for what, count in sorted(counts.items())]
    if workers := sum(item.worst.workers for item in report.items):
        summary.append(f"Workers replaced or removed: {workers}.")
    if not report.items and not report.failed:
        summary.append("Nothing in Slurm changes.")
    if report.other_changes:
        summary.append(f"Other resources of the program that change, and are not judged here: {report.other_changes}.")
    findings = sorted(report.findings, key=lambda finding: finding.severity != "error")
    entries = [
        printable(f"{f.severity}: {f.text[:600]}{f' [{f.rule}]' * bool(f.rule)}")
        + f"\n    {printable(f.remedy[:600])}".rstrip()
        + "\n"
        for f in findings
    ]
    head = f"## Stack {code(report.stack) or 'preview'}: {heading}\n\n{' '.join(summary)}\n"
    head += _block("Findings", entries, LIMIT // 5)
    head += _block("Access", list(map(_access, report.access)), LIMIT // 8)
    head += _block("Unknown or skipped", [f"{printable(text[:400])}\n" for text in report.unknown], LIMIT // 12)
    head += _block("Passed the rehearsal", [f"{printable(text[:300])}\n" for text in report.rehearsed], LIMIT // 24)
    lines = (f"{each.kind} {each.name}: {each.added_by}  {each.settings}".rstrip() for each in report.outside_members)
    others = [f"{printable(line[:400])}\n" for line in lines]
    head += _block("Added by others", others, LIMIT // 12)
    tail = "".join(_within(map(_diagram, report.layouts), LIMIT // 3, "diagrams"))
    several = len({item.cluster for item in report.items}) > 1
    room = LIMIT - len((head + tail).encode()) - 300
    rows, rest = _within((_rows(item, several) for item in report.items), room, "changes, none with a greater effect,")
    table = f"\n### Changes\n\n| What | Setting | Before | After | Effect |\n|---|---|---|---|---|\n{rows}{rest}"
    return head + table * bool(report.items) + tail
