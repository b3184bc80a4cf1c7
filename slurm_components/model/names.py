"""The names of Kubernetes objects. Users' clusters hold them, so they never change."""

from collections.abc import Callable
from dataclasses import dataclass

from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs

ObjectKey = tuple[str, str]
"""A kind and a name."""


@dataclass(frozen=True)
class Names:
    prefix: str
    cluster_name: str
    """Slurm's `ClusterName`."""
    controller: str
    rest_api: str
    accounting: str
    slurm_key: str
    jwt_key: str
    config: str
    """The ConfigMap of the files beside slurm.conf."""
    slurm_conf: ObjectKey
    """The object that holds the stack's lines of slurm.conf."""
    slurmctld: str
    """Its Service, as the next two are."""
    slurmrestd: str
    slurmdbd: str
    controller_pod: str
    """The first. Where there is a standby, slurmctld may run in the other."""
    state_claim: str
    ledger: str
    """The ConfigMap on which the stack notes what it has written."""
    node_set: Callable[[str, NodeSetArgs], str]
    login_set: Callable[[str, LoginSetArgs], str]
    """Also that of its Service."""

    def of(self, purpose: str) -> str:
        return f"{self.prefix}-{purpose}"

    @property
    def controller_pods(self) -> tuple[str, str]:
        """The second exists only with a standby."""
        return self.controller_pod, f"{self.controller_pod.removesuffix('0')}1"

    @property
    def database_claim(self) -> str:
        return f"data-{self.of('mariadb')}-0"
