"""The labels and annotations by which stacks that share a cluster know each other's objects."""

from slurm_components.kube.manifests import PREFIX

NODE_SET_LABEL = f"{PREFIX}/node-set"
"""With the set's name in Slurm."""
TEAM_LABEL = f"{PREFIX}/team"
"""On a team's objects, with its id."""
SETTINGS_ANNOTATION = f"{PREFIX}/shared-settings"
"""On a team's NodeSet: the checksum of the cluster's settings that it has."""
START_HOOKS_ANNOTATION = f"{PREFIX}/start-hooks"
TASK_LABEL = f"{PREFIX}/task"
"""On the pods of Jobs, under a network policy."""
