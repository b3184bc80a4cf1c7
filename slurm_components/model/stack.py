"""A cluster with all of its members: what rules and renderers read."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from slurm_components.findings import KeyPath
from slurm_components.model.accounting import RECORD_NAME, AccountArgs, QosArgs
from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.daemons import ClaimSettings
from slurm_components.model.images import LIBRARY_TAGS
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.mounts import Mount, NewClaim
from slurm_components.model.names import Names
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.pod import Pod
from slurm_components.model.reservation import ReservationArgs
from slurm_components.model.teams import ExistingClusterArgs
from slurm_components.model.users import NAME, NAME_HINT, GroupArgs, UserArgs
from slurm_components.model.values import WORD


@dataclass(frozen=True)
class Section:
    """One kind of member."""

    title: str
    model: type[Model]
    name_pattern: str
    name_hint: str


LABEL = (
    r"[a-z]([-a-z0-9]*[a-z0-9])?",
    "lower-case letters, digits and inner dashes, beginning with a letter",
)
_RECORD = (RECORD_NAME, "lower-case letters, digits, '_', '-' and '.'")

SECTIONS = {
    "node_sets": Section("NodeSet", NodeSetArgs, *LABEL),
    "partitions": Section("Partition", PartitionArgs, WORD, "letters, digits, '_', '-' and '.'"),
    "login_sets": Section("LoginSet", LoginSetArgs, *LABEL),
    "qos": Section("Qos", QosArgs, *_RECORD),
    "accounts": Section("Account", AccountArgs, *_RECORD),
    "reservations": Section("Reservation", ReservationArgs, WORD, "letters, digits, '_', '-' and '.'"),
    "groups": Section("Group", GroupArgs, NAME, NAME_HINT),
    "users": Section("User", UserArgs, NAME, NAME_HINT),
}


@dataclass(frozen=True)
class Declared:
    """What files or a program declare. Members other than accounts are kept in order of name."""

    name: str
    cluster: ClusterArgs
    node_sets: Mapping[str, NodeSetArgs] = field(default_factory=dict)
    partitions: Mapping[str, PartitionArgs] = field(default_factory=dict)
    login_sets: Mapping[str, LoginSetArgs] = field(default_factory=dict)
    qos: Mapping[str, QosArgs] = field(default_factory=dict)
    accounts: Mapping[str, AccountArgs] = field(default_factory=dict)
    reservations: Mapping[str, ReservationArgs] = field(default_factory=dict)
    groups: Mapping[str, GroupArgs] = field(default_factory=dict)
    users: Mapping[str, UserArgs] = field(default_factory=dict)
    existing: ExistingClusterArgs | None = field(default=None, kw_only=True)
    """Set if another stack owns the cluster. Until that has been read, `cluster` is a stand-in."""

    def __post_init__(self) -> None:
        for section in SECTIONS.keys() - {"accounts"}:  # a user's first account is their default
            object.__setattr__(self, section, dict(sorted(self.members(section).items())))

    def members(self, section: str) -> Mapping[str, Any]:
        members: Mapping[str, Any] = getattr(self, section)
        return members

    @cached_property
    def unprivileged(self) -> list[str]:
        return [name for name, args in self.node_sets.items() if args.profile == "unprivileged"]

    @cached_property
    def users_by_account(self) -> dict[str, list[str]]:
        """Those that each account lists, and those whose default it is."""
        found = {name: dict.fromkeys(args.users) for name, args in self.accounts.items()}
        for name, args in self.users.items():
            found.get(args.default_account or "", {}).setdefault(name)
        return {account: list(names) for account, names in found.items()}

    def node_set_of(self, node: str) -> str | None:
        """The one whose numbered worker would have this name."""
        name = self._listing.get(node) or node.rpartition("-")[0]
        return name if name in self.node_sets and self.node_sets[name].ordinal_of(name, node) is not None else None

    @cached_property
    def _listing(self) -> dict[str, str]:
        return {node: name for name, args in self.node_sets.items() for node in args.listed_nodes}

    @cached_property
    def uids(self) -> dict[str, int]:
        """Of the users whom no directory supplies."""
        return {name: args.uid for name, args in self.users.items() if args.uid is not None}

    @cached_property
    def local_users(self) -> dict[str, UserArgs]:
        return {name: self.users[name] for name in self.uids}

    def mounts(self) -> Iterator[tuple[KeyPath, Mount]]:
        for path, holder in [(("cluster",), self.cluster), *self.job_pods()]:
            yield from (((*path, "mounts", name), mount) for name, mount in holder.mounts.items())

    def job_pods(self) -> Iterator[tuple[KeyPath, NodeSetArgs | LoginSetArgs]]:
        """The pods in which users work."""
        for section in ("node_sets", "login_sets"):
            for name, args in self.members(section).items():
                yield (section, name), args

    def pods(self) -> Iterator[tuple[KeyPath, Pod]]:
        for daemon in ("controller", "rest_api", "accounting"):
            if args := getattr(self.cluster, daemon):
                yield ("cluster", daemon), args
        yield from self.job_pods()


class OwnClaim(NamedTuple):
    """A claim that the library creates, unless its settings name an existing one."""

    path: KeyPath
    name: str
    settings: ClaimSettings


@dataclass(frozen=True)
class Conventions:
    """What a back end decides, and what the layers before the back ends need to know."""

    names: Callable[[str, ClusterArgs], Names]
    registry: str
    """Where upstream keeps the images."""
    images: tuple[str, ...]
    """Their bare names."""
    image_tag: Callable[[ClusterArgs, str, str], str]
    """Of an image's bare name and a Slurm version."""
    slurm_settings: Callable[["Stack"], Mapping[str, str]]
    """For slurm.conf, beside those that hold on every back end."""
    node_set_prefix: str
    """Before a NodeSet's name in partition lines."""
    shares_machines: Callable[[NodeSetArgs], bool]
    worker_labels: Mapping[str, str]
    """Of every worker's pod."""
    worker_kinds: tuple[str, ...] = ()
    """Of the objects whose workers the agent looks after."""
    plain_node_sets: Callable[["Stack"], Collection[str]] = lambda _: ()
    """Those whose workers no operator runs, so that the library must tell Slurm of them."""
    is_configless: bool = True
    """Whether slurmctld sends workers their files, of which the library then writes cgroup.conf and gres.conf."""
    lists_partitions: bool = False
    """Whether partitions that have members go into a list of the operator's, and not into lines of slurm.conf."""
    worker_size: Mapping[str, str] = field(default_factory=dict)
    """The `cpu` and `memory` of a worker that states none."""
    shared_claims: Callable[["Stack"], Iterable[OwnClaim]] = lambda _: ()
    """Those that the pods of all daemons mount."""
    required_crds: Mapping[str, str] = field(default_factory=dict)
    """Of other projects, each with that project's name."""
    is_all_privileged: bool = False
    has_fixed_placement: bool = False
    """Whether a first `up` with a wrong image or selector leaves something that a later one cannot correct."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Stack(Declared):
    """The declarations, under the conventions of the back end that they choose."""

    __eq__, __hash__ = object.__eq__, object.__hash__  # so that what is derived from one can be cached

    conventions: Conventions
    kept_lines: tuple[str, ...] = ()
    """What portals have added to the live slurm.conf, under `external_members`."""
    has_remaining_members: bool = False
    """`external_members` is off, and others' members still need what it provided."""

    @property
    def serves_members(self) -> bool:
        return bool(self.cluster.external_members) or self.has_remaining_members

    @property
    def has_plain_workers(self) -> bool:
        """Or may get some from a team."""
        return bool(self.conventions.plain_node_sets(self)) or self.serves_members

    @cached_property
    def names(self) -> Names:
        return self.conventions.names(self.name, self.cluster)

    @property
    def state_claim(self) -> OwnClaim:
        return OwnClaim(("cluster", "controller", "state"), self.names.state_claim, self.cluster.controller.state)

    @property
    def mounted_claims(self) -> list[OwnClaim]:
        """Those that mounts ask for with a `size`."""
        return [
            OwnClaim(path, str(mount.claim), mount.new_claim)
            for path, mount in self.mounts()
            if mount.new_claim and not self.existing
        ]

    @property
    def own_claims(self) -> list[OwnClaim]:
        """All that the library creates, apart from those that each worker has for itself."""
        cluster, names = self.cluster, self.names
        found = [*self.conventions.shared_claims(self), *self.mounted_claims]
        if cluster.controller.state.persistent and not cluster.controller.external:
            found.append(self.state_claim)
        if cluster.backup:
            found.append(OwnClaim(("cluster", "backup"), names.of("backups"), cluster.backup))
        if database := cluster.accounting and cluster.accounting.own_database:
            settings = NewClaim(database.size, database.storage_class, ["ReadWriteOnce"])
            found.append(OwnClaim(("cluster", "accounting", "mariadb"), names.database_claim, settings))
        return [each for each in found if each.settings.claim is None and not self.existing]

    def shares_machines(self, args: NodeSetArgs) -> bool:
        given = args.oversubscribe_node
        return self.conventions.shares_machines(args) if given is None else given

    def tagged(self, image: str, slurm_version: str | None = None) -> str:
        """An image's bare name and tag."""
        version = slurm_version or self.cluster.version
        return f"{image}:{LIBRARY_TAGS.get(image) or self.conventions.image_tag(self.cluster, image, version)}"
