"""Things that are built once and kept in the user's cache folder."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slurm-components"


class MissingError(Exception):
    """Something that this machine lacks, and what to do about it."""


def say(message: str) -> None:
    print(f"sandbox: {message}", file=sys.stderr, flush=True)


def run(*command: object, **options: Any) -> str:
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    if done.returncode:
        raise MissingError(f"{command[0]} failed:\n{done.stdout[-3000:]}")
    return str(done.stdout)


def cached(name: str, duration: str, build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills. One that was interrupted is built again."""
    folder, finished = ROOT / name, ROOT / f"{name}.done"
    ROOT.mkdir(parents=True, exist_ok=True)
    with (ROOT / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished.exists() and folder.exists()):
            say(f"preparing {name}, once, in {ROOT}. On two cores this takes {duration}.")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            finished.touch()
    return folder


def conda(name: str, *packages: str) -> Path:
    """The bin folder of these conda-forge packages."""

    def build(folder: Path) -> None:
        tool = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if tool is None:
            raise MissingError(f"{', '.join(packages)} come from conda-forge. Install micromamba, mamba or conda.")
        run(tool, "create", "--yes", "--prefix", folder / "env", "--override-channels", "-c", "conda-forge", *packages)

    return cached(name, "about a minute", build) / "env" / "bin"


def debian(**packages: str) -> None:
    """Install the Debian package of each program or absolute path that is missing."""
    missing = [package for package, proof in packages.items() if not shutil.which(proof)]
    if missing and (os.geteuid() or not shutil.which("apt-get")):
        raise MissingError(f"Install these packages: {' '.join(missing).replace('_', '-')}")
    if missing:
        say(f"installing Debian's {', '.join(missing)}")
        # One unrelated source that does not answer fails the update, but not the installation.
        subprocess.run(["apt-get", "update"], capture_output=True)
        run("apt-get", "install", "--yes", "--no-install-recommends", *(name.replace("_", "-") for name in missing))
