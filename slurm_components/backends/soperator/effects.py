"""What Soperator does about a change to each field of its objects."""

from slurm_components.backends.shared import effects
from slurm_components.backends.shared.effects import (
    ACCOUNTING_RESTART,
    CONTROLLER_RESTART,
    EVERY_JOB,
    NOTHING,
    RECONFIGURE,
    Effect,
    Effects,
    FieldChange,
    Outcome,
    Workers,
)
from slurm_components.backends.soperator import reading
from slurm_components.backends.soperator.conventions import KINDS
from slurm_components.kube.manifests import dig

_OF_CLUSTER: dict[tuple[str, ...], Outcome] = {
    ("maintenance", "cgroupVersion", "volumeSources.jail"): EVERY_JOB,
    ("populateJail.", "sConfigController.", "slurmNodes.rest.", "k8sNodeFilters.rest"): NOTHING,
    ("customCgroupConfig", "slurmNodes.controller.openMetrics"): RECONFIGURE,
    ("slurmNodes.login.", "k8sNodeFilters.login", "volumeSources.mount-", "volumeSources.s"): Outcome(
        Effect.RESTART, "login pods restart, and their sessions end"
    ),
    ("slurmNodes.accounting.", "k8sNodeFilters.accounting"): ACCOUNTING_RESTART,
    ("slurmNodes", "k8sNodeFilters", "volumeSources", "slurmConfig", "plugStackConfig", "secrets"): CONTROLLER_RESTART,
}
_OF_NODE_SET: dict[tuple[str, ...], Outcome] = {("nodeConfig",): RECONFIGURE, ("maxUnavailable",): NOTHING}
_BY_PURPOSE = dict.fromkeys(("jail", "spool", "ledger", "sconfigcontroller"), NOTHING) | {"sssd": effects.SSSD_RESTART}
_SETTING_NAMES = (
    (r"slurmd\.image\.tag", "image"),
    (r"slurmd\.resources\.cpu", "cpus"),
    (r"slurmd\.resources\.(memory|.*/.*)", r"\1"),
    (r"slurmd\.volumes\.jailSubMounts\.(.*)", r"mounts.\1"),
    (r"nodeSelector\.(.*)", r"node_selector.\1"),
    (r"nodeConfig\.(?:static\.)?(.*)", r"\1"),
)


def _of_cluster(change: FieldChange) -> Outcome:
    outcome = effects.by_prefix(change, _OF_CLUSTER)
    old, new = (
        [reading.claim(side, v) for v in ("controller-spool", "jail")] for side in (change.of.old, change.of.new)
    )
    return EVERY_JOB if outcome == CONTROLLER_RESTART and (new[0] is None or new != old) else outcome


def _of_node_set(change: FieldChange) -> Outcome:
    workers = Workers(effects.replicas(change.of), are_drained=False)
    if not change.field:
        return workers.removed()
    if change.field == "replicas":
        return max(workers.scaled(change), RECONFIGURE)
    return workers.replaced(change) if change.field in reading.POD_FIELDS else effects.by_prefix(change, _OF_NODE_SET)


def _outcome(change: FieldChange) -> Outcome:
    if change.of.purpose == "controller":
        return _of_cluster(change)
    return _of_node_set(change) if change.of.purpose == "" else effects.by_purpose(change, _BY_PURPOSE)


EFFECTS = Effects(
    owns=lambda manifest: manifest.get("apiVersion") in KINDS.values(),
    title=lambda change: "Controller" if change.purpose == "controller" else change.kind,
    conf=reading.conf,
    conf_fields=("customSlurmConfig", "partitionConfiguration"),
    settings=lambda manifest: dig(manifest, "spec") or {},
    setting_names=_SETTING_NAMES,
    outcome=_outcome,
    unordered=("slurmNodes", "k8sNodeFilters", "volumeSources"),
)
