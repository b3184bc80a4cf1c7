"""Rules over a stack and a snapshot of its Kubernetes cluster."""

from slurm_components.rules.live import changes, drift, machines, platform, removals, storage
from slurm_components.rules.rule import rules_in

RULES = rules_in(drift, changes, removals, machines, platform, storage)
