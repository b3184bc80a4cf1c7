"""Three machines, and a site on them."""

import os
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import pytest

from sandbox import machine
from slurm_components.agent.protocol import ACTIVE_LABEL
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
_ONE_OF_THEM = {"nodeSelectorTerms": [_FURTHER["preference"]]}
ONLY_AT_RISK = {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": _ONE_OF_THEM}}}
SHARED_STATE = {"state": {"access_modes": "ReadWriteMany"}}
_HOME = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "home"},
    "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}},
}
_BEAT = "echo ${SLURM_RESTART_COUNT:-0} >>/home/beats-$SLURM_JOB_ID"
BEATS = f"until [ -e /home/end-$SLURM_JOB_ID ]; do {_BEAT}; sleep 0.3; done"
"""A job that notes, for all workers to see, which of its runs is at work."""

SAVE_SECONDS = 6
"""Slurm may take this long to save a job that it has accepted."""

# Each job is named after the time at which its sbatch began.
_CLIENT = """
pause=$1 && shift && rm -f /tmp/stop /tmp/submitted
until [ -e /tmp/stop ]; do
    began=$(date +%s.%N)
    said=$(sbatch --parsable --job-name=$began --mem=16 --output=/dev/null --chdir=/ "$@" 2>&1)
    echo $began $(date +%s.%N) $said >>/tmp/submitted
    sleep $pause
done
rm /tmp/stop
"""


class Submission(NamedTuple):
    name: str
    began: float
    ended: float
    said: str

    @property
    def is_accepted(self):
        return self.said.isdecimal()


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


def controllers(site):
    return {name: pod for name, pod in site.get("pods").items() if "controller" in name}


def active(site):
    found = [name for name, pod in controllers(site).items() if ACTIVE_LABEL in pod["metadata"]["labels"]]
    return found[0] if len(found) == 1 else None


def await_both_controllers(site):
    eventually(lambda: [is_ready(pod) for pod in controllers(site).values()] == [True, True] and active(site), 240)


@contextmanager
def client(site, pod, *options, pause=1):
    """Submits one job after the other. Afterwards the list has each `Submission`."""
    submissions = []
    site.inside(pod, "sh", "-c", 'setsid sh -c "$0" - "$@" >/dev/null 2>&1 &', _CLIENT, str(pause), *options)
    eventually(lambda: site.inside(pod, "cat", "/tmp/submitted"))
    try:
        yield submissions
    finally:
        site.inside(pod, "sh", "-c", "touch /tmp/stop; while [ -e /tmp/stop ]; do sleep 0.2; done")
        rows = (line.split(" ", 2) for line in site.inside(pod, "cat", "/tmp/submitted").splitlines())
        submissions += [Submission(began, float(began), float(ended), said) for began, ended, said in rows]


def states_by_name(site):
    return dict(map(str.split, site.admin("squeue", "--noheader", "--states=all", "--format=%j %T").splitlines()))


def forgotten(site, submissions):
    """By name, since a later job may have got the id."""
    known = states_by_name(site)
    return [each for each in submissions if each.is_accepted and each.name not in known]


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
