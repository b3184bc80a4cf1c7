"""What a stack declares against what is running."""

from collections import Counter

from slurm_components.checks import check_live, outside, shapes
from slurm_components.checks.facts import Facts
from slurm_components.checks.shapes import dig, slurm_name
from slurm_components.findings import dotted
from slurm_components.live import diagnosis
from slurm_components.live.kube import Json, Kube, UnavailableError
from slurm_components.live.slurm import Node, Slurm
from slurm_components.model.inputs import known
from slurm_components.model.site import Site
from slurm_components.model.versions import version_in


def _running(pods: list[Json], daemon: str) -> list[str]:
    images = {each["image"] for pod in pods for each in pod["spec"]["containers"] if each["name"] == daemon}
    return sorted(version_in(image) or image for image in images)


def _state(node: Node) -> str:
    return "+".join(flag for flag in node.state.lower().split("+") if not flag.startswith("dynamic"))


def _node_set(site: Site, facts: Facts, name: str, object_name: str, pods: list[Json], nodes: list[Node]) -> Json:
    args, live = site.node_sets.get(name), facts.get("NodeSet", object_name)
    planned = facts.planned.get(("NodeSet", object_name))
    notes = {
        "not deployed": live is None,
        "outside the state": not planned and object_name not in facts.ledger.node_sets,
        "in the state, but not in these files": not planned,
        "retiring": args and args.retire,
        "another image is declared": shapes.image(live, "slurmd") != shapes.image(planned, "slurmd"),
        "rolling out": site.cluster.operator == "slinky"
        and (dig(live, "status", "updatedReplicas") or 0) < (dig(live, "status", "replicas") or 0),
    }
    declared = args and planned and (version_in(known(args.image) or "") or args.slurm_version or site.cluster.version)
    follows_declaration = args and planned and not args.autoscaled and not args.daemon_set
    wanted = (
        dig(planned, "spec", "replicas")
        if follows_declaration
        else dig(live, "status", "desired") or dig(live, "spec", "replicas")
    )
    return {
        "name": name,
        "object": object_name,
        "declared_version": declared or None,
        "running_versions": _running(pods, "slurmd"),
        "wanted": wanted or 0,
        "ready": sum(map(diagnosis.is_ready, pods)),
        "nodes": dict(Counter(_state(node) for node in nodes if name in node.features)),
        "note": next((note for note, applies in notes.items() if applies), ""),
    }


def status(site: Site, kube: Kube, facts: Facts) -> Json:
    names, unread = site.names, dict(facts.skipped)
    controllers, workers = facts.pods("slurmctld").get(names.controller, []), facts.pods("slurmd")
    ready = any(map(diagnosis.is_ready, controllers))
    nodes = []
    try:
        nodes = Slurm(kube, names.controller_pod).nodes() if ready else []
    except UnavailableError as error:
        unread["Slurm's nodes"] = str(error)
    sets = {names.node_set(name, args): name for name, args in site.node_sets.items()}
    sets |= {name: slurm_name(item) for name, item in facts.members("NodeSet", site).items() if name not in sets}
    note = "" if ready else diagnosis.summary(controllers) if facts.controller(site) else "not deployed"
    return {
        "cluster": site.name,
        "namespace": kube.namespace,
        "controller": {
            "declared_version": site.cluster.version,
            "running_versions": _running(controllers, "slurmctld"),
            "ready": ready,
            "note": note,
        },
        "node_sets": [_node_set(site, facts, name, key, workers.get(key, []), nodes) for key, name in sets.items()],
        "outside_lines": outside.shown(outside.unknown_lines(site, facts)),
        "drift": [f"{dotted(each.path)}: {each.problem}" for each in check_live(site, facts, only="drifted")],
        "unread": unread,
    }
