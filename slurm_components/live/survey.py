"""Reads what the live rules need, in a number of requests that does not grow with the stack."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from slurm_components.checks.facts import Facts
from slurm_components.live.kube import DeniedError, Kube
from slurm_components.model.site import Site
from slurm_components.operators.objects import Object
from slurm_components.operators.slinky import admission


def _admission(kube: Kube) -> list[str]:
    def serves(version: str) -> bool:
        resources = (kube.read(f"apis/{version}") or {}).get("resources", [])
        return any(resource["kind"] in ("MutatingAdmissionPolicy", "ClusterPolicy") for resource in resources)

    return [name for name, version in admission.VERSIONS.items() if serves(version)]


def survey(kube: Kube, site: Site, objects: Iterable[Object]) -> Facts:
    """What access denies is noted in `skipped`; a cluster that cannot be reached raises."""
    facts = Facts()

    def retained() -> None:
        for item in objects:
            name = kube.namespace if item.kind == "Namespace" else item.name
            if item.retain and (found := kube.get(item.kind, name)):
                facts.existing[item.kind, name] = {"metadata": found["metadata"]}

    def mechanisms() -> None:
        facts.admission = _admission(kube) if site.unprivileged else None

    def attempt(subject: str, read: Callable[[], None]) -> None:
        try:
            read()
        except DeniedError as error:
            facts.skipped[subject] = str(error)

    readers = {"kept objects": retained, "admission": mechanisms}
    with ThreadPoolExecutor(len(readers)) as pool:
        list(pool.map(attempt, readers, readers.values()))
    return facts
