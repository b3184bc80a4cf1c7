"""Our lines of slurm.conf. They follow those of an operator, and so override them."""

import re
from collections.abc import Mapping

from slurm_components.model.site import Site
from slurm_components.slurmconf import health_check, partitions, profiles, scripts, syntax

_STATED = {
    **profiles.CONFINED,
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
    "SlurmctldParameters",
)
"""Lists to which a user's value adds."""


def _derived(site: Site) -> dict[str, str]:
    cluster = site.cluster
    derived = {}
    if site.unprivileged or site.serves_members:
        derived["DebugFlags"] = "NO_CONF_HASH"  # the profiles' files differ on purpose
    if cluster.accounting:
        derived["AccountingStorageTRES"] = "gres/gpu"
        if site.qos or site.accounts:
            derived["AccountingStorageEnforce"] = "associations,limits,qos"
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
    is_restoring = site.cluster.backup and site.cluster.backup.restore
    return syntax.overlay(syntax.overlay(own, site.cluster.slurm_conf, MERGED), _PAUSED if is_restoring else {})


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
            *(
                partitions.node_set_line(name, prefix)
                for name in sorted({*site.node_sets, *cluster.external_node_sets})
            ),
            *map(partitions.node_set_line, sorted(conventions.plain_node_sets(site))),
            *(
                partitions.partition_line(name, args, prefix)
                for name, args in site.partitions.items()
                if name not in listed
            ),
            *profiles.include_members(site, "slurm.conf"),
            *([f"Include {cluster.external_partitions.key}"] if cluster.external_partitions else []),
            *site.kept_lines,
        ]
    )
