"""What each operator does about a change to each of its fields."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from slurm_components.checks import shapes
from slurm_components.checks.shapes import Json, dig
from slurm_components.conf import parsing
from slurm_components.report import settings
from slurm_components.report.effects import Change, Effect, Item, Outcome
from slurm_components.report.preview import Step
from slurm_components.report.settings import Setting

_NOTHING = Outcome(Effect.NONE, "none")
_RECONFIGURE = Outcome(Effect.RECONFIGURE, "reconfigure")
_CONTROLLER = Outcome(Effect.RESTART, "controller restart")
_LOGINS = Outcome(Effect.RESTART, "login pods restart, and their sessions end")
_ACCOUNTING = Outcome(Effect.RESTART, "accounting restarts")
_EVERY_JOB = Outcome(Effect.JOBS_AT_RISK, "all jobs at risk")
_UNKNOWN = Outcome(Effect.UNKNOWN, "not known until up")

# By the start of a setting's name. The first that fits holds, and a name that none fits restarts slurmctld.
_OF_CONTROLLER = {
    ("slurmKeyRef", "maintenance", "cgroupVersion", "volumeSources.jail"): _EVERY_JOB,
    ("service.", "populateJail.", "sConfigController.", "slurmNodes.rest.", "k8sNodeFilters.rest"): _NOTHING,
    ("metrics.", "accountingRef", "customCgroupConfig", "slurmNodes.controller.openMetrics"): _RECONFIGURE,
    ("slurmNodes.login.", "k8sNodeFilters.login", "volumeSources.mount-", "volumeSources.s"): _LOGINS,
    ("slurmNodes.accounting.", "k8sNodeFilters.accounting"): _ACCOUNTING,
}
# Other objects, by role.
_OF_ROLE = {
    **dict.fromkeys(("config", "profile-privileged", "profile-unprivileged"), _RECONFIGURE),
    **dict.fromkeys(("accounting", "database", "mariadb"), _ACCOUNTING),
    "slurm-key": _EVERY_JOB,
    "jwt-key": _CONTROLLER,
    "sssd": _LOGINS,
    "rest-api": Outcome(Effect.NONE, "none: only slurmrestd restarts"),
}
_CONF_FIELDS = ("extraConf", "customSlurmConfig", "partitionConfiguration")
_ALWAYS_LISTED = ("replicas", "slurmNodes", "k8sNodeFilters", "volumeSources")
_HOLDERS = ("Namespace", "PersistentVolumeClaim", "Secret")
_HEADLINE = ("replicas", "image", "cpus", "memory", "Gres", "Features", "features", "Weight")

Judge = Callable[[str, Setting], Outcome]


def _changes(old: Mapping[str, Setting], new: Mapping[str, Setting], judge: Judge) -> list[Change]:
    found = []
    for name in {**new, **old}:
        before, after = (each[name].value if name in each else None for each in (old, new))
        if before != after:
            setting = new.get(name) or old[name]
            outcome = _UNKNOWN if setting.is_unknown else judge(name, setting)
            found.append(
                Change(settings.shortened(name), settings.shown(name, before), settings.shown(name, after), *outcome)
            )
    return found


def _spec_changes(step: Step, judge: Judge, without: tuple[str, ...] = ()) -> list[Change]:
    old, new = (
        {name: each for name, each in settings.flatten(dig(side, "spec")).items() if each.field not in without}
        for side in (step.old, step.new)
    )
    found = _changes(old, new, judge)
    # A list in another order, say, is no setting of its own, and still makes new pods.
    specs = [spec if isinstance(spec := dig(side, "spec"), dict) else {} for side in (step.old, step.new)]
    for field in {**specs[0], **specs[1]}:
        if field not in without and specs[0].get(field) != specs[1].get(field) and field not in _ALWAYS_LISTED:
            outcome = judge(f"{field}.", Setting(field, None))
            if all(change.effect < outcome.effect for change in found):
                found.append(Change(field, None, None, *outcome))
    # A preview shows an old and a new secret alike.
    masked = [name for name, each in new.items() if settings.SECRET in str(each.value) and old.get(name) == each]
    return found + [Change(name, settings.SECRET, settings.SECRET, *_UNKNOWN) for name in masked]


def _whole(step: Step, outcome: Outcome) -> list[Change]:
    """For an object that comes or goes. One that is replaced has usually moved."""
    for key in ("namespace", "name"):
        old, new = (dig(side, "metadata", key) for side in (step.old, step.new))
        if old and new and old != new:
            return [Change(key, settings.shown(key, old), settings.shown(key, new), *outcome)]
    return [Change("", None, None, *outcome)]


def _workers(count: int, what: str, is_drained: bool) -> Outcome:
    workers = f"{count} worker{'s' * (count != 1)}"
    if not count:
        return _NOTHING
    if is_drained:
        return Outcome(Effect.REPLACE, f"{workers} drained and {what}", count)
    return Outcome(Effect.JOBS_AT_RISK, f"jobs at risk: {workers} {what} without draining", count)


def _node_set(step: Step) -> list[Change]:
    is_slinky = "slinky" in str(dig(step.new or step.old, "apiVersion"))
    counts = (dig(step.live, "spec", "replicas"), dig(step.old, "spec", "replicas"))
    running = int(next((count for count in counts if isinstance(count, int | float)), 0))
    if is_daemon_set := dig(step.old, "spec", "scalingMode") == "DaemonSet":
        # Pulumi keeps the status of the last refresh only.
        running = int(dig(step.live, "status", "replicas") or 0) or -1

    def rolled(what: str, is_drained: bool) -> Outcome:
        outcome = _workers(abs(running), what, is_drained)
        return outcome._replace(detail=outcome.detail.replace("1 worker", "all workers")) if running < 0 else outcome

    def judge(name: str, setting: Setting) -> Outcome:
        if name == "replicas":
            fewer = max(0, running - int(dig(step.new, "spec", "replicas") or 0))
            return _workers(fewer, "removed", is_slinky) if fewer or is_slinky else _RECONFIGURE
        if setting.field not in shapes.WORKER_FIELDS:
            return _RECONFIGURE if setting.field in ("nodeConfig", "partition") else _NOTHING
        # A DaemonSet loses the pods of machines that no longer match, whatever its strategy.
        moves = name == "scalingMode" or (
            is_daemon_set and name.startswith(("node_selector", "affinity", "tolerations"))
        )
        if dig(step.new, "spec", "updateStrategy", "type") == "OnDelete" and not moves:
            return Outcome(Effect.NONE, "none until you delete each pod")
        return rolled("replaced", is_slinky)

    if step.action == "added":
        found = _spec_changes(step, lambda *_: _RECONFIGURE)
        return [c for c in found if c.setting in _HEADLINE or c.effect == Effect.UNKNOWN or "nvidia.com/" in c.setting]
    if step.action != "changed":
        return _whole(step, rolled("removed", is_drained=False) if running else _RECONFIGURE)
    return _spec_changes(step, judge)


def configuration(controller: Json | None) -> tuple[dict[str, Setting], dict[str, dict[str, Setting]]]:
    """A controller's lines of slurm.conf: its settings, and those of each partition."""
    text = shapes.conf(controller)
    lines = (line.pairs for line in parsing.lines(text))
    sets = {pairs[1][1] for pairs in lines if [key for key, _ in pairs] == ["NodeSet", "Feature"]}
    parsed = parsing.parse(text, sets)

    def flat(fields: Json) -> dict[str, Setting]:
        extra = fields.get("extra", {})
        plain: dict[str, Any] = {key: value for key, value in fields.items() if key != "extra"} | extra
        return {k: Setting("", ", ".join(v) if isinstance(v, list) else v) for k, v in plain.items()}

    general = {key: Setting("", value) for key, (value, _) in parsed.settings.items()}
    general |= {line.text: Setting("", "written") for line in parsed.others}
    return general, {name: flat(fields) for name, (fields, _) in parsed.partitions.items()}


def _controller(step: Step) -> Iterator[Item]:
    def judge(name: str, _: Setting) -> Outcome:
        outcome = next((outcome for starts, outcome in _OF_CONTROLLER.items() if name.startswith(starts)), _CONTROLLER)
        forgets = shapes.claims(step.new)["state"] is None or shapes.claims(step.new) != shapes.claims(step.old)
        return _EVERY_JOB if outcome == _CONTROLLER and forgets else outcome

    (old, old_partitions), (new, new_partitions) = configuration(step.old), configuration(step.new)
    reload = _NOTHING if step.action == "added" else _RECONFIGURE
    for name in {**new_partitions, **old_partitions}:
        if name not in new_partitions:
            yield Item(
                step.cluster,
                "Partition",
                name,
                "removed",
                _whole(step, Outcome(Effect.JOBS_AT_RISK, "jobs at risk: those queued in it fail")),
            )
        elif changes := _changes(old_partitions.get(name, {}), new_partitions[name], lambda *_: reload):
            yield Item(step.cluster, "Partition", name, "changed" if name in old_partitions else "added", changes)
    if step.action == "changed":
        changes = _changes(old, new, lambda *_: _RECONFIGURE) + _spec_changes(step, judge, _CONF_FIELDS)
    else:
        changes = _whole(step, _NOTHING if step.action == "added" else _EVERY_JOB)
    yield Item(step.cluster, "Controller", step.cluster, str(step.action), changes)


def _other(step: Step) -> list[Change]:
    outcome = _LOGINS if step.kind == "LoginSet" else _OF_ROLE.get(step.role.partition("/")[0], _NOTHING)
    if step.installs and step.action != "added":
        return [Change("the operator's installation", None, None, *_UNKNOWN)]
    if step.action == "removed" and step.retained:
        return _whole(step, Outcome(Effect.NONE, "none: it leaves the stack, and is kept"))
    if step.action == "added" or ("import" in step.operations and step.kind in _HOLDERS):
        return _whole(step, _NOTHING)
    if step.action != "changed":
        return _whole(step, _EVERY_JOB if step.kind in _HOLDERS[:2] else outcome)
    if step.kind == "ConfigMapPatch":
        old, new = (
            {key: Setting("", text) for key, text in (dig(side, "data") or {}).items()} for side in (step.old, step.new)
        )
        return [
            Change(change.setting, change.old and "(a file)", change.new and "(a file)", *outcome)
            for change in _changes(old, new, lambda *_: outcome)
        ]
    return _spec_changes(step, lambda name, _: _NOTHING if name.startswith(("replicas", "service.")) else outcome)


def items(step: Step) -> Iterator[Item]:
    if step.role == "controller":
        found = list(_controller(step))
    elif step.kind == "NodeSet" and not step.role.startswith("extra/"):
        found = [Item(step.cluster, step.kind, step.role, str(step.action), _node_set(step))]
    elif step.kind == "ConfigMap" and not step.installs:  # its patch tells the story
        found = []
    else:
        name = settings.shown("name", dig(step.new or step.old, "metadata", "name")) or step.role
        found = [Item(step.cluster, step.kind.removesuffix("Patch"), name, str(step.action), _other(step))]
    return (item for item in found if item.changes)
