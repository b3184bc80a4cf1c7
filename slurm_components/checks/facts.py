"""What was read from a live cluster. A fact that could not be read is absent, and its rules say nothing."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from slurm_components.model.inputs import known
from slurm_components.model.site import Site

Json = dict[str, Any]


def dig(value: Any, *keys: str) -> Any:
    """What stands at `keys` in an object or an override, if that is known."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return known(value)


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def slurm_name(node_set: Json) -> str:
    """What Slurm calls a NodeSet object."""
    return str((dig(node_set, "spec", "template", "spec", "hostname") or "").strip("-") or node_set["metadata"]["name"])


@dataclass(frozen=True)
class Job:
    id: str
    partitions: list[str]
    nodes: list[str]


@dataclass(frozen=True)
class Ledger:
    """What the stack has written, kept in the cluster. Pulumi's state cannot say, once it is refreshed."""

    stack: str = ""
    lines: frozenset[str] = frozenset()
    """Fingerprints of the Controller's lines."""
    node_sets: frozenset[str] = frozenset()
    """Names of NodeSet objects."""


@dataclass
class Facts:
    stack: str = ""
    """The stack that is running."""
    planned: dict[tuple[str, str], Json] = field(default_factory=dict)
    """What it will write, by kind and name."""
    live: dict[str, dict[str, Json]] = field(default_factory=dict)
    """By kind, then name. Secrets and ConfigMaps have only their metadata."""
    ledger: Ledger = Ledger()
    admission: list[str] | None = None
    """The values of `cluster.admission` that the API server could serve."""
    external_partitions: Json | None = None
    """That ConfigMap's data."""
    jobs: list[Job] | None = None
    """Asked for only if something is being removed."""
    skipped: dict[str, str] = field(default_factory=dict)
    """What could not be read, and why."""

    def get(self, kind: str, name: str) -> Json | None:
        return self.live.get(kind, {}).get(name)

    def members(self, kind: str, site: Site) -> dict[str, Json]:
        """The live objects of a kind that name this cluster's Controller, whoever made them."""
        items = self.live.get(kind, {}).items()
        return {
            name: item for name, item in items if dig(item, "spec", "controllerRef", "name") == site.names.controller
        }

    def pods(self, daemon: str) -> dict[str, list[Json]]:
        """A daemon's pods, by the name of the object that they belong to."""
        found: dict[str, list[Json]] = {}
        for pod in self.live.get("Pod", {}).values():
            labels = pod["metadata"].get("labels", {})
            if labels.get("app.kubernetes.io/name") == daemon:
                found.setdefault(labels.get("app.kubernetes.io/instance"), []).append(pod)
        return found
