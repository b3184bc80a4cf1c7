"""Starts real slurmctld on some configuration files, directly or as a rehearsal's pod does."""

import subprocess
import tempfile
from pathlib import Path

from sandbox import images
from sandbox.cache import debian
from slurm_components.deploy.trial_runs import Outcome, given_files
from slurm_components.slurmconf import profiles
from tests.support import required

# The least that slurmctld needs from the operator's part of the file.
HEAD = """\
ClusterName=hpc
SlurmctldHost=localhost
SlurmUser=slurm
AuthType=auth/slurm
CredType=cred/slurm
StateSaveLocation=/run/state
"""

# Runs in namespaces of its own, and changes nothing in the root file system.
ENTER = """
root=$1
# With only 127.0.0.1, the C library says that there is no IPv4.
ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost
cp -a $root/etc/passwd $root/etc/group $root/etc/alternatives . && echo 127.0.0.1 localhost >hosts && chmod 755 .
mount -t proc proc $root/proc && mount --bind . $root/etc
for scratch in run var/spool; do mount -t tmpfs tmpfs $root/$scratch; done
mkdir -p slurm slurm-profile $root/var/spool/slurmctld/hpc && chown -R 401:401 slurm slurm-profile $root/var/spool
exec chroot --userspec=401:401 $root /usr/bin/env PATH=/usr/sbin:/usr/bin sh -c "$2"
"""

START = """
head -c 1024 /dev/urandom >/etc/slurm/slurm.key && chmod 600 /etc/slurm/slurm.key && mkdir /run/state /run/slurmctld
slurmctld -D -v >/run/log 2>&1 &
check() { kill -0 $! 2>/dev/null && ! grep -qE "fatal:|retrying in 1sec" /run/log || { cat /run/log; exit 3; }; }
until grep -q "Running as primary" /run/log && timeout 2 scontrol ping | grep -q UP; do check; sleep 0.02; done
timeout 2 scontrol --all --oneliner show partitions; timeout 2 scontrol show config; check
"""

REHEARSE = """
sh /etc/given/rehearse.sh {} /run/said
status=$?; cat /run/said; exit $((status * 3))
"""


def _run(script, folders):
    root = required(images.root_file_system)
    required(lambda: debian(iproute2="ip"))
    with tempfile.TemporaryDirectory() as name:
        for directory, texts in folders.items():
            Path(name, directory).mkdir()
            for file, text in texts.items():
                Path(name, directory, file).write_text(text)
                Path(name, directory, file).chmod(0o755)
        isolated = ("unshare", "--net", "--mount", "--pid", "--uts", "--fork", "--kill-child")
        done = subprocess.run(
            [*isolated, "sh", "-ec", ENTER, "-", root, script], cwd=name, capture_output=True, text=True, timeout=90
        )
    assert done.returncode in (0, 3), done.stdout + done.stderr
    return done.returncode == 0, done.stdout


def start(slurm_conf, other_files=None, then=""):
    """Whether it started and the command `then` succeeded, and what they say."""
    files = {"slurm.conf": HEAD + slurm_conf, **(other_files or {})}
    script = START + (f"{then} 2>&1 || exit 3" if then else "")
    return _run(script, {"slurm": files, "slurm-profile": profiles.local_files("privileged")})


def rehearse(trial, files):
    has_passed, said = _run(REHEARSE.format(trial.daemon), {"given": given_files(trial, files)})
    return Outcome("passed" if has_passed else "failed", said)
