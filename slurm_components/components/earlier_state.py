"""Reads the stack's own state, as the engine last saved it. Both readers block."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pulumi

from slurm_components.components import runtime

_CONTROLLER = re.compile(r"slurm:index:Cluster\$kubernetes:[^$]*::([^/]+)/controller$")
# A self-managed back end cannot read the state at the moment when the engine writes it.
_ATTEMPTS, _PAUSE_SECONDS = 30, 0.1


class UnreadableStateError(Exception):
    """The engine does not give the state out."""


@dataclass(frozen=True)
class EarlierState:
    namespaces: dict[str, str]
    """Of each cluster, by its name."""
    objects: set[tuple[str, str]]
    """The kind and the provider's id of each Kubernetes object and Helm release."""
    objects_of_clusters: set[tuple[str, str]]


def _resources() -> dict[str, Any]:
    """By URN, for `runtime.part_of`."""
    organization, stack = pulumi.get_organization(), pulumi.get_stack()
    # A self-managed back end has only this organization, and its older layout takes no long names.
    name = stack if organization == "organization" else f"{organization}/{pulumi.get_project()}/{stack}"
    for _ in range(_ATTEMPTS):
        with suppress(Exception):
            answer = runtime.invoke("pulumi:pulumi:readStackResourceOutputs", {"stackName": name})
            return dict(runtime.part_of(answer, "outputs") or {})
        time.sleep(_PAUSE_SECONDS)
    raise UnreadableStateError("Pulumi does not give out the stack's state")


def _metadata(resource: Any, key: str) -> str:
    outputs = runtime.part_of(resource, "outputs")
    named = runtime.part_of(outputs, "metadata") or outputs  # a release has no metadata
    return str(runtime.part_of(named, key) or "")


def _identity(resource: Any) -> tuple[str, str]:
    parts = filter(None, (_metadata(resource, "namespace"), _metadata(resource, "name")))
    return runtime.part_of(resource, "type").rpartition(":")[2], "/".join(parts)


def has_children_of(component_name: str) -> bool:
    """False if the engine does not give the state out."""
    with suppress(UnreadableStateError):
        return any(f"::{component_name}/" in urn for urn in _resources())
    return False


def read() -> EarlierState:
    resources = {urn: each for urn, each in _resources().items() if "kubernetes:" in runtime.part_of(each, "type")}
    controllers = ((match[1], each) for urn, each in resources.items() if (match := _CONTROLLER.search(urn)))
    identities = {urn: _identity(each) for urn, each in resources.items()}
    return EarlierState(
        {name: home for name, each in controllers if (home := _metadata(each, "namespace"))},
        set(identities.values()),
        {each for urn, each in identities.items() if re.search(r"slurm:index:\w*Cluster\$", urn)},
    )
