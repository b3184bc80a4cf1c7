"""The API server, as the pod's service account. The library's own client reads through the same methods."""

from __future__ import annotations

import json
import os
import ssl
import urllib.request
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode

from .actions import RefusalError
from .protocol import PREFIX, Json

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_GROUPS = {
    **dict.fromkeys(("ConfigMap", "Event", "Node", "PersistentVolumeClaim", "Pod", "Secret"), "api/v1"),
    **dict.fromkeys(("ControllerRevision", "DaemonSet", "Deployment", "StatefulSet"), "apis/apps/v1"),
    "NodeSet": "apis/slinky.slurm.net/v1beta1",
}
_ONLY_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
_WATCH_SECONDS = 300
_PAGE = 100
_UNREAD = ("args", "env", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe", "volumeMounts")


def _slim(pod: Json) -> Json:
    """Without the bulk that no duty reads, so that a thousand workers fit the agent's memory."""
    pod["metadata"].pop("managedFields", None)
    for container in (*pod.get("spec", {}).get("containers", []), *pod.get("status", {}).get("containerStatuses", [])):
        for field in _UNREAD:
            container.pop(field, None)
    return pod


class Api:
    def __init__(self, seconds: int = 30) -> None:
        """`seconds` is how long a request may take."""
        self._seconds = seconds
        host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
        self._server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
        self._tls = ssl.create_default_context(cafile=_ACCOUNT / "ca.crt")
        self._tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # older clusters' authorities lack key identifiers
        self.namespace = (_ACCOUNT / "namespace").read_text()

    def _open(self, method: str, kind: str, rest: str, body: object = None, accept: str = "", wait: int = 0) -> Any:
        scope = "" if kind == "Node" else f"namespaces/{self.namespace}/"
        headers = {
            "Accept": accept or "application/json",
            "Authorization": f"Bearer {(_ACCOUNT / 'token').read_text()}",
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
            "User-Agent": PREFIX,  # which Kubernetes notes as the manager of the fields
        }
        url = f"{self._server}/{_GROUPS[kind]}/{scope}{kind.lower()}s{rest}"
        request = urllib.request.Request(url, json.dumps(body).encode() if body else None, headers, method=method)
        return urllib.request.urlopen(request, timeout=wait or self._seconds, context=self._tls)

    def _request(self, method: str, kind: str, rest: str, body: object = None, accept: str = "") -> Any:
        """None if there is no such object."""
        try:
            with self._open(method, kind, rest, body, accept) as answer:
                return json.load(answer)
        except HTTPException as error:
            raise OSError(f"{method} {kind}{rest} was cut short: {error!r}") from None
        except HTTPError as error:
            if error.code == HTTPStatus.NOT_FOUND:
                return None
            answer, what = error.read(), f"{method} {kind}{rest} was answered with {error.code} {error.reason}"
            if b"NamespaceTerminating" in answer:
                raise NamespaceClosingError(what) from None
            if (method, kind) == ("PATCH", "PersistentVolumeClaim") and error.code in (403, 422):
                raise RefusalError(json.loads(answer)["message"]) from None
            raise OSError(what) from None  # not the answer's message, which may quote a Secret

    def get(self, kind: str, name: str) -> Json | None:
        found: Json | None = self._request("GET", kind, f"/{name}")
        return found

    def find(self, kind: str, labels: Mapping[str, str] | None = None, bare: bool = False) -> list[Json]:
        """With `bare`, only the metadata of each."""
        query = {"labelSelector": ",".join(f"{key}={value}" for key, value in (labels or {}).items()), "limit": _PAGE}
        found: list[Json] = []
        while page := self._request("GET", kind, f"?{urlencode(query)}", accept=_ONLY_METADATA.format("List") * bare):
            found += [{"kind": kind, **(_slim(item) if kind == "Pod" else item)} for item in page["items"] or []]
            if not (rest := page["metadata"].get("continue")):
                break
            query["continue"] = rest
        return found

    def create(self, manifest: Json) -> None:
        self._request("POST", manifest["kind"], "", manifest)

    def patch(self, kind: str, name: str, changes: Json) -> None:
        self._request("PATCH", kind, f"/{name}", changes)

    def delete(self, kind: str, name: str, uid: str, is_forced: bool) -> None:
        grace = {"gracePeriodSeconds": 0} if is_forced else {}
        self._request("DELETE", kind, f"/{name}", {"preconditions": {"uid": uid}, **grace})

    def changes(self, kind: str, selector: str = "") -> Iterator[bytes]:
        """One item for each change to an object of this kind, for a few minutes."""
        # Without a version, the server may end the watch after seconds if its cache of a quiet kind is behind etcd.
        options = {"watch": 1, "resourceVersion": 0, "timeoutSeconds": _WATCH_SECONDS}
        query = urlencode(options | {"labelSelector": selector})
        with self._open("GET", kind, f"?{query}", None, _ONLY_METADATA.format(""), _WATCH_SECONDS + 30) as events:
            yield from events


class NamespaceClosingError(OSError):
    """Nothing can be created, since the namespace is being deleted."""
