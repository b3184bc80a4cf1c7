"""What was read from a live cluster. A fact that could not be read is absent, and its rules say nothing."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from slurm_components.agent.duties.users import KnownUser
from slurm_components.agent.revocations import Revoked
from slurm_components.agent.slurm import Job, Node
from slurm_components.findings import KeyPath
from slurm_components.kube.scheduling import Machine
from slurm_components.kube.storage import Claim, StorageClass, Volume
from slurm_components.model.names import ObjectKey
from slurm_components.model.plain_data import Json
from slurm_components.rules.placement import Placed
from slurm_components.rules.queue import Offer
from slurm_components.rules.sharing import Sharing
from slurm_components.rules.views import ClusterView, NodeSetView, PodView
from slurm_components.slurmconf import parsing


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def fingerprints(conf: str) -> frozenset[str]:
    """Of each line."""
    return frozenset(fingerprint(line.text) for line in parsing.lines(conf))


@dataclass(frozen=True)
class Ledger:
    """What the stack has written, kept in the cluster. Pulumi's state cannot say, once it is refreshed."""

    stack: str = ""
    cluster: str = ""
    controller: str = ""
    operator: str = ""
    """Empty in the first format."""
    lines: frozenset[str] = frozenset()
    """Fingerprints of the lines of slurm.conf."""
    node_sets: frozenset[str] = frozenset()
    """Names of NodeSets' objects."""
    is_damaged: bool = False
    unknown_fields: Json = field(default_factory=dict)
    """What a newer release has noted. It is written back as it is."""


@dataclass(frozen=True)
class Run:
    """The Pulumi program that is running."""

    stack: str = ""
    clusters: tuple[str, ...] = ()
    installs_operator: bool = False
    is_preview: bool = False
    supplies: Collection[ObjectKey] = ()
    """What its other resources may create. An empty kind or name stands for any."""
    earlier_namespaces: Mapping[str, str] = field(default_factory=dict)
    """Of the clusters in its Pulumi state. Read only for a cluster that seems to be new."""

    def may_supply(self, kind: str, name: str = "") -> bool:
        """Without a name, whether it may create any object of this kind."""
        return any(own in ("", kind) and (not name or own_name in ("", name)) for own, own_name in self.supplies)


@dataclass(frozen=True)
class Storage:
    """What exists, and what the stack will create."""

    claims: Mapping[str, Claim] = field(default_factory=dict)
    planned_claims: Mapping[str, Claim] = field(default_factory=dict)
    volumes: Mapping[str, Volume] = field(default_factory=dict)
    classes: Mapping[str, StorageClass] = field(default_factory=dict)
    is_complete: bool = False
    """Whether all three kinds could be read."""

    def claim(self, name: str) -> Claim | None:
        return self.claims.get(name) or self.planned_claims.get(name)


@dataclass(frozen=True)
class Api:
    """What the API server serves."""

    version: str | None = None
    """Such as `1.34`."""
    kinds: Mapping[str, Collection[str]] = field(default_factory=dict)
    """In each API version that the back end asked about."""
    missing_crds: Collection[str] = ()
    """Of other projects."""
    missing_operator_crds: Collection[str] = ()
    unknown_fields: Mapping[str, Collection[KeyPath]] = field(default_factory=dict)
    """What the stack would send and the installed CRDs lack, by kind."""
    schemas: Mapping[str, Json] = field(default_factory=dict)
    """Of the spec of each of the operator's kinds."""


class ForeignObject(NamedTuple):
    """It has the name of a planned object, and is not the stack's."""

    owner: KeyPath
    """The cluster, or the member whose object is planned."""
    kind: str
    name: str
    is_another_members: bool = False
    """Then a team cannot adopt it."""


class Interruption(NamedTuple):
    """Workers that a back end will stop without draining them."""

    path: KeyPath
    cause: str
    nodes: Collection[str]


class Move(NamedTuple):
    """The cluster goes from one back end to another."""

    earlier: str
    """The value that `cluster.operator` had."""
    has_begun: bool = False
    """An `up` has begun it, and has not ended."""


@dataclass(frozen=True)
class Snapshot:
    run: Run
    controller_name: str
    live: ClusterView
    planned: ClusterView
    pods: Sequence[PodView]
    ledger: Ledger
    earlier_ledgers: Mapping[str, Ledger]
    """Those of all clusters that this stack has written in the namespace, by the names of their ConfigMaps."""
    deployed: Collection[KeyPath]
    """The declared pods whose objects are already as planned."""
    names: Mapping[str, Collection[str]]
    """Of the objects that exist or are planned, for each kind that could be read."""
    api: Api
    namespace: str
    pod_security: str | None
    """The level that the namespace enforces."""
    machines: Sequence[Machine] | None
    placed: Sequence[Placed]
    """Nothing, if no machine is known."""
    has_autoscaler: bool
    storage: Storage
    external_partitions: Mapping[str, str] | None
    """That ConfigMap's data."""
    skipped: Mapping[str, str]
    """What could not be read, and why."""
    foreign_objects: Sequence[ForeignObject] = ()
    sharing: Sharing = field(default_factory=Sharing)
    jobs: Sequence[Job] = ()
    """Like `nodes`, asked for only if a change could lose jobs."""
    nodes: Sequence[Node] = ()
    offer: Offer | None = None
    """What jobs can get today. Asked for only if the change bears on that."""
    saving_trouble: str = ""
    """Why slurmctld cannot save its state."""
    interruptions: Sequence[Interruption] = ()
    revoked: Revoked = field(default_factory=Revoked)
    """What slurmdbd has from the stack, and the stack no longer declares."""
    known_users: Mapping[str, KnownUser] = field(default_factory=dict)
    """All that the stack has ever declared."""
    move: Move | None = None

    def may_appear_since(self, *kinds: str, name: str = "") -> str:
        """Why an object of one of these kinds that is missing now need not be a mistake, if so."""
        if any(self.run.may_supply(kind, name) for kind in kinds):
            return "the program's other resources may still supply it"
        return "Kubernetes has no node yet" if self.machines == [] else ""

    @cached_property
    def members(self) -> list[NodeSetView]:
        """The live NodeSets of this cluster, whoever made them."""
        return [each for each in self.live.node_sets if each.controller == self.controller_name]

    @cached_property
    def planned_sets(self) -> dict[str, NodeSetView]:
        """By the names of their objects."""
        return {each.object_name: each for each in self.planned.node_sets}

    @cached_property
    def declared_sets(self) -> list[tuple[NodeSetView, NodeSetView | None]]:
        """Each planned NodeSet, with its live object."""
        live = {each.key: each for each in self.live.node_sets}
        return [(planned, live.get(planned.key)) for planned in self.planned.node_sets]

    @cached_property
    def outsiders(self) -> list[NodeSetView]:
        """The members that are neither in the state nor declared."""
        undeclared = (each for each in self.members if each.object_name not in self.planned_sets)
        return [each for each in undeclared if each.object_name not in self.ledger.node_sets]

    @cached_property
    def has_slurmctld(self) -> bool:
        return any(pod.is_ready for pod in self.pods_of("slurmctld").get(self.controller_name, []))

    @property
    def restarts_slurmctld(self) -> bool:
        return self.has_slurmctld and ("cluster", "controller") not in self.deployed

    def pods_of(self, daemon: str) -> dict[str, list[PodView]]:
        """By the name of the object that they belong to."""
        found: dict[str, list[PodView]] = {}
        for pod in self.pods:
            if pod.daemon == daemon:
                found.setdefault(pod.owner, []).append(pod)
        return found
