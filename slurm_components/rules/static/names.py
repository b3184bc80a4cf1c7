"""Rules for names that are well formed but too long, reserved or taken."""

import re
from collections.abc import Iterable

from slurm_components.agent.hostlist import hosts
from slurm_components.findings import KeyPath, quoted
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, binding, error
from slurm_components.slurmconf import slurm


@error
def name_too_long(stack: Stack) -> Problems:
    """A name that the operator, or Kubernetes once the operator has added to it, refuses."""
    names = stack.names
    digits = len(str(slurm.max_node_count(stack)))
    cluster: KeyPath = ("cluster", "name")
    limits = [
        (cluster, "Slurm's ClusterName", names.cluster_name, 40),
        # A StatefulSet's name, a suffix and a revision hash must fit in one label.
        (cluster, "the Controller's name", names.controller, 41),
        (cluster, "the Accounting's name", names.accounting, 41),
        (cluster, "the RestApi's name", names.rest_api, 55),
        (cluster, "the prefix of object names", names.prefix, 41),
    ]
    for name, args in stack.node_sets.items():
        # A revision is named after its NodeSet, with a dash and ten characters.
        limit = 62 - max(10, digits, args.ordinal_padding)
        limits.append((("node_sets", name), "the NodeSet object's name", names.node_set(name, args), limit))
        limits.append((("node_sets", name), "the name", name, limit))
    for name, login in stack.login_sets.items():
        limits.append((("login_sets", name), "the LoginSet object's name", names.login_set(name, login), 63))
    for path, pod in [(("cluster",), stack.cluster), *stack.job_pods()]:
        limits += [((*path, "mounts", name), "the mount's name", name, 50) for name in pod.mounts]
    return over_limits(limits)


def over_limits(limits: Iterable[tuple[KeyPath, str, str, int]]) -> Problems:
    """Each limit is a place, what the name is of, the name, and its greatest length."""
    reported = set()
    for path, what, value, limit in limits:
        if len(value) > limit and path not in reported:
            reported.add(path)
            yield Problem(
                path, f"{what}, {quoted(value)}, is over {limit} characters", f"Shorten it by {len(value) - limit}."
            )


@binding
def reserved_name(stack: Stack) -> Problems:
    """A partition called `default`, or a NodeSet called `all`."""
    for section, reserved in (("partitions", "default"), ("node_sets", "all")):
        for name in stack.members(section):
            if name.lower() == reserved:
                yield Problem((section, name), f"{name!r} is a keyword of slurm.conf", "Choose another name.")


@binding
def name_clash(stack: Stack) -> Problems:
    """A NodeSet is named like a node, or two workers would have one name."""
    for name in stack.node_sets:
        match = re.fullmatch(r"(.*)-\d+", name)
        if owner := (match[1] if match and match[1] in stack.node_sets else stack.node_set_of(name)):
            problem = f"{name!r} is also the name of a node of {owner!r}, which stops slurmctld at a restart"
            yield Problem(("node_sets", name), problem, "Give the NodeSet another name.")
    seen: dict[str, str] = {}
    for name, args in stack.node_sets.items():
        for node in hosts(args.node_names or ""):
            numbered = stack.node_sets.get(before := node.rpartition("-")[0])
            is_numbered = numbered and not numbered.node_names and numbered.ordinal_of(before, node) is not None
            if other := before if is_numbered else seen.get(node):
                problem = f"{node!r} is also the name of another worker of {other!r}"
                yield Problem(("node_sets", name, "node_names"), problem, "Give each worker its own name.")
                break
            seen[node] = name


@binding
def feature_is_node_set(stack: Stack) -> Problems:
    """A feature named like another NodeSet puts these workers into that set's partitions."""
    for name, args in stack.node_sets.items():
        for index, feature in enumerate(args.features):
            if feature != name and feature in stack.node_sets:
                problem = f"{feature!r} is a NodeSet, whose partitions would gain these workers"
                yield Problem(("node_sets", name, "features", index), problem, "Rename the feature.")
