"""Has this container's daemon read its keys anew. It says what is still missing, or nothing.

Arguments: the daemon, `signal` if it should get one, the keyring's file, and the SHA-256 that this should have.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path


def _processes(daemon: str) -> list[int]:
    """By its command line, since a reconfigure may change the name of its process."""
    found = subprocess.run(["pgrep", "--full", f"^[^ ]*{daemon}[^ :]* .*(--systemd|-D)"], capture_output=True)
    return list(map(int, found.stdout.split()))


def _started(process: int) -> float:
    ticks = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[19])
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")


def _as_the_daemon_finds_it(keyring: Path) -> Path:
    """A login pod's sackd reads a copy."""
    own = Path(os.environ.get("SLURM_SACK_JWKS", keyring))
    if not own.exists() or own.read_bytes() != keyring.read_bytes():
        shutil.copy(keyring, new := own.with_suffix(".new"))
        shutil.chown(new, "slurm", "slurm")
        new.replace(own)
    return own


def main(daemon: str, way: str, file: str, checksum: str) -> str:
    keyring = Path(file)
    if not keyring.exists() or hashlib.sha256(keyring.read_bytes()).hexdigest() != checksum:
        return "the keys have not yet reached it"
    arrived = _as_the_daemon_finds_it(keyring).stat().st_mtime
    if not (processes := _processes(daemon)):
        return "" if Path("/var/spool/turns/standing-by").exists() else f"{daemon} does not run"
    if not (earlier := [each for each in processes if _started(each) < arrived]):
        return ""
    if way == "signal" and earlier == processes:
        os.kill(earlier[0], signal.SIGHUP)
        deadline = time.monotonic() + 15
        while time.monotonic() < deadline and earlier[0] in _processes(daemon):
            time.sleep(0.2)
    return "it has yet to read the keys"


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
