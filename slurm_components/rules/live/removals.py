"""Rules for removing what has jobs."""

from slurm_components.model.site import Site
from slurm_components.rules.rule import Problem, Problems, live_error
from slurm_components.rules.snapshot import Snapshot, fingerprint
from slurm_components.rules.views import NodeSetView
from slurm_components.slurmconf import parsing


def removed_node_sets(snapshot: Snapshot) -> list[NodeSetView]:
    ours = (each for each in snapshot.members if each.object_name in snapshot.ledger.node_sets)
    return [each for each in ours if each.object_name not in snapshot.planned_sets]


def removed_partitions(site: Site, snapshot: Snapshot) -> list[str]:
    lines = [line for line in parsing.lines(snapshot.live.conf) if line.text.lower().startswith("partitionname")]
    ours = [
        line for line in lines if fingerprint(line.text) in snapshot.ledger.lines or site.cluster.discard_outside_lines
    ]
    names = [line.pairs[0][1] for line in ours if line.pairs]
    for each in snapshot.members:
        if each.object_name in snapshot.planned_sets and each.own_partition is not None:
            names.append(each.name)
    return [name for name in names if name not in site.partitions and name.upper() != "DEFAULT"]


@live_error
def still_has_jobs(site: Site, snapshot: Snapshot) -> Problems:
    """Removing or renaming a NodeSet kills its jobs, and doing so to a partition fails those queued in it."""
    jobs, workers = snapshot.jobs, snapshot.pods_of("slurmd")
    busy = [
        ("partition", name, [job.id for job in jobs if name in job.partitions])
        for name in removed_partitions(site, snapshot)
    ]
    for node_set in removed_node_sets(snapshot):
        nodes = {pod.node_name for pod in workers.get(node_set.object_name, [])}
        busy.append(("NodeSet", node_set.name, [job.id for job in jobs if nodes.intersection(job.nodes)]))
    for kind, name, found in busy:
        if name in site.cluster.force_removal:
            continue
        remedy = f"Declare it with 'retire: true' until its jobs have ended, or add {name!r} to cluster.force_removal."
        if found:
            problem = f"{kind} {name!r} would be removed while it has jobs: {', '.join(found[:10])}"
            yield Problem(("cluster",), problem, remedy)
        elif why := snapshot.skipped.get("jobs"):
            problem = f"{kind} {name!r} would be removed, and Slurm cannot say if it has jobs ({why})"
            yield Problem(("cluster",), problem, remedy)


@live_error
def cluster_removed(site: Site, snapshot: Snapshot) -> Problems:
    """The stack has a running cluster in this namespace that it no longer declares, as after a change of name."""
    for name, controller in snapshot.earlier_clusters.items():
        is_running = controller in snapshot.pods_of("slurmctld") or "Pod" in snapshot.skipped
        if is_running and name not in (*snapshot.run.clusters, site.name, *site.cluster.force_removal):
            remedy = f"Set the name back, or add {name!r} to cluster.force_removal."
            yield Problem(("cluster", "name"), f"the running cluster {name!r} would be deleted, with its jobs", remedy)
