"""The NetworkPolicies. Each says who may reach the pods of one daemon."""

from collections.abc import Iterator, Sequence

from slurm_components.backends.shared.labels import TASK_LABEL
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.kube.manifests import compact
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.network import NetworkPolicy
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Service
from slurm_components.model.stack import Stack

_NAME, _INSTANCE = "app.kubernetes.io/name", "app.kubernetes.io/instance"
_TASKS = {"podSelector": {"matchExpressions": [{"key": TASK_LABEL, "operator": "Exists"}]}}


def _daemons(*names: str) -> Json:
    return {"podSelector": {"matchExpressions": [{"key": _NAME, "operator": "In", "values": list(names)}]}}


def _addresses(ranges: Sequence[str]) -> list[Json]:
    return [{"ipBlock": {"cidr": each}} for each in ranges]


def _admit(peers: Sequence[Json], port: int | None = None) -> Json:
    """With no peer, anyone. With no port, all ports."""
    return compact({"from": list(peers), "ports": port and [{"protocol": "TCP", "port": port}]})


def _ingress(stack: Stack, given: NetworkPolicy, operator: Sequence[Json]) -> dict[str, list[Json]]:
    hosts = _addresses(given.hosts)
    slurm = [_daemons("login", "slurmctld", "slurmd", "slurmdbd", "slurmrestd"), _TASKS, *hosts]
    clients = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}} for name in given.clients]
    # Workers and slurmctld call an srun back on any port, and the tasks of a job talk on any.
    calling_back = _admit([_daemons("slurmctld", "slurmd"), *hosts])
    return {
        # Without a login pod, users work in slurmctld's.
        "slurmctld": [_admit([*slurm, *clients], 6817), *[calling_back] * (not stack.login_sets)],
        "slurmdbd": [_admit(slurm, 6819)],
        "mariadb": [_admit([_daemons("slurmdbd"), _TASKS], 3306)],
        "slurmrestd": [_admit([_daemons("login", "slurmctld", "slurmd"), *hosts, *operator, *clients], 6820)],
        "slurmd": [_admit([_daemons("login", "slurmctld", "slurmd"), _TASKS, *hosts])],
        "login": [_admit(_addresses(given.ssh_from), 22), calling_back],
    }


def login_service(stack: Stack, args: LoginSetArgs) -> Service:
    """With `ssh_from`, where a NetworkPolicy would see only the address of a load balancer or of another machine."""
    given, policy = args.service or Service(), stack.cluster.network_policy
    kind, spec = args.service_type, {}
    if policy and policy.ssh_from and kind != "ClusterIP":
        ranges = policy.ssh_from if kind == "LoadBalancer" else None
        spec = compact({"externalTrafficPolicy": "Local", "loadBalancerSourceRanges": ranges})
    return given.model_copy(update={"type": kind, "spec": spec | given.spec})


def objects(stack: Stack, *operator: Json) -> Iterator[Object]:
    """`operator` selects the pods of one, which uses the REST API."""
    if not (given := stack.cluster.network_policy):
        return
    names = stack.names
    # Teams and portals name their own workers, so all in the namespace count.
    instances = {
        "slurmctld": names.controller,
        "slurmdbd": names.accounting,
        "slurmrestd": names.rest_api,
        "mariadb": names.prefix,
    }
    for daemon, ingress in _ingress(stack, given, operator).items():
        selector = {"matchLabels": compact({_NAME: daemon, _INSTANCE: instances.get(daemon)})}
        spec = {"podSelector": selector, "policyTypes": ["Ingress"], "ingress": ingress}
        body = manifest(stack, "networking.k8s.io/v1", "NetworkPolicy", names.of(daemon), spec=spec)
        yield Object(f"network-policy/{daemon}", body, Stage.CONFIGURATION)
