"""Leaves out what `check` refuses, and says what the library adds."""

import re
from collections.abc import Iterator
from typing import Any

from slurm_components.backends import RULES
from slurm_components.findings import Finding, KeyPath, dotted, masked, quoted
from slurm_components.importers.site.draft import Draft
from slurm_components.importers.stack_text import findings_of, holder_of, suppress, tidy
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import parsing, partitions, profiles, slurm, syntax
from slurm_components.slurmconf.partition_defaults import completed
from slurm_components.stackfile.writing import stack_file

_ROUNDS = 20
_GUARDS_ACCESS = re.compile("(?i)(allow|deny)_?(accounts|groups|qos)|allocnodes|rootonly|reqresv|privatedata")
_WORKED_BEFORE = ("limits-out-of-order", "unknown-user")


def _named(fields: Json, *keys: str) -> Iterator[str]:
    for value in (fields.get(key) or [] for key in keys):
        yield from (name.lower() for name in (value.split(",") if isinstance(value, str) else value))


def declare_what_is_named(draft: Draft) -> None:
    """A partition that lost its `AllowQos` would be open to all."""
    wanted = {
        "qos": (("qos", "allow_qos", "deny_qos", "preempt"), "normal", {"deny_on_limit": False}),
        "accounts": (("allow_accounts", "deny_accounts"), "root", {}),
    }
    members = [
        ((key, name), fields) for key in ("partitions", "accounts", "qos") for name, fields in draft.stack[key].items()
    ]
    for section, (keys, built_in, empty) in wanted.items():
        for path, fields in members:
            for name in sorted(set(_named(fields, *keys)) - {"all", built_in, *draft.stack[section]}):
                draft.put((section, name), dict(empty), draft.place_of(path))
                problem = (
                    f"{dotted((section, name))} is declared without any limit or user, since only its name is known"
                )
                draft.changed(
                    draft.place_of(path),
                    problem,
                    "Fill it in from `sacctmgr show`, unless a file for --sacctmgr-dump has it.",
                )


def _without_culprit(value: Any, finding: Finding) -> tuple[str, str] | None:
    """One item of a list that the finding names, and the other items."""
    items = value.split(",") if isinstance(value, str) else []
    words = set(re.findall(r"\w+", finding.problem.replace(quoted(value), "").lower()))
    named = [item for item in items if item.partition("=")[0].rpartition("/")[2].lower() in words]
    return (named[0], ",".join(item for item in items if item != named[0])) if named and items[1:] else None


def _leave_out(finding: Finding, draft: Draft) -> None:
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
                _leave_out(finding, draft)
        if stack_file("", tidy(draft.stack)) == text:
            return


def report_additions(stack: Stack, given: parsing.Parsed, main: str, draft: Draft) -> None:
    """Whatever the library writes beyond the stack's own values."""
    rendered, added = parsing.parse(slurm.slurm_conf(stack), ()), []
    for key, (value, _) in rendered.settings.items():
        own = syntax.lookup(stack.cluster.slurm_conf, key)
        if key in given.settings and own not in (None, value):
            draft.changed(
                given.settings[key][1].place,
                f"{key} becomes {quoted(masked(value))}",
                "The library relies on what it adds.",
            )
        elif own is None and value.lower() != given.settings.get(key, [""])[0].lower():
            added.append(f"{key}={value}")
    added += [line.text for line in rendered.others if line.text.startswith("Prolog=")]
    of_cgroups = profiles.cgroup_settings(stack).items()
    added += [f"{key}={value} in cgroup.conf" for key, value in of_cgroups if key not in stack.cluster.cgroup_conf]
    draft.changed(
        main,
        f"the library sets {', '.join(added)}",
        "Those that its pods do not depend on can be changed in slurm_conf.",
    )
    for name, args in stack.partitions.items():
        own_settings = {*partitions.settings(args)}
        for _, key, value in sorted({*partitions.settings(completed(stack, args, stack.node_sets))} - own_settings):
            draft.changed(
                draft.place_of(("partitions", name)),
                f"the library gives {name!r} {key}={value}",
                "State your own value.",
            )
