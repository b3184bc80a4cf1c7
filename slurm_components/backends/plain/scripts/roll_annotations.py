"""What the library tells a roll through the workers' objects. It imports this without the roll's slow HTTP client."""

from __future__ import annotations

from typing import Any

MAX_UNAVAILABLE = "slurm-components/max-unavailable"
"""On a StatefulSet or DaemonSet. Without it, the workers stay until they are deleted."""
NODE_NAME_FORMAT = "slurm-components/node-name"
"""On a pod: its node's name, with `%d` for its index. Without it, the node is named after its machine."""
INDEX_LABEL = "apps.kubernetes.io/pod-index"


def node_name(pod: Any) -> str:
    metadata = pod["metadata"]
    if pattern := metadata.get("annotations", {}).get(NODE_NAME_FORMAT):
        return str(pattern % int(metadata["labels"][INDEX_LABEL]))
    return str(pod["spec"].get("nodeName", "").partition(".")[0])
