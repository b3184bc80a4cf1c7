"""Stack files from Helm values and from running clusters. Only Slinky's can be converted."""

from slurm_components.backends.slinky.migration.helm import from_helm_values
from slurm_components.backends.slinky.migration.live_objects import (
    SKIPPED,
    AdoptionError,
    from_additions,
    from_running_cluster,
)
from slurm_components.backends.slinky.migration.notes import Notes

__all__ = ["SKIPPED", "AdoptionError", "Notes", "from_additions", "from_helm_values", "from_running_cluster"]
