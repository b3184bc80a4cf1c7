"""Three machines, and a site on them."""

import os
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import pytest

from sandbox import machine
from tests.support import eventually, stack

needs_the_sandbox = pytest.mark.skipif(
    bool(os.environ.get("TEST_KUBECONFIG")), reason="only the sandbox's machines can be killed"
)

HOST = "kubernetes.io/hostname"
NUMBERS = {machine.name(number): number for number in (2, 3)}
"""The machines that can be killed."""
ON_FIRST = {"node_selector": {HOST: machine.name(machine.FIRST)}}
_FURTHER = {"weight": 100, "preference": {"matchExpressions": [{"key": HOST, "operator": "In", "values": [*NUMBERS]}]}}
AT_RISK = {"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [_FURTHER]}}}
"""On the first machine only if no other is left."""
SHARED_STATE = {"state": {"access_modes": "ReadWriteMany"}}
_HOME = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "home"},
    "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}},
}
BEATS = "until [ -e /home/end-$SLURM_JOB_ID ]; do echo ${SLURM_RESTART_COUNT:-0} >>/home/beats-$SLURM_JOB_ID; sleep 0.3; done"
"""A job that notes, for all workers to see, which of its runs is at work."""

# It notes when each sbatch began and ended, and what it said.
_CLIENT = """
rm -f /tmp/stop /tmp/submitted
until [ -e /tmp/stop ]; do
    began=$(date +%s.%N) said=$(sbatch --parsable --mem=8 --output=/dev/null --chdir=/ "$@" 2>&1)
    echo $began $(date +%s.%N) $said >>/tmp/submitted
    sleep 1
done
rm /tmp/stop
"""


def site_with(controller, node_set, **cluster):
    own = {"controller": controller, "rest_api": ON_FIRST, "rehearse": False, "slurm_conf": {"MinJobAge": 7200}}
    home = {"mounts": {"home": {"path": "/home", "claim": "home"}}, "extra_objects": [_HOME]}
    return stack(own | home | cluster, node_sets={"cpu": node_set})


def power_on(kubernetes):
    for number in NUMBERS.values():
        kubernetes.set_machine(number, "up")
    for name, number in NUMBERS.items():
        eventually(lambda name=name: kubernetes.kubectl("uncordon", name))
        kubernetes.await_machine(number)


def remove(kubernetes):
    for name, number in NUMBERS.items():
        kubernetes.set_machine(number, "dead")
        kubernetes.kubectl("delete", "node", name, "--ignore-not-found")


def is_ready(pod):
    conditions = [(each["type"], each["status"]) for each in pod["status"].get("conditions", [])]
    return ("Ready", "True") in conditions and "deletionTimestamp" not in pod["metadata"]


def machine_of(site, pod):
    return site.get(f"pod/{pod}")["spec"].get("nodeName")


@contextmanager
def client(site, pod, *options):
    """Submits a job every second. Afterwards the list has when each sbatch began and ended, and what it said."""
    calls = []
    site.inside(pod, "sh", "-c", 'setsid sh -c "$0" - "$@" >/dev/null 2>&1 &', _CLIENT, *options)
    eventually(lambda: site.inside(pod, "cat", "/tmp/submitted"))
    try:
        yield calls
    finally:
        site.inside(pod, "sh", "-c", "touch /tmp/stop; while [ -e /tmp/stop ]; do sleep 0.2; done")
        rows = (line.split(" ", 2) for line in site.inside(pod, "cat", "/tmp/submitted").splitlines())
        calls += [(float(began), float(ended), said) for began, ended, said in rows]


def _running_slurmctlds(namespace):
    """The pod of each that is not stopped, seen from the host."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_bytes().split(b"\0")
            if (
                words[0].endswith(b"slurmctld")
                and b"--systemd" in words
                and b") T " not in (process / "stat").read_bytes()
            ):
                variables = (process / "environ").read_bytes().split(b"\0")
                if f" {namespace}.svc" in (process / "root/etc/resolv.conf").read_text():
                    found.update(each for each in variables if each.startswith(b"POD_UID="))
    return found


@contextmanager
def never_two_slurmctlds(site):
    counts, done = set(), Event()

    def count():
        while not done.is_set():
            counts.add(len(_running_slurmctlds(site.namespace)))
            time.sleep(0.3)

    Thread(target=count, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    assert max(counts) == 1
