"""Passes slurmctld's connections on to slurmdbd, and ends one whose other side has vanished.

slurmctld itself would wait a quarter of an hour for a slurmdbd whose machine has died, and answer nobody meanwhile.
"""

from __future__ import annotations

import socket
import threading
from contextlib import suppress

ADDRESS, PORT = "127.0.0.2", 6819
"""Kubernetes takes each address for only one host alias, and slurmctld's own name has 127.0.0.1."""
_SILENT_SECONDS = 10
_OPTIONS = (
    (socket.SOL_SOCKET, "SO_KEEPALIVE", 1),
    (socket.IPPROTO_TCP, "TCP_KEEPIDLE", 2),
    (socket.IPPROTO_TCP, "TCP_KEEPINTVL", 2),
    (socket.IPPROTO_TCP, "TCP_USER_TIMEOUT", 1000 * _SILENT_SECONDS),
    (socket.IPPROTO_TCP, "TCP_NODELAY", 1),
)


def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)  # which ends the other direction too


def _connect(client: socket.socket, host: str) -> None:
    with client, suppress(OSError), socket.create_connection((host, PORT), timeout=2) as server:
        server.settimeout(None)
        for each in (client, server):
            for level, name, value in _OPTIONS:
                each.setsockopt(level, getattr(socket, name), value)
        (answers := threading.Thread(target=_pass_on, args=(server, client), daemon=True)).start()
        _pass_on(client, server)
        answers.join()


def serve(host: str) -> None:
    """In slurmctld's pod, slurmdbd's short name stands for `ADDRESS`. `host` is a longer one."""
    with socket.create_server((ADDRESS, PORT)) as listener:
        while True:
            threading.Thread(target=_connect, args=(listener.accept()[0], host), daemon=True).start()
