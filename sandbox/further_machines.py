"""Adds machines to a sandbox, cuts them off from the network, and kills them.

A test writes what it wants of a machine into a file, and the sandbox's first process makes it so.
"""

import os
import subprocess
import time
from pathlib import Path
from typing import Literal

from sandbox import machine
from sandbox.cache import run
from sandbox.control_plane import until

State = Literal["up", "cut off", "dead"]


def ask(sandbox: Path, number: int, state: State) -> None:
    folder = sandbox / machine.name(number)
    folder.mkdir(exist_ok=True)
    (folder / "next").write_text(state)
    (folder / "next").rename(folder / "wanted")
    until(f"{folder.name} to be {state}", lambda: not (folder / "wanted").exists())


def _power_on(folder: Path, number: int, archive: str) -> "subprocess.Popen[bytes]":
    cgroups = machine.new_cgroups(f"{folder.name}-{time.time_ns()}")
    process = machine.power_on(str(folder / "machine"), cgroups, "-m", "sandbox.machine", number, archive, cwd=folder)
    own = Path("/proc/self/ns/net").readlink()
    until("its network namespace", lambda: Path(f"/proc/{process.pid}/ns/net").readlink() != own)
    run(
        "ip", "link", "add", folder.name, "master", "node", "type", "veth", "peer", "name", "eth0", "netns", process.pid
    )
    run("ip", "route", "replace", machine.pod_network(number), "via", machine.address(number))
    run("ip", "neighbour", "flush", "to", machine.address(number))
    return process


def serve(archive: str) -> None:
    running: dict[Path, subprocess.Popen[bytes]] = {}
    while True:
        for wanted in Path.cwd().glob("sandbox-*/wanted"):
            folder, state = wanted.parent, wanted.read_text()
            if state != "dead" and folder not in running:
                running[folder] = _power_on(folder, int(folder.name.partition("-")[2]), archive)
            if state != "dead":
                run("ip", "link", "set", folder.name, "up" if state == "up" else "down")
            elif folder in running:
                run("ip", "link", "delete", folder.name)  # first, since a power cut closes no connection
                running.pop(folder).kill()
            wanted.unlink()
        time.sleep(0.2)
        while os.waitpid(-1, os.WNOHANG)[0]:  # as process 1, it inherits every orphan
            pass
