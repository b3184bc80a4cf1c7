"""Our part of slurm.conf, which follows the operator's and so overrides it."""

import re

from slurm_components.conf import partitions, profiles, scripts, syntax
from slurm_components.model.site import Site

_STATED = {
    **profiles.CONFINED,
    "GresTypes": "gpu",
    "MaxNodeCount": "1024",
    "ReturnToService": "2",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
}
_STATED_FOR = {
    "slinky": {
        "CommunicationParameters": "block_null_hash",
        "PrologFlags": "Contain",
        "SlurmctldParameters": "enable_configless",
    },
    # Soperator would have a partition of a higher tier requeue the others' jobs.
    "soperator": {"PreemptMode": "OFF", "PreemptType": "preempt/none"},
}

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
    if site.unprivileged:
        derived["DebugFlags"] = "NO_CONF_HASH"  # the profiles' files differ on purpose
    if cluster.accounting:
        derived["AccountingStorageTRES"] = "gres/gpu"
        if site.qos or site.accounts:
            derived["AccountingStorageEnforce"] = "associations,limits,qos"
        if external := cluster.accounting.external:
            # Slinky names its own Service here even when it creates none.
            derived |= {
                "AccountingStorageHost": external.host,
                "AccountingStoragePort": str(external.port or 6819),
            }
    if topology := cluster.config_files.get("topology.conf"):
        is_blocks = re.search(r"(?im)^\s*BlockName\s*=", str(topology))
        derived["TopologyPlugin"] = "topology/block" if is_blocks else "topology/tree"
    elif any("topology.conf" in files for files in cluster.external_config_files.values()):
        derived["TopologyPlugin"] = "topology/tree"
    # A second line replaces the first, so the operator's own items are repeated before the user's.
    jwks = ",jwks=/etc/slurm/jwks.json" if cluster.jwks else ""
    own = {
        "slinky": {"AuthInfo": "use_client_ids", "AuthAltParameters": f"jwt_key=/etc/slurm/jwt.key{jwks}"},
        "soperator": {
            "AuthAltParameters": "jwt_key=/var/spool/slurmctld/jwt_hs256.key",
            "SlurmctldParameters": "conmgr_max_connections=1024,conmgr_threads=32",
        },
    }
    return derived | {k: v for k, v in own[cluster.operator].items() if syntax.lookup(cluster.slurm_conf, k)}


def settings(site: Site) -> dict[str, str]:
    return syntax.overlay(
        _STATED | _STATED_FOR[site.cluster.operator] | _derived(site), site.cluster.slurm_conf, MERGED
    )


def max_node_count(site: Site) -> int:
    given = syntax.lookup(site.cluster.slurm_conf, "MaxNodeCount") or ""
    return int(given if given.isdecimal() else _STATED["MaxNodeCount"])


def slurm_conf(site: Site) -> str:
    """One sorted line for each thing, so that a preview shows just the lines that change."""
    cluster = site.cluster
    # As a comment it makes a difference, so that Pulumi writes the text even if nothing else changed.
    discarded = [f"# Lines {cluster.discard_outside_lines} were discarded."] if cluster.discard_outside_lines else []
    prefix = partitions.PREFIXES[cluster.operator]
    # Soperator has a list for its partitions, but skips one without members.
    listed = {name for name, args in site.partitions.items() if cluster.operator == "soperator" and args.members}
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
            *(
                partitions.partition_line(name, args, prefix)
                for name, args in site.partitions.items()
                if name not in listed
            ),
            *([f"Include {cluster.external_partitions.key}"] if cluster.external_partitions else []),
        ]
    )
