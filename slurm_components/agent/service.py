"""How slurmctld's pod enters and leaves its Service, and answers the kubelet.

Of two pods, the Service selects the one with `ACTIVE_LABEL`. So no client ever waits for a dead pod first.
A pod leaves before slurmctld stops: a client repeats a connection that is refused, but fails on one that is dropped.
"""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from .kubernetes_api import Api
from .protocol import ACTIVE_LABEL

PROBE_PORT, _SLURMCTLD_PORT = 6816, 6817
IN_SERVICE = "/in-service"
"""The path of a lone pod's readiness probe. It fails only once the pod stops, whether slurmctld answers or not."""
START_SECONDS = 600
"""A large queue takes long to read."""
_SILENT_SECONDS = 4
_PROXY_SECONDS = 2
"""Within this time, every machine's kube-proxy has heard of a change."""


class Pair(NamedTuple):
    controller: str
    pods: list[str]


class Address:
    def __init__(self, pair: Pair, uid: str) -> None:
        self._pair, self._uid, self._api, self._writing = pair, uid, Api(seconds=2), threading.Lock()
        self._is_ours: Callable[[], bool] = lambda: False
        self._heard_at = -float(_SILENT_SECONDS)

    @property
    def is_in_touch(self) -> bool:
        """With Kubernetes, which also still knows this pod."""
        return time.monotonic() < self._heard_at + _SILENT_SECONDS

    def _label(self) -> None:
        with self._writing, suppress(OSError, HTTPException):
            pods = [pod["metadata"] for name in self._pair.pods if (pod := self._api.get("Pod", name))]
            if all(pod["uid"] != self._uid for pod in pods):
                return
            is_ours = self._is_ours()
            for pod in (each for each in pods if is_ours or each["uid"] == self._uid):
                wanted = self._pair.controller if is_ours and pod["uid"] == self._uid else None
                if pod["labels"].get(ACTIVE_LABEL) != wanted:
                    self._api.patch("Pod", pod["name"], {"metadata": {"labels": {ACTIVE_LABEL: wanted}}})
            self._heard_at = time.monotonic()

    def keep(self) -> None:
        while True:
            self._label()
            time.sleep(1.5)

    def claim(self, is_sure: Callable[[], bool]) -> None:
        """For as long as this pod is sure that it has the baton."""
        self._is_ours = is_sure
        self._label()

    def withdraw(self) -> None:
        self._is_ours = lambda: False
        self._label()
        time.sleep(_PROXY_SECONDS)


def _slurmctld_answers() -> bool:
    connection = HTTPConnection("localhost", _SLURMCTLD_PORT, timeout=5)
    try:
        connection.request("GET", "/livez")
        return connection.getresponse().status < HTTPStatus.MULTIPLE_CHOICES
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


class Probes:
    """A pod that stands by passes every probe. One that takes over has as long to start as a new pod has."""

    def __init__(self) -> None:
        self._due_at: float | None = None
        self._is_leaving, self._is_probed = False, False

    def withdraw(self) -> None:
        """For a lone pod. The kubelet asks every second."""
        self._is_leaving = True
        time.sleep(1 + _PROXY_SECONDS if self._is_probed else 0)

    def expect_slurmctld(self) -> None:
        self._due_at = time.monotonic() + START_SECONDS

    def _passes(self, path: str) -> bool:
        if path == IN_SERVICE:
            self._is_probed = True
            return not self._is_leaving
        if self._due_at is None:
            return True
        if _slurmctld_answers():
            self._due_at = 0
            return True
        return path == "/livez" and time.monotonic() < self._due_at

    def serve(self) -> None:
        passes = self._passes

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response_only(HTTPStatus.OK if passes(self.path) else HTTPStatus.SERVICE_UNAVAILABLE)
                with suppress(OSError):
                    self.end_headers()

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if socket.has_dualstack_ipv6() else socket.AF_INET

        Server(("", PROBE_PORT), Handler).serve_forever()
