"""The few direct writes that let Pulumi take over what Helm or a portal wrote."""

from slurm_components.checks.shapes import PULUMI, Json
from slurm_components.live.kube import Kube

_OURS = (PULUMI, "kubectl", "before-first-apply")


def _is_foreign(entry: Json) -> bool:
    # A subresource is an autoscaler's or the operator's.
    return (
        "f:spec" in entry.get("fieldsV1", {})
        and not entry.get("subresource")
        and not entry["manager"].startswith(_OURS)
    )


def has_other_managers(item: Json) -> bool:
    return any(map(_is_foreign, item["metadata"].get("managedFields", [])))


def release_spec(kube: Kube, kind: str, item: Json) -> None:
    """Rename the other managers of an object's spec so that the provider absorbs them, as it does kubectl's.

    Otherwise a changed field would conflict, and one that the stack leaves out would stay for ever.
    """
    entries = []
    for index, entry in enumerate(item["metadata"].get("managedFields", [])):
        if _is_foreign(entry):
            rest = {key: value for key, value in entry["fieldsV1"].items() if key != "f:spec"}
            entries += [{**entry, "fieldsV1": rest}] if rest else []
            entry = {
                **entry,
                "manager": f"kubectl-released-{index}",
                "fieldsV1": {"f:spec": entry["fieldsV1"]["f:spec"]},
            }
        entries.append(entry)
    if has_other_managers(item):
        kube.patch(kind, item["metadata"]["name"], {"metadata": {"managedFields": entries}})


def drop_own_partition(kube: Kube, name: str) -> None:
    """Right after the Controller got the same partition.

    For that moment it is defined twice, which slurmctld refuses to load and survives. In the other
    order it would be gone for a moment, with its jobs.
    """
    kube.patch("NodeSet", name, {"spec": {"partition": {"enabled": False, "config": None}}})
