"""Succeeds if Kubernetes' DNS says that a name does not exist. `getent` cannot tell that from getting no answer."""

from __future__ import annotations

import re
import socket
import sys
from pathlib import Path


def _error(host: str) -> int | None:
    try:
        socket.getaddrinfo(host, None)
    except socket.gaierror as error:
        return error.errno
    return None


def is_gone(host: str) -> bool:
    # A Service is in the pod's first search domain. The machine's own domains follow, and may never answer.
    search = re.search(r"(?m)^search (\S+)", Path("/etc/resolv.conf").read_text())
    if search and re.fullmatch(r"[\w-]+", host):
        host = f"{host}.{search[1]}."
    # A pod that does not ask Kubernetes' DNS finds no Service at all.
    return _error(host) == socket.EAI_NONAME and _error("kubernetes.default") is None


if __name__ == "__main__":
    sys.exit(not is_gone(sys.argv[1]))
