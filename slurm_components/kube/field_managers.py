"""Who has written which fields of a live object."""

from slurm_components.agent.protocol import PREFIX
from slurm_components.model.plain_data import Json

_PULUMI = "pulumi-kubernetes"
"""How the provider's name as a field manager begins."""
_ABSORBED = (_PULUMI, "kubectl", "before-first-apply")


def _entries(item: Json) -> list[Json]:
    return list(item["metadata"].get("managedFields", []))


def is_pulumis(item: Json) -> bool:
    return any(entry["manager"].startswith(_PULUMI) for entry in _entries(item))


def pulumis_spec(item: Json, operation: str) -> Json:
    """The part of the spec that Pulumi wrote by `Apply` or by `Update`, as nested keys that begin with `f:`."""
    entries = (
        each for each in _entries(item) if each["manager"].startswith(_PULUMI) and each.get("operation") == operation
    )
    return {key: value for entry in entries for key, value in entry["fieldsV1"].get("f:spec", {}).items()}


def scaler(item: Json) -> str | None:
    """Who set the replicas through the scale subresource."""
    return next((entry["manager"] for entry in _entries(item) if entry.get("subresource") == "scale"), None)


def other_writer(item: Json, last: bool = False) -> str | None:
    """Who first or last wrote the spec or the data, apart from this library and its engine."""
    entries = [
        entry
        for entry in _entries(item)
        if {"f:spec", "f:data"} & entry.get("fieldsV1", {}).keys() and not entry.get("subresource")
        if entry["manager"] != PREFIX and not (last and entry["manager"].startswith(_PULUMI))
    ]
    ordered = sorted(entries, key=lambda entry: entry.get("time", ""), reverse=last)
    return ordered[0]["manager"] if ordered else None


def _is_foreign(entry: Json) -> bool:
    # A subresource is an autoscaler's or the operator's.
    return (
        "f:spec" in entry.get("fieldsV1", {})
        and not entry.get("subresource")
        and not entry["manager"].startswith(_ABSORBED)
    )


def has_other_managers(item: Json) -> bool:
    return any(map(_is_foreign, _entries(item)))


def release_of_spec(item: Json) -> Json:
    """A patch that renames the other managers of a spec, so that the provider absorbs them as it does kubectl's.

    Otherwise a changed field would conflict, and one that the stack leaves out would stay for ever.
    """
    entries = []
    for index, entry in enumerate(_entries(item)):
        if _is_foreign(entry):
            rest = {key: value for key, value in entry["fieldsV1"].items() if key != "f:spec"}
            entries += [{**entry, "fieldsV1": rest}] if rest else []
            entry = {
                **entry,
                "manager": f"kubectl-released-{index}",
                "fieldsV1": {"f:spec": entry["fieldsV1"]["f:spec"]},
            }
        entries.append(entry)
    return {"metadata": {"managedFields": entries}}
