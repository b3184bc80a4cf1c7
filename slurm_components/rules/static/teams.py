"""Rules for a stack that joins an existing cluster."""

from slurm_components.model.stack import SECTIONS, Stack
from slurm_components.rules.rule import Problem, Problems, binding
from slurm_components.rules.static.partitions import defaults
from slurm_components.rules.static.setting_values import is_checked
from slurm_components.slurmconf import keys

_ASK = "Remove it, or ask for it in the cluster's own stack."
_HARMLESS = ("AllowAccounts", "AllowGroups", "AllowQos", "DenyAccounts", "DenyQos", "QOS", "TRESBillingWeights")


@binding
def reserved_for_owner(stack: Stack) -> Problems:
    """A team's stack sets something that holds for the whole cluster, or that could stop slurmctld unchecked."""
    if not stack.existing:
        return
    for section in SECTIONS.keys() - {"node_sets", "partitions"}:
        for name in stack.members(section):
            yield Problem((section, name), "a team may add only NodeSets and partitions", _ASK)
    for path, mount in stack.mounts():
        if mount.size:
            yield Problem((*path, "size"), "only the cluster's own stack creates a mount's claim", _ASK)
    for name, node_set in stack.node_sets.items():
        if node_set.node_names:
            yield Problem(("node_sets", name, "node_names"), "these could be the names of others' nodes", _ASK)
    for path in defaults(stack).values():
        yield Problem(path, "only the cluster's own stack chooses the default partition", _ASK)
    for name, args in stack.partitions.items():
        if args.nodes:
            problem = "a node that Slurm does not know would stop slurmctld"
            yield Problem(("partitions", name, "nodes"), problem, "Use node_sets.")
        for given in args.extra:
            if (key := keys.PARTITION.get(given.lower())) and not is_checked(key) and key.name not in _HARMLESS:
                problem = f"{key.name} cannot be checked, and a wrong value could stop slurmctld"
                yield Problem(("partitions", name, "extra", given), problem, _ASK)
