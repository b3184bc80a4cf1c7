"""From the output of `sacctmgr dump` to QOS, accounts and users."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from slurm_components.agent.sacctmgr import DESCRIPTION
from slurm_components.importers.configuration import plain
from slurm_components.importers.site.draft import Draft
from slurm_components.importers.site.files import SiteError, text_of
from slurm_components.model.plain_data import Json
from slurm_components.rules.static.accounting import EXTRA_KEYS
from slurm_components.slurmconf.records import TYPED_KEYS, USER_LIMITS

_HEAD = re.compile(r"""(?i)(cluster|parent|qos|account|user)\s+-\s+(?:'([^']*)'|"([^"]*)"|([^:]*))(.*)""")
# A typed GPU has a colon too, as in gres/gpu:a100=2.
_KEY = r":\s*(?:Admin|Class|Co|De|Fair|Flags|Gr|Limit|Max|Min|Org|Partition|Pr|QOS|Share|Usage|WCKey)[a-z]*="
_ITEM = re.compile(rf"""(?i):\s*(\w+)=(?:'(.*?)'|"(.*?)"|(.*?))\s*(?={_KEY}|$)""")
_SPELLINGS = {
    "maxwalldurationperjob": "maxwall",
    "minpriothresh": "minpriothreshold",
    "share": "fairshare",
    "shares": "fairshare",
    "qoslevel": "qos",
    **{
        f"{limit}p{whom[0]}": f"{limit}per{whom}"
        for limit in ("maxjobs", "maxjobsaccrue", "maxsubmitjobs")
        for whom in ("account", "user")
    },
}
_MEANS_NOTHING = {("fairshare", "1"), ("usagefactor", "1.000000"), ("priority", "0"), ("preemptmode", "cluster")}
_NO_FIELD = "The stack has no field for it. Set it with sacctmgr."


class _Record(NamedTuple):
    kind: str
    name: str
    parent: str
    values: dict[str, str]
    place: str


def _records(file: Path) -> Iterator[_Record]:
    parent = "root"
    for number, line in enumerate(map(str.strip, text_of(file).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        if not (head := _HEAD.fullmatch(line)):
            raise SiteError(
                f"{file}:{number}", "this is no line of sacctmgr's dump", "Run: sacctmgr dump CLUSTER file=FILE"
            )
        kind, name = head[1].lower(), "".join(filter(None, head.groups()[1:4])).strip()
        items = ((key.lower(), "".join(texts)) for key, *texts in _ITEM.findall(head[5]))
        values = {_SPELLINGS.get(key, key): value for key, value in items if value}
        if marked := DESCRIPTION.fullmatch(values.get("description", "")):  # in a dump of one of our own clusters
            values["description"] = marked[1]
        values = {key: value for key, value in values.items() if value and (key, value.lower()) not in _MEANS_NOTHING}
        if kind == "parent":
            parent = name.lower()
        else:
            yield _Record(kind, name if kind == "user" else name.lower(), parent, values, f"{file}:{number}")


def _report_keys(record: _Record, keys: list[str], draft: Draft, why: str = _NO_FIELD) -> None:
    for key in keys:
        draft.left_out(record.place, f"{key} of {record.kind} {record.name!r}", why)


def _limits(record: _Record, section: str, draft: Draft) -> Json:
    """As fields and `extra`."""
    typed = {key: field for field, key in TYPED_KEYS[section].items()}
    others = {key.lower(): key for key in EXTRA_KEYS[section].split()}
    _report_keys(record, [key for key in record.values if key not in typed | others], draft)
    extra = {others[key]: plain(value) for key, value in record.values.items() if key in others}
    return {typed[key]: plain(value) for key, value in record.values.items() if key in typed} | {"extra": extra}


def _add_qos(record: _Record, draft: Draft) -> None:
    values = record.values
    if values.get("description", "").lower() in (record.name, "normal qos default"):
        del values["description"]
    flags = [flag for flag in values.pop("flags", "").split(",") if flag]
    others = [flag for flag in flags if flag.lower() != "denyonlimit"]
    values |= {"flags": ",".join(others)} if others else {}
    if values.get("preemptexempttime", "").isdecimal():  # the dump has seconds, and sacctmgr reads minutes
        values["preemptexempttime"] = f"0:{values['preemptexempttime']}"
    if values or flags or record.name != "normal":
        fields = _limits(record, "qos", draft) | ({"deny_on_limit": False} if others == flags else {})
        draft.put(("qos", record.name), fields, record.place)


class _Allowed(NamedTuple):
    """What an association has, or inherits."""

    qos: frozenset[str]
    default: str

    def under(self, record: _Record) -> "_Allowed":
        """Takes its keys out of the record."""
        items = [item for item in record.values.pop("qos", "").lower().split(",") if item]
        own = {item for item in items if item[0] not in "+-"} or self.qos
        added, removed = ({item[1:] for item in items if item[0] == sign} for sign in "+-")
        return _Allowed(frozenset((own | added) - removed), record.values.pop("defaultqos", self.default).lower())

    def fields(self) -> Json:
        return {"qos": sorted(self.qos, key=lambda name: (name != "normal", name)), "default_qos": self.default}


_OF_A_NEW_CLUSTER = _Allowed(frozenset({"normal"}), "")


def _add_account(record: _Record, allowed: dict[str, _Allowed], draft: Draft) -> None:
    above = allowed.get(record.parent, allowed["root"])
    own = allowed[record.name] = above.under(record)
    labels = {key: record.values.pop(key, record.name) for key in ("description", "organization")}
    fields: Json = {"parent": record.parent * (record.parent != "root"), "users": []}
    fields |= {key: text for key, text in labels.items() if text != record.name}
    fields |= own.fields() if own != (_OF_A_NEW_CLUSTER if record.parent == "root" else above) else {}
    draft.put(("accounts", record.name), fields | _limits(record, "accounts", draft), record.place)


def _add_user(name: str, records: list[_Record], allowed: dict[str, _Allowed], draft: Draft) -> None:
    """`records` are their associations."""
    accounts, fields = draft.stack["accounts"], dict[str, Any]()
    for record in (record for record in records if record.parent not in accounts and name != "root"):
        draft.left_out(record.place, f"{name!r} in account {record.parent!r}", "Add them to an account of the stack's.")
    records = [record for record in records if record.parent in accounts]
    for field, key in USER_LIMITS.items():
        if len(given := {record.values.get(key) for record in records}) == 1 and None not in given:
            fields[field] = plain(max(record.values.pop(key) for record in records))
    for record in records:
        account, values = accounts[record.parent], record.values
        account["users"] += [name] * (name not in account["users"])
        if share := values.pop("fairshare", None):
            account.setdefault("user_shares", {})[name] = plain(share)
        if (default := values.pop("defaultaccount", "").lower()) in accounts and len(
            {each.parent for each in records}
        ) > 1:
            fields["default_account"] = default
        if (level := values.pop("adminlevel", "none").lower()) != "none":
            fields["admin_level"] = "operator" if level == "operator" else "administrator"
        for coordinated in filter(None, map(accounts.get, values.pop("coordinator", "").lower().split(","))):
            coordinated["coordinators"] = sorted({*coordinated.get("coordinators", ()), name})
        if allowed[record.parent].under(record) != allowed[record.parent]:
            _report_keys(
                record, ["the QOS"], draft, "They have those of their account. Give them an account of their own."
            )
        _report_keys(
            record,
            list(values),
            draft,
            "A user's limits hold in all of their accounts and partitions, and are few. Use a QOS.",
        )
    if fields and name != "root":
        draft.put(("users", name), {"from_directory": True, **fields}, records[0].place)


def add(file: Path, draft: Draft) -> None:
    allowed, associations = {"root": _OF_A_NEW_CLUSTER}, dict[str, list[_Record]]()
    if not (records := list(_records(file))):
        raise SiteError(str(file), "this holds no record", "Run: sacctmgr dump CLUSTER file=FILE")
    for record in records:
        if record.kind == "qos":
            _add_qos(record, draft)
        elif record.kind == "account":
            _add_account(record, allowed, draft)
        elif record.kind == "user":
            associations.setdefault(record.name, []).append(record)
        else:
            allowed["root"] = allowed["root"].under(record)
            _report_keys(record, list(record.values), draft, "Give it to the accounts, or to a QOS.")
    for name, theirs in associations.items():
        _add_user(name, theirs, allowed, draft)
