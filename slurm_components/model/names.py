"""The names of Kubernetes objects. Users' clusters hold them, so they never change."""

from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs


class Names:
    def __init__(self, name: str, cluster: ClusterArgs) -> None:
        given = cluster.names
        self.prefix = given.prefix or name
        self.cluster_name = cluster.cluster_name or name
        self.controller = given.controller or self.prefix
        self.rest_api = given.rest_api or self.prefix
        self.accounting = given.accounting or self.prefix
        self.slurm_key = given.slurm_key or self.of("auth-slurm")
        self.jwt_key = given.jwt_key or self.of("auth-jwt")
        self.config = given.config or self.of("config-files")
        self.database_claim = f"data-{self.of('mariadb')}-0"
        self._is_slinky = cluster.operator == "slinky"
        # Most of these are the operator's choice.
        if self._is_slinky:
            self.controller_kind = "Controller"
            self.slurmctld = f"{self.controller}-controller"
            self.slurmrestd = f"{self.rest_api}-restapi"
            self.slurmdbd = f"{self.accounting}-accounting"
            self.controller_pod = f"{self.slurmctld}-0"
            self.state_claim = f"statesave-{self.controller_pod}"
            self.ledger = self.of("profile-privileged")
        else:
            self.controller_kind = "SlurmCluster"
            self.slurmctld = f"{self.controller}-controller-svc"
            self.slurmrestd = f"{self.controller}-rest-svc"
            self.slurmdbd = f"{self.controller}-accounting-svc"
            self.controller_pod = "controller-0"
            self.state_claim = self.of("controller-spool")
            self.ledger = self.of("ledger")

    def of(self, purpose: str) -> str:
        return f"{self.prefix}-{purpose}"

    def node_set(self, name: str, args: NodeSetArgs) -> str:
        return (args.object_name or self.of(f"worker-{name}")) if self._is_slinky else name

    def login_set(self, name: str, args: LoginSetArgs) -> str:
        """Also that of its Service."""
        return (args.object_name or self.of(f"login-{name}")) if self._is_slinky else f"{self.controller}-login-svc"
