"""Rules for changes that a running cluster would not survive."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from slurm_components.agent.quantities import amount
from slurm_components.findings import KeyPath, quoted
from slurm_components.kube.storage import Claim
from slurm_components.model.inputs import holds_output, known
from slurm_components.model.operators import OPERATORS
from slurm_components.model.stack import Stack
from slurm_components.model.versions import SLURM_RELEASES, WINDOW, releases_between, series
from slurm_components.rules.rule import Problem, Problems, live_error
from slurm_components.rules.snapshot import Snapshot


class _Move(NamedTuple):
    daemon: str
    old: str
    new: str
    has_run: bool
    """If the old version never ran, it cannot have converted anything, and going back is safe."""


def _moves(stack: Stack, snapshot: Snapshot) -> Iterator[_Move]:
    for daemon, owner in (("slurmctld", stack.names.controller), ("slurmdbd", stack.names.accounting)):
        if (old := snapshot.live.versions.get(daemon)) and (new := snapshot.planned.versions.get(daemon)):
            pods = snapshot.pods_of(daemon).get(owner)
            yield _Move(daemon, old, new, not pods or not all(pod.never_started for pod in pods))


@live_error
def downgrade(stack: Stack, snapshot: Snapshot) -> Problems:
    """An older Slurm cannot read the state or the database of a newer one."""
    remedies = {
        "slurmctld": "Stay on {}. A NodeSet can be held back with its own slurm_version; the rest takes a new cluster.",
        "slurmdbd": "Keep it on {} with accounting.image: slurmdbd may be newer than the rest.",
    }
    for daemon, old, new, has_run in _moves(stack, snapshot):
        if has_run and releases_between(old, new) < 0:
            problem = f"{daemon} would go from {old} back to {new}"
            yield Problem(("cluster", "slurm_version"), problem, remedies[daemon].format(old))


@live_error
def upgrade_too_far(stack: Stack, snapshot: Snapshot) -> Problems:
    """An upgrade over more releases than Slurm can read the state of."""
    for daemon, old, new, _ in _moves(stack, snapshot):
        if releases_between(old, new) > WINDOW:
            step = max(
                (r for r in SLURM_RELEASES if releases_between(old, r) <= WINDOW), default="a release in between"
            )
            problem = f"{daemon} would go from {old} to {new}, more than {WINDOW} releases"
            yield Problem(("cluster", "slurm_version"), problem, f"Upgrade to {step} first, then to {series(new)}.")


def _controller_changes(snapshot: Snapshot) -> Problems:
    if (live := snapshot.live.controller) and (planned := snapshot.planned.controller):
        for path, old in live.fixed.items():
            if not holds_output(new := planned.fixed.get(path, old)) and old != new:
                problem = f"this is {old!r} on the running cluster, and cannot become {new!r}"
                remedy = "Set it back. To change it, create a second cluster and retire this one."
                if path in (("slurm_key",), ("jwt_key",)):
                    remedy = "Set it back, and put the new key into the Secret that the cluster has."
                yield Problem(("cluster", *path), problem, remedy)


def _node_set_changes(stack: Stack, snapshot: Snapshot) -> Problems:
    remedy = "Declare a NodeSet of another name, and retire this one."
    for planned, live in snapshot.declared_sets:
        path = ("node_sets", planned.name)
        if not live:
            continue
        if live.controller != snapshot.controller_name:
            yield Problem(path, f"its object belongs to cluster {live.controller!r}", remedy)
        elif live.name != planned.name and live.object_name in snapshot.ledger.node_sets:
            yield Problem(path, f"renaming {live.name!r} would delete its object", remedy)
        elif not holds_output(planned.claims) and _fixed(stack, live.claims) != _fixed(stack, planned.claims):
            yield Problem((*path, "volume_claims"), "a NodeSet's claims cannot change", remedy)


@live_error
def node_name_in_use(stack: Stack, snapshot: Snapshot) -> Problems:
    """A worker would get the name of another that is running, whose jobs Slurm would then give up."""
    for pod in (pod for pods in snapshot.pods_of("slurmd").values() for pod in pods):
        if not (name := stack.node_set_of(pod.node_name)) or not (args := stack.node_sets[name]).node_names:
            continue
        if pod.name != (heir := f"{stack.names.node_set(name, args)}-{args.ordinal_of(name, pod.node_name)}"):
            problem = f"{pod.node_name!r} would go to the worker {heir}, and {pod.name} still has it"
            remedy = "Add names only at the end. To move one, first stop its worker with replicas or 'retire: true'."
            yield Problem(("node_sets", name, "node_names"), problem, remedy)
            return


def _fixed(stack: Stack, templates: Mapping[str, Any]) -> Mapping[str, Any]:
    """Without their sizes, where the agent looks after the workers and so grows their claims."""
    if not stack.conventions.worker_kinds:
        return templates
    return {name: {key: value for key, value in spec.items() if key != "resources"} for name, spec in templates.items()}


def _sizes(stack: Stack, snapshot: Snapshot) -> Iterator[tuple[KeyPath, Claim, str]]:
    """Each live claim of the stack's, with its declared size."""
    claims = snapshot.storage.claims
    for path, name, settings in (each for each in stack.own_claims if each.name in claims):
        yield (*path, "size"), claims[name], settings.size
    for name, args in stack.node_sets.items():
        for key, spec in args.volume_claims.items():
            pattern, size = f"{key}-{stack.names.node_set(name, args)}-[^-]+", Claim.size_in(spec)
            own = (claim for claim in claims.values() if size and re.fullmatch(pattern, claim.name))
            yield from ((("node_sets", name, "volume_claims", key), claim, size) for claim in own)


@live_error
def cannot_resize(stack: Stack, snapshot: Snapshot) -> Problems:
    """A size below that of the claim, or a larger one that its storage class does not allow."""
    found: dict[KeyPath, Problem] = {}
    for path, claim, size in _sizes(stack, snapshot):
        storage_class = snapshot.storage.classes.get(claim.storage_class or "")
        can_expand = storage_class.can_expand if storage_class else not snapshot.storage.is_complete
        if amount(size) < amount(claim.size) and path[2:3] != ("volume_claims",):  # one worker's may have been grown
            problem = f"claim {claim.name} has {claim.size}, and cannot shrink to {size}"
            found[path] = Problem(path, problem, f"Write {claim.size} or more.")
        elif amount(size) > amount(claim.size) and not can_expand:
            problem = f"claim {claim.name} has {claim.size}, and its class {quoted(claim.storage_class)} cannot grow it"
            found[path] = Problem(path, problem, "Set it back, or give that class 'allowVolumeExpansion: true'.")
    yield from found.values()


def _class_changes(stack: Stack, snapshot: Snapshot) -> Problems:
    for path, name, settings in stack.own_claims:
        live = snapshot.storage.claims.get(name)
        if live and known(settings.storage_class) not in (None, live.storage_class):
            remedy = f"Set it back. To give up what it holds, destroy the stack and delete claim {live.name}."
            yield Problem((*path, "storage_class"), f"the claim has class {quoted(live.storage_class)}", remedy)


def _back_end_change(stack: Stack, snapshot: Snapshot) -> Problems:
    running = {pod.operator for pod in snapshot.pods_of("slurmctld").get(stack.names.controller, [])}
    if not snapshot.move and running.union(filter(None, [snapshot.ledger.operator])) - {stack.cluster.operator}:
        remedy = "Set it back. To move, create a second cluster in another namespace, and retire this one."
        title = OPERATORS[stack.cluster.operator].title
        yield Problem(("cluster", "operator"), f"the running cluster is not {title}'s", remedy)


@live_error
def cannot_move(stack: Stack, snapshot: Snapshot) -> Problems:
    """A change of `operator` while the cluster has a standby or others' NodeSets, or in the middle of another."""
    if not (move := snapshot.move):
        return
    controllers = snapshot.pods_of("slurmctld").get(stack.names.controller, [])
    obstacles = [
        (
            move.earlier == stack.cluster.operator,
            "an up has begun to move the cluster away from this",
            "Finish that move first.",
        ),
        (len(controllers) > 1 and not move.has_begun, "the cluster has a standby", "Remove that in an up of its own."),
        *(
            (True, f"NodeSet {each.name!r} is not this stack's", "Remove it, and add it again after the move.")
            for each in snapshot.outsiders
        ),
    ]
    yield from (Problem(("cluster", "operator"), problem, remedy) for applies, problem, remedy in obstacles if applies)


@live_error
def immutable_field(stack: Stack, snapshot: Snapshot) -> Problems:
    """A change that Kubernetes or the operator would refuse, or accept and never apply."""
    yield from _controller_changes(snapshot)
    yield from _node_set_changes(stack, snapshot)
    yield from _class_changes(stack, snapshot)
    yield from _back_end_change(stack, snapshot)
