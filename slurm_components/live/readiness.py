"""What `up` waits for after each stage."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from slurm_components.live import diagnosis
from slurm_components.live.kube import Json, Kube
from slurm_components.live.slurm import Node, Slurm
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.site import Site
from slurm_components.operators import usage
from slurm_components.operators.objects import Object, Stage
from slurm_components.operators.slinky.pods import REVISION

# The kind of object that the operator makes of each of its own, its name's suffix, and the daemon in it.
_WORKLOADS = {
    "Accounting": ("StatefulSet", "-accounting", "slurmdbd"),
    "Controller": ("StatefulSet", "-controller", "slurmctld"),
    "RestApi": ("Deployment", "-restapi", "slurmrestd"),
    "LoginSet": ("Deployment", "", "login"),
}


@dataclass(frozen=True)
class Condition:
    subject: str
    pending: Callable[[], str | None]
    """What is still missing, or None."""
    explain: Callable[[], str] = str
    give_up: Callable[[], object] = str
    optional: bool = False
    """If access to it is denied, `up` goes on with a warning."""


def _labels(daemon: str, instance: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": daemon, "app.kubernetes.io/instance": instance}


def _is_current(item: Json) -> bool:
    return bool(item.get("status", {}).get("observedGeneration") == item["metadata"]["generation"])


def _rolled_out(workload: Json, wanted: int, counters: tuple[str, ...] = ("updatedReplicas",)) -> bool:
    status = workload.get("status", {})
    return _is_current(workload) and all(
        status.get(key, 0) == wanted for key in ("replicas", "readyReplicas", *counters)
    )


def _workload(kube: Kube, kind: str, name: str, labels: dict[str, str], revision: str | None) -> str | None:
    workload = kube.get(kind, name)
    if workload is None or workload["metadata"].get("annotations", {}).get(REVISION) != revision:
        return "the operator has not acted yet"
    return None if _rolled_out(workload, workload["spec"]["replicas"]) else diagnosis.summary(kube.find("Pod", labels))


def _daemon(kube: Kube, item: Object) -> Condition:
    kind, suffix, daemon = _WORKLOADS[item.kind]
    labels = _labels(daemon, item.name)

    def pending() -> str | None:
        written = kube.get(item.kind, item.name)
        if written is None:  # left out by --target
            return None
        revision = written["spec"].get("template", {}).get("metadata", {}).get("annotations", {}).get(REVISION)
        return _workload(kube, kind, item.name + suffix, labels, revision)

    return Condition(daemon, pending, partial(diagnosis.explain, kube, labels, item.name, item.name + suffix))


def _unloaded(slurm: Slurm, site: Site) -> str | None:
    controller, files = (
        slurm.kube.get("Controller", site.names.controller),
        slurm.kube.get("ConfigMap", site.names.config),
    )
    return slurm.lacks(controller["spec"].get("extraConf", ""), files.get("data", {})) if controller and files else None


def _job(kube: Kube, name: str) -> Condition:
    labels = {"batch.kubernetes.io/job-name": name}

    def pending() -> str | None:
        job = kube.get("Job", name)
        done = job is None or job.get("status", {}).get("succeeded")
        return None if done else diagnosis.summary(kube.find("Pod", labels))

    return Condition(f"Job {name}", pending, partial(diagnosis.explain, kube, labels, name))


def _node_trouble(args: NodeSetArgs, nodes: list[Node], wanted: int) -> str | None:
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


def _workers(kube: Kube, site: Site) -> Condition:
    stuck = ""

    def pending() -> str | None:
        nonlocal stuck
        live = {item["metadata"]["name"]: item for item in kube.find("NodeSet")}
        external = site.cluster.controller.external
        nodes = [] if external else Slurm(kube, site.names.controller_pod).nodes()
        for name, args in site.node_sets.items():
            stuck = site.names.node_set(name, args)
            if args.retire or not (item := live.get(stuck)):
                continue
            wanted = item.get("status", {}).get("desired", 0)
            # The other strategies leave old pods in place on purpose.
            rolls = not args.update_strategy or args.update_strategy.type == "rolling"
            if not _rolled_out(item, wanted, ("updatedReplicas",) if rolls else ()):
                return f"{name}: {diagnosis.summary(kube.find('Pod', _labels('slurmd', stuck)))}"
            members = [node for node in nodes if name in node.features]
            if rolls and not external and (trouble := _node_trouble(args, members, wanted)):
                return f"{name}: {trouble}"
        return None

    return Condition("the workers", pending, lambda: diagnosis.explain(kube, _labels("slurmd", stuck), stuck))


def _smoke_job(slurm: Slurm, partition: str | None) -> Condition:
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


def conditions(kube: Kube, site: Site, stage: Stage, objects: list[Object]) -> Iterator[Condition]:
    cluster = site.cluster
    if cluster.wait == "none":
        return
    slurm = Slurm(kube, site.names.controller_pod)
    for item in objects:
        if (item.kind in _WORKLOADS and stage != Stage.MEMBERS and not item.manifest["spec"].get("external")) or (
            item.kind == "LoginSet" and cluster.wait != "controller"
        ):
            yield _daemon(kube, item)
        elif item.kind == "StatefulSet" and stage == Stage.DATABASE:
            labels = item.manifest["spec"]["selector"]["matchLabels"]
            pending = partial(_workload, kube, item.kind, item.name, labels, None)
            yield Condition("MariaDB", pending, partial(diagnosis.explain, kube, labels, item.name))
        elif item.kind == "Job" and stage != Stage.CONFIGURATION:
            yield _job(kube, item.name)
    if stage == Stage.SLURMCTLD and not cluster.controller.external:
        # A new worker takes its gres.conf from slurmctld, so that must have the new one first.
        pending = partial(_unloaded, slurm, site)
        explain = partial(diagnosis.explain, kube, _labels("slurmctld", site.names.controller), site.names.controller)
        yield Condition("slurmctld to answer with this configuration", pending, explain, optional=True)
    if stage == Stage.MEMBERS and cluster.wait != "controller":
        yield _workers(kube, site)
    if stage == Stage.FINAL and cluster.wait == "job":
        yield _smoke_job(slurm, usage.first_partition(site))
