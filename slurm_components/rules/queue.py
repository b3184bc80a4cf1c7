"""Whether a queued job could ever start. Slurm finds out only when its scheduler comes to the job."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from slurm_components.agent.demands import amount, amounts, demands
from slurm_components.agent.protocol import some_of
from slurm_components.agent.slurm import Job, Node
from slurm_components.model.accounting import AccountArgs, QosArgs
from slurm_components.slurmconf import syntax

_FOR_EVER = re.compile(
    "BadConstraints|DependencyNeverSatisfied|Invalid(Account|QOS)|Partition(Config|NodeLimit|TimeLimit)"
    "|(Assoc|QOS)Max.*PerJob|ReservationDeleted"
)


@dataclass(frozen=True)
class Offer:
    """What jobs can get."""

    nodes: Sequence[Node]
    partitions: Mapping[str, Mapping[str, str]]
    """The settings of each, with their keys in lower case."""
    qos: Mapping[str, QosArgs] = field(default_factory=dict)
    accounts: Mapping[str, AccountArgs] = field(default_factory=dict)
    associations: Collection[tuple[str, str]] | None = None
    """Each user, with an account of theirs. None if they are not known. They count only beside a QOS or an account."""


def _of_nodes(job: Job, partition: str, offer: Offer) -> Iterator[str]:
    nodes = [node for node in offer.nodes if partition in node.partitions]
    if len(job.required_nodes) > job.node_count:  # any of them will do
        nodes, job = [node for node in nodes if node.name in job.required_nodes], replace(job, required_nodes=())
    if absent := sorted({*job.required_nodes} - {node.name for node in nodes}):
        yield f"partition {partition!r} has no node {absent[0]}"
    if len(nodes) < job.node_count:
        yield f"partition {partition!r} has {len(nodes)} nodes"
    for demand, is_met in demands(job):
        nodes = list(filter(is_met, nodes))
        if len(nodes) < job.node_count or not {*job.required_nodes} <= {node.name for node in nodes}:
            yield f"too few of the nodes that it may use have {demand}"


def _exceeds(job: Job, time: object) -> bool:
    """A job that names no time is shown with its partition's limit, which may be none."""
    asked, most = syntax.minutes(job.time_limit), syntax.minutes(str(time))
    return bool(asked and most and syntax.UNLIMITED > asked > most)


def _of_partition(job: Job, name: str, settings: Mapping[str, str]) -> Iterator[str]:
    if _exceeds(job, settings.get("maxtime")):
        yield f"partition {name!r} allows only {settings['maxtime']}"
    if (most := settings.get("maxnodes", "")).isdecimal() and job.node_count > int(most):
        yield f"partition {name!r} allows only {most} nodes"
    if settings.get("state", "").upper() in ("DOWN", "INACTIVE"):
        yield f"partition {name!r} is {settings['state']}"
    for kind, key, own in (("account", "accounts", job.account), ("QOS", "qos", job.qos)):
        allowed, denied = (settings.get(side + key, "").lower().split(",") for side in ("allow", "deny"))
        if own and (own in denied or (kind == "QOS" and {own, "all", ""}.isdisjoint(allowed))):
            yield f"partition {name!r} does not admit the {kind} {own!r}"


def _over_limits(job: Job, title: str, limits: Iterable[Mapping[str, object]]) -> Iterator[str]:
    asked = amounts(job.tres)
    for name, most in (pair for each in limits for pair in each.items()):
        if str(most) != "-1" and asked.get(name.lower(), 0) > amount(most):
            yield f"{title} allows only {name}={most}"


def _lineage(account: str, accounts: Mapping[str, AccountArgs]) -> Iterator[tuple[str, AccountArgs]]:
    for _ in accounts:  # a loop of parents is another rule's
        if args := accounts.get(account):
            yield account, args
        account = (args and args.parent) or ""


def _of_records(job: Job, settings: Mapping[str, str], offer: Offer) -> Iterator[str]:
    is_enforced = (offer.qos or offer.accounts) and offer.associations is not None and job.user not in ("root", "slurm")
    accounts = {account for user, account in offer.associations or () if user.lower() == job.user.lower()}
    if is_enforced and not (job.account in accounts if job.account else accounts):
        yield f"its user has no account{f' {job.account!r}' * bool(job.account)}"
    lineage = dict(_lineage(job.account, offer.accounts))
    if job.qos and job.qos not in next((args.qos for args in lineage.values() if args.qos), [job.qos]):
        yield f"account {job.account!r} may not use the QOS {job.qos!r}"
    allowed = set(settings.get("allowaccounts", "all").lower().split(","))
    if job.account and allowed.isdisjoint(["all", job.account, *(args.parent for args in lineage.values())]):
        yield f"its partition does not admit the account {job.account!r}"
    for name, account in lineage.items():
        yield from _over_limits(job, f"account {name!r}", [account.grp_tres])
    # Each limit of a partition's QOS takes the place of that of the job's own.
    both = [(name, offer.qos[name]) for name in (settings.get("qos", ""), job.qos) if name in offer.qos]
    for limit in ("max_wall", "max_tres_per_job", "max_tres_per_user", "max_tres_per_account", "grp_tres"):
        name, most = next(((name, value) for name, args in both if (value := getattr(args, limit))), ("", {}))
        if isinstance(most, Mapping):
            yield from _over_limits(job, f"QOS {name!r}", [most])
        elif _exceeds(job, most):
            yield f"QOS {name!r} allows only {most}"


def _obstacle(job: Job, offer: Offer) -> str:
    """Empty if one of its partitions could run it."""
    found = [
        next(chain(_of_partition(job, name, each), _of_records(job, each, offer), _of_nodes(job, name, offer)), "")
        for name in job.partitions
        if (each := offer.partitions.get(name)) is not None
    ]
    return found[0] if found and all(found) else ""


def obstacles(jobs: Iterable[Job], offer: Offer) -> dict[str, str]:
    """By the id of each queued job that could never start."""
    by_request: dict[str, str] = {}
    found = {}
    for job in (job for job in jobs if not job.nodes):
        request = repr(replace(job, id="", ends=0, reason=""))
        if request not in by_request:
            by_request[request] = _obstacle(job, offer)
        found[job.id] = by_request[request] or (f"Slurm says {job.reason}" if _FOR_EVER.match(job.reason) else "")
    return {job: obstacle for job, obstacle in found.items() if obstacle}


def grouped(jobs: Iterable[Job], found: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Some of the jobs with their users, and the obstacle that they share."""
    groups: dict[str, list[str]] = {}
    for job in (job for job in jobs if job.id in found):
        groups.setdefault(found[job.id], []).append(f"{job.id} of {job.user}")
    return ((f"job{'s' * (len(names) > 1)} {some_of(names)}", obstacle) for obstacle, names in groups.items())
