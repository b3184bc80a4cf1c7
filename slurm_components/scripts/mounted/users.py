"""Keeps this container's /etc/passwd and /etc/group as the stack declares them. Argument: the pod's daemon.

It returns once they are so, and goes on in the background. slurmctld's user cannot write /etc, so in that pod it fills
two files in TMPDIR, which slurmctld's container mounts over those of /etc.
"""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

_GIVEN = Path("/etc/slurm-users")
_MARK = "*declared"
_NO_SHELL = "/removed"
"""sshd turns away a user whose shell does not exist, also from SFTP and port forwarding."""
_REFRESH_SECONDS = 600
"""slurmctld reads all groups, a directory's too, only when /etc/group has been written."""

Rows = list[list[str]]


def _say(text: str) -> None:
    print(f"slurm-components: {text}", flush=True)


def _rows(file: Path) -> Rows:
    lines = file.read_text("utf-8", "surrogateescape").splitlines() if file.exists() else []
    return [line.split(":") for line in lines if line]


def _removed(given: Path, declared: Rows) -> Rows:
    """Their running jobs need them in /etc/passwd."""
    names = {row[0] for row in (*declared, *_rows(given / "forgotten"))}
    uids = {row[2] for row in declared}
    gone = (row for row in _rows(given / "known-users") if row[0] not in names and row[1] not in uids)
    return [[name, _MARK, uid, gid, "", "/", _NO_SHELL] for name, uid, gid, *_ in gone]


def merged(present: Rows, declared: Rows) -> Rows:
    """What the image or a start hook has made comes first, and so wins, unless it is a removed user."""
    removed = {(row[0], row[2]) for row in declared if row[-1] == _NO_SHELL}
    own = [row for row in present if row[1:2] != [_MARK] and (row[0], *row[2:3]) not in removed]
    names = {row[0] for row in own}
    return [*own, *(row for row in declared if row[0] not in names)]


def _text(rows: Rows) -> bytes:
    return "".join(":".join(row) + "\n" for row in rows).encode("utf-8", "surrogateescape")


def _replace(name: str, declared: Rows) -> None:
    file = Path("/etc", name)
    if (wanted := merged(present := _rows(file), declared)) != present:
        (new := file.with_suffix(".declared")).write_bytes(_text(wanted))
        new.chmod(0o644)
        new.replace(file)


def _overwrite(name: str, declared: Rows) -> None:
    """In place, since a mount would keep showing a file that was replaced."""
    with os.fdopen(os.open(Path(tempfile.gettempdir(), name), os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
        file.write(_text(merged(_rows(Path("/etc", name)), declared)))
        file.truncate()


def make_home(home: Path, uid: int, gid: int) -> None:
    """It appears whole or not at all, while other pods try the same."""
    home.parent.mkdir(parents=True, exist_ok=True)
    if (mode := home.parent.stat().st_mode) & stat.S_IWOTH:
        home.parent.chmod(mode & ~stat.S_IWOTH)  # or anyone could prepare the home of a user who comes later
    if home.exists():
        if home.lstat().st_uid != uid:
            _say(f"{home} belongs to another user than {uid}, and stays so")
        return
    with tempfile.TemporaryDirectory(prefix=".new-", dir=home.parent) as folder:
        shutil.copytree("/etc/skel", new := Path(folder, "home"), symlinks=True)
        for each in (new, *new.rglob("*")):
            os.lchown(each, uid, gid)
        new.chmod(0o700)
        new.rename(home)


def _attempt(steps: Iterable[Callable[[], None]]) -> None:
    for step in steps:
        try:
            step()
        except OSError as error:
            _say(f"cannot set a user up: {error}")


def _declare(daemon: str) -> list[Callable[[], None]]:
    """Returns what may take long."""
    given = (_GIVEN / "..data").resolve()
    declared = _rows(given / "passwd")
    removed = _removed(given, declared)
    own_groups = [[name, _MARK, gid, ""] for name, _, uid, gid, *_ in removed if uid == gid]
    files = {"passwd": [*declared, *removed], "group": [*_rows(given / "group"), *own_groups]}
    if daemon == "slurmctld":
        _attempt(partial(_overwrite, *each) for each in (*files.items(), ("users-version", _rows(given / "version"))))
        return []
    _attempt(partial(_replace, *each) for each in files.items())
    if removed:
        only_sessions = ["--exact", "sshd|sshd-session"] * (daemon == "slurmd")
        subprocess.run(["pkill", "-KILL", "--uid", ",".join(row[2] for row in removed), *only_sessions])
    return [partial(make_home, Path(home), int(uid), int(gid)) for _, _, uid, gid, _, home, _ in declared]


def _version() -> tuple[Path, int, float]:
    """A start hook's useradd may overwrite /etc/passwd meanwhile."""
    return (_GIVEN / "..data").resolve(), Path("/etc/passwd").stat().st_mtime_ns, time.time() // _REFRESH_SECONDS


def main(daemon: str) -> None:
    done, rest = _version(), _declare(daemon)
    if os.fork():
        return
    # The kubelet waits for whatever has the output of its hook.
    log = os.open("/proc/1/fd/1" if os.access("/proc/1/fd/1", os.W_OK) else os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(log, descriptor)
    homes_of = None
    while True:
        if homes_of != done[0]:
            homes_of = done[0]
            _attempt(rest)
        time.sleep(1)
        if (version := _version()) != done:
            done, rest = version, _declare(daemon)


if __name__ == "__main__":
    main(sys.argv[1])
