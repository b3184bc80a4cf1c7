"""What Slinky does about a change to each field of its objects."""

from dataclasses import replace

from slurm_components.agent.protocol import MAX_UNAVAILABLE
from slurm_components.backends.plain import effects as plain
from slurm_components.backends.shared import effects
from slurm_components.backends.shared.effects import (
    CONTROLLER_RESTART,
    EVERY_JOB,
    LOGIN_RESTART,
    NOTHING,
    RECONFIGURE,
    Effects,
    FieldChange,
    Outcome,
    Workers,
)
from slurm_components.backends.slinky import reading, sections
from slurm_components.backends.slinky_images.effects import SETTING_NAMES
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json

_OF_CONTROLLER: dict[tuple[str, ...], Outcome] = {
    ("slurmKeyRef",): EVERY_JOB,
    ("service",): NOTHING,
    ("metrics", "accountingRef"): RECONFIGURE,
    ("slurmctld", "reconfigure", "logfile", "template", "inplaceReconfigure", "persistence"): CONTROLLER_RESTART,
    ("clusterName", "external", "jwt", "jwks", "configFileRefs", "prolog", "epilog"): CONTROLLER_RESTART,
}
_POD_FIELDS = ("template", "slurmd", "logfile", "extraConf", "ssh", "ordinalPadding", "oversubscribeNode")
_OF_NODE_SET: dict[tuple[str, ...], Outcome] = {
    ("partition",): RECONFIGURE,
    (
        "updateStrategy",
        "maxUnavailable",
        "minReadySeconds",
        "workloadDisruptionProtection",
        "revisionHistoryLimit",
    ): NOTHING,
    ("pinToNode", "pruneSlurmNodeRecords", "taintKubeNodes", "persistentVolumeClaimRetentionPolicy"): NOTHING,
    ("controllerRef", "volumeClaimTemplates"): NOTHING,  # a rule refuses these
}
_BY_PURPOSE = {
    "": LOGIN_RESTART,
    **dict.fromkeys(("mutation", "mutation-binding", "validation", "validation-binding", "kyverno-policy"), NOTHING),
    **plain.OF_WORKERS_HELPERS,
}


def _of_controller(change: FieldChange) -> Outcome:
    outcome = effects.by_prefix(change, _OF_CONTROLLER)
    claim = reading.state_claim(change.of.new)
    forgets = claim is None or claim != reading.state_claim(change.of.old)
    return EVERY_JOB if outcome == CONTROLLER_RESTART and forgets else outcome


def _of_node_set(change: FieldChange) -> Outcome:
    is_daemon_set = dig(change.of.old, "spec", "scalingMode") == "DaemonSet"
    workers = Workers(
        # Pulumi keeps the status of the last refresh only.
        count=(int(dig(change.of.live, "status", "replicas") or 0) or None)
        if is_daemon_set
        else effects.replicas(change.of),
        are_drained=True,
        are_on_every_machine=is_daemon_set,
        wait_for_deletion=dig(change.of.new, "spec", "updateStrategy", "type") == "OnDelete"
        and not reading.rolls(change.of.new),
    )
    if not change.field:
        return replace(workers, are_drained=False).removed()
    if change.field == "replicas":
        return workers.scaled(change)
    if change.field == "scalingMode":
        return workers.go("replaced", workers.count)
    return workers.replaced(change) if change.field in _POD_FIELDS else effects.by_prefix(change, _OF_NODE_SET)


def _settings(manifest: Json | None) -> Json:
    limit = dig(manifest, "metadata", "annotations", MAX_UNAVAILABLE)
    spec: Json = dig(manifest, "spec") or {}
    return spec | {"maxUnavailable": limit} if limit and isinstance(spec, dict) else spec


def _outcome(change: FieldChange) -> Outcome:
    if change.of.purpose == "controller":
        return _of_controller(change)
    if (change.of.purpose, change.of.kind) == ("", "NodeSet"):
        return _of_node_set(change)
    return effects.by_purpose(change, _BY_PURPOSE)


EFFECTS = Effects(
    owns=lambda manifest: manifest.get("apiVersion") == sections.API_VERSION,
    title=lambda change: change.kind,
    conf=reading.conf,
    conf_fields=("extraConf",),
    settings=_settings,
    setting_names=SETTING_NAMES,
    outcome=_outcome,
)
