"""Named rules over a whole cluster."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from slurm_components.checks import (  # noqa: F401 (importing them registers their rules)
    accounting,
    changes,
    contents,
    machines,
    names,
    node_sets,
    outside,
    partitions,
    platform,
    settings,
    soperator,
    storage,
    versions,
)
from slurm_components.checks.facts import Facts
from slurm_components.checks.rule import RULES
from slurm_components.files.stack import Stack
from slurm_components.findings import Finding, KeyPath, errors, quoted, suggest
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.site import LABEL, SECTIONS, Site

__all__ = [
    "RULES",
    "Locate",
    "check",
    "check_live",
    "check_stack",
    "located",
    "malformed_names",
    "operator_mismatch",
]

Locate = Callable[[KeyPath], str | None]


def malformed_names(site: Site) -> Iterator[Finding]:
    """Not a rule that can be suppressed, since names are written into Slurm's files."""
    groups = [((key,), site.members(key), s.name_pattern, s.name_hint) for key, s in SECTIONS.items()]
    for path, given, pattern, hint in [(("cluster",), [site.name], *LABEL), *groups]:
        for name in given:
            if not re.fullmatch(pattern, name, re.ASCII):
                where = (*path, "name" if path == ("cluster",) else name)
                yield Finding("invalid-name", "error", where, f"{quoted(name)} is not a valid name", f"Use {hint}.")


def _suppressions(site: Site) -> dict[KeyPath, list[str]]:
    found: dict[KeyPath, list[str]] = {("cluster",): site.cluster.suppress}
    return found | {(key, name): args.suppress for key in SECTIONS for name, args in site.members(key).items()}


def _unsuppressed(site: Site, findings: Iterable[Finding]) -> list[Finding]:
    suppressed = _suppressions(site)
    return [f for f in findings if f.rule not in (*site.cluster.suppress, *suppressed.get(f.path[:2], ()))]


def located(findings: Iterable[Finding], locate: Locate) -> list[Finding]:
    return [replace(finding, place=locate(finding.path) or "") for finding in findings]


def check(site: Site) -> list[Finding]:
    """Every finding of the rules that need no cluster, less those that the stack suppresses."""
    found = [finding for rule in RULES.values() for finding in rule.findings(site)]
    remedy = "Name a rule from docs/rules.md. A malformed file, key or value cannot be suppressed."
    unknown = [
        Finding(
            "invalid-value",
            "error",
            (*path, "suppress"),
            f"no rule is called {quoted(name)}",
            suggest(name, RULES, remedy),
        )
        for path, given in _suppressions(site).items()
        for name in given
        if name not in RULES
    ]
    return [*malformed_names(site), *unknown, *_unsuppressed(site, found)]


def check_live(site: Site, facts: Facts, only: str | None = None) -> list[Finding]:
    """The same for the rules that compare the stack with its Kubernetes cluster."""
    rules = [RULES[only]] if only else list(RULES.values())
    found = [finding for rule in rules for finding in rule.findings(site, facts)]
    return _unsuppressed(site, found)


def operator_mismatch(cluster: ClusterArgs, installed: str | None) -> list[Finding]:
    if installed in (None, cluster.operator_version):
        return []
    problem = f"this is {cluster.operator_version}, but the operator being installed is {installed}"
    return [Finding("invalid-value", "error", ("cluster", "operator_version"), problem, "Give both one version.")]


def check_stack(stack: Stack) -> list[Finding]:
    """What is wrong with a stack's files and with the cluster that they declare, in order of place."""
    found = list(stack.findings)
    # With a file unread, whatever it declares would be reported missing.
    if stack.site and stack.declarations.complete:
        ruled = check(stack.site) + operator_mismatch(
            stack.site.cluster, stack.operator.version if stack.operator else None
        )
        # A member that lost a malformed field may deserve no warning once that is mended.
        ruled = errors(ruled) if found else ruled
        found += located(ruled, stack.declarations.place)
    return sorted(found, key=lambda finding: [part.zfill(9) for part in finding.place.split(":")])
