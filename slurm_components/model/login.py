"""Where users log in, and who they are."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator

from slurm_components.model.base import Model
from slurm_components.model.hooks import Scripts
from slurm_components.model.inputs import Input
from slurm_components.model.mounts import Mounts
from slurm_components.model.pod import Pod, Service
from slurm_components.model.secrets import SecretSource
from slurm_components.model.text import Text
from slurm_components.model.values import CommaList, Count, DnsLabel, Duration, OneOrMore, matching

PublicKey = Annotated[
    str,
    AfterValidator(str.strip),
    matching(
        r"([^\x00-\x1f]+ )?(ssh|ecdsa|sk)-[\w@.-]+ AAAA[\w+/=]+( [^\x00-\x1f]*)?",
        "one line of a .pub file, such as 'ssh-ed25519 AAAA... name'",
    ),
]


class Sssd(Model):
    """The site's directory of users, for every login pod and worker."""

    conf: SecretSource
    """The whole sssd.conf. It is a secret, since it usually holds a password."""
    ca: Text | None = None
    """The directory's CA certificate. It appears at `/etc/sssd/certs/ca.crt`."""


class LoginSetArgs(Pod):
    """Pods that users reach over SSH to submit jobs."""

    replicas: Input[Count] = 1
    """How many pods."""
    root_ssh_keys: OneOrMore[Input[PublicKey]] = []
    """Public keys that may log in as root. Other users are declared, or come from `cluster.sssd`."""
    sshd_config: str | None = None
    """Further lines for sshd_config."""
    service: Service | None = None
    """`LoadBalancer` or `NodePort` opens SSH to the outside. Left out: reachable inside Kubernetes only."""
    update_strategy: Literal["rolling", "recreate"] = "rolling"
    """`rolling` starts the new pods first. `recreate` first stops the old ones, which ends their sessions."""
    keep_sessions: Duration = "24h"
    """How long a pod that is replaced or removed stays for its sessions. It takes no new one meanwhile."""
    mounts: Mounts = {}
    """This set's own mounts, beside the cluster's."""
    start_hooks: Scripts = {}
    """Scripts run at container start, after the cluster's."""
    object_name: DnsLabel | None = None
    """The name of the LoginSet object, for taking over an existing one."""
    adopt: bool = False
    """Take over that object if it exists already."""
    suppress: CommaList[str] = []
    """Rules to silence for this login set."""

    @property
    def service_type(self) -> str:
        """Settings that only a load balancer or a node port can have ask for one too."""
        given = self.service or Service()
        is_balanced = any(
            re.search("(?i)load-?balancer|externalTraffic|healthCheckNode", key)
            for key in (*given.spec, *given.annotations)
        )
        implied = "LoadBalancer" if is_balanced else "NodePort" if given.node_port else "ClusterIP"
        return str(given.spec.get("type") or given.type or implied)
