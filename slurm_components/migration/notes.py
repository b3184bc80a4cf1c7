"""What a conversion has to tell its user."""

from dataclasses import dataclass, field
from typing import Any

from slurm_components.findings import Finding, KeyPath

Json = dict[str, Any]


@dataclass
class Notes:
    findings: list[Finding] = field(default_factory=list)

    def add(self, rule: str, path: KeyPath, problem: str, remedy: str, place: str = "") -> None:
        finding = Finding(rule, "warning", path, problem, remedy, place)
        if finding not in self.findings:
            self.findings.append(finding)

    def differs(self, path: KeyPath, problem: str, remedy: str = "Check that this suits you.") -> None:
        self.add("differs", path, problem, remedy)


def pruned(value: Any) -> Any:
    """A deep copy without empty entries. `emptyDir: {}` and its like mean something, and stay."""
    if isinstance(value, list):
        return [pruned(item) for item in value if item is not None]
    if not isinstance(value, dict):
        return value
    items = {key: pruned(item) for key, item in value.items()}
    meaningful = ("emptyDir", "labelSelector", "namespaceSelector")
    return {k: v for k, v in items.items() if v not in (None, "", [], {}) or (k in meaningful and v == {})}
