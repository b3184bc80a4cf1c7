"""Partition lines."""

from collections.abc import Iterator

from slurm_components.conf import syntax
from slurm_components.findings import KeyPath
from slurm_components.model.partition import ALL, PartitionArgs

FIELDS = {
    "default": "Default",
    "state": "State",
    "hidden": "Hidden",
    "max_time": "MaxTime",
    "default_time": "DefaultTime",
    "min_nodes": "MinNodes",
    "max_nodes": "MaxNodes",
    "def_cpu_per_gpu": "DefCpuPerGPU",
    "def_mem_per_cpu": "DefMemPerCPU",
    "def_mem_per_gpu": "DefMemPerGPU",
    "def_mem_per_node": "DefMemPerNode",
    "max_mem_per_cpu": "MaxMemPerCPU",
    "max_mem_per_node": "MaxMemPerNode",
    "over_subscribe": "OverSubscribe",
    "preempt_mode": "PreemptMode",
    "priority_tier": "PriorityTier",
    "priority_job_factor": "PriorityJobFactor",
    "allow_groups": "AllowGroups",
    "allow_accounts": "AllowAccounts",
    "deny_accounts": "DenyAccounts",
    "allow_qos": "AllowQos",
    "deny_qos": "DenyQos",
    "qos": "QOS",
    "tres_billing_weights": "TRESBillingWeights",
}


def alias(node_set: str) -> str:
    """Our own name for a NodeSet's nodes, defined whether or not the operator has seen the set yet.

    No NodeSet's name holds an underscore, so it cannot clash with the operator's lines.
    """
    return f"ns_{node_set}"


def node_set_line(name: str) -> str:
    return syntax.line({"NodeSet": alias(name), "Feature": name})


def settings(args: PartitionArgs) -> Iterator[tuple[KeyPath, str, str]]:
    """Each setting with the field that gave it, typed or `extra`."""
    for field, key in FIELDS.items():
        value = "DRAIN" if field == "state" and args.retire else getattr(args, field)
        if isinstance(value, bool):
            yield (field,), key, "YES" if value else "NO"
        elif isinstance(value, dict | list):
            if value:
                yield (field,), key, syntax.amounts(value) if isinstance(value, dict) else ",".join(value)
        elif value is not None:
            yield (field,), key, str(value)
    for key, value in sorted(args.extra.items()):
        yield ("extra", key), key, str(value)


def partition_line(name: str, args: PartitionArgs) -> str:
    nodes = ALL if ALL in args.members else ",".join(filter(None, (*map(alias, args.members), args.nodes)))
    pairs = [("PartitionName", name), ("Nodes", nodes), *((key, value) for _, key, value in settings(args))]
    return " ".join(syntax.pair(*pair) for pair in pairs)
