"""Rules for what takes an operator."""

from collections.abc import Iterator, Mapping

from slurm_components.backends.plain.reading import WORKER_KINDS
from slurm_components.backends.shared.fields import FieldPath, fields, unsupported, unsupported_in
from slurm_components.backends.slinky_images.fields import SHARED
from slurm_components.findings import KeyPath
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.daemons import Controller
from slurm_components.model.hooks import Hooks
from slurm_components.model.nodeset import NodeSetArgs, UpdateStrategy
from slurm_components.model.stack import Stack
from slurm_components.model.values import seconds_in
from slurm_components.rules.rule import Problem, Problems, error, live_error
from slurm_components.rules.snapshot import Snapshot

SUPPORTED = SHARED | fields({Controller: "standby", ClusterArgs: "admission"})  # admission only as `none`

_WHY_NOT: dict[FieldPath, str] = {
    (Hooks, "config_maps"): "nothing looks into a ConfigMap for its scripts",
    (NodeSetArgs, "pin_to_node"): "nothing remembers which machine a worker had",
    (NodeSetArgs, "protect_jobs"): "a worker always stays until its jobs have ended",
    **dict.fromkeys(fields({UpdateStrategy: "start_time duration flags"}), "nothing waits for a scheduled update"),
}
_SHORTEST_TOKEN = 60


def _of_node_set(path: KeyPath, args: NodeSetArgs) -> Iterator[tuple[KeyPath, str]]:
    if args.daemon_set and args.volume_claims:
        yield (*path, "volume_claims"), "a DaemonSet has no claim for each pod"


def _problem(path: KeyPath, why: str, otherwise: str) -> Problem:
    return Problem(path, f"this takes an operator: {why}", f"Remove it, or {otherwise}.")


def refusals(stack: Stack, node_sets: Mapping[str, NodeSetArgs], otherwise: str) -> Problems:
    """What these NodeSets cannot have as plain workers."""
    for name, args in node_sets.items():
        path = ("node_sets", name)
        refused = [(at, _WHY_NOT.get(field, "no object has it")) for at, field in unsupported_in(args, path, SUPPORTED)]
        yield from (_problem(at, why, otherwise) for at, why in (*refused, *_of_node_set(path, args)))


@error
def needs_operator(stack: Stack) -> Problems:
    """Something that plain Kubernetes objects cannot do."""
    cluster, otherwise = stack.cluster, "choose an operator that can do it"
    yield from refusals(stack, stack.node_sets, otherwise)
    for path, field in unsupported(stack, SUPPORTED):
        if path[0] != "node_sets":
            yield _problem(path, _WHY_NOT.get(field, "no object has it"), otherwise)
    if cluster.admission not in ("none", "policy"):
        yield _problem(("cluster", "admission"), "without one, workers need no policy to be unprivileged", otherwise)
    if (token := cluster.rest_api.token) and seconds_in(token.lifetime) < _SHORTEST_TOKEN:
        why = f"the agent cannot keep up with a lifetime of less than {_SHORTEST_TOKEN // 60}m"
        yield _problem(("cluster", "rest_api", "token", "lifetime"), why, otherwise)


@live_error
def immutable_field(stack: Stack, snapshot: Snapshot) -> Problems:
    """Also the `object_name` of plain workers that are running, since two pods would claim each node."""
    workers, planned = snapshot.pods_of("slurmd"), {each.name: each for each in snapshot.planned.node_sets}
    for old in (each for each in snapshot.members if each.object_name in snapshot.ledger.node_sets):
        new = planned.get(old.name, old)
        is_plain = old.key[0] in WORKER_KINDS or new.key[0] in WORKER_KINDS
        if is_plain and new.object_name != old.object_name and old.object_name in workers:
            problem = f"the workers of {old.object_name!r} still have this set's node names"
            yield Problem(("node_sets", new.name, "object_name"), problem, "Retire the set first, and then rename it.")


@live_error
def stops_operators_worker(stack: Stack, snapshot: Snapshot) -> Problems:
    """In or after a move from Slinky, too few replicas for a worker of Slinky's, which would not wait for its jobs."""
    pods = snapshot.pods_of("slurmd")
    for planned, live in snapshot.declared_sets:
        args = stack.node_sets[planned.name]
        if planned.replicas is None or (live and args.is_autoscaled and not args.retire):
            continue
        for pod in (pod for pod in pods.get(planned.object_name, []) if pod.operator == "slinky"):
            if (number := pod.name.rpartition("-")[2]).isdecimal() and int(number) >= planned.replicas:
                yield Problem(
                    ("node_sets", planned.name, "replicas"),
                    f"Kubernetes would stop {pod.name}, which Slinky has made, without waiting for its jobs",
                    f"Give the NodeSet at least {int(number) + 1} replicas until that worker has been replaced.",
                )
