"""The interface of a back end. Everything that differs between back ends is a field of `Backend`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.effects import Effects
from slurm_components.backends.common.fields import FieldPath
from slurm_components.backends.common.objects import Object
from slurm_components.backends.common.trials import Trial
from slurm_components.backends.common.usage import Shell
from slurm_components.kube.manifests import ByKind
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Conventions, Site
from slurm_components.rules.rule import Rule
from slurm_components.rules.snapshot import Interruption, Snapshot
from slurm_components.rules.views import ClusterView, PodView

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube


class Reads(NamedTuple):
    """What a back end needs of a live cluster, beside its custom kinds and what every back end needs."""

    essential: Sequence[str]
    """Kinds without which `up` cannot know what it would overwrite."""
    optional: Sequence[str] = ()
    """Kinds that the user need not be allowed to list."""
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
    objects: Callable[[Site], Iterable[Object]]
    reads: Callable[[Site], Reads]
    read: Callable[[Site, ByKind], ClusterView]
    """Of live objects, or of planned ones."""
    read_pod: Callable[[Json], PodView | None]
    """None for a pod that this back end did not make."""
    conditions: Callable[[Progress], Iterable[Condition]]
    """What `up` does and waits for after a stage."""
    effects: Effects
    shell: Callable[[Site], Shell | None]
    """Where users work. None if that is outside Kubernetes."""
    first_job: Callable[[Site], tuple[Shell | None, list[str]]]
    """A command that runs a job, and where to run it."""
    worker_containers: Callable[[Json], list[Json]] = lambda _: []
    """The parts of a NodeSet's object that describe slurmd's container and then its helpers, for `external_members`."""
    trials: Callable[[Site, Snapshot], Iterable[Trial]] = lambda *_: ()
    """What a rehearsal tries, beside starting every image."""
    operators_lines: Callable[[Site, Snapshot], Iterable[str]] = lambda *_: ()
    """What an operator adds to the stack's lines of slurm.conf, as far as a rehearsal needs it."""
    after_slurm_conf: Callable[["Kube", Snapshot], None] = lambda *_: None
    """Runs right after the stack's lines of slurm.conf are written."""
    as_implied: Callable[[Site], Site] = lambda site: site
    """With what the stack leaves open chosen as its other fields demand."""
    as_running: Callable[[Site, Snapshot], Site] = lambda site, _: site
    """With what the stack leaves open chosen as the running cluster has it."""
    interruptions: Callable[[Site, Snapshot], Iterable[Interruption]] = lambda *_: ()
    """The workers that the change stops without draining them."""
    is_alone_in_namespace: bool = False
