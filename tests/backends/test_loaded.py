"""Whether slurmctld has read its files, asked while the kubelet replaces them."""

import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from slurm_components.backends.common.slurm_client import Slurm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the probe runs in a Linux container")

PROBE = ("scontrol", "stat", "date", "sha256sum", "cat")
NOW = int(time.time())


def controller(folder, started, swap_after=None, patched=None):
    """A pod whose files are a minute old, and are replaced with new ones once `swap_after` has run."""
    for version in ("old", "new"):
        (folder / version).mkdir()
        (folder / version / "slurm.conf").write_text(f"# {version}\n")
        (folder / version / "gres.conf").write_text("# the same\n")
    (folder / "..data").symlink_to("old")
    os.utime(folder / "..data", (NOW - 60, NOW - 60), follow_symlinks=False)
    for name in ("slurm.conf", "gres.conf"):
        (folder / name).symlink_to(f"..data/{name}")
    (folder / "bin").mkdir()
    for name in PROBE:
        real = f"echo BOOT_TIME = {started}" if name == "scontrol" else f'{shutil.which(name)} "$@"'
        swap = f"ln -sfn new {folder}/..data" if name == swap_after else ""
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{real}\n{swap}\n")
        (folder / "bin" / name).chmod(0o755)

    patched = [] if patched is None else patched

    def run(pod, container, *command):
        words = [word.replace("/etc/slurm", str(folder)) for word in command]
        environment = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
        done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout + done.stderr

    return Slurm(
        SimpleNamespace(run=run, log=lambda *_: "", patch=lambda *arguments: patched.append(arguments[:2])),
        "controller-0",
    )


@pytest.mark.parametrize(("started", "pending"), [(NOW - 30, None), (NOW - 90, "has not yet read the new files")])
def test_files_are_loaded_if_slurmctld_started_after_they_came(tmp_path, started, pending):
    found = controller(tmp_path, started).lacks({"gres.conf": "# the same\n", "slurm.conf": "# old\n"})
    assert found == (pending and f"slurmctld {pending}")


@pytest.mark.parametrize("step", PROBE)
def test_files_that_come_during_the_probe_are_not_taken_as_loaded(tmp_path, step):
    assert controller(tmp_path, NOW - 30, swap_after=step).lacks({"gres.conf": "# the same\n", "slurm.conf": "# new\n"})


@pytest.mark.parametrize(("text", "expected"), [("# old\n", []), ("# new\n", [("Pod", "controller-0")])])
def test_the_kubelet_is_prompted_only_while_the_files_are_missing(tmp_path, text, expected):
    patched = []
    controller(tmp_path, NOW - 30, patched=patched).lacks({"slurm.conf": text})
    assert patched == expected
