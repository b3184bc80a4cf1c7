"""What was read from a live cluster. A fact that could not be read is absent, and its rules say nothing."""

import hashlib
from dataclasses import dataclass, field

from slurm_components.checks import scheduling, shapes
from slurm_components.checks.shapes import Json
from slurm_components.conf import parsing
from slurm_components.model.site import Site


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def fingerprints(controller: Json | None) -> frozenset[str]:
    """Of each line that it adds to slurm.conf."""
    return frozenset(fingerprint(line.text) for line in parsing.lines(shapes.conf(controller)))


@dataclass(frozen=True)
class Job:
    id: str
    partitions: list[str]
    nodes: list[str]


@dataclass(frozen=True)
class Ledger:
    """What the stack has written, kept in the cluster. Pulumi's state cannot say, once it is refreshed."""

    stack: str = ""
    cluster: str = ""
    controller: str = ""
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
    earlier_clusters: dict[str, str] = field(default_factory=dict)
    """Those that this stack has written in the namespace, each with its controller's name."""
    declared_clusters: tuple[str, ...] = ()
    """Those of the whole program."""
    installs_operator: bool = False
    is_preview: bool = False
    has_other_resources: bool = False
    """Whether the program may create more than Slurm clusters."""
    has_autoscaler: bool = False
    version: str | None = None
    """Of Kubernetes, such as `1.34`."""
    crds: dict[str, Json | None] = field(default_factory=dict)
    """Those that were looked up, by name."""
    admission: list[str] | None = None
    """The values of `cluster.admission` that the API server could serve."""
    external_partitions: Json | None = None
    """That ConfigMap's data."""
    jobs: list[Job] | None = None
    """Asked for only if something is being removed."""
    skipped: dict[str, str] = field(default_factory=dict)
    """What could not be read, and why."""
    _placed: "list[tuple[scheduling.Workload, list[Json]]] | None" = None

    @property
    def excuse(self) -> str:
        """Why something that is missing now need not be a mistake, if so."""
        if self.has_other_resources:
            return "the program's other resources may still supply it"
        return "Kubernetes has no node yet" if self.live.get("Node") == {} else ""

    def placed(self, site: Site) -> "list[tuple[scheduling.Workload, list[Json]]]":
        """Nothing, if no machine is known."""
        if self._placed is None:
            machines = list(self.live.get("Node", {}).values())
            self._placed = scheduling.placed(site, machines) if machines else []
        return self._placed

    def find(self, kind: str, name: str) -> Json | None:
        """What exists, or else what this stack will create."""
        found = self.get(kind, name) or self.planned.get((kind, name))
        return found and {"spec": {}} | found

    def every(self, kind: str) -> dict[str, Json]:
        return {
            name: {"spec": {}} | item for (each, name), item in self.planned.items() if each == kind
        } | self.live.get(kind, {})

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
