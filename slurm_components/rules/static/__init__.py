"""Rules over a stack alone."""

from slurm_components.rules.rule import rules_in
from slurm_components.rules.static import (
    accounting,
    conflicts,
    names,
    node_sets,
    partitions,
    plugins,
    pod_files,
    reservations,
    settings,
    teams,
    topology,
    users,
    versions,
)

RULES = rules_in(
    partitions,
    accounting,
    pod_files,
    names,
    node_sets,
    settings,
    conflicts,
    plugins,
    topology,
    teams,
    versions,
    reservations,
    users,
)
