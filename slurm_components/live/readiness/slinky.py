"""Slinky's daemons and workers."""

from collections.abc import Iterator
from functools import partial

from slurm_components.checks.facts import Facts
from slurm_components.live import diagnosis
from slurm_components.live.kube import Kube
from slurm_components.live.readiness.common import Condition, jobs, node_trouble, rolled_out
from slurm_components.live.slurm import Slurm
from slurm_components.model.site import Site
from slurm_components.operators.objects import Object, Stage
from slurm_components.operators.slinky.sections import REVISION

# The kind of object that the operator makes of each of its own, its name's suffix, and the daemon in it.
_WORKLOADS = {
    "Accounting": ("StatefulSet", "-accounting", "slurmdbd"),
    "Controller": ("StatefulSet", "-controller", "slurmctld"),
    "RestApi": ("Deployment", "-restapi", "slurmrestd"),
    "LoginSet": ("Deployment", "", "login"),
}


def _labels(daemon: str, instance: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": daemon, "app.kubernetes.io/instance": instance}


def _workload(kube: Kube, kind: str, name: str, labels: dict[str, str], revision: str | None) -> str | None:
    workload = kube.get(kind, name)
    if workload is None or workload["metadata"].get("annotations", {}).get(REVISION) != revision:
        return "the operator has not acted yet"
    return None if rolled_out(workload, workload["spec"]["replicas"]) else diagnosis.summary(kube.find("Pod", labels))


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
    if not controller or not files:  # left out by --target
        return None
    return slurm.lacks(files.get("data", {}), f"### EXTRA CONFIG ###\n{controller['spec'].get('extraConf', '')}\n")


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
            if not rolled_out(item, wanted, ("updatedReplicas",) if rolls else ()):
                return f"{name}: {diagnosis.summary(kube.find('Pod', _labels('slurmd', stuck)))}"
            members = [node for node in nodes if name in node.features]
            if rolls and not external and (trouble := node_trouble(args, members, wanted)):
                return f"{name}: {trouble}"
        return None

    return Condition("the workers", pending, lambda: diagnosis.explain(kube, _labels("slurmd", stuck), stuck))


def conditions(kube: Kube, site: Site, facts: Facts, stage: Stage, objects: list[Object]) -> Iterator[Condition]:
    everything = site.cluster.wait != "controller"
    for item in objects:
        is_daemon = item.is_operators and item.kind in _WORKLOADS and not item.manifest["spec"].get("external")
        if is_daemon and (everything or item.kind != "LoginSet"):
            yield _daemon(kube, item)
    yield from jobs(kube, objects)
    if stage == Stage.SLURMCTLD and not site.cluster.controller.external:
        # A new worker takes its gres.conf from slurmctld, so that must have the new one first.
        pending = partial(_unloaded, Slurm(kube, site.names.controller_pod), site)
        explain = partial(diagnosis.explain, kube, _labels("slurmctld", site.names.controller), site.names.controller)
        yield Condition("slurmctld to answer with this configuration", pending, explain, optional=True)
    if stage == Stage.MEMBERS and everything:
        yield _workers(kube, site)
