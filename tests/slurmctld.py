"""Starts real slurmctld on some configuration files."""

import subprocess
import tempfile
from pathlib import Path

from sandbox import images
from sandbox.cache import debian
from slurm_components.slurmconf import profiles
from tests.support import required

# The least that slurmctld needs from the operator's part of the file.
HEAD = """\
ClusterName=hpc
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/slurm
CredType=cred/slurm
StateSaveLocation=/run/state
"""

# Runs in namespaces of its own, and changes nothing in the root file system.
RUN = """
root=$1
# With only 127.0.0.1, the C library says that there is no IPv4.
ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost
cp -a $root/etc/passwd $root/etc/group $root/etc/alternatives . && echo 127.0.0.1 localhost >hosts
mount -t proc proc $root/proc && mount -t tmpfs tmpfs $root/run && mount --bind . $root/etc
exec chroot $root /usr/bin/env PATH=/usr/sbin:/usr/bin sh -c '
    head -c 1024 /dev/urandom >/etc/slurm/slurm.key && chmod 600 /etc/slurm/slurm.key && mkdir /run/state /run/slurmctld
    slurmctld -D >/run/log 2>&1 &
    until grep -q "Running as primary" /run/log && scontrol ping | grep -q UP; do
        kill -0 $! 2>/dev/null || { cat /run/log; exit 3; }
        sleep 0.05
    done
    scontrol --all --oneliner show partitions; scontrol show config'
"""


def start(slurm_conf, other_files=None):
    """Whether it started, and what it then says."""
    root = required(images.root_file_system)
    required(lambda: debian(iproute2="ip"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shared = {"slurm.conf": HEAD + slurm_conf, **(other_files or {})}
        for directory, texts in (("slurm", shared), ("slurm-profile", profiles.local_files("privileged"))):
            (folder / directory).mkdir()
            for file, text in texts.items():
                (folder / directory / file).write_text(text)
        isolated = ("unshare", "--net", "--mount", "--pid", "--uts", "--fork", "--kill-child")
        done = subprocess.run(
            [*isolated, "sh", "-ec", RUN, "-", root], cwd=folder, capture_output=True, text=True, timeout=60
        )
    assert done.returncode in (0, 3), done.stderr
    return done.returncode == 0, done.stdout
