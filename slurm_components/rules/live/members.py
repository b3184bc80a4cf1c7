"""Rules for a cluster that several stacks and portals share. Each stack runs them over the others' members."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from slurm_components.agent.duties.members import OWNER
from slurm_components.findings import Finding, dotted, errors
from slurm_components.model.partition import ALL, PartitionArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS, Declared, Stack
from slurm_components.model.teams import Team
from slurm_components.model.versions import WINDOW, is_newer, releases_between, series, version_in
from slurm_components.rules import static
from slurm_components.rules.live.removals import removed_node_sets
from slurm_components.rules.rule import Problem, Problems, live_binding, live_error, live_warning
from slurm_components.rules.sharing import OutsideMember
from slurm_components.rules.snapshot import Snapshot
from slurm_components.slurmconf import nodes, ranks

_SECTION = {"NodeSet": "node_sets", "Partition": "partitions"}
_HERE = ("cluster", "external_members")


def with_teams(stack: Stack, teams: Iterable[Declared | Team], other_sets: Iterable[str] = ()) -> Stack:
    """The cluster with these members too. Its partitions may also name `other_sets`."""
    groups = [*teams, stack]
    known = stack.cluster.model_copy(update={"external_node_sets": [*stack.cluster.external_node_sets, *other_sets]})
    return replace(
        stack,
        cluster=known,
        node_sets={name: args for group in groups for name, args in group.node_sets.items()},
        partitions={name: args for group in groups for name, args in group.partitions.items()},
    )


@live_binding
def name_in_use(stack: Stack, snapshot: Snapshot) -> Problems:
    """Another stack or a portal has a NodeSet or a partition of that name, or an object of that NodeSet's name."""
    adoptable = set()
    for member in snapshot.sharing.members:
        path = (_SECTION[member.kind], member.name)
        if not (args := stack.members(path[0]).get(member.name)):
            continue
        is_portals = member.team is None and member.added_by != OWNER
        if is_portals and member.node_set and member.node_set.object_name in snapshot.planned_sets and args.adopt:
            adoptable.add(path)
        else:
            yield Problem(path, f"the cluster already has {member}", "Choose another name.")
    taken = {(_SECTION[member.kind], member.name) for member in snapshot.sharing.members}
    for at, kind, name, is_another_members in snapshot.foreign_objects:
        if is_another_members and at not in taken:
            yield Problem(at, f"{kind} {name!r} exists, and is not this stack's", "Choose another name.")


@live_error
def node_set_in_use(stack: Stack, snapshot: Snapshot) -> Problems:
    """A NodeSet would be removed while a partition of another stack or a portal needs it."""
    removed = {each.name for each in removed_node_sets(snapshot)} - stack.node_sets.keys()
    for member in snapshot.sharing.members:
        for name in sorted(removed.intersection(member.needs)):
            problem = f"NodeSet {name!r} would be removed, and {member} needs it"
            yield Problem(("cluster",), problem, "Keep the NodeSet until they have taken it out of their partition.")


def _forbidden(stack: Stack, args: PartitionArgs, own: Iterable[str]) -> list[str]:
    allowed = stack.cluster.external_members and stack.cluster.external_members.may_use
    return [] if allowed is None else sorted(set(args.members) - {*own, *allowed})


@live_binding
def not_offered(stack: Stack, snapshot: Snapshot) -> Problems:
    """A team's partition spans a NodeSet that `external_members.may_use` leaves out, or its GPUs need other files."""
    if not stack.existing or not snapshot.sharing.published:
        return
    for name, args in stack.partitions.items():
        for member in _forbidden(stack, args, stack.node_sets):
            what = "every NodeSet" if member == ALL else f"NodeSet {member!r}"
            remedy = "Remove it, or ask for it in the cluster's external_members.may_use."
            yield Problem(("partitions", name, "node_sets"), f"the cluster does not offer {what} to others", remedy)
    vendor = nodes.shared_vendor(snapshot.sharing.published)
    for name, node_set in stack.node_sets.items():
        if node_set.gpus and not node_set.has_numbered_nodes and node_set.gpus.vendor != vendor:
            problem = f"on nodes that are named after their machines, this cluster detects only {vendor}'s GPUs"
            yield Problem(("node_sets", name, "gpus"), problem, "Remove daemon_set and host_network.")


@live_binding
def outranks_owner(stack: Stack, snapshot: Snapshot) -> Problems:
    """On the owner's workers, a team's partition has a higher priority or a longer time limit than the owner's own."""
    owner = snapshot.sharing.published
    for name, args in stack.partitions.items() if stack.existing and owner else ():
        assert owner
        for excess in ranks.excesses(owner, args.members, ranks.settings_of(ranks.within_time(owner, args))):
            remedy = "Lower it, or ask for may_outrank in the cluster's external_members."
            yield Problem(("partitions", name), excess, remedy)


@live_warning
def member_outranks(stack: Stack, snapshot: Snapshot) -> Problems:
    """On your workers, a partition of someone else's has a higher priority or a longer time limit than your own."""
    for member in () if stack.existing else snapshot.sharing.members:
        for excess in list(ranks.excesses(stack, member.needs, member.settings))[: bool(member.needs)]:
            remedy = "Ask for a lower one, or set may_outrank. A team's next up is held to your limits."
            yield Problem(_HERE, f"{member} goes first or runs longer: {excess}", remedy)


def _static_errors(stack: Stack, snapshot: Snapshot) -> list[Finding]:
    # node-set-in-use speaks for a NodeSet that is missing, and upgrade-leaves-behind for a version.
    needed = (name for member in snapshot.sharing.members for name in member.needs)
    whole = with_teams(stack, snapshot.sharing.teams, needed)
    return errors(finding for rule in static.RULES if rule.name != "version-skew" for finding in rule.findings(whole))


@live_error
def breaks_member(stack: Stack, snapshot: Snapshot) -> Problems:
    """A change to the cluster under which a team's member would break a rule, such as by losing its QOS."""
    published, teams = snapshot.sharing.published, snapshot.sharing.teams
    if stack.existing or not teams:
        return
    known = [finding for rule in static.RULES for finding in rule.findings(stack)]
    if published:
        sections: Json = {section: published.members(section) for section in SECTIONS}
        known += _static_errors(replace(stack, cluster=published.cluster, **sections), snapshot)
    members = {(_SECTION[member.kind], member.name): member for member in snapshot.sharing.members}
    for finding in _static_errors(stack, snapshot):
        if finding not in known:
            whose = members.get((str(finding.path[0]), str(finding.path[1])), "a team's member")
            problem = f"with {whose}: {dotted(finding.path)}: {finding.problem}"
            yield Problem(_HERE, problem, f"Take your change back, or have the team change first. {finding.remedy}")


@live_warning
def no_longer_offered(stack: Stack, snapshot: Snapshot) -> Problems:
    """A team's partition spans a NodeSet that `may_use` now leaves out. It stays until the team's next `up`."""
    for team in () if stack.existing else snapshot.sharing.teams:
        for name, args in team.partitions.items():
            for member in _forbidden(stack, args, team.node_sets):
                problem = f"partition {name!r} of stack {team.stack} still spans {member!r}"
                yield Problem((*_HERE, "may_use"), problem, "Ask the team to take it out.")


def _own_images(stack: Stack, snapshot: Snapshot) -> Iterator[tuple[str, str | None]]:
    """Each outside NodeSet that does not follow the cluster, with its Slurm version if that can be told."""
    stated = {name: args.slurm_version for team in snapshot.sharing.teams for name, args in team.node_sets.items()}
    for member in snapshot.sharing.members if stack.cluster.external_members and not stack.existing else ():
        if member.node_set and not member.follows:
            image = member.node_set.image
            yield f"{member} stays on {image}", version_in(image) or stated.get(member.name)


@live_warning
def image_lags(stack: Stack, snapshot: Snapshot) -> Problems:
    """An outside NodeSet has an image of its own, with an older Slurm than the cluster's or one that cannot be told."""
    for what, version in _own_images(stack, snapshot):
        if version is None:
            yield Problem(_HERE, f"{what}, whose Slurm version cannot be told", "Ask for a tag that names it.")
        elif is_newer(stack.cluster.version, version):
            yield Problem(_HERE, what, f"Ask for an image with Slurm {stack.cluster.version}.")


@live_error
def upgrade_leaves_behind(stack: Stack, snapshot: Snapshot) -> Problems:
    """After this upgrade, slurmctld would no longer talk to an outside NodeSet that has an image of its own."""
    running, new = snapshot.live.versions.get("slurmctld"), stack.cluster.version
    for what, version in _own_images(stack, snapshot) if running and series(running) != series(new) else ():
        if version and releases_between(version, new) > WINDOW:
            problem = f"{what}, and Slurm {new} talks to only {WINDOW} earlier releases"
            yield Problem(("cluster", "slurm_version"), problem, "Have that NodeSet upgraded first.")


@live_warning
def member_left(stack: Stack, snapshot: Snapshot) -> Problems:
    """An outside member is gone since the last `up`. Nothing recreates it."""
    for key, added_by in snapshot.sharing.departed.items():
        kind, _, name = key.partition("/")
        yield Problem(
            _HERE, f"{OutsideMember(kind, name, added_by)} is gone", "There is nothing to do, if that was meant."
        )


@live_warning
def members_remain(stack: Stack, snapshot: Snapshot) -> Problems:
    """`external_members` is off, and others' members are still there. They keep working, and get no upgrade."""
    for member in snapshot.sharing.members if stack.has_remaining_members else ():
        yield Problem(("cluster",), f"{member} stays as it is", "Have it removed, or set external_members again.")
