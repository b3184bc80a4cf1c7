"""Keeps a control plane or a node running in the current folder until SIGTERM, then removes all of it.

Arguments: none for a control plane; for a node, the image archive and optionally an operator's name and folder.
"""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from sandbox import control_plane, machine


def _remove(cgroup: Path) -> bool:
    for folder, _, _ in os.walk(cgroup, topdown=False):
        with suppress(OSError):
            Path(folder).rmdir()
    return not cgroup.exists()


def _node(listener: socket.socket, cleanup: ExitStack) -> "subprocess.Popen[bytes]":
    cgroups = machine.new_cgroups(f"sandbox-{os.getpid()}")
    for folder in cgroups:
        cleanup.callback(control_plane.until, f"{folder} to empty", partial(_remove, folder))
    arguments = ("-m", "sandbox.node", listener.fileno(), *sys.argv[1:])
    return machine.power_on("node", cgroups, *arguments, pass_fds=[listener.fileno()])


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    listener = socket.create_server(("127.0.0.1", 0))
    with ExitStack() as cleanup:
        if sys.argv[1:]:
            processes = [_node(listener, cleanup)]
        else:
            port = listener.getsockname()[1]
            listener.close()
            control_plane.write_credentials(port)
            loopback = ("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none")
            processes = control_plane.start_all(port, *loopback)
            Path("ready").touch()
        for process in processes:
            cleanup.callback(process.wait)
            cleanup.callback(process.kill)
        os.wait()


if __name__ == "__main__":
    main()
