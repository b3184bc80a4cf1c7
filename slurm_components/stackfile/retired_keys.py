"""Keys that stack files of earlier releases may have. They are read, and have no effect."""

from collections.abc import Iterator, Mapping
from typing import Any

from slurm_components.findings import KeyPath

_ASKS_SLURM = "the agent now asks Slurm what the waiting jobs need"
_REASONS = {
    ("cluster", "guard_destroy"): "every destroy now stops at a cluster that has jobs",
    ("node_sets", "autoscale", "prometheus"): _ASKS_SLURM,
    ("node_sets", "autoscale", "jobs_per_worker"): _ASKS_SLURM,
}


def retired_keys(section: object, value: Any) -> Iterator[tuple[KeyPath, str]]:
    """Those within one declaration of this section, each with the reason."""
    for (own_section, *path, key), reason in _REASONS.items():
        holder = value if own_section == section else None
        for step in path:
            holder = holder.get(step) if isinstance(holder, Mapping) else None
        if isinstance(holder, Mapping) and key in holder:
            yield (*path, key), reason
