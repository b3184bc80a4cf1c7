"""Rules for QOS and accounts."""

import re
from collections.abc import Iterator

from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.accounting import AccountArgs, QosArgs
from slurm_components.model.stack import Stack
from slurm_components.rules.rule import Problem, Problems, binding, error, warning
from slurm_components.rules.static.given_settings import items_of, place_of
from slurm_components.rules.static.partitions import setting
from slurm_components.slurmconf import records, syntax

_ELSEWHERE = "Declare it. If it is managed with sacctmgr, suppress this rule here."
EXTRA_KEYS = {
    "qos": """
        Flags GrpJobs GrpJobsAccrue GrpSubmit GrpSubmitJobs GrpTRESRunMins GrpWall LimitFactor MaxJobsAccruePerAccount
        MaxJobsAccruePerUser MaxJobsPerAccount MaxSubmitJobsPerAccount MaxTRESPerNode MaxTRESRunMinsPerAccount
        MaxTRESRunMinsPerUser MinPrioThreshold MinTRESPerJob PreemptExemptTime UsageThreshold
    """,
    "accounts": """
        GrpJobs GrpJobsAccrue GrpSubmit GrpSubmitJobs GrpTRESRunMins GrpWall MaxJobs MaxJobsAccrue MaxSubmit
        MaxSubmitJobs MaxTRES MaxTRESPerJob MaxTRESMins MaxTRESMinsPerJob MaxTRESPerNode MaxTRESRunMins MaxWall
        MaxWallDurationPerJob MinPrioThreshold Priority
    """,
}
# A field, the line of slurm.conf that it needs, and an example of that.
_FAIR_SHARE = (r"PriorityWeightFairshare\s*=\s*0*[1-9]", "{PriorityWeightFairshare: 10000}")
_PREEMPTION = "{PreemptType: preempt/qos, PreemptMode: REQUEUE}"
_NEEDS = (
    ("accounts", "fairshare", *_FAIR_SHARE),
    ("accounts", "user_shares", *_FAIR_SHARE),
    ("qos", "priority", r"PriorityWeightQOS\s*=\s*0*[1-9]", "{PriorityWeightQOS: 10000}"),
    *(("qos", field, r"PreemptType\s*=\s*\S*qos", _PREEMPTION) for field in ("preempt", "preempt_mode", "grace_time")),
)


def _named_by_partitions(stack: Stack, *keys: str) -> Iterator[tuple[KeyPath, str]]:
    for name, args in stack.partitions.items():
        for path, value in filter(None, (setting(name, args, key) for key in keys)):
            yield from ((path, item.lower()) for item in value.split(",") if item.upper() != "ALL")


@binding
def unknown_qos(stack: Stack) -> Problems:
    """A QOS that the stack does not declare. If slurmdbd lacks one that a partition names, slurmctld stops."""
    if not stack.cluster.accounting:
        return
    named = list(_named_by_partitions(stack, "QOS", "AllowQos", "DenyQos"))
    named += [(("qos", name, "preempt"), other) for name, qos in stack.qos.items() for other in qos.preempt]
    for name, args in stack.accounts.items():
        named += [(("accounts", name, "qos"), qos) for qos in args.qos]
        named += [(("accounts", name, "default_qos"), args.default_qos)] if args.default_qos else []
    for path, qos in named:
        if qos not in stack.qos and qos != "normal":
            yield Problem(path, f"there is no QOS {quoted(qos)}", suggest(qos, stack.qos, _ELSEWHERE))


@error
def unknown_account(stack: Stack) -> Problems:
    """An account that the stack does not declare."""
    named = list(_named_by_partitions(stack, "AllowAccounts", "DenyAccounts"))
    named += [(("accounts", name, "parent"), args.parent) for name, args in stack.accounts.items() if args.parent]
    defaults = {name: args.default_account for name, args in stack.users.items()}
    named += [(("users", name, "default_account"), account) for name, account in defaults.items() if account]
    for name, reservation in stack.reservations.items():
        named += [(("reservations", name, "accounts"), account) for account in reservation.accounts]
    for path, account in named:
        if account not in stack.accounts and (account != "root" or path[0] == "users"):
            remedy = suggest(account, stack.accounts, "Declare it." if path[0] == "users" else _ELSEWHERE)
            yield Problem(path, f"there is no account {quoted(account)}", remedy)


@error
def inconsistent_account(stack: Stack) -> Problems:
    """Accounts that are each other's parents, a default QOS that it may not use, or a share of another's user."""
    if records.parents_first(stack) is None:
        for name in stack.accounts:
            seen, parent = set(), stack.accounts[name].parent
            while parent and parent in stack.accounts and parent not in seen:
                seen.add(parent)
                parent = stack.accounts[parent].parent
            if name in seen:
                yield Problem(
                    ("accounts", name, "parent"), f"{name!r} is its own ancestor", "Remove one parent of the loop."
                )
    for name, args in stack.accounts.items():
        if args.qos and args.default_qos and args.default_qos not in args.qos:
            yield Problem(
                ("accounts", name, "default_qos"), f"{args.default_qos!r} is not in qos", "Add it to the list."
            )
        for user in sorted(args.user_shares.keys() - set(stack.users_by_account[name])):
            yield Problem(("accounts", name, "user_shares", user), f"{user!r} is not in users", "Add it to the list.")


@warning
def no_users(stack: Stack) -> Problems:
    """Declaring a QOS or an account makes Slurm refuse jobs of users who have no account."""
    if stack.cluster.accounting and stack.qos and not any(stack.users_by_account.values()):
        remedy = "Declare accounts with their users. If sacctmgr manages them, suppress this rule."
        yield Problem(("qos", next(iter(stack.qos))), "limits are enforced, and no user has an account", remedy)


@error
def unknown_user(stack: Stack) -> Problems:
    """A coordinator who is a user of no account, and so is unknown to slurmdbd."""
    users = {"root", "slurm", *(user for names in stack.users_by_account.values() for user in names)}
    for name, args in stack.accounts.items():
        for user in sorted(set(args.coordinators) - users):
            problem = f"{user!r} is a user of no account"
            yield Problem(("accounts", name, "coordinators"), problem, suggest(user, users, _ELSEWHERE))


@error
def invalid_record_setting(stack: Stack) -> Problems:
    """A key in the `extra` of a QOS or an account that sacctmgr does not have, or that has a field of its own."""
    for section, known in EXTRA_KEYS.items():
        fields = {key: field for field, key in records.TYPED_KEYS[section].items()}
        for name, args in stack.members(section).items():
            for key, value in args.extra.items():
                path = (section, name, "extra", key)
                if key.lower() in fields:
                    yield Problem(path, f"{key} has a field of its own", f"Write it as {fields[key.lower()]}.")
                elif key.lower() not in known.lower().split():
                    yield Problem(path, f"sacctmgr has no limit {quoted(key)}", suggest(key, known.split()))
                elif not re.fullmatch(r"[\w.,:=/-]+", str(value), re.ASCII):
                    yield Problem(path, f"{quoted(value)} is not a value for {key}", "Write it without spaces.")


@warning
def without_effect(stack: Stack) -> Problems:
    """Shares, a QOS's priority, or preemption, under a slurm.conf that takes no notice of them."""
    given = syntax.text([*syntax.each_on_a_line(stack.cluster.slurm_conf), *stack.cluster.slurm_conf_lines])
    for section, field, pattern, example in _NEEDS if not stack.cluster.controller.external else ():
        users = [name for name, args in stack.members(section).items() if getattr(args, field)]
        if users and stack.cluster.accounting and not re.search(rf"(?im)^\s*({pattern}|Include\s)", given):
            yield Problem(
                (section, users[0], field), f"{field} has no effect yet", f"Add to cluster.slurm_conf: {example}"
            )


@warning
def not_enforced(stack: Stack) -> Problems:
    """An `AccountingStorageEnforce` under which Slurm ignores the stack's limits, or kills jobs at a budget's end."""
    given = items_of(stack.cluster.slurm_conf, "AccountingStorageEnforce")
    declared: list[QosArgs | AccountArgs] = [*stack.qos.values(), *stack.accounts.values()]
    used = {field.lower() for args in declared for field in (*args.model_dump(exclude_defaults=True), *args.extra)}
    # The items that would do, the fields that need one, and what happens without.
    needs = (
        (("limits", "2", "safe"), r"max.*|grp.*", "Slurm ignores the limits of QOS and accounts"),
        (("safe",), r"grp_tres_mins|grpwall", "Slurm kills running jobs when a budget runs out"),
        (("qos",), r"qos", "a job may use any QOS"),
    )
    for items, fields, harm in needs if given and "all" not in given else ():
        if given.isdisjoint(items) and any(re.fullmatch(fields, field) for field in used):
            path = place_of(stack, "AccountingStorageEnforce")
            yield Problem(path, f"without {items[0]!r}, {harm}", f"Add {items[0]!r}, or leave the key out.")
