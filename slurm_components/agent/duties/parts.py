"""Puts single workers into the partitions that name them.

slurmctld does not start if slurm.conf names a node that has not registered. So a partition takes the nodes with a
feature of its own, and this gives them that feature.
"""

from __future__ import annotations

from ..actions import Plan, Run, Step
from ..hostlist import compressed, hosts
from ..observation import Observation
from ..protocol import PART_PREFIX, WORKING, Note


def plan(seen: Observation) -> Plan:
    parts = seen.declared.parts or {}
    named = {partition: set(hosts(nodes)) for partition, (nodes, _) in parts.items()}
    changes: dict[str, list[str]] = {}
    stale: set[str] = set()
    for node in (node for node in seen.nodes.values() if "FUTURE" not in node.state):
        wanted = {partition for partition, names in named.items() if node.name in names}
        present = {each.removeprefix(PART_PREFIX) for each in node.features if each.startswith(PART_PREFIX)}
        if wanted != present:
            others = [each for each in node.features if not each.startswith(PART_PREFIX)]
            features = ",".join([*others, *(PART_PREFIX + each for each in sorted(wanted))])
            changes.setdefault(features, []).append(node.name)
        stale |= (wanted ^ present) | wanted.difference(node.partitions)
    updates = [
        Run(
            [
                "scontrol",
                "update",
                f"nodename={compressed(sorted(names))}",
                f"availablefeatures={features}",
                f"activefeatures={features}",
            ]
        )
        for features, names in changes.items()
    ]
    # Slurm looks at features only as it builds a partition. It builds a new one as it reads slurm.conf.
    members_of = {name: seen.partitions.get(name, {}).get("NodeSets", "") for name in stale & parts.keys()}
    in_force = sorted(name for name, text in members_of.items() if PART_PREFIX + name in text.split(","))
    updates += [Run(["scontrol", "update", f"partitionname={name}", f"nodes={parts[name][1]}"]) for name in in_force]
    steps = [Step([update], " ".join(update.command)) for update in updates]
    refusal = next((seen.refusals[step.key] for step in steps if step.key in seen.refusals), "their nodes change")
    return Plan(steps, [Note(WORKING, "the partitions", refusal)]) if steps else Plan()
