"""The labels and annotations that only the library reads. Those that the agent reads too are in its protocol."""

from slurm_components.agent.protocol import PREFIX

SETTINGS_ANNOTATION = f"{PREFIX}/shared-settings"
"""On a team's NodeSet: the checksum of the cluster's settings that it has."""
START_HOOKS_ANNOTATION = f"{PREFIX}/start-hooks"
TASK_LABEL = f"{PREFIX}/task"
"""On the agent's pod, and under a network policy on the pods of Jobs."""
GENERATION_ANNOTATION = f"{PREFIX}/generation"
"""On the Secret of a generated key. Without it, the key is the first."""
