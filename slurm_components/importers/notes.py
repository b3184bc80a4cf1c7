"""What a conversion has to tell its user."""

import copy
from dataclasses import dataclass, field
from typing import Any

from slurm_components.findings import Finding, KeyPath


@dataclass
class Notes:
    _found: dict[Finding, None] = field(default_factory=dict)

    @property
    def findings(self) -> list[Finding]:
        return list(self._found)

    def keep(self, finding: Finding) -> None:
        self._found[finding] = None

    def add(self, rule: str, path: KeyPath, problem: str, remedy: str, place: str = "") -> None:
        self.keep(Finding(rule, "warning", path, problem, remedy, place))

    def differs(self, path: KeyPath, problem: str, remedy: str = "Check that this suits you.") -> None:
        self.add("differs", path, problem, remedy)


_OF_NAMES = ("annotations", "config_files", "data", "labels", "matchLabels", "nodeSelector", "node_selector")
_MEANS_SOMETHING = {"emptyDir": {}, "labelSelector": {}, "namespaceSelector": {}, "storageClassName": ""}


def pruned(value: Any, under: str = "") -> Any:
    """A deep copy without the empty entries that mean the same as none."""
    if under == "extra_objects" and isinstance(value, list):
        return [copy.deepcopy(item) for item in value if item]
    if isinstance(value, list):
        return [pruned(item) for item in value if item is not None]
    if not isinstance(value, dict):
        return value
    empty: tuple[object, ...] = (None,) if under in _OF_NAMES else (None, "", [], {})
    items = {key: pruned(item, key) for key, item in value.items()}
    return {k: v for k, v in items.items() if v not in empty or (k, v) in _MEANS_SOMETHING.items()}
