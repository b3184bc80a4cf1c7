"""Keeps a control plane or a node running in the current folder until SIGTERM, then removes all of it.

Arguments: none for a control plane; for a node, the image archive and optionally the operator's folder.
"""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from sandbox import control_plane
from sandbox.node import CONTROLLERS


def _remove(cgroup: Path) -> bool:
    for folder, _, _ in os.walk(cgroup, topdown=False):
        with suppress(OSError):
            Path(folder).rmdir()
    return not cgroup.exists()


def _cgroups(cleanup: ExitStack) -> list[Path]:
    """New cgroups, which the node will see as the roots."""
    own = dict(re.findall(r"(?m)^\d+:(?:name=)?(.*?):/(.*)$", Path("/proc/self/cgroup").read_text()))
    parents = [Path("/sys/fs/cgroup", name, own[name]) for name in CONTROLLERS if name in own]
    folders = [parent / f"sandbox-{os.getpid()}" for parent in parents or [Path("/sys/fs/cgroup")]]
    for folder in folders:
        folder.mkdir()
        cleanup.callback(control_plane.until, f"{folder} to empty", partial(_remove, folder))
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if parents and (folder / setting).exists():
                (folder / setting).write_text((folder.parent / setting).read_text())
    return folders


def _node(listener: socket.socket, cleanup: ExitStack) -> "subprocess.Popen[bytes]":
    folders = _cgroups(cleanup)

    def enter() -> None:
        for folder in folders:
            (folder / "cgroup.procs").write_text("0")

    namespaces = ("--cgroup", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc")
    node = (sys.executable, "-m", "sandbox.node", listener.fileno(), *sys.argv[1:])
    return control_plane.start("node", "unshare", *namespaces, *node, pass_fds=[listener.fileno()], preexec_fn=enter)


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
