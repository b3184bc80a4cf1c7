"""Which partition has which NodeSets, once the preview is applied."""

from dataclasses import dataclass

from slurm_components.kube.manifests import dig
from slurm_components.report import impact
from slurm_components.report.items import Item
from slurm_components.report.preview import Preview


@dataclass(frozen=True)
class Layout:
    cluster: str
    partitions: dict[str, list[str]]
    """With those that are being removed."""
    replicas: dict[str, int | None]
    actions: dict[str, str]
    """Keyed by kind and name, as in `Partition batch`."""


def layouts(preview: Preview, items: list[Item]) -> list[Layout]:
    found, steps = [], preview.steps
    for controller in (step for step in steps if step.purpose in ("controller", "team") and step.kind != "ConfigMap"):
        cluster = controller.cluster
        own = [step for step in steps if (step.cluster, step.title) == (cluster, "NodeSet")]
        counts = {step.member: dig(step.manifest, "spec", "replicas") for step in own}
        replicas = {
            name: int(count) if isinstance(count, int | float) else None for name, count in sorted(counts.items())
        }
        outside = [step for step in preview.outside if step.cluster == cluster]
        replicas |= {step.name: None for step in outside if step.kind == "NodeSet"}
        partitions = {step.name: list(step.shown.get("node_sets", [])) for step in outside if step.kind == "Partition"}
        old, new = (impact.configuration(controller.conf(side))[1] for side in (controller.old, controller.new))
        for name, fields in sorted((old | new).items()):
            members = [member for member in fields["node_sets"].value.split(", ") if member]
            partitions[name] = list(replicas) if members == ["ALL"] and replicas else members
        actions = {f"{item.kind} {item.name}": item.action for item in items if item.cluster == cluster}
        found.append(Layout(cluster, partitions, replicas, actions))
    return found
