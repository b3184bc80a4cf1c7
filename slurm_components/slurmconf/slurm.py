"""Our lines of slurm.conf. They follow those of an operator, and so override them."""

import re
from collections.abc import Mapping

from slurm_components.model.stack import Stack
from slurm_components.slurmconf import parsing, partitions, parts, profiles, scripts, spare_nodes, syntax
from slurm_components.slurmconf.partition_defaults import MEGABYTES_PER_CPU, completed, tracks_memory

MAX_NODE_COUNT = 1024
_STATED = {
    **profiles.CONFINED,
    "EnforcePartLimits": "ANY",
    "GresTypes": "gpu",
    "MaxNodeCount": str(MAX_NODE_COUNT),
    "ReturnToService": "2",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
}

MERGED = (
    "AccountingStorageTRES",
    "AuthAltParameters",
    "AuthInfo",
    "CommunicationParameters",
    "DebugFlags",
    "GresTypes",
    "PrologFlags",
    "PropagateResourceLimitsExcept",
    "SlurmctldParameters",
)
"""Lists to which a user's value adds."""


def _derived(stack: Stack) -> dict[str, str]:
    cluster = stack.cluster
    derived, given = {}, parsing.given_settings(cluster)
    if stack.conventions.is_configless:
        # A job's srun fails if slurmctld is away for longer. A command that is connected to a dead machine also waits
        # this long, so a cluster with a standby gets less.
        derived["MessageTimeout"] = "30" if cluster.controller.standby else "60"
    # Slurm ignores one key of each of these pairs beside the other. Another back end's operator writes its own.
    if stack.conventions.is_configless and not syntax.lookup(given, "PropagateResourceLimits"):
        derived["PropagateResourceLimitsExcept"] = "MEMLOCK"  # a login pod's limit is too low for RDMA
    if stack.conventions.is_configless and not syntax.lookup(given, "DefMemPerNode") and tracks_memory(given):
        most = syntax.lookup(given, "MaxMemPerCPU") or ""
        derived["DefMemPerCPU"] = str(min(MEGABYTES_PER_CPU, (most.isdecimal() and int(most)) or MEGABYTES_PER_CPU))
    if stack.unprivileged or stack.serves_members:
        derived["DebugFlags"] = "NO_CONF_HASH"  # the profiles' files differ on purpose
    if stack.uids:
        # slurmctld then notices a change of /etc/group within seconds, and reads the file only after one.
        derived |= {"GroupUpdateForce": "0", "GroupUpdateTime": "3"}
    if cluster.accounting:
        derived["AccountingStorageTRES"] = "gres/gpu"
        if stack.qos or stack.accounts:
            derived["AccountingStorageEnforce"] = "associations,limits,qos,safe"
        if external := cluster.accounting.external:
            # An operator may name its own Service here even when it creates none.
            derived |= {
                "AccountingStorageHost": external.host,
                "AccountingStoragePort": str(external.port or 6819),
            }
    derived |= scripts.health_check_settings(stack)
    if topology := cluster.config_files.get("topology.conf"):
        is_blocks = re.search(r"(?im)^\s*BlockName\s*=", str(topology))
        derived["TopologyPlugin"] = "topology/block" if is_blocks else "topology/tree"
    elif any("topology.conf" in files for files in cluster.external_config_files.values()):
        derived["TopologyPlugin"] = "topology/tree"
    return derived


def settings(stack: Stack) -> dict[str, str]:
    own = {**_STATED, **stack.conventions.slurm_settings(stack), **_derived(stack)}
    spare = sum(spare_nodes.count(stack, args) for args in stack.node_sets.values())
    last = {"MaxNodeCount": str(max_node_count(stack) + spare)} if spare else {}
    return syntax.overlay(syntax.overlay(own, stack.cluster.slurm_conf, MERGED), last)


def in_force(stack: Stack) -> dict[str, str]:
    """`settings`, under what whole lines say."""
    given = parsing.given_settings(stack.cluster)
    in_lines = {key: value for key, value in given.items() if value != syntax.lookup(stack.cluster.slurm_conf, key)}
    return syntax.overlay(settings(stack), in_lines)


def repeated_items(stack: Stack, operators_items: Mapping[str, str]) -> dict[str, str]:
    """A second line replaces the first, so an operator's own items are repeated in the lists that the user adds to."""
    return {key: items for key, items in operators_items.items() if syntax.lookup(stack.cluster.slurm_conf, key)}


def max_node_count(stack: Stack) -> int:
    given = syntax.lookup(stack.cluster.slurm_conf, "MaxNodeCount") or ""
    return int(given) if given.isdecimal() else MAX_NODE_COUNT


def slurm_conf(stack: Stack) -> str:
    """One sorted line for each thing, so that a preview shows just the lines that change."""
    cluster = stack.cluster
    # As a comment it makes a difference, so that Pulumi writes the text even if nothing else changed.
    discarded = [f"# Lines {cluster.discard_outside_lines} were discarded."] if cluster.discard_outside_lines else []
    conventions = stack.conventions
    prefix = conventions.node_set_prefix
    listed = {name for name, args in stack.partitions.items() if conventions.lists_partitions and args.members}
    return syntax.text(
        [
            *discarded,
            *(line for line in syntax.each_on_a_line(settings(stack)) if not scripts.is_staged(stack, line)),
            *scripts.lines(stack),
            *profiles.include(stack, "slurm.conf"),
            *(line for line in cluster.slurm_conf_lines if not scripts.is_staged(stack, line)),
            *spare_nodes.lines(stack, stack.node_sets),
            *(
                partitions.node_set_line(name, prefix)
                for name in sorted({*stack.node_sets, *cluster.external_node_sets})
            ),
            *map(partitions.node_set_line, sorted(conventions.plain_node_sets(stack))),
            *(
                line
                for name, args in stack.partitions.items()
                if name not in listed
                for line in parts.lines(stack, name, completed(stack, args))
            ),
            *profiles.include_members(stack, "slurm.conf"),
            *([f"Include {cluster.external_partitions.key}"] if cluster.external_partitions else []),
            *stack.kept_lines,
        ]
    )
