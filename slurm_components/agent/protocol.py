"""What the library and the agent tell each other, through labels, annotations and ConfigMaps."""

from __future__ import annotations

import hashlib
import json
from typing import Any, NamedTuple

Json = dict[str, Any]

FORMAT = 1
"""Of what the stack declares to the agent, and of what the agent reports."""

PREFIX = "slurm-components"
"""Of the library's labels and annotations."""
CLUSTER_LABEL = f"{PREFIX}/cluster"
"""On the objects and pods that no operator makes, with the controller's name."""
NODE_SET_LABEL = f"{PREFIX}/node-set"
"""With the set's name in Slurm."""
TEAM_LABEL = f"{PREFIX}/team"
"""On a team's objects, with its id."""
DECLARES_LABEL = f"{PREFIX}/declares"
"""On the ConfigMaps that the owner's stack writes for the agent, with the cluster's name."""
SHARES_LABEL = f"{PREFIX}/shares"
"""On the ConfigMaps through which stacks share a cluster, with the cluster's name."""
DAEMON_LABEL = f"{PREFIX}/daemon-of"
"""On the pods of the cluster's daemons that are no workers, with the controller's name."""
ACTIVE_LABEL = f"{PREFIX}/active-slurmctld"
"""On the pod that runs slurmctld and does not only stand by, with the controller's name."""
KEEP_AWAY = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}
"""The annotations of a pod whose machine no autoscaler may remove."""
MAX_UNAVAILABLE = f"{PREFIX}/max-unavailable"
"""On a NodeSet's object. Without it, the agent replaces none of its workers."""
AUTOSCALED = f"{PREFIX}/autoscaled"
"""On a NodeSet's object. Slurm keeps its stopped nodes, since their workers may come back."""
AUTOSCALE = f"{PREFIX}/autoscale"
"""On a NodeSet's object that the agent scales: its `Scaling`, as JSON."""
CLAIM_SIZES = f"{PREFIX}/claim-sizes"
"""On a NodeSet's object: the size of each claim that its workers have for themselves, as JSON."""
NODE_NAME_FORMAT = f"{PREFIX}/node-name"
"""On a pod: what `numbered_node` makes its node's name from. Without it, the node is named after its machine."""
INDEX_LABEL = "apps.kubernetes.io/pod-index"
REVISION_LABEL, OPERATORS_REVISION_LABEL = "controller-revision-hash", "controller.kubernetes.io/hash"
"""On a pod: which template it was made from, by Kubernetes itself or by an operator."""
TAKES_TURNS = "agent.turns"
"""In the command of a slurmctld that stops by itself once another pod has taken its state."""
SLURMCTLD_PROCESS = "^[^ ]*slurmctld[^ :]*( |$)"
"""Matches slurmctld's command line, and not that of its helper for scripts."""
PART_PREFIX = "in_partition_"
"""Before a partition's name: the feature of the nodes that it has by their own names, and Slurm's NodeSet of those."""
DECLARATIONS = "declarations.json"
ANY_CPUS, ANY_MEGABYTES = 512, 4 * 2**20
"""The size of a spare node whose NodeSet states none."""

# The reasons for which a node is drained. The workers' join.sh and leave.sh write them too.
OUR_REASON = f"{PREFIX}:"
BY_MACHINERY = (OUR_REASON, "slurm-operator:")
"""How the reason of a drain begins that ends by itself."""
AWAITS_CANARY = f"{OUR_REASON} canary job pending"
FAILED_CANARY = f"{OUR_REASON} canary job failed"
AWAITS_REPLACEMENT = f"{OUR_REASON} waiting to be replaced"
STOPPED = f"{OUR_REASON} stopped"
LOST = f"{OUR_REASON} its machine is lost"
UNHEALTHY = "health check:"

# The states of a note.
WORKING = "working"
NEEDS_SLURMCTLD = "needs-slurmctld"
"""It goes on once slurmctld has its new files."""
DEFERRED = "deferred"
"""It goes on once jobs have ended, which may take days."""
FAILED = "failed"


class Note(NamedTuple):
    """Something that is not yet as declared."""

    state: str
    subject: str
    text: str
    node_set: str = ""
    """The name of the NodeSet's object. Empty for a matter of the whole cluster."""
    pod: str = ""
    """The worker whose log may tell more."""
    is_for_teams: bool = False
    """Whether a matter of the whole cluster also holds up teams' members."""


class Settings(NamedTuple):
    """What the agent is told as it starts."""

    cluster: str
    prefix: str
    slurm_cluster_name: str
    controller: str
    controller_pod: str
    """The first. Empty if slurmctld runs outside Kubernetes."""
    config_files: str
    """The ConfigMap of the files beside slurm.conf."""
    worker_labels: dict[str, str]
    worker_kinds: list[str]
    """Of the NodeSets' objects. Empty where the operator alone looks after the workers."""

    def name_of(self, purpose: str) -> str:
        return f"{self.prefix}-{purpose}"


class Declared(NamedTuple):
    """What the stack asks of the agent, apart from QOS and accounts."""

    canary: bool
    guards_jobs: bool
    """Whether the cluster's removal must wait for its jobs."""
    hooks: list[Json]
    files: str
    """A checksum of the other files that act on every job."""
    reservations: Json
    topology: Json | None
    token: Json | None
    portal_file: list[str] | None
    """The ConfigMap and the key of a portal's partitions."""
    claim_sizes: dict[str, str] | None = None
    """By the name of each claim."""
    parts: dict[str, list[str]] | None = None
    """For each partition that has only some workers of a NodeSet: their nodes, and the `Nodes` of its line."""


class Scaling(NamedTuple):
    least: int
    most: int
    idle_seconds: int
    """How long a worker must have had no job before it goes."""
    node_name_format: str
    """For `numbered_node`. Empty where a node is named after its machine."""


def checksum(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def numbered_node(name_format: str, index: int) -> str:
    """From one format for printf, or from runs of names, each as `FORMAT:FIRST:COUNT`. So does start-worker.sh."""
    for run in name_format.split():
        pattern, first, count, *_ = [*run.split(":"), "0", str(index + 1)]
        if index < int(count):
            return pattern % (int(first) + index)
        index -= int(count)
    return ""


def node_name(pod: Any) -> str:
    """Of a worker that no operator runs."""
    metadata = pod["metadata"]
    if pattern := metadata.get("annotations", {}).get(NODE_NAME_FORMAT):
        return numbered_node(pattern, int(metadata["labels"][INDEX_LABEL]))
    return str(pod["spec"].get("nodeName", "").partition(".")[0])


def some_of(names: list[str]) -> str:
    return ", ".join(names[:10]) + f" and {len(names) - 10} more" * (len(names) > 10)
