"""Which Kubernetes cluster to talk to."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slurm_components.kube.connection import Connection


@dataclass(frozen=True)
class Target:
    """The settings of Pulumi's Kubernetes provider that choose a cluster."""

    kubeconfig: str | None = field(default=None, repr=False)
    """A path, or the file's contents."""
    context: str | None = None
    cluster: str | None = None

    @cached_property
    def connection(self) -> "Connection":
        """Made once, so that a plugin runs once."""
        # The client is slow to import, and many commands need none.
        from slurm_components.kube.connection import connect

        return connect(self)
