"""Partition lines."""

from collections.abc import Iterator

from slurm_components.findings import KeyPath
from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.slurmconf import syntax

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


NODE_SET_PREFIX = "ns_"
"""We define each NodeSet's nodes ourselves, so a partition holds while the set is new or has no worker.

No NodeSet's name holds an underscore, so our lines cannot clash with an operator's.
"""


def node_set_line(name: str, prefix: str = "") -> str:
    return syntax.line({"NodeSet": prefix + name, "Feature": name})


def settings(args: PartitionArgs) -> Iterator[tuple[KeyPath, str, str]]:
    """Each setting with the field that gave it, typed or `extra`."""
    values = vars(args) | {"state": "DRAIN"} if args.retire else vars(args)
    for field, key in FIELDS.items():
        if (value := values[field]) is None or value in ([], {}):
            continue
        if isinstance(value, bool):
            yield (field,), key, "YES" if value else "NO"
        elif isinstance(value, dict | list):
            yield (field,), key, syntax.amounts(value) if isinstance(value, dict) else ",".join(value)
        else:
            yield (field,), key, str(value)
    for key, value in sorted(args.extra.items()):
        yield ("extra", key), key, str(value)


def config(args: PartitionArgs) -> str:
    """What follows the name and the nodes."""
    return " ".join(syntax.pair(key, value) for _, key, value in settings(args))


def nodes(args: PartitionArgs, prefix: str) -> str:
    members = [prefix + member for member in args.members]
    return ALL if ALL in args.members else ",".join(filter(None, (*members, args.nodes)))


def partition_line(name: str, args: PartitionArgs, prefix: str = "") -> str:
    return f"{syntax.line({'PartitionName': name, 'Nodes': nodes(args, prefix)})} {config(args)}".rstrip()
