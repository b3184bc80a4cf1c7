"""Rules over a stack and a snapshot of its Kubernetes cluster."""

from slurm_components.rules.live import (
    changes,
    drift,
    machines,
    members,
    platform,
    portals,
    queued_jobs,
    removals,
    settings,
    storage,
    users,
)
from slurm_components.rules.rule import rules_in

RULES = rules_in(drift, portals, members, changes, removals, queued_jobs, settings, machines, platform, storage, users)
