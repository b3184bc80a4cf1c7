"""Who gains access and who loses it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from slurm_components.model.fields import WITHHELD
from slurm_components.model.plain_data import Json
from slurm_components.report.preview import Preview


@dataclass(frozen=True)
class AccessChange:
    cluster: str
    user: str
    gains: list[str]
    loses: list[str]


def _items(fields: Mapping[str, str], *keys: str) -> list[str]:
    return [item for key in keys for item in fields.get(key, "").split(", ") if item]


def _rights(declared: Json) -> Iterator[tuple[str, str]]:
    """Each user, with something that they have."""
    for key, fields in declared.items():
        section, _, name = key.partition("/")
        if section == "users":
            yield from [(name, "a login")] * ("uid" in fields)
            yield from ((name, f"the group {each}") for each in _items(fields, "groups", "primary_group"))
            yield from ((name, f"the account {each}") for each in _items(fields, "default_account"))
            yield from ((name, f"the level {each}") for each in _items(fields, "admin_level"))
            yield from ((name, f"the key {each}") for each in _items(fields, "ssh_keys"))
        elif section == "accounts":
            yield from ((user, f"the account {name}") for user in _items(fields, "users"))
            yield from ((user, f"the coordination of {name}") for user in _items(fields, "coordinators"))
        elif section == "reservations":
            yield from ((user, f"the reservation {name}") for user in _items(fields, "users"))
        elif section == "login_sets":
            keys = (text.removeprefix(WITHHELD) for field, text in fields.items() if field.startswith("root_ssh_keys"))
            yield from (("root", f"the keys with checksum {each} on {name}") for each in keys)


def changes(preview: Preview) -> Iterator[AccessChange]:
    for cluster, (old, new) in preview.declared.items():
        if old is None and any(step.old for step in preview.steps if step.cluster == cluster):
            continue  # the state does not say what was declared
        before, after = set(_rights(old or {})), set(_rights(new))
        by_user: dict[str, AccessChange] = {}
        for user, right in sorted(before ^ after):
            change = by_user.setdefault(user, AccessChange(cluster, user, [], []))
            (change.gains if (user, right) in after else change.loses).append(right)
        yield from by_user.values()
