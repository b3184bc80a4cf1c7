"""Rules for topology, health checks, reservations, autoscaling, backups and network policies."""

import math
from collections import Counter

from slurm_components.agent import hostlist
from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.partition import ALL
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error, warning
from slurm_components.rules.static.given_settings import place_of
from slurm_components.slurmconf import files, reservations, syntax


@error
def set_twice(stack: Stack) -> Problems:
    """`topology` or `hooks.health_check`, beside a file or a setting of your own that does the same."""
    cluster, remedy = stack.cluster, "Keep one of the two."
    for name in sorted(files.names(stack) & {"topology.conf", "topology.yaml"}) if cluster.topology else ():
        yield Problem(("cluster", "topology"), f"the cluster also has a {name}", remedy)
    for key in ("HealthCheckProgram", "HealthCheckInterval") if cluster.hooks.health_check else ():
        if syntax.lookup(cluster.slurm_conf, key):
            yield Problem(place_of(stack, key), f"hooks.health_check sets {key} too", remedy)
    if given := cluster.topology:
        counts = Counter(node for nodes in (given.switches or given.blocks).values() for node in hostlist.hosts(nodes))
        if twice := next((node for node, count in counts.items() if count > 1), None):
            yield Problem(("cluster", "topology"), f"node {twice} has two places", remedy)


def _most_workers(args: NodeSetArgs) -> float:
    return math.inf if args.is_autoscaled or args.daemon_set or not isinstance(args.wanted, int) else args.wanted


def _can_exist(stack: Stack, node: str, is_needed_now: bool) -> bool:
    if not (name := stack.node_set_of(node)):
        return False
    args = stack.node_sets[name]
    return not is_needed_now or (args.ordinal_of(name, node) or 0) < _most_workers(args)


@warning
def unknown_node(stack: Stack) -> Problems:
    """The topology or a reservation names a node that no NodeSet of the stack can have."""
    if (
        stack.serves_members
        or stack.cluster.external_node_sets
        or not all(each.has_numbered_nodes for each in stack.node_sets.values())
    ):
        return
    named: dict[KeyPath, str] = {
        ("reservations", name, "nodes"): args.nodes or "ALL" for name, args in stack.reservations.items()
    }
    for field in ("switches", "blocks") if stack.cluster.topology else ():
        named |= {
            ("cluster", "topology", field, leaf): nodes
            for leaf, nodes in getattr(stack.cluster.topology, field).items()
        }
    firsts = [args.numbered_nodes(name, 1)[0] for name, args in stack.node_sets.items()]
    for path, nodes in named.items():
        strangers = (node for node in hostlist.hosts(nodes) if not _can_exist(stack, node, path[0] == "reservations"))
        if nodes != "ALL" and (node := next(strangers, None)):
            remedy = suggest(node, firsts, "Nodes are named <NodeSet>-0 and so on, or by node_names.")
            yield Problem(path, f"no NodeSet has a node {quoted(node)}", remedy)


@error
def invalid_reservation(stack: Stack) -> Problems:
    """A reservation with a duration that Slurm cannot read or repeat, too many nodes, or an unknown partition."""
    for name, args in stack.reservations.items():
        path = ("reservations", name)
        if not reservations.length(args):
            yield Problem(
                (*path, "duration"), f"{quoted(args.duration)} is not a duration", "Write minutes, 04:00:00 or 2-0."
            )
        elif reservations.length(args) > (reservations.period(args) or reservations.length(args)):
            yield Problem((*path, "duration"), f"it lasts too long to repeat {args.repeat}", "Shorten it.")
        most = sum(map(_most_workers, stack.node_sets.values()))
        if (args.node_count or 0) > most and not (stack.serves_members or stack.cluster.external_node_sets):
            yield Problem((*path, "node_count"), f"the cluster has only {most} workers", "Reserve fewer.")
        if args.partition not in (None, *stack.partitions):
            reason = "others may add it" if stack.serves_members or stack.cluster.external_partitions else ""
            remedy = suggest(str(args.partition), stack.partitions)
            yield Problem((*path, "partition"), f"there is no partition {quoted(args.partition)}", remedy, reason)


@error
def cannot_autoscale(stack: Stack) -> Problems:
    """`autoscale` without a partition whose queue it could follow."""
    in_partitions = {member for args in stack.partitions.values() for member in args.members}
    for name, args in stack.node_sets.items():
        if args.autoscale and in_partitions.isdisjoint([ALL, *args.all_features(name)]):
            path = ("node_sets", name, "autoscale")
            yield Problem(path, "no partition has this set, so it has no queue", "Add it to a partition's node_sets.")


@error
def unscraped_metrics(stack: Stack) -> Problems:
    """A ServiceMonitor that leaves out metrics that the alerts read."""
    given = stack.cluster.metrics
    if given and given.service_monitor and given.alerts:
        for path in sorted({"/metrics/nodes", "/metrics/partitions"} - {*given.service_monitor.paths}):
            yield Problem(("cluster", "metrics", "service_monitor", "paths"), f"{path} is not scraped", "Add it.")


@error
def cannot_back_up(stack: Stack) -> Problems:
    """`backup` of a state that no second pod can mount, or a restore that `up` does not wait for."""
    state = stack.cluster.controller.state
    if stack.cluster.backup and stack.cluster.backup.restore and stack.cluster.wait == "none":
        yield Problem(("cluster", "backup", "restore"), "up must wait for a restore", "Remove 'wait: none'.")
    if stack.cluster.backup and (not state.persistent or "ReadWriteOncePod" in state.access_modes):
        remedy = "Give controller.state a ReadWriteOnce claim, or remove backup."
        yield Problem(("cluster", "backup"), "no other pod can read slurmctld's state", remedy)


@error
def needs_own_controller(stack: Stack) -> Problems:
    """`topology`, `backup`, a health check or a reservation, where slurmctld is outside Kubernetes."""
    cluster = stack.cluster
    given: dict[KeyPath, object] = {
        ("cluster", "topology"): cluster.topology,
        ("cluster", "backup"): cluster.backup,
        ("cluster", "hooks", "health_check"): cluster.hooks.health_check,
        **{("reservations", name): args for name, args in stack.reservations.items()},
    }
    for path in filter(given.get, given) if cluster.controller.external else ():
        yield Problem(path, "the external slurmctld owns this", "Remove it, and set it up there.")


@error
def blocked_traffic(stack: Stack) -> Problems:
    """A network policy that would cut off a part of Slurm outside the pod network, or, as a warning, Prometheus."""
    cluster, path = stack.cluster, ("cluster", "network_policy")
    if not (given := cluster.network_policy):
        return
    outside = [f"NodeSet {name!r}" for name, args in stack.node_sets.items() if args.host_network]
    daemons = {"slurmctld": cluster.controller, "slurmdbd": cluster.accounting}
    outside += [f"the external {name}" for name, args in daemons.items() if args and args.external]
    if outside and not given.hosts:
        yield Problem(path, f"{outside[0]} is outside the pod network", "List its machines' addresses in hosts.")
    if cluster.metrics and not given.clients and not given.hosts:
        remedy = "List its namespace in clients."
        yield Problem(path, "Prometheus cannot reach slurmctld", remedy, "a policy of your own may admit it")
