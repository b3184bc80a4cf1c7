"""Requests to the API server, as the pod's service account."""

from __future__ import annotations

import json
import os
import ssl
import urllib.request
from functools import cache
from pathlib import Path
from typing import Any

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@cache
def _tls() -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=_ACCOUNT / "ca.crt")
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # older clusters' authorities lack key identifiers
    return context


def request(group: str, path: str, method: str = "GET", body: object = None, is_namespaced: bool = True) -> Any:
    """`group` is such as `api/v1` or `apis/apps/v1`. A PATCH is a merge patch."""
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    server = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    scope = f"namespaces/{(_ACCOUNT / 'namespace').read_text()}/" if is_namespaced else ""
    url = f"https://{server}/{group}/{scope}{path}"
    headers = {
        "Authorization": f"Bearer {(_ACCOUNT / 'token').read_text()}",
        "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
    }
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(
        urllib.request.Request(url, data, headers, method=method), timeout=60, context=_tls()
    ) as answer:
        return json.load(answer)
