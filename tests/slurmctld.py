"""Starts real slurmctld on some configuration files, directly or as a rehearsal's pod does."""

import shlex
import subprocess
import tempfile
from pathlib import Path

from sandbox import images
from sandbox.cache import debian
from slurm_components.rehearsal.trial_runs import TrialResult, given_files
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
eval "$3"
exec chroot --userspec=${user:-401:401} $root /usr/bin/env PATH=/usr/sbin:/usr/bin sh -c "$2"
"""

START = """
head -c 1024 /dev/urandom >/etc/slurm/slurm.key && chmod 600 /etc/slurm/slurm.key && mkdir /run/state /run/slurmctld
chown 401 /etc/slurm/slurm.key /run/state /run/slurmctld
(cd /run/state && exec slurmctld -D -v) >/run/log 2>&1 &  # in a pod, too, it can write where it starts
check() { kill -0 $! 2>/dev/null && ! grep -qE "fatal:|retrying in 1sec" /run/log || { cat /run/log; exit 3; }; }
until grep -q "Running as primary" /run/log && timeout 2 scontrol ping | grep -q UP; do check; sleep 0.02; done
timeout 2 scontrol --all --oneliner show partitions; timeout 2 scontrol show config; check
"""

# Stands in for two NVIDIA GPUs, as their driver shows them, and for two of AMD's.
GPUS = r"""
user=0:0
for shown in dev proc/driver; do mount -t tmpfs tmpfs $root/$shown; done
mount -t sysfs sysfs $root/sys && mount -t tmpfs tmpfs $root/sys/bus && mkdir $root/dev/dri
for device in null urandom; do touch $root/dev/$device && mount --bind /dev/$device $root/dev/$device; done
for device in nvidia0 nvidia1 dri/renderD128 dri/renderD136; do ln -s /dev/null $root/dev/$device; done
for number in 0 1; do
  slot=0000:0$number:00.0 && mkdir -p $root/proc/driver/nvidia/gpus/$slot $root/sys/bus/pci/drivers/nvidia/$slot
  printf 'Model: NVIDIA H100\nGPU UUID: GPU-%s\nDevice Minor: %s\n' $number $number \
    >$root/proc/driver/nvidia/gpus/$slot/information
  cat /sys/devices/system/cpu/online >$root/sys/bus/pci/drivers/nvidia/$slot/local_cpulist
done
"""

REGISTER = """
mkdir /var/spool/slurmd; slurmd -D -Z "$@" >/run/worker-log 2>&1 &
until scontrol --oneliner show nodes | grep NodeName; do kill -0 $! || { cat /run/worker-log; exit 3; }; sleep 0.1; done
"""

REHEARSE = """
sh /etc/given/rehearse.sh {} /run/said
status=$?; cat /run/said; exit $((status * 3))
"""


def in_image(script, folders, hardware=""):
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
            [*isolated, "sh", "-ec", ENTER, "-", root, script, hardware],
            cwd=name,
            capture_output=True,
            text=True,
            timeout=90,
        )
    assert done.returncode in (0, 3), done.stdout + done.stderr
    return done.returncode == 0, done.stdout


def start(slurm_conf, other_files=None, then=""):
    """Whether it started and the command `then` succeeded, and what they say."""
    files = {"slurm.conf": HEAD + slurm_conf, **(other_files or {})}
    script = START + (f"{then} 2>&1 || exit 3" if then else "")
    return in_image(script, {"slurm": files, "slurm-profile": profiles.local_files("privileged")})


def register(slurm_conf, other_files, *arguments):
    """What slurmctld shows of a worker that starts with these arguments on a machine that has GPUs."""
    files = {"slurm.conf": HEAD + slurm_conf, **other_files}
    script = f"({START}) >/dev/null || exit 3; set -- {shlex.join(arguments)}; {REGISTER}"
    has_registered, shown = in_image(script, {"slurm": files}, GPUS)
    assert has_registered, shown
    return shown


def rehearse(trial, files):
    has_passed, said = in_image(REHEARSE.format(trial.daemon), {"given": given_files(trial, files)})
    return TrialResult("passed" if has_passed else "failed", said)
