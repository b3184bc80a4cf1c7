"""Keeps the jobs of a worker that is cut off from running beside their requeued copies. Argument: the node's name.

A worker that reaches neither Kubernetes nor slurmctld cannot tell whether it has been replaced, so its jobs stand
still. Once slurmctld answers, they go on if the node is still this worker's, and are killed if it is not.
"""

from __future__ import annotations

import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_PATIENCE = 15
"""Seconds. With the time that looking takes, it is less than the agent waits for a silent worker."""
_ADDRESS = Path("/run/slurm-components/address")
"""Where Slurm knew this worker to be when it joined."""


def _run(*command: str) -> str:
    with suppress(subprocess.TimeoutExpired):
        return subprocess.run(command, capture_output=True, errors="replace", timeout=3).stdout
    return ""


def _reaches_kubernetes() -> bool:
    address = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    with suppress(OSError), socket.create_connection(address, timeout=2):
        return True
    return False


def _is_still_ours(node: str) -> bool | None:
    """None if slurmctld does not answer."""
    record = _run("scontrol", "--all", "--future", "show", "node", node)
    if not record.startswith(("NodeName=", f"Node {node} not found")):
        return None
    return f"NodeAddr={_ADDRESS.read_text().strip()} " in record and not re.search(r"State=(DOWN|FUTURE)", record)


def _has_steps() -> bool:
    for name in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):
            if b"slurmstepd" in name.read_bytes():
                return True
    return False


def _has_job_id(process: str) -> bool:
    """A prolog or an epilog has one too, but Slurm would drain the node if that were killed."""
    with suppress(OSError):
        variables = b"\0" + Path(f"/proc/{process}/environ").read_bytes()
        return b"\0SLURM_JOB_ID=" in variables and not re.search(rb"\0SLURM_SCRIPT_CONTEXT=\w+_slurmd\0", variables)
    return False


def _of_jobs() -> dict[int, str]:
    """The state of each process. Not slurmstepd, for which slurmd would wait, and then no command here would work."""
    rows = [line.split(None, 3) for line in _run("ps", "-eo", "pid=,ppid=,state=,comm=").splitlines()]
    steps = {process for process, _, _, *name in rows if "slurmstepd" in str(name)}
    found = steps | {process for process, *_ in rows if _has_job_id(process)}
    while children := {process for process, parent, *_ in rows if parent in found} - found:
        found |= children
    return {int(process): state for process, _, state, *_ in rows if process in found - steps}


def _signal(processes: Iterable[int], number: int) -> None:
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


def _stand_still(node: str) -> None:
    print("slurm-components: neither Kubernetes nor slurmctld answers, so the jobs here stand still", flush=True)
    stopped: set[int] = set()
    is_ours = None
    while is_ours is None:
        # Those that Slurm has suspended must stay so afterwards.
        while running := {process for process, state in _of_jobs().items() if state != "T"} - stopped:
            _signal(running, signal.SIGSTOP)
            stopped |= running
        time.sleep(1)
        is_ours = _is_still_ours(node)
    print(f"slurm-components: the jobs {'go on' if is_ours else 'are killed: Slurm has given them up'}", flush=True)
    # What slurmstepd then reports ends no requeued copy, since that has another SLUID.
    _signal(*(stopped, signal.SIGCONT) if is_ours else (_of_jobs(), signal.SIGKILL))


def main(node: str) -> None:
    # Where a policy keeps workers from Kubernetes, every restart of slurmctld would look like a cut.
    while not _reaches_kubernetes():
        time.sleep(60)
    last_contact = time.monotonic()
    while True:
        time.sleep(4)
        if not _has_steps() or _reaches_kubernetes() or _is_still_ours(node):
            last_contact = time.monotonic()
        elif time.monotonic() > last_contact + _PATIENCE:
            _stand_still(node)
            last_contact = time.monotonic()


if __name__ == "__main__":
    main(sys.argv[1])
