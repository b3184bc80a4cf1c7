"""What the pod of one of the cluster's daemons says about itself."""

from __future__ import annotations

from .protocol import Json


def daemon_of(pod: Json) -> str:
    return str(pod["metadata"]["labels"].get("app.kubernetes.io/name", ""))


def has_state_claim(pod: Json) -> bool:
    """Whether slurmctld's state outlives this pod."""
    return any(each["name"] == "statesave" and "emptyDir" not in each for each in pod["spec"]["volumes"])
