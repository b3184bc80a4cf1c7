"""What `up` waits for, and the conditions that all back ends share."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from slurm_components.agent.demands import gpu_count
from slurm_components.agent.protocol import AWAITS_CANARY, FAILED_CANARY
from slurm_components.agent.slurm import Node
from slurm_components.backends.shared import usage
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.shared.slurm_client import PodSlurm, in_slurmctld
from slurm_components.kube import diagnosis
from slurm_components.kube.manifests import dig
from slurm_components.kube.workloads import Rollout
from slurm_components.model.cluster import Wait
from slurm_components.model.stack import Stack
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf.nodes import has_no_gpus

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube


class RefusedError(Exception):
    """A condition that can never be met."""


@dataclass(frozen=True)
class Progress:
    """An `up` that has just written one stage."""

    kube: "Kube"
    stack: Stack
    snapshot: Snapshot
    """From before the first stage."""
    stage: Stage
    written: list[Object]
    """In this stage and those before it."""
    upgraded: Collection[str] = ()
    """The objects of outside NodeSets that this `up` has changed."""

    @property
    def objects(self) -> list[Object]:
        """Those of this stage."""
        return [item for item in self.written if item.stage == self.stage]

    @property
    def slurm(self) -> PodSlurm:
        return in_slurmctld(self.kube, self.stack.names)


@dataclass(frozen=True)
class Condition:
    subject: str
    pending: Callable[[], str | None]
    """What is still missing, or None."""
    explain: Callable[[], str] = str
    give_up: Callable[[], object] = str
    wait: Wait = "controller"
    """The least `cluster.wait` that includes it."""
    optional: bool = False
    """If access to it is denied, `up` goes on with a warning."""
    remarks: Callable[[], Iterable[str]] = list
    """Warnings, for when it is met."""


def seconds_until_next_look(waited: float) -> float:
    """Short at first, so that a quick change ends soon, and a long wait costs few requests."""
    return min(max(waited / 50, 0.1), 1)


def job(kube: "Kube", name: str) -> Condition:
    labels = {"batch.kubernetes.io/job-name": name}
    explain = partial(diagnosis.explain, kube, labels, name)

    def pending() -> str | None:
        job = kube.get("Job", name)
        if any((each["type"], each["status"]) == ("Failed", "True") for each in dig(job, "status", "conditions") or ()):
            raise RefusedError(f"Job {name} failed. Nothing that comes after it was written.\n{explain()}")
        done = job is None or job.get("status", {}).get("succeeded")
        return None if done else diagnosis.summary(kube.find("Pod", labels))

    return Condition(f"Job {name}", pending, explain)


def jobs(progress: Progress) -> Iterator[Condition]:
    return (job(progress.kube, item.name) for item in progress.objects if item.kind == "Job" and not item.is_extra)


def rolled_out(kube: "Kube", item: Object, subject: str, wait: Wait = "controller") -> Condition:
    """For a StatefulSet or Deployment of the library's own."""
    labels: Mapping[str, str] = item.manifest["spec"]["selector"]["matchLabels"]

    def pending() -> str | None:
        workload = kube.get(item.kind, item.name)  # None if --target left it out
        is_done = workload is None or Rollout.read(workload).is_complete
        return None if is_done else diagnosis.summary(kube.find("Pod", labels))

    return Condition(subject, pending, partial(diagnosis.explain, kube, labels, item.name), wait=wait)


def database(progress: Progress) -> Iterator[Condition]:
    for item in progress.objects:
        if (item.role, item.kind) == ("mariadb", "StatefulSet"):
            yield rolled_out(progress.kube, item, "MariaDB")


def refused(node: Node) -> str:
    is_over_affinity = "socket boundaries" in node.reason
    remedy = "Give its NodeSet 'parameters: l3cache_as_socket' (or numa_node_as_socket), or list gpus.files. "
    return f"Slurm refuses {node.name}. {remedy * is_over_affinity}{node.reason}"


def node_trouble(stack: Stack, name: str, nodes: list[Node], wanted: int) -> str | None:
    working = [node for node in nodes if node.works and node.reason not in (AWAITS_CANARY, FAILED_CANARY)]
    if len(working) < wanted:
        broken = next((node for node in nodes if node not in working), None)
        if broken and "INVALID" in broken.state:
            return refused(broken)
        detail = f"; {broken.name} is {broken.state} {broken.reason}" if broken else ""
        return f"Slurm has {len(working)} of {wanted} nodes{detail}"
    args = stack.node_sets[name]
    count = args.gpus.count if args.gpus else 0
    # Another set may have this one's name as a feature.
    own = (node for node in working if not args.has_numbered_nodes or stack.node_set_of(node.name) == name)
    for node in own if count or has_no_gpus(stack, name, args) else ():
        if gpu_count(node.gres) != count and (args.has_numbered_nodes or node.features[0] == name):
            return (
                f"node {node.name} registered {node.gres or 'no GPU'}, not {count}. Deleting its pod registers it anew"
            )
    return None


def smoke_job(progress: Progress, shell: usage.Shell | None = None) -> Condition:
    """It is submitted in `shell`, or else in slurmctld's container."""
    job = ""

    def run(*command: str) -> str:
        return (PodSlurm(progress.kube, *shell) if shell else progress.slurm).run(*command)

    def pending() -> str | None:
        nonlocal job
        options = ["--job-name=smoke", *usage.small_job_options(progress.stack)]
        # A worker that cannot resolve its own name cannot take part in a job on several nodes.
        job = job or run("sbatch", "--parsable", *options, "--wrap=getent hosts $(hostname)").split()[0]
        state = run("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T %r").strip()
        if re.match("BOOT_FAIL|CANCELLED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|TIMEOUT", state):
            raise RefusedError(f"The smoke job {job} has ended as {state}. Read the log of the worker that ran it.")
        return None if state.startswith("COMPLETED") else f"job {job} is {state}"

    return Condition("a smoke job", pending, give_up=lambda: job and run("scancel", job), wait="job")
