"""Rules for what Soperator would do harm with."""

from collections.abc import Iterator
from typing import Any

from slurm_components.agent.quantities import amount
from slurm_components.kube import crds
from slurm_components.kube.manifests import dig, is_applied
from slurm_components.model.inputs import known
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, error, live_error, warning
from slurm_components.rules.snapshot import Interruption, Snapshot
from slurm_components.rules.static.names import over_limits
from slurm_components.rules.views import NodeSetView


@error
def reserved_name(stack: Stack) -> Problems:
    """On Soperator, also a NodeSet called like one of its own pods."""
    for name in stack.node_sets.keys() & {"controller", "login"}:
        yield Problem(("node_sets", name), f"Soperator has pods of its own called {name!r}", "Choose another name.")


@error
def name_too_long(stack: Stack) -> Problems:
    """On Soperator, also the name of a NodeSet's Service."""
    return over_limits(
        (("node_sets", name), "its Service's name", f"{stack.names.controller}-nodeset-{name}-svc", 63)
        for name in stack.node_sets
    )


@error
def unknown_volume(stack: Stack) -> Problems:
    """A volume mount that names no volume. Soperator would accept it, and then make no pod."""
    for path, pod in stack.job_pods():
        names = {
            *getattr(pod, "volume_claims", ()),
            *(dig(each, "name") for each in dig(pod.pod, "volumes") or []),
        }
        for index, use in enumerate(dig(pod.container, "volumeMounts") or []):
            if (name := dig(use, "name")) not in names:
                remedy = "Add it to pod.volumes or volume_claims, or use mounts."
                yield Problem((*path, "container", "volumeMounts", index), f"there is no volume {name!r}", remedy)


@error
def erases_jail(stack: Stack) -> Problems:
    """Something that may erase the jail, with all that users keep in it, and that is not acknowledged."""
    own, at = stack.cluster.soperator, ("cluster", "soperator")
    causes = {
        "claim": (
            own.jail.claim is not None,
            (*at, "jail", "claim"),
            "Soperator empties a claim that holds no jail yet",
        ),
        "maintenance": ("Overwrite" in own.maintenance, (*at, "maintenance"), "this erases the jail, /home included"),
        "destroy": (
            not stack.cluster.keep_on_destroy and own.jail.claim is None,
            ("cluster", "keep_on_destroy"),
            "destroy would delete the jail, /home included",
        ),
    }
    for cause, (applies, path, problem) in causes.items():
        if applies and cause not in own.jail.accept_erasure:
            yield Problem(path, problem, f"If you mean that, add {cause!r} to soperator.jail.accept_erasure.")


@warning
def gpus_without_worker(stack: Stack) -> Problems:
    """On Soperator, logins and CPU workers wait for a file that only a started GPU worker writes."""
    sets = {name: args for name, args in stack.node_sets.items() if args.gpus}
    if sets and all(known(args.wanted) == 0 for args in sets.values()):
        problem = "until a GPU worker has started once, the login pods and the other workers wait for its libraries"
        yield Problem(
            ("node_sets", next(iter(sets)), "replicas"), problem, "Start one worker, or remove the set for now."
        )


@warning
def too_few_cpus(stack: Stack) -> Problems:
    """On Soperator, also fewer CPUs than GPUs, where a worker that states none gets one."""
    for name, args in stack.node_sets.items():
        cpus = amount(args.cpus or stack.conventions.worker_size["cpu"])
        if args.gpus and not args.cpu_layout and cpus < args.gpus.count:
            problem = f"each worker has {args.gpus.count} GPUs and {cpus} CPU, so jobs cannot use them all"
            yield Problem(("node_sets", name, "cpus"), problem, "Give it the CPUs of its machine.")


@live_error
def namespace_taken(stack: Stack, snapshot: Snapshot) -> Problems:
    """Soperator gives every cluster's pods the same names, so a namespace can hold only one."""
    for other in snapshot.live.other_controllers:
        yield Problem(("cluster", "namespace"), f"it already holds SlurmCluster {other!r}", "Choose another namespace.")


def _loses(planned: Any, owned: Json) -> bool:
    fields = {key[2:]: inner for key, inner in owned.items() if key.startswith("f:")}
    return isinstance(planned, dict) and any(key not in planned or _loses(planned[key], fields[key]) for key in fields)


def _restarts_workers(live: NodeSetView, planned: NodeSetView, schema: Json | None) -> bool:
    """From release 4.29, the provider also owns the defaults of an object that it has created and never updated."""
    loses = _loses(planned.pod_fields, live.pulumis_pod_fields)
    if schema:
        loses |= _loses(crds.with_defaults(planned.pod_fields, schema), live.created_pod_fields)
    return loses or not is_applied(planned.pod_fields, live.pod_fields)


def interruptions(stack: Stack, snapshot: Snapshot) -> Iterator[Interruption]:
    # Every worker is told whether the cluster has GPUs.
    had_gpus = any(each.has_gpus for each in snapshot.members)
    has_gpus = any(args.gpus for args in stack.node_sets.values())
    nodes = {each.name: [f"{each.name}-{number}" for number in range(each.wanted)] for each in snapshot.members}
    if (controller := snapshot.live.controller) and controller.stops_workers:
        return
    if controller and stack.cluster.soperator.is_down:
        everyone = [node for each in nodes.values() for node in each]
        yield Interruption(("cluster", "soperator", "maintenance"), "this stops every worker", everyone)
        return
    for planned, live in snapshot.declared_sets:
        if not live or not (own := nodes.get(name := planned.name)):
            continue
        wanted = len(own) if stack.node_sets[name].autoscaled or planned.replicas is None else planned.replicas
        if _restarts_workers(live, planned, snapshot.api.schemas.get("NodeSet")) or had_gpus != has_gpus:
            yield Interruption(("node_sets", name), f"this change restarts its {len(own)} workers", own)
        elif wanted < len(own):
            yield Interruption(("node_sets", name, "replicas"), f"{len(own) - wanted} workers stop", own[wanted:])
