"""Objects as plain data, in one namespace of the cluster that a provider targets."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from slurm_components.agent.protocol import PREFIX
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import compact, dig
from slurm_components.kube.target import Target
from slurm_components.model.plain_data import Json

_GROUPS = {
    "api/v1": "ConfigMap Event Namespace Node PersistentVolume PersistentVolumeClaim Pod Secret Service ServiceAccount",
    "apis/apps/v1": "DaemonSet Deployment StatefulSet",
    "apis/batch/v1": "CronJob Job",
    "apis/policy/v1": "PodDisruptionBudget",
    "apis/scheduling.k8s.io/v1": "PriorityClass",
    "apis/storage.k8s.io/v1": "StorageClass",
}
CLUSTER_SCOPED = ("Namespace", "Node", "PersistentVolume", "PriorityClass", "StorageClass")
_ONLY_METADATA = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


class Listed(NamedTuple):
    path: str
    item: Json
    """With only its metadata."""


class Kube:
    def __init__(self, target: Target, namespace: str, custom_kinds: Mapping[str, str] | None = None) -> None:
        """`custom_kinds` gives the API version of each kind that is not built in."""
        self.namespace = namespace
        self._paths = {kind: path for path, kinds in _GROUPS.items() for kind in kinds.split()}
        self._paths |= {kind: f"apis/{version}" for kind, version in (custom_kinds or {}).items()}
        self._connection = target.connection
        self._served: dict[str, list[Json]] = {}

    def read(self, path: str, method: str = "GET", **options: Any) -> Json | None:
        """None if there is no such thing."""
        data = self._connection.request(method, path, **options)
        return None if data is None else dict(json.loads(data))

    def version(self) -> str:
        """Of Kubernetes. Asked first and without patience, to learn soon of a cluster that does not answer."""
        found = self.read("version", timeout=5) or {}
        match = re.match(r"v(\d+\.\d+)", found.get("gitVersion", ""))
        return match[1] if match else ""

    def crd(self, name: str) -> Json | None:
        return self.read(f"apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")

    def path(self, kind: str, name: str = "") -> str:
        scope = "" if kind in CLUSTER_SCOPED else f"/namespaces/{self.namespace}"
        plural = kind.lower() + ("es" if kind.endswith("s") else "s")
        return f"{self._paths[kind]}{scope}/{plural}/{name}".rstrip("/")

    def get(self, kind: str, name: str) -> Json | None:
        return self.read(self.path(kind, name))

    def find(self, kind: str, labels: Mapping[str, str] | None = None, bare: bool = False) -> list[Json]:
        """With `bare`, only the metadata of each, which keeps a Secret's value where it is."""
        selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())
        accept = _ONLY_METADATA if bare else {}
        return list(
            (self.read(self.path(kind), params={"labelSelector": selector}, headers=accept) or {}).get("items") or []
        )

    def secret_value(self, name: str, key: str) -> bytes | None:
        encoded = dig(self.get("Secret", name), "data", key)
        return base64.b64decode(encoded) if encoded else None

    def get_to_follow(self, kind: str, name: str) -> tuple[Json | None, str]:
        """The object, and the moment from which `versions` can go on."""
        found = self.read(self.path(kind), params={"fieldSelector": f"metadata.name={name}"}) or {}
        return next(iter(found.get("items") or []), None), dig(found, "metadata", "resourceVersion") or ""

    def versions(self, kind: str, name: str, since: str) -> Iterator[Json]:
        """Each that the object has had since then, oldest first. After the last, this waits a second for more."""
        query = {"fieldSelector": f"metadata.name={name}", "watch": 1, "resourceVersion": since, "timeoutSeconds": 1}
        with self._connection.answer("GET", self.path(kind), query) as events:
            yield from (json.loads(line)["object"] for line in events or ())

    def patch(self, kind: str, name: str, changes: Json) -> None:
        headers = {"Content-Type": "application/merge-patch+json"}
        self.read(self.path(kind, name), "PATCH", body=changes, headers=headers, params={"fieldManager": PREFIX})

    def create(self, manifest: Json) -> Json | None:
        """None if there is no such namespace."""
        return self.read(self.path(manifest["kind"]), "POST", body=manifest, params={"fieldManager": PREFIX})

    def delete(self, kind: str, name: str) -> None:
        """With all that the object owns."""
        self.read(self.path(kind, name), "DELETE", params={"propagationPolicy": "Background"})

    def log(self, pod: str, container: str, previous: bool, lines: int, seconds: int | None = None) -> str:
        """At most this many `lines`, of the last `seconds`."""
        query = compact({"container": container, "previous": previous, "tailLines": lines, "sinceSeconds": seconds})
        data = self._connection.request("GET", f"{self.path('Pod', pod)}/log", query)
        return (data or b"").decode(errors="replace")

    def run(self, pod: str, container: str, *command: str) -> tuple[int, str]:
        """A command's exit status, and its output followed by its errors."""
        params = [
            ("container", container),
            ("stdout", "true"),
            ("stderr", "true"),
            *(("command", word) for word in command),
        ]
        channels = self._connection.channels(f"{self.path('Pod', pod)}/exec", params)
        status, output = json.loads(channels[3] or "{}"), (channels[1] + channels[2]).decode(errors="replace")
        codes = [each["message"] for each in dig(status, "details", "causes") or [] if each.get("reason") == "ExitCode"]
        if status.get("status") != "Success" and not codes:
            raise UnavailableError(f"cannot run {command[0]} in pod {pod}: {status.get('message', 'no answer')}")
        return int(codes[0]) if codes else 0, output

    def listing(self, api_version: str, kind: str, namespace: str) -> dict[str, Listed]:
        """The objects of any kind, by name."""
        group = f"{'apis' if '/' in api_version else 'api'}/{api_version}"
        if group not in self._served:
            self._served[group] = (self.read(group) or {}).get("resources", [])
        for each in (each for each in self._served[group] if each["kind"] == kind and "/" not in each["name"]):
            path = "/".join([group, *["namespaces", namespace] * each["namespaced"], each["name"]])
            items = dig(self.read(path, headers=_ONLY_METADATA), "items") or []
            staying = (item for item in items if "deletionTimestamp" not in item["metadata"])
            return {item["metadata"]["name"]: Listed(f"{path}/{item['metadata']['name']}", item) for item in staying}
        return {}

    def has_release(self, namespace: str, name: str) -> bool:
        """Helm keeps its records in Secrets."""
        selector = {"labelSelector": f"owner=helm,name={name}"}
        return bool(
            dig(self.read(f"api/v1/namespaces/{namespace}/secrets", params=selector, headers=_ONLY_METADATA), "items")
        )
