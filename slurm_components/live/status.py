"""What a stack declares against what is running."""

from collections import Counter
from dataclasses import replace

from slurm_components import rules
from slurm_components.agent.slurm import Node
from slurm_components.findings import dotted, masked
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import UnavailableError
from slurm_components.live import health, reading
from slurm_components.live.diagnoses import Diagnosis, Examination
from slurm_components.live.inspection import Inspection
from slurm_components.model.inputs import known
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.model.versions import is_newer, version_in
from slurm_components.rules.live import drift
from slurm_components.rules.snapshot import Snapshot
from slurm_components.rules.views import NodeSetView, PodView
from slurm_components.slurmconf import syntax


def _running(pods: list[PodView]) -> list[str]:
    return sorted(version_in(image) or image for image in {pod.image for pod in pods if pod.image})


def _state(node: Node) -> str:
    return "+".join(flag for flag in node.state.lower().split("+") if not flag.startswith("dynamic"))


def _declared(stack: Stack, planned: NodeSetView, live: NodeSetView | None) -> Json:
    args = stack.node_sets[planned.name]
    notes = {
        "not deployed": live is None,
        "retiring": args.retire,
        "another image is declared": live and live.image != planned.image,
        "rolling out": live and live.is_rolling,
    }
    is_fixed = not args.is_autoscaled and not args.daemon_set
    return {
        "declared_version": version_in(known(args.image) or "") or args.slurm_version or stack.cluster.version,
        "wanted": (planned.replicas if is_fixed else live and live.wanted) or 0,
        "note": next((note for note, applies in notes.items() if applies), ""),
    }


def _undeclared(snapshot: Snapshot, live: NodeSetView, has_files: bool) -> Json:
    note = "outside the state"
    if live.object_name in snapshot.ledger.node_sets:
        note = "in the state, but not in these files" if has_files else "rolling out" * live.is_rolling
    if member := next((each for each in snapshot.sharing.members if each.node_set == live), None):
        note = f"added by {member.added_by}" + "; the next up upgrades it" * bool(member.new_image)
    return {"declared_version": None, "wanted": live.wanted, "note": note}


def _lagging(snapshot: Snapshot, node_set: NodeSetView, pods: list[PodView]) -> list[str]:
    """The images that its pods run, which are not the set's own, or hold an older Slurm than slurmctld's."""
    current = snapshot.live.versions.get("slurmctld")

    def lags(image: str) -> bool:
        version = version_in(image)
        return image != node_set.image or bool(current and version and is_newer(current, version))

    return sorted(filter(lags, {pod.image for pod in pods}))


def _diagnoses(examination: Examination) -> list[Diagnosis]:
    stack, snapshot = examination.live.stack, examination.live.snapshot
    workers = snapshot.pods_of("slurmd")
    controllers = snapshot.pods_of("slurmctld").get(stack.names.controller, [])
    found = [*examination.of_controller(controllers), *examination.of_other_daemons(), *examination.of_agent()]
    for node_set in snapshot.members:
        found += examination.of_node_set(node_set, workers.get(node_set.object_name, []))
    absent = (planned.name for planned, deployed in snapshot.declared_sets if deployed is None)
    return [*found, *(Diagnosis(name, "is declared, but not deployed", "pulumi up") for name in absent)]


def _node_sets(stack: Stack, snapshot: Snapshot, nodes: list[Node], has_files: bool) -> list[Json]:
    workers = snapshot.pods_of("slurmd")
    added_by = {each.node_set.key: each.added_by for each in snapshot.sharing.members if each.node_set}
    entries = [(planned, _declared(stack, planned, live)) for planned, live in snapshot.declared_sets]
    entries += [
        (m, _undeclared(snapshot, m, has_files)) for m in snapshot.members if m.object_name not in snapshot.planned_sets
    ]
    return [
        {
            "name": node_set.name,
            "object": node_set.object_name,
            "added_by": added_by.get(node_set.key),
            "running_versions": _running(workers.get(node_set.object_name, [])),
            "ready": sum(pod.is_ready for pod in workers.get(node_set.object_name, [])),
            "nodes": dict(Counter(_state(node) for node in nodes if node_set.name in node.features)),
            "lagging_images": _lagging(snapshot, node_set, workers.get(node_set.object_name, [])),
            **fields,
        }
        for node_set, fields in entries
    ]


def status(live: Inspection, context: str | None) -> Json:
    stack, kube, found, snapshot = live.stack, live.kube, live.found, live.snapshot
    names, unread = stack.names, dict(snapshot.skipped)
    controllers = snapshot.pods_of("slurmctld").get(names.controller, [])
    ready = any(pod.is_ready for pod in controllers)
    has_files, examination = bool(live.objects), Examination(live, context, None, [], "")
    of_slurm, reservations, backup = [], [], None
    try:
        if ready or stack.cluster.controller.external:
            slurm = reading.slurm_of(kube, stack, snapshot)
            examination = replace(examination, nodes=slurm.nodes(), jobs=slurm.jobs())
            of_slurm, reservations = list(health.of_slurm(examination, slurm)), health.reservations(slurm)
    except UnavailableError as error:
        unread["Slurm's nodes"] = str(error)
        examination = replace(examination, nodes=None, unanswered=str(error))
    try:
        backup = health.backup(live)
    except UnavailableError as error:
        unread["the backups"] = str(error)
    troubles, nodes = [*_diagnoses(examination), *of_slurm], list(examination.nodes or ())
    if backup and backup["has_failed"]:
        command = examination.kubectl("describe", "cronjob", names.of("backup"))
        troubles.append(Diagnosis("the backup", "has failed the last time that it was due", command))
    trouble = diagnosis.summary([found.objects["Pod"][pod.name] for pod in controllers])
    return {
        "cluster": stack.name,
        "namespace": kube.namespace,
        "healthy": not any(each.is_fault for each in troubles),
        "troubles": [each._asdict() for each in troubles],
        "controller": {
            "declared_version": stack.cluster.version if has_files else None,
            "running_versions": _running(controllers),
            "ready": ready,
            "ready_pods": sum(pod.is_ready for pod in controllers),
            "wanted_pods": max(len(controllers), 1 + stack.cluster.controller.standby),
            "note": "" if ready else trouble if snapshot.live.controller else "not deployed",
        },
        "node_sets": _node_sets(stack, snapshot, nodes, has_files),
        "reservations": reservations,
        "backup": backup,
        "outside_partitions": [
            {"name": each.name, "node_sets": sorted(each.needs), "added_by": each.added_by}
            | {"settings": masked(syntax.line(each.settings))}
            for each in snapshot.sharing.members
            if each.kind == "Partition"
        ],
        "outside_lines": [] if stack.existing or not has_files else drift.shown(drift.unknown_lines(stack, snapshot)),
        "drift": [f"{dotted(each.path)}: {each.problem}" for each in rules.run([drift.drifted], stack, snapshot)],
        "unread": unread,
    }
