"""Adds machines to a sandbox, cuts them off from the network, and kills them.

A test writes what it wants of a machine into a file, and the sandbox's first process makes it so.
"""

import os
import subprocess
import time
from pathlib import Path
from typing import Literal

from sandbox import emulated_machine, machine
from sandbox.cache import run
from sandbox.control_plane import until

State = Literal["up", "cut off", "dead"]

WITH_CGROUP_V2 = 9
"""The number of the machine that has it on every host."""
_EMULATED = "emulated"
"""In a machine's folder: a link to the kernel and the disk."""


def ask(sandbox: Path, number: int, state: State) -> None:
    folder = sandbox / machine.name(number)
    folder.mkdir(exist_ok=True)
    if number == WITH_CGROUP_V2 and not machine.has_cgroup_v2() and not (folder / _EMULATED).exists():
        (folder / _EMULATED).symlink_to(emulated_machine.tools())
    (folder / "next").write_text(state)
    (folder / "next").rename(folder / "wanted")
    until(f"{folder.name} to be {state}", lambda: not (folder / "wanted").exists())


def _in_namespaces(folder: Path, number: int, archive: str) -> "subprocess.Popen[bytes]":
    cgroups = machine.new_cgroups(f"{folder.name}-{time.time_ns()}")
    process = machine.power_on(str(folder / "machine"), cgroups, "-m", "sandbox.machine", number, archive, cwd=folder)
    machine.await_network_namespace(process)
    cable = ("type", "veth", "peer", "name", "eth0", "netns", process.pid)
    run("ip", "link", "add", folder.name, "master", "node", *cable)
    return process


def _power_on(folder: Path, number: int, archive: str) -> "subprocess.Popen[bytes]":
    if (folder / _EMULATED).exists():
        process = emulated_machine.power_on(folder, (folder / _EMULATED).readlink())
    else:
        process = _in_namespaces(folder, number, archive)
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
