"""Which partition has which NodeSets, once the preview is applied."""

from dataclasses import dataclass

from slurm_components.checks.shapes import dig
from slurm_components.report import impact
from slurm_components.report.effects import Item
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
    for controller in (step for step in steps if step.role == "controller"):
        cluster = controller.cluster
        own = [step for step in steps if (step.cluster, step.kind) == (cluster, "NodeSet") and "/" not in step.role]
        counts = {step.role: dig(step.new or step.old, "spec", "replicas") for step in own}
        replicas = {
            name: int(count) if isinstance(count, int | float) else None for name, count in sorted(counts.items())
        }
        partitions = {}
        for name, fields in sorted(
            (impact.configuration(controller.old)[1] | impact.configuration(controller.new)[1]).items()
        ):
            members = [member for member in fields["node_sets"].value.split(", ") if member]
            partitions[name] = list(replicas) if members == ["ALL"] and replicas else members
        actions = {f"{item.kind} {item.name}": item.action for item in items if item.cluster == cluster}
        found.append(Layout(cluster, partitions, replicas, actions))
    return found
