"""Rules over a stack alone."""

from slurm_components.rules.rule import rules_in
from slurm_components.rules.static import accounting, names, node_sets, partitions, pod_files, settings, teams, versions

RULES = rules_in(partitions, accounting, pod_files, names, node_sets, settings, teams, versions)
