"""Our lines of slurm.conf. They follow those of an operator, and so override them."""

import re
from collections.abc import Mapping

from slurm_components.model.site import Site
from slurm_components.slurmconf import health_check, parsing, partitions, profiles, scripts, spare_nodes, syntax
from slurm_components.slurmconf.partition_defaults import MEGABYTES_PER_CPU, completed, tracks_memory

_STATED = {
    **profiles.CONFINED,
    "EnforcePartLimits": "ANY",
    "GresTypes": "gpu",
    "MaxNodeCount": "1024",
    "ReturnToService": "2",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
}

# A restored slurmctld would send its queue to the workers that it remembers, which are gone.
_PAUSED = {"SchedulerParameters": "defer,sched_interval=-1,bf_interval=-1"}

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


def _derived(site: Site) -> dict[str, str]:
    cluster = site.cluster
    derived, given = {}, parsing.given_settings(cluster)
    # Slurm ignores one key of each of these pairs beside the other. Another back end's operator writes its own.
    if site.conventions.is_configless and not syntax.lookup(given, "PropagateResourceLimits"):
        derived["PropagateResourceLimitsExcept"] = "MEMLOCK"  # a login pod's limit is too low for RDMA
    if site.conventions.is_configless and not syntax.lookup(given, "DefMemPerNode") and tracks_memory(given):
        most = syntax.lookup(given, "MaxMemPerCPU") or ""
        derived["DefMemPerCPU"] = str(min(MEGABYTES_PER_CPU, (most.isdecimal() and int(most)) or MEGABYTES_PER_CPU))
    if site.unprivileged or site.serves_members:
        derived["DebugFlags"] = "NO_CONF_HASH"  # the profiles' files differ on purpose
    if cluster.accounting:
        derived["AccountingStorageTRES"] = "gres/gpu"
        if site.qos or site.accounts:
            derived["AccountingStorageEnforce"] = "associations,limits,qos,safe"
        if external := cluster.accounting.external:
            # An operator may name its own Service here even when it creates none.
            derived |= {
                "AccountingStorageHost": external.host,
                "AccountingStoragePort": str(external.port or 6819),
            }
    if cluster.hooks.health_check:
        derived |= health_check.settings(cluster.hooks.health_check)
    if topology := cluster.config_files.get("topology.conf"):
        is_blocks = re.search(r"(?im)^\s*BlockName\s*=", str(topology))
        derived["TopologyPlugin"] = "topology/block" if is_blocks else "topology/tree"
    elif any("topology.conf" in files for files in cluster.external_config_files.values()):
        derived["TopologyPlugin"] = "topology/tree"
    return derived


def settings(site: Site) -> dict[str, str]:
    own = {**_STATED, **site.conventions.slurm_settings(site), **_derived(site)}
    last = _PAUSED if site.cluster.backup and site.cluster.backup.restore else {}
    if spare := sum(spare_nodes.count(site, args) for args in site.node_sets.values()):
        last = {**last, "MaxNodeCount": str(max_node_count(site) + spare)}
    return syntax.overlay(syntax.overlay(own, site.cluster.slurm_conf, MERGED), last)


def in_force(site: Site) -> dict[str, str]:
    """`settings`, under what whole lines say."""
    given = parsing.given_settings(site.cluster)
    in_lines = {key: value for key, value in given.items() if value != syntax.lookup(site.cluster.slurm_conf, key)}
    return syntax.overlay(settings(site), in_lines)


def repeated_items(site: Site, operators_items: Mapping[str, str]) -> dict[str, str]:
    """A second line replaces the first, so an operator's own items are repeated in the lists that the user adds to."""
    return {key: items for key, items in operators_items.items() if syntax.lookup(site.cluster.slurm_conf, key)}


def max_node_count(site: Site) -> int:
    given = syntax.lookup(site.cluster.slurm_conf, "MaxNodeCount") or ""
    return int(given if given.isdecimal() else _STATED["MaxNodeCount"])


def slurm_conf(site: Site) -> str:
    """One sorted line for each thing, so that a preview shows just the lines that change."""
    cluster = site.cluster
    # As a comment it makes a difference, so that Pulumi writes the text even if nothing else changed.
    discarded = [f"# Lines {cluster.discard_outside_lines} were discarded."] if cluster.discard_outside_lines else []
    conventions = site.conventions
    prefix = conventions.node_set_prefix
    listed = {name for name, args in site.partitions.items() if conventions.lists_partitions and args.members}
    return syntax.text(
        [
            *discarded,
            *syntax.each_on_a_line(settings(site)),
            *scripts.lines(site),
            *profiles.include(site, "slurm.conf"),
            *cluster.slurm_conf_lines,
            *spare_nodes.lines(site, site.node_sets),
            *(
                partitions.node_set_line(name, prefix)
                for name in sorted({*site.node_sets, *cluster.external_node_sets})
            ),
            *map(partitions.node_set_line, sorted(conventions.plain_node_sets(site))),
            *(
                partitions.partition_line(name, completed(site, args, site.node_sets), prefix)
                for name, args in site.partitions.items()
                if name not in listed
            ),
            *profiles.include_members(site, "slurm.conf"),
            *([f"Include {cluster.external_partitions.key}"] if cluster.external_partitions else []),
            *site.kept_lines,
        ]
    )
