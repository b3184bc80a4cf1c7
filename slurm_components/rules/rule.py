"""A rule is a decorated function. Its name is the function's, and its docstring is its documentation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

from slurm_components.findings import Finding, KeyPath, Severity
from slurm_components.model.stack import Stack
from slurm_components.rules.snapshot import Snapshot


class Problem(NamedTuple):
    path: KeyPath
    problem: str
    remedy: str
    only_warning_since: str = ""
    """If not empty, why this is no error here."""


Problems = Iterator[Problem]
Test = Callable[[Stack], Problems]
LiveTest = Callable[[Stack, Snapshot], Problems]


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
    binding: bool = False
    """Whether it protects the cluster from a team, which therefore cannot suppress it."""

    def findings(self, stack: Stack, snapshot: Snapshot | None = None) -> Iterator[Finding]:
        """Of `live_test` if there is a snapshot, else of `test`."""
        found = (
            self.test and self.test(stack) if snapshot is None else self.live_test and self.live_test(stack, snapshot)
        )
        for path, problem, remedy, reason in found or ():
            if reason:
                yield Finding(self.name, "warning", path, problem, f"{remedy} This is only a warning, since {reason}.")
            else:
                yield Finding(self.name, self.severity, path, problem, remedy)


def _rule(function: Test | LiveTest, severity: Severity, **fields: Any) -> Rule:
    return Rule(function.__name__.replace("_", "-"), severity, " ".join((function.__doc__ or "").split()), **fields)


def fatal(test: Test) -> Rule:
    return _rule(test, "error", test=test, fatal=True, binding=True)


def error(test: Test) -> Rule:
    return _rule(test, "error", test=test)


def binding(test: Test) -> Rule:
    return _rule(test, "error", test=test, binding=True)


def live_binding(test: LiveTest) -> Rule:
    return _rule(test, "error", live_test=test, binding=True)


def warning(test: Test) -> Rule:
    return _rule(test, "warning", test=test)


def live_error(test: LiveTest) -> Rule:
    return _rule(test, "error", live_test=test)


def live_warning(test: LiveTest) -> Rule:
    return _rule(test, "warning", live_test=test)


def rules_in(*modules: ModuleType) -> tuple[Rule, ...]:
    return tuple(value for module in modules for value in vars(module).values() if isinstance(value, Rule))
