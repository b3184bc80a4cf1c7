"""What a change to each field of this back end's objects does."""

from slurm_components.agent import protocol
from slurm_components.backends.plain import reading
from slurm_components.backends.shared import effects
from slurm_components.backends.shared.effects import (
    CONTROLLER_RESTART,
    EVERY_JOB,
    LOGIN_RESTART,
    NOTHING,
    Effects,
    FieldChange,
    ObjectChange,
    Outcome,
    Workers,
)
from slurm_components.backends.slinky_images.effects import SETTING_NAMES
from slurm_components.backends.slinky_images.workers import JOINING
from slurm_components.kube.manifests import compact, dig
from slurm_components.model.plain_data import Json

OF_WORKERS_HELPERS = dict.fromkeys(("scripts", "roll", "worker-service", "ssh-config"), NOTHING)
"""By purpose. They come with plain workers on any back end."""

_BY_PURPOSE = {
    **OF_WORKERS_HELPERS,
    **dict.fromkeys(("slurmctld-service", "accounting-service", "rest-api-service", "login-service"), NOTHING),
    **dict.fromkeys(("service-monitor", "database", "standby"), NOTHING),
    "sssd": effects.SSSD_RESTART,
}
_TITLES = {"slurmctld": "Controller", "slurmd": "NodeSet", "login": "LoginSet"}
_WITHOUT_EFFECT: dict[tuple[str, ...], Outcome] = {
    ("replicas", "strategy", "updateStrategy", "maxUnavailable", "minReadySeconds"): NOTHING,
    ("volumeClaimTemplates", "selector"): NOTHING,  # rules refuse these
}


def _title(change: ObjectChange) -> str:
    is_titled = change.purpose in ("", "controller", "slurmctld")
    return _TITLES[reading.label(change.manifest, "app.kubernetes.io/name")] if is_titled else change.kind


def _settings(manifest: Json | None) -> Json:
    """A workload's daemon is taken out of the list of containers, and a worker's node settings out of its arguments."""
    spec: Json = dig(manifest, "spec") or {}
    containers = dig(spec, "template", "spec", "containers")
    if not isinstance(containers, list) or not isinstance(containers[0], dict):
        return spec
    main, pod = dict(containers[0]), compact({**spec["template"]["spec"], "containers": containers[1:]})
    own = {"maxUnavailable": dig(manifest, "metadata", "annotations", protocol.MAX_UNAVAILABLE)}
    for word in main["args"] if isinstance(main.get("args"), list) else ():
        if str(word).endswith(f"{JOINING}'"):
            own["extraConf"] = word.strip("'").removesuffix(JOINING).strip()
            main["args"] = [other for other in main["args"] if other != word]
    return compact({**spec, **own, main["name"]: main, "template": {**spec["template"], "spec": pod}})


def _of_controller(change: FieldChange) -> Outcome:
    if change.field not in ("template", "slurmctld"):
        return effects.by_prefix(change, _WITHOUT_EFFECT)
    claim = reading.state_claim(change.of.new)
    return EVERY_JOB if claim is None or claim != reading.state_claim(change.of.old) else CONTROLLER_RESTART


def _of_node_set(change: FieldChange) -> Outcome:
    is_daemon_set = change.of.kind == "DaemonSet"
    # Pulumi keeps the status of the last refresh only.
    counted = int(dig(change.of.live, "status", "currentNumberScheduled") or 0) or None
    workers = Workers(
        count=counted if is_daemon_set else effects.replicas(change.of),
        are_drained=True,
        are_on_every_machine=is_daemon_set,
        wait_for_deletion=not dig(change.of.new, "metadata", "annotations", protocol.MAX_UNAVAILABLE),
    )
    if not change.field:
        return workers.removed()
    if change.field == "replicas":
        return workers.scaled(change)
    if change.field in ("template", "slurmd", "extraConf"):
        return workers.replaced(change)
    return effects.by_prefix(change, _WITHOUT_EFFECT)


def _outcome(change: FieldChange) -> Outcome:
    title = _title(change.of)
    if title == "Controller":
        return _of_controller(change)
    if title == "NodeSet":
        return _of_node_set(change)
    if title == "LoginSet":
        return (
            LOGIN_RESTART if change.field in ("", "template", "login") else effects.by_prefix(change, _WITHOUT_EFFECT)
        )
    return effects.by_purpose(change, _BY_PURPOSE)


EFFECTS = Effects(
    owns=reading.is_plain,
    title=_title,
    conf=reading.conf,
    conf_fields=(),
    settings=_settings,
    setting_names=SETTING_NAMES,
    outcome=_outcome,
)
