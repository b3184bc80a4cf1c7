"""Soperator's own status is stale after an update, so these look at what it has made."""

from collections.abc import Iterator
from functools import partial

from slurm_components.checks import shapes
from slurm_components.checks.facts import Facts
from slurm_components.checks.shapes import dig
from slurm_components.conf import parsing
from slurm_components.live import diagnosis
from slurm_components.live.kube import Json, Kube
from slurm_components.live.readiness import common
from slurm_components.live.readiness.common import Condition
from slurm_components.live.slurm import Slurm
from slurm_components.model.site import Site
from slurm_components.operators.objects import Object, Stage


def _workloads(kube: Kube) -> dict[str, Json]:
    found = kube.read(f"apis/apps.kruise.io/v1beta1/namespaces/{kube.namespace}/statefulsets") or {}
    return {item["metadata"]["name"]: item for item in found.get("items") or []}


def _labels(site: Site) -> dict[str, str]:
    return {"app.kubernetes.io/name": "slurmcluster", "app.kubernetes.io/instance": site.names.controller}


def _behind(kube: Kube, workload: Json | None, image: str, wanted: int, labels: dict[str, str]) -> str | None:
    if workload is None:  # the jail is filled first, and the database comes up
        return diagnosis.summary(
            [pod for pod in kube.find("Pod", labels) if dig(pod, "status", "phase") != "Succeeded"]
        )
    if workload["spec"]["template"]["spec"]["containers"][0]["image"] != image:
        return "the operator has not acted yet"
    return None if common.rolled_out(workload, wanted) else diagnosis.summary(kube.find("Pod", labels))


def _daemon(kube: Kube, site: Site, name: str, container: str) -> Condition:
    def pending() -> str | None:
        if not (cluster := kube.get("SlurmCluster", site.names.controller)):  # left out by --target
            return None
        section = cluster["spec"]["slurmNodes"][name]
        return _behind(
            kube, _workloads(kube).get(name), section[container]["image"], section.get("size", 1), _labels(site)
        )

    return Condition(container, pending, partial(diagnosis.explain, kube, _labels(site), site.names.controller, name))


def _configured(kube: Kube, site: Site) -> Condition:
    def pending() -> str | None:
        cluster = kube.get("SlurmCluster", site.names.controller)
        files = dig(kube.get("ConfigMap", f"{site.names.controller}-slurm-configs"), "data") or {}
        written = {
            line.text for name in ("slurm.conf", "custom_slurm.conf") for line in parsing.lines(files.get(name, ""))
        }
        if not written.issuperset(line.text for line in parsing.lines(shapes.conf(cluster))):
            return "the operator has not written the configuration yet"
        own = dig(kube.get("ConfigMap", site.names.config), "data") or {}
        return Slurm(kube, site.names.controller_pod).lacks(files | own)

    explain = partial(diagnosis.explain, kube, _labels(site), site.names.controller)
    return Condition("slurmctld to answer with this configuration", pending, explain, optional=True)


def _workers(kube: Kube, site: Site) -> Condition:
    stuck = ""

    def labels() -> dict[str, str]:
        return {"slurm.nebius.ai/nodeset": stuck}

    def pending() -> str | None:
        nonlocal stuck
        workloads, nodes = _workloads(kube), Slurm(kube, site.names.controller_pod).nodes()
        for item in kube.find("NodeSet"):
            stuck, wanted = item["metadata"]["name"], item["spec"]["replicas"]
            if args := site.node_sets.get(stuck):
                behind = _behind(kube, workloads.get(stuck), shapes.image(item, "slurmd"), wanted, labels())
                if trouble := behind or common.node_trouble(args, [n for n in nodes if stuck in n.features], wanted):
                    return f"{stuck}: {trouble}"
        return None

    return Condition("the workers", pending, lambda: diagnosis.explain(kube, labels(), stuck))


def conditions(kube: Kube, site: Site, facts: Facts, stage: Stage, objects: list[Object]) -> Iterator[Condition]:
    # A new cluster needs all of its objects before anything answers. An upgrade goes in Slurm's order.
    is_running = bool(facts.pods("slurmctld") and facts.members("NodeSet", site))
    if is_running or stage > Stage.MEMBERS:
        yield from common.jobs(kube, objects)
    if stage == (Stage.SLURMCTLD if is_running else Stage.MEMBERS):
        yield _daemon(kube, site, "controller", "slurmctld")
    if stage != Stage.MEMBERS:
        return
    if not is_running and (site.qos or site.accounts):
        yield from (common.job(kube, site.names.of(role)) for role in ("records", "limits"))
    yield _configured(kube, site)
    if site.cluster.wait != "controller":
        yield _workers(kube, site)
        yield _daemon(kube, site, "login", "sshd")
