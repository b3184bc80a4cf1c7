"""Reads the stack's own state, as it was before this run."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass

import pulumi

from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json

_CONTROLLER = re.compile(r"slurm:index:Cluster\$kubernetes:[^$]*::([^/]+)/controller$")
# A self-managed back end cannot read the state at the moment when the engine writes it.
_ATTEMPTS, _PAUSE_SECONDS = 10, 0.1


class UnreadableStateError(Exception):
    """The engine does not give the state out."""


@dataclass(frozen=True)
class EarlierState:
    namespaces: dict[str, str]
    """Of each cluster, by its name."""
    objects: set[tuple[str, str]]
    """The kind and the provider's id of each Kubernetes object and Helm release."""
    objects_of_clusters: set[tuple[str, str]]


def _identity(resource: Json) -> tuple[str, str]:
    outputs = resource.get("outputs") or {}
    named = outputs.get("metadata") or outputs  # a release has no metadata
    parts = (str(part) for key in ("namespace", "name") if (part := named.get(key)))
    return resource["type"].rpartition(":")[2], "/".join(parts)


def _request() -> tuple[str, Json]:
    organization, stack = pulumi.get_organization(), pulumi.get_stack()
    # A self-managed back end has only this organization, and its older layout takes no long names.
    name = stack if organization == "organization" else f"{organization}/{pulumi.get_project()}/{stack}"
    return "pulumi:pulumi:readStackResourceOutputs", {"stackName": name}


def has_children_of(component_name: str) -> bool:
    """This blocks. False if the engine does not give the state out."""
    for _ in range(_ATTEMPTS):
        with suppress(Exception):
            urns = dig(pulumi.runtime.invoke(*_request()).value, "outputs") or {}
            return any(f"::{component_name}/" in urn for urn in urns)
        time.sleep(_PAUSE_SECONDS)
    return False


async def _state() -> object:
    for _ in range(_ATTEMPTS):
        with suppress(Exception):
            return await pulumi.runtime.invoke_async(*_request())
        await asyncio.sleep(_PAUSE_SECONDS)
    raise UnreadableStateError("Pulumi does not give out the stack's state")


async def read() -> EarlierState:
    state = await _state()
    resources = {urn: each for urn, each in (dig(state, "outputs") or {}).items() if "kubernetes:" in each["type"]}
    controllers = ((match[1], each) for urn, each in resources.items() if (match := _CONTROLLER.search(urn)))
    return EarlierState(
        {name: home for name, each in controllers if (home := dig(each, "outputs", "metadata", "namespace"))},
        set(map(_identity, resources.values())),
        {_identity(each) for urn, each in resources.items() if re.search(r"slurm:index:\w*Cluster\$", urn)},
    )
