"""Has this container's daemon read its keys anew. It says what is still missing, or nothing.

Arguments: the daemon, whether a signal makes it read them, and then each file as `SHA-256:path`.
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

_MUST_RESTART = "it must restart"


def _processes(daemon: str) -> list[int]:
    """By its command line, since a reconfigure may change the name of its process."""
    found = subprocess.run(["pgrep", "--full", f"^[^ ]*{daemon}[^ :]* .*(--systemd|-D)"], capture_output=True)
    return list(map(int, found.stdout.split()))


def _started(process: int) -> float:
    ticks = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[19])
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")


def _copy_for_sackd(keyring: Path) -> float:
    """Returns when the file that the daemon reads has last changed."""
    if (copy := Path(os.environ["SLURM_SACK_JWKS"])) != keyring and (
        not copy.exists() or copy.read_bytes() != keyring.read_bytes()
    ):
        shutil.copy(keyring, new := copy.with_suffix(".new"))
        shutil.chown(new, "slurm", "slurm")
        new.replace(copy)
    return copy.stat().st_mtime


def main(daemon: str, takes_signal: str, *pairs: str) -> str:
    files = {Path(pair[65:]): pair[:64] for pair in pairs}
    if any(not file.exists() or hashlib.sha256(file.read_bytes()).hexdigest() != sum_ for file, sum_ in files.items()):
        return "the keys have not yet reached it"
    arrived = max(_copy_for_sackd(next(iter(files))), *(file.stat().st_mtime for file in files))
    if not (processes := _processes(daemon)):
        return "" if Path("/var/spool/turns/standing-by").exists() else f"{daemon} does not run"
    if not (earlier := [each for each in processes if _started(each) < arrived]):
        return ""
    if not takes_signal:
        return _MUST_RESTART
    if earlier == processes:
        os.kill(earlier[0], signal.SIGHUP)
    deadline = time.monotonic() + 15
    while time.monotonic() < deadline and set(earlier).intersection(_processes(daemon)):
        time.sleep(0.2)
    return f"{daemon} is reading them"


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
