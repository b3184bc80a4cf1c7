"""A service account and its rights."""

from collections.abc import Iterator

from slurm_components.backends.common.objects import Object, Stage, manifest
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site

_RBAC = "rbac.authorization.k8s.io"


def right(group: str, resources: str, verbs: str) -> Json:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def _grant(site: Site, role: str, kind: str, name: object, rights: list[Json]) -> Iterator[Object]:
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": site.names.of(role), "namespace": site.cluster.namespace}],
    }
    yield Object(role, manifest(site, f"{_RBAC}/v1", kind, name, kind == "Role", rules=rights), Stage.CONFIGURATION)
    # Kubernetes lets a user who is no administrator bind only a Role that exists.
    yield Object(role, manifest(site, f"{_RBAC}/v1", f"{kind}Binding", name, kind == "Role", **binding), Stage.BINDINGS)


def service_account(site: Site, role: str, rights: list[Json]) -> Iterator[Object]:
    """Named `site.names.of(role)`, with rights in the cluster's namespace."""
    yield Object(role, manifest(site, "v1", "ServiceAccount", site.names.of(role)), Stage.CONFIGURATION)
    yield from _grant(site, role, "Role", site.names.of(role), rights)


def across_the_cluster(site: Site, role: str, rights: list[Json]) -> Iterator[Object]:
    """Further rights for that service account."""
    name = derive(lambda namespace: f"{site.names.of(role)}.{namespace}", site.cluster.namespace)
    return _grant(site, role, "ClusterRole", name, rights)
