"""The interface of a back end. Everything that differs between back ends is a field of `Backend`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from slurm_components.backends.shared.conditions import Condition, Progress
from slurm_components.backends.shared.effects import Effects
from slurm_components.backends.shared.fields import FieldPath
from slurm_components.backends.shared.hooks import Hook
from slurm_components.backends.shared.objects import Object
from slurm_components.backends.shared.trials import Trial
from slurm_components.backends.shared.usage import HostKey, Shell
from slurm_components.kube.manifests import ByKind
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Conventions, Stack
from slurm_components.rules.rule import Rule
from slurm_components.rules.snapshot import Interruption, Snapshot
from slurm_components.rules.views import ClusterView, PodView


class Reads(NamedTuple):
    """What a back end needs of a live cluster, beside its custom kinds and what every back end needs."""

    essential: Sequence[str]
    """Kinds without which `up` cannot know what it would overwrite."""
    api_versions: Sequence[str] = ()
    """Those of which a rule asks what they serve."""


@dataclass(frozen=True)
class Backend:
    conventions: Conventions
    supported: frozenset[FieldPath]
    """One of `rules` refuses every other field, so none is dropped."""
    rules: Sequence[Rule]
    """Beside those that hold on every back end."""
    custom_kinds: Mapping[str, str]
    """The operator's, each with its API version."""
    objects: Callable[[Stack], Iterable[Object]]
    reads: Callable[[Stack], Reads]
    read: Callable[[Stack, ByKind], ClusterView]
    """Of live objects, or of planned ones."""
    read_pod: Callable[[Json], PodView | None]
    """None for a pod that this back end did not make."""
    conditions: Callable[[Progress], Iterable[Condition]]
    """What `up` waits for after a stage."""
    effects: Effects
    shell: Callable[[Stack], Shell | None]
    """Where users work. None if that is outside Kubernetes."""
    first_job: Callable[[Stack], tuple[Shell | None, list[str]]]
    """A command that runs a job, and where to run it."""
    host_keys: Callable[[Stack], Iterable[HostKey]] = lambda _: ()
    worker_containers: Callable[[Json], list[Json]] = lambda _: []
    """The parts of a NodeSet's object that describe slurmd's container and then its helpers, for `external_members`."""
    trials: Callable[[Stack, Snapshot], Iterable[Trial]] = lambda *_: ()
    """What a rehearsal tries, beside starting every image."""
    operators_lines: Callable[[Stack, Snapshot], Iterable[str]] = lambda *_: ()
    """What an operator adds to the stack's lines of slurm.conf, as far as a rehearsal needs it."""
    hooks: Callable[[Progress], Iterable[Hook]] = lambda _: ()
    """What must happen just before or after one of its objects is written."""
    before_writing: Callable[[Progress, Mapping[str, bytes]], Iterable[Condition]] = lambda *_: ()
    """What must hold before `up` writes anything. It is given the new value of each Secret, by its role."""
    as_implied: Callable[[Stack], Stack] = lambda stack: stack
    """With what the stack leaves open chosen as its other fields demand."""
    as_running: Callable[[Stack, Snapshot], Stack] = lambda stack, _: stack
    """With what the stack leaves open chosen as the running cluster has it."""
    interruptions: Callable[[Stack, Snapshot], Iterable[Interruption]] = lambda *_: ()
    """The workers that the change stops without draining them."""
    is_alone_in_namespace: bool = False
    takes_over_from: Sequence[str] = ()
    """The back ends whose running clusters can move to this one."""
