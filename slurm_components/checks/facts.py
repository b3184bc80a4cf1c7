"""What was read from a live cluster. A fact that could not be read is None, and its rules say nothing."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Facts:
    admission: list[str] | None = None
    """The values of `cluster.admission` that the API server could serve."""
    existing: dict[tuple[str, str], Json] = field(default_factory=dict)
    """Objects that the stack may take over, by kind and name."""
    skipped: dict[str, str] = field(default_factory=dict)
    """What could not be read, and why."""
