"""Rules for changes that a running cluster would not survive."""

from collections.abc import Iterator
from typing import Any

from slurm_components.checks import shapes
from slurm_components.checks.facts import Facts, fingerprint
from slurm_components.checks.outside import live_conf
from slurm_components.checks.rule import Problems, live_error, live_warning, only
from slurm_components.checks.shapes import Json, dig, slurm_name
from slurm_components.conf import parsing, profiles
from slurm_components.findings import KeyPath, quoted
from slurm_components.model.accounting import MariaDb
from slurm_components.model.daemons import State
from slurm_components.model.inputs import holds_output, known
from slurm_components.model.site import Site
from slurm_components.model.soperator import Jail
from slurm_components.model.values import size_in_bytes
from slurm_components.model.versions import (
    SLURM_RELEASES,
    VERSION_ANNOTATION,
    WINDOW,
    releases_between,
    series,
    version_in,
)


def _version(item: Json, daemon: str) -> str | None:
    stated = dig(item, "spec", "template", "metadata", "annotations", VERSION_ANNOTATION)
    return version_in(shapes.image(item, daemon)) or stated


def _never_started(pods: list[Json], daemon: str) -> bool:
    """Then it cannot have converted anything, and going back is safe."""
    statuses = [
        status for pod in pods for status in pod["status"].get("containerStatuses", []) if status["name"] == daemon
    ]
    return bool(statuses) and not any(status.get("containerID") or status.get("lastState") for status in statuses)


def _moves(site: Site, facts: Facts) -> Iterator[tuple[str, str, str, bool]]:
    """Each daemon with saved state: its version now and next, and whether the present one ever ran."""
    for kind, name, daemon in (
        (site.names.controller_kind, site.names.controller, "slurmctld"),
        ("Accounting", site.names.accounting, "slurmdbd"),
    ):
        live, planned = facts.get(kind, name), facts.planned.get((kind, name))
        if live and planned and (old := _version(live, daemon)) and (new := _version(planned, daemon)):
            yield daemon, old, new, not _never_started(facts.pods(daemon).get(name, []), daemon)


@live_error
def downgrade(site: Site, facts: Facts) -> Problems:
    """An older Slurm cannot read the state or the database of a newer one."""
    remedies = {
        "slurmctld": "Stay on {}. A NodeSet can be held back with its own slurm_version; the rest takes a new cluster.",
        "slurmdbd": "Keep it on {} with accounting.image: slurmdbd may be newer than the rest.",
    }
    for daemon, old, new, ran in _moves(site, facts):
        if ran and releases_between(old, new) < 0:
            yield (
                ("cluster", "slurm_version"),
                f"{daemon} would go from {old} back to {new}",
                remedies[daemon].format(old),
            )


@live_error
def upgrade_too_far(site: Site, facts: Facts) -> Problems:
    """An upgrade over more releases than Slurm can read the state of."""
    for daemon, old, new, _ in _moves(site, facts):
        if releases_between(old, new) > WINDOW:
            step = max(
                (r for r in SLURM_RELEASES if releases_between(old, r) <= WINDOW), default="a release in between"
            )
            problem = f"{daemon} would go from {old} to {new}, more than {WINDOW} releases"
            yield ("cluster", "slurm_version"), problem, f"Upgrade to {step} first, then to {series(new)}."


def _fixed(controller: Json, namespace: str) -> dict[KeyPath, Any]:
    spec, claims = controller["spec"], shapes.claims(controller)
    return {
        ("cluster_name",): spec.get("clusterName") or f"{namespace}_{controller['metadata']['name']}",
        ("slurm_key",): spec.get("slurmKeyRef", {}).get("name"),
        ("jwt_key",): spec.get("jwtKeyRef") or spec.get("jwtHs256KeyRef"),
        ("controller", "state", "claim"): claims["state"],
        ("soperator", "jail", "claim"): claims["jail"],
    }


def _claims(node_set: Json) -> dict[str, Any]:
    return {claim["metadata"]["name"]: claim["spec"] for claim in node_set["spec"].get("volumeClaimTemplates") or []}


@live_error
def immutable_field(site: Site, facts: Facts) -> Problems:
    """A change that the operator would refuse, or accept and never apply."""
    name = site.names.controller
    if (live := facts.controller(site)) and (planned := facts.planned_controller(site)):
        old, new = (_fixed(item, live["metadata"]["namespace"]) for item in (live, planned))
        for path in old:
            if not holds_output(new[path]) and old[path] != new[path]:
                problem = f"this is {old[path]!r} on the running cluster, and cannot become {new[path]!r}"
                yield (
                    ("cluster", *path),
                    problem,
                    "Set it back. To change it, create a second cluster and retire this one.",
                )
    for member, args in site.node_sets.items():
        key = ("NodeSet", site.names.node_set(member, args))
        if (live := facts.get(*key)) and (planned := facts.planned.get(key)):
            remedy = "Declare a NodeSet of another name, and retire this one."
            if (owner := shapes.owner(live)) != name:
                yield ("node_sets", member), f"its object belongs to cluster {owner!r}", remedy
            elif slurm_name(live) != member and key[1] in facts.ledger.node_sets:
                yield ("node_sets", member), f"renaming {slurm_name(live)!r} would delete its object", remedy
            elif not holds_output(args.volume_claims) and _claims(live) != _claims(planned):
                yield ("node_sets", member, "volume_claims"), "a NodeSet's claims cannot change", remedy
    cluster = site.cluster
    own: list[tuple[KeyPath, str, State | Jail | MariaDb | None]] = [
        (("controller", "state"), site.names.state_claim, cluster.controller.state),
        (("soperator", "jail"), site.names.of("jail"), cluster.soperator.jail),
    ]
    own = [entry for entry in own if ("PersistentVolumeClaim", entry[1]) in facts.planned]
    own.append(
        (
            ("accounting", "mariadb"),
            site.names.database_claim,
            cluster.accounting.own_database if cluster.accounting else None,
        )
    )
    for path, claim, given in own:
        yield from _claim_changes(facts, ("cluster", *path), claim, given) if given else ()
    running = [pod["metadata"]["name"] for pod in facts.pods("slurmctld").get(name, [])]
    if running and site.names.controller_pod not in running:
        remedy = "Set it back. To move, create a second cluster in another namespace, and retire this one."
        yield ("cluster", "operator"), f"the running cluster is not {site.cluster.operator.title()}'s", remedy


def _claim_changes(facts: Facts, path: KeyPath, name: str, given: State | Jail | MariaDb) -> Problems:
    if live := facts.get("PersistentVolumeClaim", name):
        size, storage_class = (
            dig(live, "spec", "resources", "requests", "storage"),
            dig(live, "spec", "storageClassName"),
        )
        if size_in_bytes(size) not in (None, size_in_bytes(given.size)):
            remedy = f"Set it back, or first resize claim {name} with kubectl."
            yield (*path, "size"), f"the claim has {size}, not {given.size}", remedy
        if known(given.storage_class) not in (None, storage_class):
            remedy = f"Set it back. To give up what it holds, destroy the stack and delete claim {name}."
            yield (*path, "storage_class"), f"the claim has class {quoted(storage_class)}", remedy


def _has_profile(spec: Json, container: str | None = None) -> bool:
    containers = [spec[container]] if container else spec["containers"]
    return any(
        mount["mountPath"] == profiles.DIRECTORY for each in containers for mount in each.get("volumeMounts", [])
    )


@live_error
@only("slinky")
def profile_change(site: Site, facts: Facts) -> Problems:
    """Running workers reread the shared files at once, and would die of a profile that they do not have."""
    workers, sets = facts.pods("slurmd"), facts.members("NodeSet", site)
    for name, args in site.node_sets.items():
        pods = workers.get(site.names.node_set(name, args), [])
        marked = {"slurm-components/unprivileged" in pod["metadata"]["labels"] for pod in pods}
        if marked - {args.profile == "unprivileged"}:
            remedy = "Retire the set first, or declare one of another name and retire this one."
            yield ("node_sets", name, "profile"), f"its running workers are not {args.profile}", remedy
    if site.unprivileged and profiles.DIRECTORY not in live_conf(site, facts):
        for name, item in sets.items():
            if not _has_profile(item["spec"], "slurmd") or not all(
                _has_profile(pod["spec"]) for pod in workers.get(name, [])
            ):
                remedy = (
                    "Let its rollout finish before you add this set. If it is external, adopt it, "
                    f"or mount ConfigMap {site.names.of('profile-privileged')} there."
                )
                yield (
                    ("node_sets", site.unprivileged[0], "profile"),
                    f"the workers of {name!r} lack {profiles.DIRECTORY}",
                    remedy,
                )


def removed_node_sets(site: Site, facts: Facts) -> dict[str, Json]:
    members = facts.members("NodeSet", site).items()
    return {
        name: item
        for name, item in members
        if name in facts.ledger.node_sets and ("NodeSet", name) not in facts.planned
    }


def removed_partitions(site: Site, facts: Facts) -> list[str]:
    lines = [line for line in parsing.lines(live_conf(site, facts)) if line.text.lower().startswith("partitionname")]
    ours = [
        line for line in lines if fingerprint(line.text) in facts.ledger.lines or site.cluster.discard_outside_lines
    ]
    names = [line.pairs[0][1] for line in ours if line.pairs]
    for name, item in facts.members("NodeSet", site).items():
        if ("NodeSet", name) in facts.planned and dig(item, "spec", "partition", "enabled"):
            names.append(slurm_name(item))
    return [name for name in names if name not in site.partitions and name.upper() != "DEFAULT"]


@live_error
def still_has_jobs(site: Site, facts: Facts) -> Problems:
    """Removing or renaming a NodeSet kills its jobs, and doing so to a partition fails those queued in it."""
    jobs, workers = facts.jobs or [], facts.pods("slurmd")
    busy = [
        ("partition", name, [job.id for job in jobs if name in job.partitions])
        for name in removed_partitions(site, facts)
    ]
    for name, item in removed_node_sets(site, facts).items():
        nodes = set(map(shapes.node_name, workers.get(name, [])))
        busy.append(("NodeSet", slurm_name(item), [job.id for job in jobs if nodes.intersection(job.nodes)]))
    for kind, name, found in busy:
        if name in site.cluster.force_removal:
            continue
        remedy = f"Declare it with 'retire: true' until its jobs have ended, or add {name!r} to cluster.force_removal."
        if found:
            yield ("cluster",), f"{kind} {name!r} would be removed while it has jobs: {', '.join(found[:10])}", remedy
        elif "jobs" in facts.skipped:
            yield (
                ("cluster",),
                f"{kind} {name!r} would be removed, and Slurm cannot say if it has jobs ({facts.skipped['jobs']})",
                remedy,
            )


@live_error
def cluster_removed(site: Site, facts: Facts) -> Problems:
    """The stack has a running cluster in this namespace that it no longer declares, as after a change of name."""
    for name, controller in facts.earlier_clusters.items():
        is_running = controller in facts.pods("slurmctld") or "Pod" in facts.skipped
        if is_running and name not in (*facts.declared_clusters, site.name, *site.cluster.force_removal):
            remedy = f"Set the name back, or add {name!r} to cluster.force_removal."
            yield ("cluster", "name"), f"the running cluster {name!r} would be deleted, with its jobs", remedy


@live_warning
@only("slinky")
def ignored_change(site: Site, facts: Facts) -> Problems:
    """The operator reads the controller's Service settings only when it creates the Service."""
    key = ("Controller", site.names.controller)
    if (live := facts.get(*key)) and (planned := facts.planned.get(key)):
        old, new = ({k: v for k, v in item["spec"].get("service", {}).items() if v} for item in (live, planned))
        if not holds_output(new) and old != new:
            remedy = f"After up, delete Service {site.names.slurmctld}; the operator makes it again."
            yield ("cluster", "controller", "service"), "the running Service will not change", remedy
