"""A service account and its rights."""

from collections.abc import Iterator

from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack

_RBAC = "rbac.authorization.k8s.io"


def right(group: str, resources: str, verbs: str) -> Json:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def _grant(stack: Stack, role: str, kind: str, name: object, rights: list[Json]) -> Iterator[Object]:
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": stack.names.of(role), "namespace": stack.cluster.namespace}],
    }
    yield Object(role, manifest(stack, f"{_RBAC}/v1", kind, name, kind == "Role", rules=rights), Stage.CONFIGURATION)
    # Kubernetes lets a user who is no administrator bind only a Role that exists.
    yield Object(
        role, manifest(stack, f"{_RBAC}/v1", f"{kind}Binding", name, kind == "Role", **binding), Stage.BINDINGS
    )


def service_account(stack: Stack, role: str, rights: list[Json]) -> Iterator[Object]:
    """Named `stack.names.of(role)`, with rights in the cluster's namespace."""
    yield Object(role, manifest(stack, "v1", "ServiceAccount", stack.names.of(role)), Stage.CONFIGURATION)
    yield from _grant(stack, role, "Role", stack.names.of(role), rights)


def across_the_cluster(stack: Stack, role: str, rights: list[Json]) -> Iterator[Object]:
    """Further rights for that service account."""
    name = derive(lambda namespace: f"{stack.names.of(role)}.{namespace}", stack.cluster.namespace)
    return _grant(stack, role, "ClusterRole", name, rights)
