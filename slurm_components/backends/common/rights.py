"""A service account with rights in the cluster's namespace."""

from collections.abc import Iterator

from slurm_components.backends.common.objects import Object, Stage, manifest
from slurm_components.kube.manifests import Json
from slurm_components.model.site import Site

_RBAC = "rbac.authorization.k8s.io"


def right(group: str, resources: str, verbs: str) -> Json:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def service_account(site: Site, role: str, rights: list[Json]) -> Iterator[Object]:
    """Named `site.names.of(role)`."""
    name = site.names.of(role)
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": site.cluster.namespace}],
    }
    yield Object(role, manifest(site, "v1", "ServiceAccount", name), Stage.CONFIGURATION)
    yield Object(role, manifest(site, f"{_RBAC}/v1", "Role", name, rules=rights), Stage.CONFIGURATION)
    # Kubernetes lets a user who is no administrator bind only a Role that exists.
    yield Object(role, manifest(site, f"{_RBAC}/v1", "RoleBinding", name, True, **binding), Stage.BINDINGS)
