"""Named rules over a whole cluster: those that hold on every back end, and how any rule is run."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from slurm_components.findings import Finding, KeyPath, quoted, suggest
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.stack import LABEL, SECTIONS, Declared, Stack
from slurm_components.rules import live, static
from slurm_components.rules.rule import Rule
from slurm_components.rules.snapshot import Snapshot

COMMON_RULES = (*static.RULES, *live.RULES)

Locate = Callable[[KeyPath], str | None]


def malformed_names(declared: Declared) -> Iterator[Finding]:
    """Not a rule that can be suppressed, since names are written into Slurm's files."""
    groups = [((key,), declared.members(key), s.name_pattern, s.name_hint) for key, s in SECTIONS.items()]
    for path, given, pattern, hint in [(("cluster",), [declared.name], *LABEL), *groups]:
        for name in given:
            if not re.fullmatch(pattern, name, re.ASCII):
                where = (*path, "name" if path == ("cluster",) else name)
                yield Finding("invalid-name", "error", where, f"{quoted(name)} is not a valid name", f"Use {hint}.")


def _suppressions(stack: Stack) -> dict[KeyPath, list[str]]:
    found: dict[KeyPath, list[str]] = {("cluster",): stack.cluster.suppress}
    return found | {(key, name): args.suppress for key in SECTIONS for name, args in stack.members(key).items()}


def unknown_suppressions(stack: Stack, names: Collection[str]) -> Iterator[Finding]:
    otherwise = "Name one of docs/reference/rules.md. A malformed file, key or value cannot be suppressed."
    for path, given in _suppressions(stack).items():
        for name in given:
            if name not in names:
                problem, remedy = f"no rule is called {quoted(name)}", suggest(name, names, otherwise)
                yield Finding("invalid-value", "error", (*path, "suppress"), problem, remedy)


def run(rules: Iterable[Rule], stack: Stack, snapshot: Snapshot | None = None) -> list[Finding]:
    """The findings that the stack does not suppress: of live rules if there is a snapshot, else of static ones."""
    suppressed = _suppressions(stack)
    return [
        finding
        for rule in rules
        for finding in rule.findings(stack, snapshot)
        if (stack.existing and rule.binding)
        or rule.name not in (*stack.cluster.suppress, *suppressed.get(finding.path[:2], ()))
    ]


def located(findings: Iterable[Finding], locate: Locate) -> list[Finding]:
    return [replace(finding, place=locate(finding.path) or "") for finding in findings]


def operator_mismatch(cluster: ClusterArgs, installed: str | None) -> list[Finding]:
    if installed in (None, cluster.operator_version):
        return []
    problem = f"this is {cluster.operator_version or 'not set'}, but the operator being installed is {installed}"
    return [Finding("invalid-value", "error", ("cluster", "operator_version"), problem, "Give both one version.")]
