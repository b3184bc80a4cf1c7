"""Leaves out what `check` refuses."""

import re
from typing import Any

from slurm_components.backends import RULES
from slurm_components.findings import Finding, KeyPath, dotted, masked, quoted
from slurm_components.importers.site.draft import Draft
from slurm_components.importers.stack_text import findings_of, holder_of, suppress, tidy
from slurm_components.stackfile.writing import stack_file

_ROUNDS = 20
_GUARDS_ACCESS = re.compile("(?i)(allow|deny)_?(accounts|groups|qos)|allocnodes|rootonly|reqresv|privatedata")
_WORKED_BEFORE = ("limits-out-of-order", "unknown-user")


def _without_culprit(value: Any, finding: Finding) -> tuple[str, str] | None:
    """One item of a list that the finding names, and the other items."""
    items = value.split(",") if isinstance(value, str) else []
    problem = finding.problem.replace(quoted(value), "")
    words = set(re.findall(r"\w+", problem.lower()))
    named = [item for item in items if quoted(item.partition("=")[0]) in problem]
    named += [item for item in items if re.split("[=:]", item)[0].rpartition("/")[2].lower() in words]
    return (named[0], ",".join(item for item in items if item != named[0])) if named and items[1:] else None


def _remove_refused(finding: Finding, draft: Draft) -> None:
    if (
        len(finding.path) < 2
        or finding.path == ("cluster", "slurm_conf")
        or not (found := holder_of(draft.stack, finding.path))
    ):
        return
    holder, key = found
    item, holder[key] = _without_culprit(holder[key], finding) or ("", None)
    what = f"{quoted(masked(item))} of " * bool(item) + dotted(finding.path)
    draft.notes.add(
        "left-out", (), f"{what} is left out: {finding.problem}", finding.remedy, draft.place_of(finding.path)
    )


def settle(draft: Draft) -> None:
    """What limits access is never left out. If that cannot be mended, it stays as an error."""
    for _ in range(_ROUNDS):
        draft.stack = tidy(draft.stack)
        text = stack_file("", draft.stack)
        found = (each for each in findings_of(text) if each.severity == "error" or each.rule == "ineffective-setting")
        by_path: dict[KeyPath, Finding] = {finding.path: finding for finding in found}
        for path, finding in by_path.items():
            guards_access = finding.severity == "error" and any(_GUARDS_ACCESS.fullmatch(str(key)) for key in path[2:])
            if finding.rule in _WORKED_BEFORE or (
                guards_access and finding.rule in RULES and not RULES[finding.rule].fatal
            ):
                suppress(draft.stack, finding, draft.notes, draft.place_of(path))
            elif not guards_access:
                _remove_refused(finding, draft)
        if stack_file("", tidy(draft.stack)) == text:
            return
