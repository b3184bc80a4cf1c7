"""The registry of rules. A rule's name is its function's, and its docstring is its documentation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from slurm_components.checks.facts import Facts
from slurm_components.findings import Finding, KeyPath, Severity
from slurm_components.model.site import Site

Problem = tuple[KeyPath, str, str]
"""Where, what is wrong, and the remedy."""
Problems = Iterator[Problem]
Test = Callable[[Site], Problems]
LiveTest = Callable[[Site, Facts], Problems]


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    description: str
    test: Test | None = None
    live_test: LiveTest | None = None
    """Instead of `test`, for a rule that compares the stack with its Kubernetes cluster."""
    fatal: bool = False
    """Whether slurmctld would refuse to start."""

    def finding(self, problem: Problem) -> Finding:
        return Finding(self.name, self.severity, *problem)


RULES: dict[str, Rule] = {}


def _register(test: Test | LiveTest, severity: Severity, /, **fields: Any) -> None:
    name = test.__name__.replace("_", "-")
    RULES[name] = Rule(name, severity, " ".join((test.__doc__ or "").split()), **fields)


def fatal(test: Test) -> None:
    _register(test, "error", test=test, fatal=True)


def error(test: Test) -> None:
    _register(test, "error", test=test)


def warning(test: Test) -> None:
    _register(test, "warning", test=test)


def live_error(test: LiveTest) -> None:
    _register(test, "error", live_test=test)


def live_warning(test: LiveTest) -> None:
    _register(test, "warning", live_test=test)
