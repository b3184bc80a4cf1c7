"""Rules for QOS and accounts."""

from collections.abc import Iterator

from slurm_components.findings import KeyPath, quoted, suggest
from slurm_components.model.site import Site
from slurm_components.rules.rule import Problem, Problems, binding, error, warning
from slurm_components.rules.static.partitions import setting
from slurm_components.slurmconf import records

_ELSEWHERE = "Declare it. If it is managed with sacctmgr, suppress this rule here."


def _named_by_partitions(site: Site, *keys: str) -> Iterator[tuple[KeyPath, str]]:
    for name, args in site.partitions.items():
        for path, value in filter(None, (setting(name, args, key) for key in keys)):
            yield from ((path, item.lower()) for item in value.split(",") if item.upper() != "ALL")


@binding
def unknown_qos(site: Site) -> Problems:
    """A QOS that the stack does not declare. If slurmdbd lacks one that a partition names, slurmctld stops."""
    if not site.cluster.accounting:
        return
    named = list(_named_by_partitions(site, "QOS", "AllowQos", "DenyQos"))
    named += [(("qos", name, "preempt"), other) for name, qos in site.qos.items() for other in qos.preempt]
    for name, args in site.accounts.items():
        named += [(("accounts", name, "qos"), qos) for qos in args.qos]
        named += [(("accounts", name, "default_qos"), args.default_qos)] if args.default_qos else []
    for path, qos in named:
        if qos not in site.qos and qos != "normal":
            yield Problem(path, f"there is no QOS {quoted(qos)}", suggest(qos, site.qos, _ELSEWHERE))


@error
def unknown_account(site: Site) -> Problems:
    """An account that the stack does not declare."""
    named = list(_named_by_partitions(site, "AllowAccounts", "DenyAccounts"))
    named += [(("accounts", name, "parent"), args.parent) for name, args in site.accounts.items() if args.parent]
    for path, account in named:
        if account not in site.accounts and account != "root":
            yield Problem(path, f"there is no account {quoted(account)}", suggest(account, site.accounts, _ELSEWHERE))


@error
def inconsistent_account(site: Site) -> Problems:
    """Accounts that are each other's parents, or a default QOS that the account may not use."""
    if records.parents_first(site) is None:
        for name in site.accounts:
            seen, parent = set(), site.accounts[name].parent
            while parent and parent in site.accounts and parent not in seen:
                seen.add(parent)
                parent = site.accounts[parent].parent
            if name in seen:
                yield Problem(
                    ("accounts", name, "parent"), f"{name!r} is its own ancestor", "Remove one parent of the loop."
                )
    for name, args in site.accounts.items():
        if args.qos and args.default_qos and args.default_qos not in args.qos:
            yield Problem(
                ("accounts", name, "default_qos"), f"{args.default_qos!r} is not in qos", "Add it to the list."
            )


@warning
def no_users(site: Site) -> Problems:
    """Declaring a QOS or an account makes Slurm refuse jobs of users who have no account."""
    if site.cluster.accounting and site.qos and not any(args.users for args in site.accounts.values()):
        remedy = "Declare accounts with their users. If sacctmgr manages them, suppress this rule."
        yield Problem(("qos", next(iter(site.qos))), "limits are enforced, and no user has an account", remedy)
