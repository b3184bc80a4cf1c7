"""A cluster's objects, live or planned, in terms that hold on every back end. Each back end reads its own."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from slurm_components.findings import KeyPath
from slurm_components.model.names import ObjectKey
from slurm_components.model.plain_data import Json
from slurm_components.slurmconf import profiles


@dataclass(frozen=True)
class ControllerView:
    conf: str
    """The lines of slurm.conf that it adds to an operator's."""
    image: str
    """Empty if it is not known."""
    worker_image: str
    """The image that goes with `image`."""
    fixed: Mapping[KeyPath, object]
    """What cannot change on a running cluster, by its place below `cluster`."""
    service: Json = field(default_factory=dict)
    """Service settings that the operator reads only at creation."""
    stops_workers: bool = False


@dataclass(frozen=True)
class NodeSetView:
    key: ObjectKey
    name: str
    """In Slurm."""
    controller: str | None
    image: str
    replicas: int | None
    """None for one on every machine, or if it is not known."""
    is_on_every_machine: bool = False
    wanted: int = 0
    """How many workers it should have now."""
    is_rolling: bool = False
    is_replaced: bool = True
    """Whether its outdated workers get replaced, and do not wait to be deleted."""
    team: str | None = None
    """The id of the team whose stack made it."""
    shared_settings: str | None = None
    """The checksum of the cluster's settings that a team's set has."""
    scaled_by: str | None = None
    own_partition: str | None = None
    """The settings of the partition that the operator makes for this set alone, if it does."""
    claims: Mapping[str, object] = field(default_factory=dict)
    mount_paths: Collection[str] = ()
    """Of slurmd's container."""
    has_gpus: bool = False
    is_unprivileged: bool = False
    """Whether a policy takes privilege from its pods."""
    pod_fields: Json = field(default_factory=dict)
    """What its pods are made from, for comparing only."""
    pulumis_pod_fields: Json = field(default_factory=dict)
    """Which of those Pulumi applied."""
    created_pod_fields: Json = field(default_factory=dict)
    """Which it had as Pulumi created it, defaults included."""

    @property
    def object_name(self) -> str:
        return self.key[1]

    @property
    def has_profile_files(self) -> bool:
        return profiles.DIRECTORY in self.mount_paths


@dataclass(frozen=True)
class PodView:
    name: str
    uid: str
    operator: str
    """The back end that made it."""
    daemon: str
    owner: str
    """The name of the object that it belongs to."""
    node_set: str
    """Empty unless the library has labelled the pod with it."""
    node_name: str
    """A worker's name in Slurm."""
    image: str
    is_ready: bool
    never_started: bool
    """Its daemon's container is known not to have run."""
    profile: str | None
    """None if it has no profile's files."""
    takes_turns: bool = False
    """Its slurmctld runs only while no other pod's does."""


@dataclass(frozen=True)
class ClusterView:
    controller: ControllerView | None = None
    versions: Mapping[str, str | None] = field(default_factory=dict)
    """The Slurm version of each daemon that has saved state."""
    node_sets: Sequence[NodeSetView] = ()
    """All in the namespace, whichever cluster they belong to."""
    other_controllers: Sequence[str] = ()
    """In the namespace."""

    @property
    def conf(self) -> str:
        return self.controller.conf if self.controller else ""
