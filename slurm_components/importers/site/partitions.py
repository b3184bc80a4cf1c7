"""From `PartitionName=` lines to partitions over the new NodeSets."""

from collections.abc import Callable, Mapping, Sequence

from slurm_components.agent.hostlist import compressed
from slurm_components.findings import quoted
from slurm_components.importers.site.draft import Draft
from slurm_components.model.partition import ALL, PartitionSettings
from slurm_components.model.plain_data import Json
from slurm_components.slurmconf import syntax
from slurm_components.slurmconf.parsing import Parsed


def _members(named: Sequence[str], node_sets: Mapping[str, Sequence[str]]) -> Json:
    wanted = set(named)
    whole = [name for name, nodes in node_sets.items() if wanted.issuperset(nodes)]
    single = (node for name, nodes in node_sets.items() if name not in whole for node in nodes if node in wanted)
    return {"node_sets": whole, "nodes": compressed(single)}


def add(
    parsed: Parsed, node_sets: Mapping[str, Sequence[str]], expand: Callable[[str], list[str]], draft: Draft
) -> None:
    known = {node for nodes in node_sets.values() for node in nodes}
    gives_whole_nodes = "linear" in parsed.settings.get("SelectType", [""])[0]
    for name, (given, line) in parsed.partitions.items():
        named, fields = expand(given.get("nodes", "")), dict(given)
        if fields["node_sets"] != [ALL]:
            fields |= _members(named, node_sets)
        if unknown := [node for node in named if node not in known]:
            draft.left_out(line.place, quoted(compressed(unknown)), "No NodeName line defines it. Declare a NodeSet.")
        sharing = fields.get("over_subscribe") or syntax.lookup(fields.get("extra", {}), "Shared") or "NO"
        if gives_whole_nodes and sharing.upper() == "NO":
            fields["over_subscribe"] = "EXCLUSIVE"
            draft.changed(line.place, f"{name!r} has OverSubscribe=EXCLUSIVE, to give whole nodes as select/linear did")
        draft.put(("partitions", name), fields, line.place)
    for name, line in parsed.repeated:
        draft.left_out(line.place, f"a second partition {name!r}", "slurmctld refuses two of one name.")
    for name in parsed.overruled:
        draft.left_out(parsed.partitions[name][1].place, "Default=YES", "Slurm takes the last partition that says so.")


def share_defaults(defaults: Json, draft: Draft) -> None:
    """What a `DEFAULT` line gave to every partition stands once again."""
    partitions = list(draft.stack.get("partitions", {}).values())
    typed = {key: value for key, value in defaults.items() if key in PartitionSettings.model_fields and key != "extra"}
    levels = [
        ((), typed, partitions),
        (("extra",), defaults.get("extra", {}), [p.get("extra", {}) for p in partitions]),
    ]
    for below, shared, holders in levels:
        for key, value in shared.items():
            if all(key in each for each in holders) and (alike := [each for each in holders if each[key] == value]):
                draft.put(("cluster", "partition_defaults", *below, key), value)
                for each in alike:
                    del each[key]
