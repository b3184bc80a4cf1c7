"""Which partition has which NodeSets, once the preview is applied."""

from dataclasses import dataclass

from slurm_components.kube.manifests import dig
from slurm_components.report import impact
from slurm_components.report.items import Item
from slurm_components.report.preview import Step


@dataclass(frozen=True)
class Layout:
    cluster: str
    partitions: dict[str, list[str]]
    """With those that are being removed."""
    replicas: dict[str, int | None]
    actions: dict[str, str]
    """Keyed by kind and name, as in `Partition batch`."""


def layouts(steps: list[Step], items: list[Item]) -> list[Layout]:
    found = []
    for controller in (step for step in steps if step.purpose == "controller" and step.kind != "ConfigMap"):
        cluster = controller.cluster
        own = [step for step in steps if (step.cluster, step.title) == (cluster, "NodeSet")]
        counts = {step.member: dig(step.manifest, "spec", "replicas") for step in own}
        replicas = {
            name: int(count) if isinstance(count, int | float) else None for name, count in sorted(counts.items())
        }
        partitions = {}
        old, new = (impact.configuration(controller.effects.conf(side))[1] for side in (controller.old, controller.new))
        for name, fields in sorted((old | new).items()):
            members = [member for member in fields["node_sets"].value.split(", ") if member]
            partitions[name] = list(replicas) if members == ["ALL"] and replicas else members
        actions = {f"{item.kind} {item.name}": item.action for item in items if item.cluster == cluster}
        found.append(Layout(cluster, partitions, replicas, actions))
    return found
