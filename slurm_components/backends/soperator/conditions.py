"""Soperator's own status is stale after an update, so these look at what it has made."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from slurm_components.agent.quantities import amount
from slurm_components.backends.shared import agent_reports, fatal_errors
from slurm_components.backends.shared import conditions as common
from slurm_components.backends.shared.conditions import Condition, Progress
from slurm_components.backends.shared.objects import Stage
from slurm_components.backends.shared.slurm_client import PodSlurm
from slurm_components.backends.soperator import jail, reading
from slurm_components.kube import diagnosis
from slurm_components.kube.manifests import dig
from slurm_components.kube.workloads import Rollout
from slurm_components.model.cluster import Wait
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import parsing

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube

# Each part of a SlurmCluster, with its daemon and the key of its container.
_DAEMONS = {
    "accounting": ("slurmdbd", "slurmdbd"),
    "controller": ("slurmctld", "slurmctld"),
    "rest": ("slurmrestd", "rest"),
    "login": ("the login pods", "sshd"),
}


def _workloads(kube: "Kube") -> dict[str, Json]:
    found = kube.read(f"apis/apps.kruise.io/v1beta1/namespaces/{kube.namespace}/statefulsets") or {}
    return {item["metadata"]["name"]: item for item in found.get("items") or []}


def _labels(stack: Stack) -> dict[str, str]:
    return {"app.kubernetes.io/name": "slurmcluster", "app.kubernetes.io/instance": stack.names.controller}


def _has(pod: Json, place: Json, container: Json, image: str, first: list[Json]) -> bool:
    """Whether a pod's template shows what the operator copies into it."""
    main, inits = pod["containers"][0], {each["name"]: each for each in pod.get("initContainers", [])}
    sizes = [dig(main, "resources", "requests") or {}, container.get("resources", {})]
    env = {each["name"]: each.get("value", "") for each in main.get("env", [])}
    return (
        main["image"] == image
        and {k: amount(v) for k, v in sizes[0].items()} == {k: amount(v) for k, v in sizes[1].items()}
        and all(pod.get(key) == place.get(key) for key in ("nodeSelector", "tolerations"))
        and all(env.get(each["name"]) == each.get("value", "") for each in container.get("customEnv", []))
        and all(inits.get(each["name"], {}).get(key) == each.get(key) for each in first for key in ("image", "command"))
    )


def _behind(
    kube: "Kube", workload: Json | None, is_new: Callable[[Json], bool], wanted: int, labels: dict[str, str]
) -> str | None:
    if workload and not is_new(workload["spec"]["template"]["spec"]):
        return "the operator has not acted yet"
    if workload and Rollout.read(workload)._replace(wanted=wanted).is_complete:
        return None
    # Before there is a workload, the cause is in the pod that fills the jail, or in slurmdbd's.
    return diagnosis.summary([pod for pod in kube.find("Pod", labels) if dig(pod, "status", "phase") != "Succeeded"])


def _daemon(kube: "Kube", stack: Stack, name: str, wait: Wait = "controller") -> Condition:
    subject, key = _DAEMONS[name]

    def pending() -> str | None:
        if not (cluster := kube.get("SlurmCluster", stack.names.controller)):  # left out by --target
            return None
        section = cluster["spec"]["slurmNodes"][name]
        place = next(each for each in cluster["spec"]["k8sNodeFilters"] if each["name"] == section["k8sNodeFilterName"])
        first = section.get("customInitContainers", [])
        is_new = partial(_has, place=place, container=section[key], image=section[key]["image"], first=first)
        workload = _workloads(kube).get(name) if name in ("controller", "login") else kube.get("Deployment", name)
        return _behind(kube, workload, is_new, section.get("size", 1), _labels(stack))

    return Condition(
        subject, pending, partial(diagnosis.explain, kube, _labels(stack), stack.names.controller, name), wait=wait
    )


def _configured(progress: Progress) -> Condition:
    kube, stack = progress.kube, progress.stack

    def pending() -> str | None:
        cluster = kube.get("SlurmCluster", stack.names.controller)
        files = dig(kube.get("ConfigMap", f"{stack.names.controller}-slurm-configs"), "data") or {}
        written = {
            line.text for name in ("slurm.conf", "custom_slurm.conf") for line in parsing.lines(files.get(name, ""))
        }
        if not written.issuperset(line.text for line in parsing.lines(reading.conf(cluster))):
            return "the operator has not written the configuration yet"
        own = dig(kube.get("ConfigMap", stack.names.config), "data") or {}
        return PodSlurm(kube, stack.names.controller_pod).lacks(files | own)

    explain = partial(diagnosis.explain, kube, _labels(stack), stack.names.controller)
    return fatal_errors.new_configuration(progress, pending, explain)


def _workers(kube: "Kube", stack: Stack, wait: Wait) -> Condition:
    stuck = ""

    def labels() -> dict[str, str]:
        return {"slurm.nebius.ai/nodeset": stuck}

    def pending() -> str | None:
        nonlocal stuck
        workloads, nodes = _workloads(kube), PodSlurm(kube, stack.names.controller_pod).nodes()
        for item in kube.find("NodeSet"):
            stuck, wanted = item["metadata"]["name"], item["spec"]["replicas"]
            if stuck in stack.node_sets:
                spec, image = item["spec"], reading.worker_image(item)
                first = spec.get("customInitContainers", [])
                is_new = partial(_has, place=spec, container=spec["slurmd"], image=image, first=first)
                behind = _behind(kube, workloads.get(stuck), is_new, wanted, labels())
                if trouble := behind or common.node_trouble(
                    stack, stuck, [n for n in nodes if stuck in n.features], wanted
                ):
                    return f"{stuck}: {trouble}"
        return None

    return Condition("the workers", pending, lambda: diagnosis.explain(kube, labels(), stuck), wait=wait)


def conditions(progress: Progress) -> Iterator[Condition]:
    kube, stack, stage = progress.kube, progress.stack, progress.stage
    if stack.cluster.soperator.is_down:
        return
    yield from common.database(progress)
    # A new cluster needs all of its objects before anything answers. An upgrade goes in Slurm's order.
    is_running = bool(progress.snapshot.pods_of("slurmctld") and progress.snapshot.members)
    if is_running or stage > Stage.MEMBERS:
        yield from common.jobs(progress)
    if is_running and stage == Stage.RECORDS:
        yield from agent_reports.of_records(progress, stage)
    if stage == (Stage.SLURMCTLD if is_running else Stage.MEMBERS):
        yield from (_daemon(kube, stack, name) for name in ("accounting", "controller", "rest"))
    if stage == Stage.MEMBERS:
        yield from agent_reports.of_records(progress, Stage.RECORDS)
        yield _configured(progress)
        # Workers that were drained for their restart take jobs again after this.
        yield _workers(
            kube, stack, "none" if progress.snapshot.interruptions and progress.snapshot.nodes else "workers"
        )
        yield _daemon(kube, stack, "login", wait="workers")
    if stage == Stage.FINAL:
        # plugstack.conf requires a plugin that only the jail has.
        yield common.smoke_job(progress, jail.SHELL)
