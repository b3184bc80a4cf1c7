"""Compares the objects of a preview setting by setting, and asks their back end what each difference does."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from slurm_components.backends.shared.effects import (
    EVERY_JOB,
    NOTHING,
    RECONFIGURE,
    Effect,
    FieldChange,
    Outcome,
    Workers,
)
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json
from slurm_components.report import settings
from slurm_components.report.items import Change, Item
from slurm_components.report.preview import PreviewStep
from slurm_components.report.settings import Value
from slurm_components.slurmconf import members, parsing

_NOT_KNOWN_YET = Outcome(Effect.UNKNOWN, "not known until up")
_HOLDERS = ("Namespace", "PersistentVolumeClaim", "Secret")
_LOSSES = {
    "Namespace": Outcome(Effect.JOBS_AT_RISK, "all jobs at risk, and data is deleted"),
    **dict.fromkeys(("PersistentVolume", "PersistentVolumeClaim"), Outcome(Effect.JOBS_AT_RISK, "data is deleted")),
}
_HEADLINE = ("replicas", "image", "cpus", "memory", "Gres", "Features", "features", "Weight")

Judge = Callable[[str, Value], Outcome]


def _changes(old: Mapping[str, Value], new: Mapping[str, Value], judge: Judge) -> list[Change]:
    found = []
    for name in {**new, **old}:
        before, after = (each[name].value if name in each else None for each in (old, new))
        if before != after:
            value = new.get(name) or old[name]
            outcome = _NOT_KNOWN_YET if value.is_unknown else judge(name, value)
            found.append(
                Change(settings.shortened(name), settings.shown(name, before), settings.shown(name, after), *outcome)
            )
    return found


def _spec_changes(step: PreviewStep, judge: Judge | None = None) -> list[Change]:
    effects = step.effects
    judge = judge or (lambda name, value: effects.outcome(FieldChange(step, name, value.field)))
    specs = [effects.settings(side) for side in (step.old, step.new)]
    if step.purpose == "controller":
        specs = [{key: value for key, value in spec.items() if key not in effects.conf_fields} for spec in specs]
    old, new = (settings.flatten(spec, effects.setting_names) for spec in specs)
    found = _changes(old, new, judge)
    # A list in another order, say, is no setting of its own, and still makes new pods.
    before, after = (spec if isinstance(spec, dict) else {} for spec in specs)
    for field in {**before, **after}:
        if before.get(field) != after.get(field) and field not in ("replicas", *effects.unordered):
            outcome = judge(f"{field}.", Value(field, None))
            if all(change.effect < outcome.effect for change in found):
                found.append(Change(field, None, None, *outcome))
    # A preview shows an old and a new secret alike.
    masked = [name for name, each in new.items() if settings.SECRET in str(each.value) and old.get(name) == each]
    return found + [Change(name, settings.SECRET, settings.SECRET, *_NOT_KNOWN_YET) for name in masked]


def _whole(step: PreviewStep, outcome: Outcome) -> list[Change]:
    """For an object that comes or goes. One that is replaced has usually moved."""
    for key in ("namespace", "name"):
        old, new = (dig(side, "metadata", key) for side in (step.old, step.new))
        if old and new and old != new:
            return [Change(key, settings.shown(key, old), settings.shown(key, new), *outcome)]
    return [Change("", None, None, *outcome)]


def _node_set(step: PreviewStep) -> list[Change]:
    if step.action == "added":
        found = _spec_changes(step, lambda *_: RECONFIGURE)
        return [c for c in found if c.setting in _HEADLINE or c.effect == Effect.UNKNOWN or "nvidia.com/" in c.setting]
    return _spec_changes(step) if step.action == "changed" else _whole(step, step.effects.outcome(FieldChange(step)))


def configuration(conf: str) -> tuple[dict[str, Value], dict[str, dict[str, Value]]]:
    """The settings in some lines of slurm.conf, and those of each partition."""
    lines = (line.pairs for line in parsing.lines(conf))
    sets = {pairs[1][1] for pairs in lines if [key for key, _ in pairs] == ["NodeSet", "Feature"]}
    if not sets:  # a team's lines name NodeSets that others define
        sets = {name for line in members.partition_lines(conf).values() for name in members.named_nodes(line)}
    parsed = parsing.parse(conf, sets)

    def flat(fields: Json) -> dict[str, Value]:
        extra = fields.get("extra", {})
        plain: Json = {key: value for key, value in fields.items() if key != "extra"} | extra
        return {k: Value("", ", ".join(v) if isinstance(v, list) else v) for k, v in plain.items()}

    general = {key: Value("", value) for key, (value, _) in parsed.settings.items()}
    general |= {line.text: Value("", "written") for line in parsed.others}
    return general, {name: flat(fields) for name, (fields, _) in parsed.partitions.items()}


def _slurm_conf(step: PreviewStep) -> Iterator[Item]:
    (old, old_partitions), (new, new_partitions) = (configuration(step.conf(side)) for side in (step.old, step.new))
    reload = NOTHING if step.action == "added" and step.purpose != "team" else RECONFIGURE
    for name in {**new_partitions, **old_partitions}:
        if name not in new_partitions:
            outcome = Outcome(Effect.JOBS_AT_RISK, "jobs at risk: those queued in it fail")
            yield Item(step.cluster, "Partition", name, "removed", _whole(step, outcome))
        elif changes := _changes(old_partitions.get(name, {}), new_partitions[name], lambda *_: reload):
            yield Item(step.cluster, "Partition", name, "changed" if name in old_partitions else "added", changes)
    if step.purpose == "team":
        return
    if step.action == "changed":
        changes = _changes(old, new, lambda *_: RECONFIGURE) + _spec_changes(step)
    else:
        changes = _whole(step, NOTHING if step.action == "added" else EVERY_JOB)
    yield Item(step.cluster, "Controller", step.cluster, str(step.action), changes)


def _other(step: PreviewStep) -> list[Change]:
    if step.installs and step.action != "added":
        return [Change("the operator's installation", None, None, *_NOT_KNOWN_YET)]
    if step.action == "removed" and step.retained:
        return _whole(step, Outcome(Effect.NONE, "none: it leaves the stack, and is kept"))
    if step.action == "added" or ("import" in step.operations and step.kind in _HOLDERS):
        return _whole(step, NOTHING)
    outcome = step.effects.outcome(FieldChange(step))
    if step.action != "changed":
        return _whole(step, _LOSSES.get(step.kind, outcome))
    if step.kind == "ConfigMapPatch":
        old, new = (
            {key: Value("", text) for key, text in (dig(side, "data") or {}).items()} for side in (step.old, step.new)
        )
        return [
            Change(change.setting, change.old and "(a file)", change.new and "(a file)", *outcome)
            for change in _changes(old, new, lambda *_: outcome)
        ]
    return _spec_changes(step)


def _items(step: PreviewStep) -> list[Item]:
    if step.kind == "ConfigMap" and not step.installs:  # its patch tells the story
        return []
    if step.purpose in ("published", "guard"):  # it repeats what the other objects say
        return []
    if step.title == "Controller" or step.purpose == "team":
        return list(_slurm_conf(step))
    if step.title == "NodeSet":
        return [Item(step.cluster, step.title, step.member, str(step.action), _node_set(step))]
    name = settings.shown("name", dig(step.manifest, "metadata", "name")) or step.purpose
    return [Item(step.cluster, step.title.removesuffix("Patch"), name, str(step.action), _other(step))]


def _joined(first: Item, second: Item) -> Item:
    """Two objects of one controller, or the old and the new object of one NodeSet."""
    by_action = {item.action: item for item in (first, second)}
    if first.kind == "NodeSet" and by_action.keys() == {"added", "removed"}:
        # `up` empties the old object before Pulumi deletes it.
        count = by_action["removed"].worst.workers
        outcome = Workers(count, are_drained=True).go("replaced", count)
        return replace(first, action="replaced", changes=[Change("", None, None, *max(outcome, RECONFIGURE))])
    return replace(first, changes=list(dict.fromkeys(first.changes + second.changes)))


def items(steps: list[PreviewStep]) -> list[Item]:
    found: dict[object, Item] = {}
    for item in (item for step in steps if step.action for item in _items(step) if item.changes):
        key = (item.cluster, item.kind, item.name) if item.kind in ("Controller", "NodeSet") else len(found)
        found[key] = _joined(found[key], item) if key in found else item
    return list(found.values())
