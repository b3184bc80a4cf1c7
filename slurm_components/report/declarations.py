"""Each declared field that changes, in the user's words."""

from collections.abc import Iterator
from dataclasses import replace

from slurm_components.backends.shared.effects import POLICY, RECONFIGURE, Effect, Outcome
from slurm_components.model.fields import WITHHELD
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import SECTIONS
from slurm_components.report import settings
from slurm_components.report.items import Change, Item
from slurm_components.report.preview import Preview

PURPOSES = ("declared", "declared-records", "users")
"""Of the objects that only repeat the fields to the agent and the pods."""

_BY_SECTION = {
    "qos": Outcome(Effect.POLICY, "its jobs' limits or priority change"),
    "accounts": Outcome(Effect.POLICY, "its users' access, limits or priority change"),
    "users": Outcome(Effect.POLICY, "their access or limits change"),
    "groups": Outcome(Effect.POLICY, "its members' access changes"),
    "reservations": Outcome(Effect.POLICY, "other jobs are kept from its nodes while it lasts"),
}
_BY_FIELD = {
    **dict.fromkeys(("topology", "hooks"), RECONFIGURE),
    **dict.fromkeys(("canary", "force_removal", "forget_users", "homes"), POLICY),
}
_THROUGH_OTHERS = Outcome(Effect.NONE, "as in the other rows")
_NO_OBJECT = Outcome(Effect.NONE, "none: no object changes")


def _shown(text: str | None) -> str | None:
    return WITHHELD.strip() if text and text.startswith(WITHHELD) else text and settings.shortened(text)


def _items(cluster: str, old: Json, new: Json, otherwise: Outcome) -> Iterator[Item]:
    for key in {**new, **old}:
        section, _, name = key.partition("/")
        before, after = old.get(key, {}), new.get(key, {})
        action = "added" if key not in old else "changed" if key in new else "removed"
        fields = [each for each in {**after, **before} if before.get(each) != after.get(each)]
        changes = [
            Change(
                *(settings.shortened(field), _shown(before.get(field)), _shown(after.get(field))),
                *(_BY_SECTION.get(section) or (old and _BY_FIELD.get(field.partition(".")[0])) or otherwise),
            )
            for field in (fields if action == "changed" or (action == "added" and fields) else [""])
        ]
        if changes:
            yield Item(cluster, SECTIONS[section].title if section in SECTIONS else "Cluster", name, action, changes)


def _unsaid(item: Item, of_object: Item) -> Iterator[Change]:
    """The rows that the object's own lack, with the greatest effect of those."""
    said, worst = {change.setting for change in of_object.changes}, of_object.worst
    for change in item.changes:
        if change.setting and change.setting not in said and change.setting.removeprefix("extra.") not in said:
            is_sure = len({each.effect for each in of_object.changes}) == 1 and change.effect == Effect.NONE
            yield (
                replace(change, effect=worst.effect, detail=worst.detail, workers=worst.workers) if is_sure else change
            )


def added_to(preview: Preview, of_objects: list[Item]) -> list[Item]:
    found = list(of_objects)
    places = {(item.cluster, item.kind, item.name): number for number, item in enumerate(found)}
    for cluster, (old, new) in preview.declared.items():
        own = [step for step in preview.steps if step.cluster == cluster]
        if old is None and any(step.old for step in own):  # what the objects say must do
            continue
        otherwise = _THROUGH_OTHERS if any(step.action for step in own) else _NO_OBJECT
        for item in _items(cluster, old or {}, new, otherwise):
            if (place := places.get((cluster, item.kind, item.name))) is None:
                found.append(item)
            else:
                found[place] = replace(found[place], changes=[*found[place].changes, *_unsaid(item, found[place])])
    return found
