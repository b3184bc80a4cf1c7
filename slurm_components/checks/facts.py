"""What was read from a live cluster. A fact that could not be read is absent, and its rules say nothing."""

import hashlib
from dataclasses import dataclass, field

from slurm_components.checks import shapes
from slurm_components.checks.shapes import Json
from slurm_components.model.site import Site


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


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

    def controller(self, site: Site) -> Json | None:
        """The live Controller or SlurmCluster."""
        return self.get(site.names.controller_kind, site.names.controller)

    def planned_controller(self, site: Site) -> Json | None:
        return self.planned.get((site.names.controller_kind, site.names.controller))

    def members(self, kind: str, site: Site) -> dict[str, Json]:
        """The live objects of a kind that belong to this cluster, whoever made them."""
        items = self.live.get(kind, {}).items()
        return {name: item for name, item in items if shapes.owner(item) == site.names.controller}

    def pods(self, daemon: str) -> dict[str, list[Json]]:
        """A daemon's pods, by the name of the object that they belong to."""
        found: dict[str, list[Json]] = {}
        for pod in self.live.get("Pod", {}).values():
            runs, name = shapes.daemon_of(pod)
            if runs == daemon:
                found.setdefault(name, []).append(pod)
        return found
