"""Turns accounting on where the site has it, and says what Slurm then does differently."""

from collections.abc import Iterator
from pathlib import Path

from slurm_components.findings import dotted
from slurm_components.importers.site import records
from slurm_components.importers.site.draft import Draft
from slurm_components.model.plain_data import Json
from slurm_components.slurmconf import parsing


def _named(fields: Json, *keys: str) -> Iterator[str]:
    for value in (fields.get(key) or [] for key in keys):
        yield from (name.lower() for name in (value.split(",") if isinstance(value, str) else value))


def _declare_what_is_named(draft: Draft) -> None:
    """A partition that lost its `AllowQos` would be open to all."""
    wanted = {
        "qos": (("qos", "allow_qos", "deny_qos", "preempt"), "normal", {"deny_on_limit": False}),
        "accounts": (("allow_accounts", "deny_accounts"), "root", {}),
    }
    members = [
        ((key, name), fields) for key in ("partitions", "accounts", "qos") for name, fields in draft.stack[key].items()
    ]
    for section, (keys, built_in, empty) in wanted.items():
        for path, fields in members:
            for name in sorted(set(_named(fields, *keys)) - {"all", built_in, *draft.stack[section]}):
                draft.put((section, name), dict(empty), draft.place_of(path))
                problem = (
                    f"{dotted((section, name))} is declared without any limit or user, since only its name is known"
                )
                draft.changed(
                    draft.place_of(path),
                    problem,
                    "Fill it in from `sacctmgr show`, unless a file for --sacctmgr-dump has it.",
                )


def _keep_gpus_free(draft: Draft) -> None:
    stack = draft.stack
    with_gpus = {name for name, fields in stack["node_sets"].items() if fields["gpus"]}
    for name, fields in stack["partitions"].items():
        has_gpus = with_gpus and (fields.get("nodes") or {"ALL", *with_gpus} & {*fields["node_sets"]})
        if has_gpus and "tres_billing_weights" not in fields and "TRESBillingWeights" not in fields.get("extra", {}):
            fields["tres_billing_weights"] = {"CPU": 1}
            problem = f"{name!r} has TRESBillingWeights=CPU=1, so that GPUs stay free of charge"
            draft.changed(
                draft.place_of(("partitions", name)), problem, "Remove it to charge a GPU like its share of CPUs."
            )


def add(parsed: parsing.Parsed, dump: Path | None, draft: Draft) -> None:
    stack = draft.stack
    if dump:
        records.add(dump, draft)
    _declare_what_is_named(draft)
    if not (
        dump or stack["qos"] or stack["accounts"] or "slurmdbd" in parsed.settings.get("AccountingStorageType", [""])[0]
    ):
        return
    stack["cluster"]["accounting"] = True
    if any(fields.get("users") for fields in stack["accounts"].values()):
        stack["cluster"]["suppress"] = ["undeclared-user"]
        remedy = "Add cluster.sssd, or give each a uid under users. Then remove the rule from cluster.suppress."
        draft.changed(str(dump), "Slurm has the users' accounts, but no pod knows the users yet", remedy)
    elif enforced := parsed.settings.get("AccountingStorageEnforce"):
        draft.changed(
            enforced[1].place, "no user has an account yet, so none can submit", "Import again with --sacctmgr-dump."
        )
    if (stack["qos"] or stack["accounts"]) and "AccountingStorageEnforce" not in parsed.settings:
        problem = "Slurm now enforces the accounts and QOS, and refuses a user who has no account"
        draft.changed(str(dump or ""), problem, "Check their limits. For reports only, remove them and use sacctmgr.")
    _keep_gpus_free(draft)
