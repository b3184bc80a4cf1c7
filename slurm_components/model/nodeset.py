"""A set of like workers."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from slurm_components.agent.hostlist import hosts
from slurm_components.model.base import AlsoAccepts, Model, invalid
from slurm_components.model.hooks import Scripts
from slurm_components.model.inputs import Input
from slurm_components.model.mounts import Mounts
from slurm_components.model.overrides import ClaimSpec
from slurm_components.model.pod import Pod
from slurm_components.model.values import (
    AbsolutePath,
    CommaList,
    Count,
    CountOrPercent,
    DnsLabel,
    Duration,
    Feature,
    HostList,
    LabelKey,
    ObjectName,
    Positive,
    Setting,
    SettingKey,
    Word,
    matching,
)
from slurm_components.model.versions import SlurmVersion

Profile = Literal["privileged", "unprivileged"]

# Upstream's image hands slurmd's arguments to a shell, so these take no quoting at all.
_PLAIN = matching(r"[\w.,:=/@+-]+", "letters, digits and any of _ . , : = / @ + -")


class Gpus(Model):
    """The GPUs of each worker. `gpus: 8` is short for `{count: 8}`."""

    count: Annotated[int, Field(ge=1, le=1024)] = 1
    """How many."""
    type: Word | None = None
    """The name that jobs ask for, as in `--gres=gpu:h100:1`. It must be part of the detected model name."""
    types: dict[Word, Annotated[int, Field(ge=1, le=1024)]] = {}
    """For a worker with several models, in the place of `count` and `type`: `{a100: 2, v100: 2}`."""
    mig: Annotated[str, matching(r"(\d+c\.)?\d+g\.\d+gb([.-][a-z.]+)?", "a MIG profile such as 1g.18gb")] | None = None
    """One MIG slice of this profile instead of whole GPUs. Needs `profile: unprivileged`."""
    vendor: Literal["nvidia", "amd"] = "nvidia"
    """Chooses the Kubernetes resource and how Slurm finds the devices."""
    resource: LabelKey | None = None
    """The Kubernetes resource, if the device plugin renames it."""
    files: CommaList[Annotated[AbsolutePath, _PLAIN]] = []
    """One device file for each GPU, in the order of `types`, where Slurm cannot find them itself, as with AMD."""
    machines: Annotated[str, matching(r"\w[\w.,\[\]-]*", "Slurm's list of names, such as gpu-[001-064]")] | None = None
    """With `files` and `daemon_set` or `host_network`: the nodes' names, unless this is the only NodeSet."""

    short_form = "count"

    @model_validator(mode="after")
    def _counted(self) -> Self:
        if self.types:
            total = sum(self.types.values())
            if self.gres_type or ("count" in self.model_fields_set and self.count != total):
                raise invalid("types says which GPUs there are, and how many", "Remove type, mig and count.")
            object.__setattr__(self, "count", total)
        return self

    @property
    def gres_type(self) -> str | None:
        return self.type or self.mig

    @property
    def by_type(self) -> dict[str | None, int]:
        return dict(self.types.items()) if self.types else {self.gres_type: self.count}

    def gres(self, unknown_type: str | None = None) -> str:
        """As in a node's line."""
        return ",".join(
            ":".join(filter(None, ("gpu", kind or unknown_type, str(n)))) for kind, n in self.by_type.items()
        )


class CpuLayout(Model):
    """The CPUs of each machine, where Slurm's own detection does not serve."""

    sockets: Annotated[int, Field(ge=1, le=1024)]
    """How many. With `l3cache_as_socket`, the number of L3 caches."""
    cores_per_socket: Annotated[int, Field(ge=1, le=1024)]
    """The cores of each."""
    threads_per_core: Annotated[int, Field(ge=1, le=16)] = 1
    """2 with hyperthreading."""


class Autoscale(Model):
    """Has the agent add the workers that waiting jobs need, and remove those that have been idle."""

    min: Count = 0
    """The fewest workers."""
    max: Positive
    """The most workers."""
    cooldown: Duration = "5m"
    """How long a worker must have had no job before it goes."""

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        if self.min > self.max:
            raise invalid(f"min is {self.min}, above a max of {self.max}", "Lower min, or raise max.")
        return self


STRATEGIES = {"rolling": "RollingUpdate", "on-delete": "OnDelete", "scheduled": "ScheduledUpdate"}
"""Each with its name in Kubernetes' and Slinky's objects, which is accepted too."""


def _strategy(value: Any) -> Any:
    return next((ours for ours, theirs in STRATEGIES.items() if value == theirs), value)


StrategyType = Annotated[
    Literal["rolling", "on-delete", "scheduled"],
    BeforeValidator(_strategy),
    AlsoAccepts(f"Literal{list(STRATEGIES.values())}"),
]


class UpdateStrategy(Model):
    """How workers are replaced after a change. Each is drained first. A bare word is short for `type`."""

    type: StrategyType = "rolling"
    """`on-delete` waits for you to delete each pod; `scheduled` uses a reservation (Slinky 1.2)."""
    max_unavailable: CountOrPercent | None = None
    """For `rolling`: how many workers, or what percentage, may be out at once. Left out: 25%."""
    start_time: (
        Annotated[
            str,
            matching(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)", "a time such as 2030-01-31T02:00:00Z"),
        ]
        | None
    ) = None
    """For `scheduled`: when the reservation begins."""
    duration: Duration | None = None
    """For `scheduled`: how long it lasts, at least `1m`. Left out: `30m`."""
    flags: CommaList[Word] = []
    """For `scheduled`: further flags of the reservation."""

    short_form = "type"

    @model_validator(mode="after")
    def _fits_type(self) -> Self:
        owners = {
            "max_unavailable": "rolling",
            **dict.fromkeys(("start_time", "duration", "flags"), "scheduled"),
        }
        for field, owner in owners.items():
            if getattr(self, field) and self.type != owner:
                raise invalid(f"{field} does nothing with type {self.type!r}", f"Remove it, or use {owner!r}.")
        if self.type == "scheduled" and not self.start_time:
            raise invalid("a scheduled update has no start_time", "Add one, such as 2030-01-31T02:00:00Z.")
        return self


@cache
def _ordinals(node_names: str) -> Mapping[str, int]:
    return {node: ordinal for ordinal, node in enumerate(hosts(node_names))}


class NodeSetArgs(Pod):
    """Workers of one shape."""

    replicas: Input[Count] | None = None
    """How many workers; 0 is allowed. Left out: 1, or one for each of `node_names`."""
    node_names: HostList | None = None
    """The workers' names in Slurm, in order, such as `cn[101-136,140]`. Left out: `<name>-0`, `<name>-1` and so on."""
    autoscale: Autoscale | None = None
    """Follow the queue. `replicas` is then only the number to start with, or else `min` is."""
    autoscaled: bool = False
    """An autoscaler of your own owns the number of workers. `replicas` is then only the number to start with."""
    daemon_set: bool = False
    """One worker on every matching machine, named after it, instead of `replicas`."""
    profile: Profile = "privileged"
    """`privileged` confines jobs with cgroups; `unprivileged` passes Pod Security baseline instead."""
    gpus: Gpus | None = None
    """Yields the pod's limit, the node's `Gres` and gres.conf."""
    resources: dict[LabelKey, Positive] = {}
    """Other devices for each worker, such as `vpc.amazonaws.com/efa: 32` or `rdma/ib: 1`."""
    features: CommaList[Feature] = []
    """What jobs can ask for with `--constraint`. The set's name is always one."""
    weight: Count | None = None
    """Slurm fills nodes of lower weight first."""
    cpu_layout: CpuLayout | None = None
    """Left out: what slurmd detects."""
    parameters: CommaList[Word] = []
    """The node's `Parameters`, such as `l3cache_as_socket` where GPUs are bound to parts of a socket."""
    extra: dict[SettingKey, Annotated[Setting, _PLAIN]] = {}
    """Further settings of Slurm's node line, such as `TmpDisk`."""
    slurm_version: SlurmVersion | None = None
    """Hold this set back on an older Slurm, or say which one `image` holds. Left out: the cluster's."""
    update_strategy: UpdateStrategy | None = None
    """Left out: rolling, a quarter at a time."""
    oversubscribe_node: bool | None = None
    """Let workers share a machine. Left out: unprivileged ones do, and on Soperator those without GPUs."""
    host_network: bool = False
    """Use the machine's network, as RDMA often needs. Without `node_names`, nodes are named after machines."""
    mounts: Mounts = {}
    """This set's own mounts, beside the cluster's."""
    volume_claims: dict[DnsLabel, ClaimSpec] = {}
    """A claim for each worker, as Kubernetes' `PersistentVolumeClaimSpec`. Mount it through `container`."""
    start_hooks: Scripts = {}
    """Scripts run at container start, after the cluster's."""
    ssh: bool = False
    """Let users SSH to the workers on which they have a job."""
    sshd_config: str | None = None
    """Further lines for sshd_config."""
    ordinal_padding: Annotated[int, Field(ge=0, le=9)] = 0
    """Pad node numbers with zeros to this width."""
    pin_to_node: bool = False
    """Bring each worker back on the machine that it had (Slinky 1.2)."""
    protect_jobs: bool = True
    """An eviction does not end a worker's jobs: Slinky refuses it, and a plain worker stays until they end."""
    min_ready_seconds: Count = 0
    """How long a new worker must be ready before a rollout goes on."""
    retire: bool = False
    """Drain every worker and stop it once its jobs have ended, so that the set can be removed safely."""
    object_name: ObjectName | None = None
    """The name of the NodeSet object, for taking over an existing one."""
    adopt: bool = False
    """Take over that object if it exists already."""
    suppress: CommaList[str] = []
    """Rules to silence for this NodeSet."""

    @property
    def wanted(self) -> "Input[int]":
        """How many workers, unless it is a DaemonSet."""
        by_default = self.autoscale.min if self.autoscale else len(self.listed_nodes) or 1
        return 0 if self.retire else by_default if self.replicas is None else self.replicas

    @property
    def is_autoscaled(self) -> bool:
        return self.autoscaled or self.autoscale is not None

    @property
    def typed_keys(self) -> dict[str, str]:
        """Those of the node's line that `cpu_layout` and `parameters` give."""
        keys = {"Parameters": ",".join(self.parameters)} if self.parameters else {}
        if given := self.cpu_layout:
            counts = {
                "SocketsPerBoard": given.sockets,
                "CoresPerSocket": given.cores_per_socket,
                "ThreadsPerCore": given.threads_per_core,
            }
            keys |= {key: str(count) for key, count in counts.items()}
        return keys

    @property
    def gres(self) -> str:
        """The node's `Gres`: its GPUs, and what `extra` adds."""
        gpus = self.gpus.gres() if self.gpus else ""
        return ",".join(filter(None, (gpus, *(str(text) for key, text in self.extra.items() if key.lower() == "gres"))))

    def all_features(self, name: str) -> list[str]:
        """The set's name comes first."""
        return [name, *sorted(set(self.features) - {name})]

    @property
    def strategy(self) -> UpdateStrategy:
        return self.update_strategy or UpdateStrategy.model_construct()

    @property
    def has_numbered_nodes(self) -> bool:
        return not self.daemon_set and bool(self.node_names or not self.host_network)

    @property
    def listed_nodes(self) -> Mapping[str, int]:
        """Those of `node_names`, each with the ordinal of its worker."""
        return _ordinals(self.node_names or "")

    def numbered_nodes(self, name: str, count: int) -> list[str]:
        """Those of the first workers."""
        return list(self.listed_nodes)[:count] or [f"{name}-{each:0{self.ordinal_padding}}" for each in range(count)]

    def ordinal_of(self, name: str, node: str) -> int | None:
        """None if this set can have no numbered node of that name."""
        if self.node_names or not self.has_numbered_nodes:
            return self.listed_nodes.get(node)
        before, _, number = node.rpartition("-")
        is_own = before == name and number.isdecimal() and number == f"{int(number):0{self.ordinal_padding}}"
        return int(number) if is_own else None
