"""Succeeds if Kubernetes' DNS says that a name does not exist. `getent` cannot tell that from getting no answer."""

from __future__ import annotations

import socket
import sys


def _error(host: str) -> int | None:
    try:
        socket.getaddrinfo(host, None)
    except socket.gaierror as error:
        return error.errno
    return None


def is_gone(host: str) -> bool:
    # A pod that does not ask Kubernetes' DNS finds no Service at all.
    return _error(host) == socket.EAI_NONAME and _error("kubernetes.default") is None


if __name__ == "__main__":
    sys.exit(not is_gone(sys.argv[1]))
