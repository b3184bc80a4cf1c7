"""A queue over NodeSets."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, Self, TypeAlias

from pydantic import BeforeValidator, Field, WrapValidator

from slurm_components.model.base import AlsoAccepts, Model
from slurm_components.model.values import (
    CommaList,
    Count,
    Megabytes,
    Setting,
    Settings,
    Time,
    Tres,
    UnixName,
    Word,
    any_case,
    matching,
)

ALL = "ALL"
_STATES = ("UP", "DOWN", "DRAIN", "INACTIVE")


class Reference(str):
    """The name of a component, which remembers the cluster that it belongs to."""

    cluster: str


class Referable(Protocol):
    reference: Reference


if TYPE_CHECKING:
    Members: TypeAlias = Sequence[str | Referable]
else:

    def _member(value: Any, handler: Any) -> Any:
        value = getattr(value, "reference", value)
        return value if isinstance(value, Reference) else handler(value)

    Members = CommaList[Annotated[Word, WrapValidator(_member), AlsoAccepts("NodeSet")]]


def _switch(true: str, false: str) -> BeforeValidator:
    """Slurm takes only its own words here, but a YAML tool rewrites them as true and false."""
    return BeforeValidator(lambda value: {"true": true, "false": false}.get(str(value).lower(), value))


Priority = Annotated[int, Field(ge=0, le=65533)]


# Of two keys in one group, Slurm ignores one.
_ALTERNATIVES = (
    {"defmempercpu", "defmempernode"},
    {"maxmempercpu", "maxmempernode"},
    {"allowaccounts", "denyaccounts"},
    {"allowqos", "denyqos"},
)


class PartitionSettings(Model):
    """What partitions can have in common."""

    state: Annotated[Literal["UP", "DOWN", "DRAIN", "INACTIVE"], any_case(*_STATES)] | None = None
    """`DOWN` queues jobs without starting them; `DRAIN` refuses new ones; `INACTIVE` does both."""
    hidden: bool | None = None
    """Leave it out of `sinfo` unless asked."""
    max_time: Time | None = None
    """The longest job: minutes, `24:00:00`, `2-00:00:00` or `UNLIMITED`."""
    default_time: Time | None = None
    """The limit of a job that gives none, in the same forms."""
    min_nodes: Count | None = None
    """The fewest nodes for one job."""
    max_nodes: Count | None = None
    """The most nodes for one job."""
    def_cpu_per_gpu: Count | None = None
    """CPUs that come with each GPU unless the job says otherwise."""
    def_mem_per_cpu: Megabytes | None = None
    """Memory that comes with each CPU, in megabytes or as a size such as `4Gi`."""
    def_mem_per_gpu: Megabytes | None = None
    """Memory that comes with each GPU."""
    def_mem_per_node: Megabytes | None = None
    """Memory that comes with each node."""
    max_mem_per_cpu: Megabytes | None = None
    """The most memory for each CPU."""
    max_mem_per_node: Megabytes | None = None
    """The most memory on each node."""
    over_subscribe: Annotated[Setting, _switch("YES", "NO")] | None = None
    """Whether jobs share CPUs: `NO`, `EXCLUSIVE`, `YES`, `FORCE`, or such as `FORCE:4`."""
    preempt_mode: Annotated[Setting, _switch("ON", "OFF")] | None = None
    """What happens to a preempted job: `OFF`, `CANCEL`, `REQUEUE` or `SUSPEND`."""
    priority_tier: Priority | None = None
    """Jobs of a higher tier are scheduled first and may preempt."""
    priority_job_factor: Priority | None = None
    """This partition's share of a job's priority."""
    allow_groups: CommaList[UnixName] = []
    """Only these Unix groups may submit."""
    allow_accounts: CommaList[Word] = []
    """Only these accounts may submit."""
    deny_accounts: CommaList[Word] = []
    """These accounts may not submit."""
    allow_qos: CommaList[Word] = []
    """Only jobs with one of these QOS are accepted. Needs accounting."""
    deny_qos: CommaList[Word] = []
    """Jobs with one of these QOS are refused. Needs accounting."""
    qos: Word | None = None
    """The QOS whose limits hold for the whole partition. Needs accounting."""
    tres_billing_weights: Tres = {}
    """What usage costs, such as `{CPU: 1, Mem: 0.25G, GRES/gpu: 8}`."""
    extra: Settings = {}
    """Any other key of Slurm's partition line, such as `GraceTime`."""


class _PartitionNodes(Model):
    node_sets: Members
    """NodeSets or their names, whichever file or module declares them, or `ALL`. With `nodes`, it may be left out."""
    nodes: Annotated[str, matching(r"[\w.,\[\]-]+", "a list of nodes such as gpu-[0-3],big")] | None = None
    """Single nodes, for part of a NodeSet: `gpu-[0-3]`. One that no NodeSet of the stack names must have registered."""
    default: bool | None = None
    """Jobs that name no partition go here."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        has_only_nodes = isinstance(value, Mapping) and value.get("nodes") and value.get("node_sets") is None
        return {**value, "node_sets": []} if has_only_nodes else value


class PartitionArgs(PartitionSettings, _PartitionNodes):
    """A partition. A field that is left out comes from `cluster.partition_defaults`, or else Slurm's default holds."""

    retire: bool = False
    """Refuse new jobs and let the queued ones finish, so that the partition can be removed safely."""
    suppress: CommaList[str] = []
    """Rules to silence for this partition."""

    @property
    def members(self) -> list[str]:
        return sorted(set(map(str, self.node_sets)))

    def under(self, defaults: PartitionSettings) -> Self:
        """With those of the defaults for which it says nothing itself."""
        own = {field.replace("_", "") for field in self.model_fields_set} | {key.lower() for key in self.extra}
        own = own.union(*(group for group in _ALTERNATIVES if group & own))
        typed = {
            field: getattr(defaults, field) for field in defaults.model_fields_set if field.replace("_", "") not in own
        }
        extra = {key: value for key, value in defaults.extra.items() if key.lower() not in own}
        return self.model_copy(update=typed | {"extra": extra | self.extra}) if typed or extra else self
