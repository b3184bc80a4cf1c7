"""A small, untyped client for one namespace of the cluster that a provider targets."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
import lightkube
import yaml
from lightkube.config import client_adapter
from lightkube.config.kubeconfig import KubeConfig, SingleConfig

from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.manifests import PREFIX, Json, compact

_TIMEOUT = httpx2.Timeout(20, connect=4)
_GROUPS = {
    "api/v1": "ConfigMap Event Namespace Node PersistentVolume PersistentVolumeClaim Pod Secret Service ServiceAccount",
    "apis/apps/v1": "DaemonSet Deployment StatefulSet",
    "apis/batch/v1": "CronJob Job",
    "apis/scheduling.k8s.io/v1": "PriorityClass",
    "apis/storage.k8s.io/v1": "StorageClass",
}
_CLUSTER_SCOPED = ("Namespace", "Node", "PersistentVolume", "PriorityClass", "StorageClass")


@dataclass(frozen=True)
class Target:
    """The settings of Pulumi's Kubernetes provider that choose a cluster."""

    kubeconfig: str | None = field(default=None, repr=False)
    """A path, or the file's contents."""
    context: str | None = None
    cluster: str | None = None


def _kubeconfigs(target: Target) -> list[KubeConfig]:
    given = target.kubeconfig
    if given and ("\n" in given or given.lstrip().startswith("{")):
        return [KubeConfig.from_dict(yaml.safe_load(given))]
    paths = [given] if given else (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    files = [path for path in (Path(path).expanduser() for path in paths) if path.is_file()]
    if not files and not given and "KUBERNETES_SERVICE_HOST" in os.environ:
        return [KubeConfig.from_service_account()]
    if not files:
        raise UnavailableError("there is no kubeconfig file at the configured path")
    sections: Json = {"clusters": [], "contexts": [], "users": []}
    loaded = [(yaml.safe_load(file.read_bytes()) or {}, file) for file in files]
    return [KubeConfig.from_dict(sections | {k: v for k, v in data.items() if v}, file) for data, file in loaded]


def _configuration(target: Target) -> SingleConfig:
    """As kubectl does: of several files, the first to define something wins."""
    configs = _kubeconfigs(target)
    name = target.context or next((config.current_context for config in configs if config.current_context), "")

    def find(section: str, key: str) -> tuple[Any, KubeConfig]:
        for config in configs:
            if key in getattr(config, section):
                return getattr(config, section)[key], config
        raise UnavailableError(f"the kubeconfig has no {key!r} among its {section}")

    context = find("contexts", name)[0]
    cluster, home = find("clusters", target.cluster or context.cluster)
    return SingleConfig(name, context, cluster, find("users", context.user)[0] if context.user else None, home.fname)


@contextmanager
def _translated(doing: str) -> Iterator[None]:
    try:
        yield
    except UnavailableError:
        raise
    except Exception as error:
        # A parser's message may quote credentials from the kubeconfig.
        detail = str(error) if isinstance(error, httpx2.HTTPError | OSError) else ""
        kind = DeniedError if getattr(getattr(error, "response", None), "status_code", 0) == 403 else UnavailableError
        raise kind(f"cannot {doing}: {detail or type(error).__name__}") from None


class Kube:
    def __init__(self, target: Target, namespace: str, custom_kinds: Mapping[str, str] | None = None) -> None:
        """`custom_kinds` gives the API version of each kind that is not built in."""
        self.namespace = namespace
        self._paths = {kind: path for path, kinds in _GROUPS.items() for kind in kinds.split()}
        self._paths |= {kind: f"apis/{version}" for kind, version in (custom_kinds or {}).items()}
        with _translated("read the kubeconfig"):
            self._config = _configuration(target)
            self._http = client_adapter.Client(self._config, client_adapter.ConnectionParams(timeout=_TIMEOUT))

    @property
    def context(self) -> str:
        return self._config.context_name

    def request(self, path: str, method: str = "GET", **options: Any) -> httpx2.Response | None:
        """None if there is no such thing."""
        with _translated(f"reach {self._config.cluster.server}"):
            response = self._http.request(method, f"/{path}", **options)
        if response.status_code == 404:
            return None
        if response.is_error:
            kind = DeniedError if response.status_code == 403 else UnavailableError
            raise kind(f"{method} /{path} was answered with {response.status_code} {response.reason_phrase}")
        return response

    def read(self, path: str, **options: Any) -> Json | None:
        response = self.request(path, **options)
        return None if response is None else dict(response.json())

    def version(self) -> str:
        """Of Kubernetes. Asked first and without patience, to learn soon of a cluster that does not answer."""
        found = self.read("version", timeout=5) or {}
        match = re.match(r"v(\d+\.\d+)", found.get("gitVersion", ""))
        return match[1] if match else ""

    def crd(self, name: str) -> Json | None:
        return self.read(f"apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")

    def path(self, kind: str, name: str = "") -> str:
        scope = "" if kind in _CLUSTER_SCOPED else f"/namespaces/{self.namespace}"
        plural = kind.lower() + ("es" if kind.endswith("s") else "s")
        return f"{self._paths[kind]}{scope}/{plural}/{name}".rstrip("/")

    def get(self, kind: str, name: str) -> Json | None:
        return self.read(self.path(kind, name))

    def find(self, kind: str, labels: Mapping[str, str] | None = None, bare: bool = False) -> list[Json]:
        """With `bare`, only the metadata of each, which keeps a Secret's value where it is."""
        selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())
        accept = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"} if bare else {}
        return list(
            (self.read(self.path(kind), params={"labelSelector": selector}, headers=accept) or {}).get("items") or []
        )

    def patch(self, kind: str, name: str, changes: Json) -> None:
        headers = {"Content-Type": "application/merge-patch+json"}
        self.request(self.path(kind, name), "PATCH", json=changes, headers=headers, params={"fieldManager": PREFIX})

    def create(self, manifest: Json) -> Json | None:
        """None if there is no such namespace."""
        return self.read(self.path(manifest["kind"]), method="POST", json=manifest, params={"fieldManager": PREFIX})

    def delete(self, kind: str, name: str) -> None:
        """With all that the object owns."""
        self.request(self.path(kind, name), "DELETE", params={"propagationPolicy": "Background"})

    def log(self, pod: str, container: str, previous: bool, lines: int, seconds: int | None = None) -> str:
        """At most this many `lines`, of the last `seconds`."""
        query = compact({"container": container, "previous": previous, "tailLines": lines, "sinceSeconds": seconds})
        response = self.request(f"{self.path('Pod', pod)}/log", params=query)
        return "" if response is None else response.text

    def run(self, pod: str, container: str, *command: str) -> tuple[int, str]:
        """A command's exit status, and its output followed by its errors."""
        with (
            _translated(f"run {command[0]} in pod {pod}"),
            lightkube.Client(self._config, timeout=_TIMEOUT) as client,
        ):
            result = client.exec(
                pod,
                namespace=self.namespace,
                container=container,
                command=command,
                stdout=True,
                stderr=True,
                timeout=60,
            )
        return result.exit_code, f"{result.stdout or ''!s}{result.stderr or ''!s}"
