"""What a stack declares against what is running."""

from collections import Counter

from slurm_components import rules
from slurm_components.backends.common.slurm_client import Slurm
from slurm_components.deploy.inspection import Inspection
from slurm_components.findings import dotted
from slurm_components.kube import diagnosis
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import Json
from slurm_components.model.inputs import known
from slurm_components.model.site import Site
from slurm_components.model.versions import version_in
from slurm_components.rules.live import drift
from slurm_components.rules.queue import Node
from slurm_components.rules.snapshot import Snapshot
from slurm_components.rules.views import NodeSetView, PodView


def _running(pods: list[PodView]) -> list[str]:
    return sorted(version_in(image) or image for image in {pod.image for pod in pods if pod.image})


def _state(node: Node) -> str:
    return "+".join(flag for flag in node.state.lower().split("+") if not flag.startswith("dynamic"))


def _declared(site: Site, planned: NodeSetView, live: NodeSetView | None) -> Json:
    args = site.node_sets[planned.name]
    notes = {
        "not deployed": live is None,
        "retiring": args.retire,
        "another image is declared": live and live.image != planned.image,
        "rolling out": live and live.is_rolling,
    }
    is_fixed = not args.autoscaled and not args.daemon_set
    return {
        "declared_version": version_in(known(args.image) or "") or args.slurm_version or site.cluster.version,
        "wanted": (planned.replicas if is_fixed else live and live.wanted) or 0,
        "note": next((note for note, applies in notes.items() if applies), ""),
    }


def _undeclared(snapshot: Snapshot, live: NodeSetView) -> Json:
    is_ours = live.object_name in snapshot.ledger.node_sets
    note = "in the state, but not in these files" if is_ours else "outside the state"
    if member := next((each for each in snapshot.sharing.members if each.node_set == live), None):
        note = f"added by {member.added_by}" + "; the next up upgrades it" * bool(member.new_image)
    return {"declared_version": None, "wanted": live.wanted, "note": note}


def _node_sets(site: Site, snapshot: Snapshot, nodes: list[Node]) -> list[Json]:
    workers = snapshot.pods_of("slurmd")
    added_by = {each.node_set.key: each.added_by for each in snapshot.sharing.members if each.node_set}
    entries = [(planned, _declared(site, planned, live)) for planned, live in snapshot.declared_sets]
    entries += [(m, _undeclared(snapshot, m)) for m in snapshot.members if m.object_name not in snapshot.planned_sets]
    return [
        {
            "name": node_set.name,
            "object": node_set.object_name,
            "added_by": added_by.get(node_set.key),
            "running_versions": _running(workers.get(node_set.object_name, [])),
            "ready": sum(pod.is_ready for pod in workers.get(node_set.object_name, [])),
            "nodes": dict(Counter(_state(node) for node in nodes if node_set.name in node.features)),
            **fields,
        }
        for node_set, fields in entries
    ]


def status(live: Inspection) -> Json:
    site, kube, found, snapshot = live.site, live.kube, live.found, live.snapshot
    names, unread = site.names, dict(snapshot.skipped)
    controllers = snapshot.pods_of("slurmctld").get(names.controller, [])
    ready = any(pod.is_ready for pod in controllers)
    nodes = []
    try:
        nodes = Slurm(kube, names.controller_pod).nodes() if ready else []
    except UnavailableError as error:
        unread["Slurm's nodes"] = str(error)
    trouble = diagnosis.summary([found.objects["Pod"][pod.name] for pod in controllers])
    return {
        "cluster": site.name,
        "namespace": kube.namespace,
        "controller": {
            "declared_version": site.cluster.version,
            "running_versions": _running(controllers),
            "ready": ready,
            "note": "" if ready else trouble if snapshot.live.controller else "not deployed",
        },
        "node_sets": _node_sets(site, snapshot, nodes),
        "outside_partitions": [
            {"name": each.name, "node_sets": sorted(each.needs), "added_by": each.added_by}
            for each in snapshot.sharing.members
            if each.kind == "Partition"
        ],
        "outside_lines": [] if site.existing else drift.shown(drift.unknown_lines(site, snapshot)),
        "drift": [f"{dotted(each.path)}: {each.problem}" for each in rules.run([drift.drifted], site, snapshot)],
        "unread": unread,
    }
