"""The conditions that both operators share."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from slurm_components.live import diagnosis
from slurm_components.live.kube import Json, Kube
from slurm_components.live.slurm import Node, Slurm
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.operators.objects import Object


@dataclass(frozen=True)
class Condition:
    subject: str
    pending: Callable[[], str | None]
    """What is still missing, or None."""
    explain: Callable[[], str] = str
    give_up: Callable[[], object] = str
    optional: bool = False
    """If access to it is denied, `up` goes on with a warning."""


def _is_current(item: Json) -> bool:
    return bool(item.get("status", {}).get("observedGeneration") == item["metadata"]["generation"])


def rolled_out(workload: Json, wanted: int, counters: tuple[str, ...] = ("updatedReplicas",)) -> bool:
    status = workload.get("status", {})
    return _is_current(workload) and all(
        status.get(key, 0) == wanted for key in ("replicas", "readyReplicas", *counters)
    )


def job(kube: Kube, name: str) -> Condition:
    labels = {"batch.kubernetes.io/job-name": name}

    def pending() -> str | None:
        job = kube.get("Job", name)
        done = job is None or job.get("status", {}).get("succeeded")
        return None if done else diagnosis.summary(kube.find("Pod", labels))

    return Condition(f"Job {name}", pending, partial(diagnosis.explain, kube, labels, name))


def node_trouble(args: NodeSetArgs, nodes: list[Node], wanted: int) -> str | None:
    working = [node for node in nodes if node.works]
    if len(working) < wanted:
        broken = next((node for node in nodes if not node.works), None)
        detail = f"; {broken.name} is {broken.state} {broken.reason}" if broken else ""
        return f"Slurm has {len(working)} of {wanted} nodes{detail}"
    count = args.gpus.count if args.gpus else 0
    for node in working:
        if count and sum(map(int, re.findall(r"(?:^|,)gpu(?::[^:,(]+)?:(\d+)(?=[,(]|$)", node.gres))) != count:
            return f"node {node.name} registered {node.gres or 'no GPU'}, not {count}"
    return None


def smoke_job(slurm: Slurm, partition: str | None) -> Condition:
    job = ""

    def pending() -> str | None:
        nonlocal job
        options = ["--job-name=smoke", "--output=/dev/null", "--chdir=/", "--time=1", "--mem=32M"]
        options += [f"--partition={partition}"] if partition else []
        # A worker that cannot resolve its own name cannot take part in a job on several nodes.
        job = job or slurm.run("sbatch", "--parsable", *options, "--wrap=getent hosts $(hostname)").split()[0]
        state = slurm.run("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T %r").strip()
        return None if state.startswith("COMPLETED") else f"job {job} is {state}"

    return Condition("a smoke job", pending, give_up=lambda: job and slurm.run("scancel", job))


def jobs(kube: Kube, objects: list[Object]) -> Iterator[Condition]:
    return (job(kube, item.name) for item in objects if item.kind == "Job" and not item.is_extra)


def mariadb(kube: Kube, item: Object) -> Condition:
    labels = item.manifest["spec"]["selector"]["matchLabels"]

    def pending() -> str | None:
        workload = kube.get(item.kind, item.name)
        return None if workload is None or rolled_out(workload, 1) else diagnosis.summary(kube.find("Pod", labels))

    return Condition("MariaDB", pending, partial(diagnosis.explain, kube, labels, item.name))
