"""What a snapshot holds about the members that other stacks and portals have added."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from slurm_components.model.stack import Declared
from slurm_components.model.teams import Team
from slurm_components.rules.views import NodeSetView


@dataclass(frozen=True)
class OutsideMember:
    """A NodeSet or a partition that the running stack does not declare."""

    kind: str
    name: str
    added_by: str
    team: str | None = None
    """The id of the team that declares it. None for a portal's, and for the owner's."""
    needs: Collection[str] = ()
    """The NodeSets of a partition."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Of a partition, as Slurm has them."""
    node_set: NodeSetView | None = None
    """None while a team has declared it, and not yet created it."""
    follows: bool = False
    """Whether its image is the cluster's to choose."""
    new_image: str | None = None
    """The image that `up` will give it."""
    new_settings: bool = False
    """Whether `up` will give it other mounts, hooks or files."""

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.name}"

    def __str__(self) -> str:
        return f"{'NodeSet' if self.kind == 'NodeSet' else 'partition'} {self.name!r} of {self.added_by}"


@dataclass(frozen=True)
class Sharing:
    members: Sequence[OutsideMember] = ()
    teams: Sequence[Team] = ()
    """The others, each with the members whose names it holds."""
    published: Declared | None = None
    """What the cluster's stack declared at its last `up`."""
    portal_lines: Sequence[str] = ()
    """The partition and `NodeSet=` lines that were added to the live slurm.conf."""
    defined_node_sets: Collection[str] = ()
    """The names that the members' files define."""
    departed: Mapping[str, str] = field(default_factory=dict)
    """Members that were there at the last `up` and are gone, each with who had added it."""
