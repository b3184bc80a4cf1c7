"""The registry of rules. A rule's name is its function's, and its docstring is its documentation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from slurm_components.checks.facts import Facts
from slurm_components.findings import Finding, KeyPath, Severity
from slurm_components.model.site import Site

Problem = tuple[KeyPath, str, str] | tuple[KeyPath, str, str, str]
"""Where, what is wrong, and the remedy. A fourth part, unless empty, says why an error is only a warning here."""
Problems = Iterator[Problem]
Test = Callable[[Site], Problems]
LiveTest = Callable[[Site, Facts], Problems]
T = TypeVar("T", Test, LiveTest)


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
    operator: str | None = None
    """The only operator that it concerns."""

    def findings(self, site: Site, facts: Facts | None = None) -> Iterator[Finding]:
        """Of `live_test` if there are facts, else of `test`."""
        if self.operator not in (None, site.cluster.operator):
            return
        found = self.test and self.test(site) if facts is None else self.live_test and self.live_test(site, facts)
        for path, problem, remedy, *rest in found or ():
            if excuse := "".join(rest):
                yield Finding(self.name, "warning", path, problem, f"{remedy} This is only a warning, since {excuse}.")
            else:
                yield Finding(self.name, self.severity, path, problem, remedy)


RULES: dict[str, Rule] = {}


def _register(test: Test | LiveTest, severity: Severity, /, **fields: Any) -> None:
    name = test.__name__.replace("_", "-")
    RULES[name] = Rule(
        name, severity, " ".join((test.__doc__ or "").split()), operator=vars(test).get("operator"), **fields
    )


def only(operator: str) -> Callable[[T], T]:
    def mark(test: T) -> T:
        vars(test)["operator"] = operator
        return test

    return mark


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
