"""Every rule that holds on Slinky's images, whoever runs the pods."""

from slurm_components.backends.slinky_images import feature_rules, file_rules, hardware_rules, pod_rules, rules
from slurm_components.rules.rule import rules_in

IMAGE_RULES = rules_in(rules, file_rules, pod_rules, hardware_rules, feature_rules)
