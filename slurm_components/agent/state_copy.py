"""Starts a second slurmctld on a copy of the saved state, and reads its queue.

The copy gets no job's script or environment, and the kernel refuses it every connection that it tries to open.
As a program, it takes the folders of the files and of the state, and prints a `Copy` as JSON.
"""

from __future__ import annotations

import base64
import ctypes
import hmac
import json
import os
import platform
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import isolation
from .commands import LocalSlurm
from .slurm import QueueEntry

_COPIED = ("job_state", "node_state", "part_state", "resv_state", "last_tres", "last_config_lite")
"""Not the triggers, which run programs, nor the list of a federation's other clusters."""
_CONNECT = {"x86_64": 42, "aarch64": 203}
"""The number of that system call."""
_START_SECONDS = 120


class Copy(NamedTuple):
    queue: Mapping[int, QueueEntry]
    """With the jobs that have ended."""
    next_job_id: int
    max_job_count: int
    saved_at: float
    """When the real slurmctld last saved its jobs."""
    copied_at: float
    fatal: str = ""
    """What it said, if it did not start."""

    def as_json(self) -> str:
        """Only what the comparison needs, with one job on each line."""
        rows = ",\n".join(json.dumps([number, *entry[:6]]) for number, entry in self.queue.items())
        return f"[{json.dumps(self[1:])}, [{rows}]]"

    @classmethod
    def from_json(cls, text: str) -> Copy:
        rest, rows = json.loads(text)
        return cls({number: QueueEntry(*fields) for number, *fields in rows}, *rest)


def forbid_connections() -> None:
    """For this process and its children. A seccomp filter needs no privilege, and holds without a network policy."""
    load_call_number, skip_unless_equal, answer, no_permission, allow = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000
    steps = [
        (load_call_number, 0, 0, 0),
        (skip_unless_equal, 0, 1, _CONNECT[platform.machine()]),
        (answer, 0, 0, no_permission),
        (answer, 0, 0, allow),
    ]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    header, prctl = struct.pack("HP", len(steps), ctypes.addressof(program)), ctypes.CDLL(None).prctl
    set_no_new_privileges, set_seccomp, with_filter = 38, 22, 2
    if prctl(set_no_new_privileges, 1, 0, 0, 0) or prctl(set_seccomp, with_filter, header, 0, 0):
        raise OSError("the kernel refuses a seccomp filter")


def _token(key: bytes) -> str:
    """A JSON Web Token for Slurm's own user."""
    now = int(time.time())
    parts = [json.dumps(each).encode() for each in ({"alg": "HS256"}, {"iat": now, "exp": now + 3600, "sun": "slurm"})]
    signed = b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in parts)
    return (signed + b"." + base64.urlsafe_b64encode(hmac.digest(key, signed, "sha256")).rstrip(b"=")).decode()


def _copy_state(state: Path, to: Path) -> float:
    """Returns when the jobs were saved."""
    to.mkdir()
    for name in _COPIED:
        # slurmctld replaces a file in two steps, between which only the earlier one exists.
        for source in (state / name, state / f"{name}.old"):
            with suppress(FileNotFoundError):
                shutil.copy2(source, to / name)
                break
    # slurmctld fails a job whose folder is missing, but looks inside only to start the job.
    for bucket in state.glob("hash.*"):
        (to / bucket.name).mkdir()
        for job in bucket.iterdir():
            (to / bucket.name / job.name).mkdir()
    return (to / "job_state").stat().st_mtime if (to / "job_state").exists() else 0


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


def await_start(daemon: subprocess.Popen[bytes], log: Path) -> str:
    """Returns its errors, if it does not start."""
    deadline = time.monotonic() + _START_SECONDS
    while "Running as primary" not in (said := log.read_text("utf-8", "replace")):
        if daemon.poll() is not None or "retrying in 1sec" in said or time.monotonic() > deadline:
            errors = [line for line in said.splitlines() if "error:" in line or "fatal:" in line]
            return "\n".join(errors[-5:]) or "it ended without a word"
        time.sleep(0.02)
    return ""


def start(files: Mapping[str, str], state: Path) -> Copy:
    """`files` are slurm.conf and those beside it."""
    with tempfile.TemporaryDirectory() as name:
        folder, key, now = Path(name), os.urandom(64), time.time()
        saved_at = _copy_state(state, folder / "state")
        texts = isolation.for_a_copy(files, name, free_port())
        contents = {file: text.encode() for file, text in texts.items()} | {
            "slurm.key": os.urandom(1024),
            "jwt.key": key,
        }
        for file, content in contents.items():
            (folder / file).touch(0o600)
            (folder / file).write_bytes(content)
        conf, log = str(folder / "slurm.conf"), folder / "slurmctld.log"
        with log.open("wb") as output:
            daemon = subprocess.Popen(
                ["slurmctld", "-D", "-f", conf],
                stdout=output,
                stderr=output,
                cwd=name,
                env={"PATH": os.environ["PATH"], "SLURM_CONF": conf},
                start_new_session=True,
                preexec_fn=forbid_connections,
            )
        try:
            if fatal := await_start(daemon, log):
                return Copy({}, 0, 0, saved_at, now, fatal)
            slurm = LocalSlurm(SLURM_CONF=conf, SLURM_JWT=_token(key))
            read = slurm.configuration()
            return Copy(slurm.queue(with_ended=True), read.next_job_id, read.max_job_count, saved_at, now)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()


def files_in(folder: Path) -> dict[str, str]:
    """Without the keys."""
    found = (file for file in folder.iterdir() if file.is_file() and file.suffix not in (".jwks", ".key"))
    return {file.name: file.read_text("utf-8", "replace") for file in found}


if __name__ == "__main__":
    print(start(files_in(Path(sys.argv[1])), Path(sys.argv[2])).as_json())
