"""Whether slurmctld has read its files, asked while the kubelet replaces them."""

import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from slurm_components.backends.shared.slurm_client import PodSlurm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the probe runs in a Linux container")

PROBE = ("scontrol", "stat", "date", "sha256sum", "cat")
NOW = int(time.time())


def controller(folder, started, swap_after=None):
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

    def run(pod, container, *command):
        words = [word.replace("/etc/slurm", str(folder)) for word in command]
        environment = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
        done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout + done.stderr

    return PodSlurm(SimpleNamespace(run=run, log=lambda *_: ""), "controller-0")


@pytest.mark.parametrize(("age", "pending"), [(30, None), (60, None), (90, "has not yet read the new files")])
def test_files_are_loaded_if_slurmctld_started_after_they_came(tmp_path, age, pending):
    found = controller(tmp_path, NOW - age).lacks({"gres.conf": "# the same\n", "slurm.conf": "# old\n"})
    assert found == (pending and f"slurmctld {pending}")


@pytest.mark.parametrize("step", PROBE)
def test_files_that_come_during_the_probe_are_not_taken_as_loaded(tmp_path, step):
    assert controller(tmp_path, NOW - 30, swap_after=step).lacks({"gres.conf": "# the same\n", "slurm.conf": "# new\n"})
