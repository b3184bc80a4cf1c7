"""The lines of slurm.conf and gres.conf that stand for NodeSets and partitions."""

from dataclasses import replace

from slurm_components.agent import hostlist
from slurm_components.agent.duties.members import FILES
from slurm_components.model.partition import ALL
from slurm_components.model.stack import Stack
from slurm_components.model.teams import Team
from slurm_components.slurmconf import nodes, parsing, partitions, ranks, spare_nodes, syntax
from slurm_components.slurmconf.partition_defaults import completed


def defined_node_sets(conf: str) -> dict[str, str]:
    """The name that each `NodeSet=` line defines, with its feature if that is all that it selects by."""
    found = {}
    for pairs in (line.pairs for line in parsing.lines(conf)):
        if pairs and pairs[0][0].lower() == "nodeset":
            found[pairs[0][1]] = next((value for key, value in pairs if key.lower() == "feature"), "")
    return found


def partition_lines(conf: str) -> dict[str, parsing.Line]:
    heads = ((line.pairs[0], line) for line in parsing.lines(conf) if line.pairs)
    return {name: line for (key, name), line in heads if key.lower() == "partitionname"}


def named_nodes(line: parsing.Line) -> list[str]:
    """The NodeSets and nodes of a partition, as its line spells them."""
    given = next((value for key, value in line.pairs if key.lower() == "nodes"), "")
    return [name for name in hostlist.split_hosts(given.replace(" ", "")) if name.upper() != ALL]


def teams_files(cluster: Stack, team: Team) -> dict[str, str]:
    """A team's part of the files that Slurm includes. `cluster` is what the cluster's own stack has published."""
    with_team = replace(cluster, node_sets={**cluster.node_sets, **team.node_sets})
    own = (
        partitions.partition_line(
            name,
            completed(cluster, ranks.within_time(cluster, args.under(cluster.cluster.partition_defaults)), with_team),
            partitions.NODE_SET_PREFIX,
        )
        for name, args in team.partitions.items()
    )
    lines = {
        "slurm.conf": [*spare_nodes.lines(cluster, team.node_sets), *own],
        "gres.conf": nodes.gres_lines(cluster, team.node_sets),
    }
    return {FILES[file]: syntax.text(each) or "\n" for file, each in lines.items()}
