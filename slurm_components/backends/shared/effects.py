"""The scale on which a change disturbs a cluster, and the terms in which a back end says what a change does."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json


class Effect(IntEnum):
    NONE = auto()
    POLICY = auto()
    """Limits, priorities, reservations or access change. No daemon notices."""
    RECONFIGURE = auto()
    """Slurm rereads its files. No pod restarts."""
    RESTART = auto()
    """slurmctld, slurmdbd or the login pods restart. Batch jobs go on."""
    REPLACE = auto()
    """Workers are drained, then replaced or removed."""
    JOBS_AT_RISK = auto()
    UNKNOWN = auto()

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")


class Outcome(NamedTuple):
    effect: Effect
    detail: str
    workers: int = 0
    """How many running workers go."""


NOTHING = Outcome(Effect.NONE, "none")
RECONFIGURE = Outcome(Effect.RECONFIGURE, "reconfigure")
CONTROLLER_RESTART = Outcome(Effect.RESTART, "controller restart")
LOGIN_RESTART = Outcome(Effect.RESTART, "login pods are replaced")
ACCOUNTING_RESTART = Outcome(Effect.RESTART, "accounting restarts")
REST_RESTART = Outcome(Effect.NONE, "none: only slurmrestd restarts")
SSSD_RESTART = Outcome(Effect.NONE, "none: only sssd restarts")
POLICY = Outcome(Effect.POLICY, "what jobs and users may do changes")
EVERY_JOB = Outcome(Effect.JOBS_AT_RISK, "all jobs at risk")
UNDECLARED = Outcome(Effect.UNKNOWN, "the back end does not say")


@dataclass
class ObjectChange:
    """What a preview does to one Kubernetes object."""

    purpose: str
    """The object's role in its cluster or member. Empty for a member's main object."""
    kind: str
    old: Json | None = None
    new: Json | None = None
    live: Json | None = None
    """As the last `up` or refresh saw it."""

    @property
    def manifest(self) -> Json:
        return self.new or self.old or {}


class FieldChange(NamedTuple):
    of: ObjectChange
    setting: str = ""
    """Its name in the report. Empty if the whole object goes."""
    field: str = ""
    """The top-level key that the setting is under."""


@dataclass(frozen=True)
class Effects:
    owns: Callable[[Json], bool]
    """Whether only this back end writes such an object."""
    title: Callable[[ObjectChange], str]
    """`Controller`, `NodeSet` or `LoginSet` for an object that is one, and else its kind."""
    conf: Callable[[Json | None], str]
    """The lines of slurm.conf in a controller's object."""
    conf_fields: Collection[str]
    """The fields of that object that hold them."""
    settings: Callable[[Json | None], Json]
    """An object, as the report compares it."""
    setting_names: Sequence[tuple[str, str]]
    """Patterns that turn a path in those settings into the name that a stack uses."""
    outcome: Callable[[FieldChange], Outcome]
    """`UNDECLARED` unless the back end knows better."""
    unordered: Collection[str] = ()
    """Fields whose settings tell all, since the order of their items does not count."""


_BY_PURPOSE = {
    **dict.fromkeys(("config", "profile-privileged", "profile-unprivileged"), RECONFIGURE),
    **dict.fromkeys(("accounting", "database", "mariadb"), ACCOUNTING_RESTART),
    "slurm-key": Outcome(Effect.RESTART, "the daemons change over to the new key, and slurmdbd restarts"),
    "jwt-key": Outcome(Effect.RESTART, "every REST token stops working, and slurmdbd restarts"),
    "users": POLICY,
    **dict.fromkeys(("keyring", "known-users", "mount", "ssh-host-key"), NOTHING),
    "sssd": LOGIN_RESTART,
    "rest-api": REST_RESTART,
    # The pods that use these show their own change.
    **dict.fromkeys(("start-hooks", "sssd-ca", "sssd-local", "priority-class", "mariadb-password"), NOTHING),
    **dict.fromkeys(("namespace", "state", "rest-api-budget", "rest-token"), NOTHING),
    **dict.fromkeys(("alerts", "backup", "restore", "reservations"), NOTHING),
    **dict.fromkeys(("autoscale", "network-policy", "declared", "declared-records"), POLICY),
    "extra": Outcome(Effect.UNKNOWN, "not known: the library does not look into extra_objects"),
    **dict.fromkeys(("topology", "secret-file"), RECONFIGURE),
    **dict.fromkeys(("members", "published", "team"), NOTHING),
    **dict.fromkeys(("records", "limits", "records-scripts", "once", "once-script"), NOTHING),
    **dict.fromkeys(("agent", "agent-status", "guard", "hooks"), NOTHING),
}


def by_purpose(change: FieldChange, own: Mapping[str, Outcome]) -> Outcome:
    """For an object that is neither the controller nor a NodeSet. `own` adds a back end's objects."""
    outcome = own.get(change.of.purpose) or _BY_PURPOSE.get(change.of.purpose, UNDECLARED)
    if change.setting in ("type", "service.spec.type") and change.of.purpose in ("", "login-service"):
        return Outcome(Effect.RESTART, "the login address changes, and sessions through it end")
    return NOTHING if change.setting.startswith(("replicas", "service.")) else outcome


def by_prefix(change: FieldChange, table: Mapping[tuple[str, ...], Outcome]) -> Outcome:
    """The first entry that fits the start of the setting's name, or is its field."""
    fitting = (
        outcome for starts, outcome in table.items() if change.setting.startswith(starts) or change.field in starts
    )
    return next(fitting, UNDECLARED)


@dataclass(frozen=True)
class Workers:
    """The running workers of a NodeSet that changes."""

    count: int | None
    """None if they are on every machine, and nobody has counted them."""
    are_drained: bool
    are_on_every_machine: bool = False
    wait_for_deletion: bool = False

    def go(self, what: str, count: int | None) -> Outcome:
        if count == 0:
            return NOTHING
        workers = "all workers" if count is None else f"{count} worker{'s' * (count != 1)}"
        if self.are_drained:
            return Outcome(Effect.REPLACE, f"{workers} drained and {what}", count or 1)
        return Outcome(Effect.JOBS_AT_RISK, f"jobs at risk: {workers} {what} without draining", count or 1)

    def removed(self) -> Outcome:
        return RECONFIGURE if self.count == 0 else self.go("removed", self.count)

    def scaled(self, change: FieldChange) -> Outcome:
        return self.go("removed", max(0, (self.count or 0) - int(dig(change.of.new, "spec", "replicas") or 0)))

    def replaced(self, change: FieldChange) -> Outcome:
        # A DaemonSet loses the pods of machines that no longer match, whatever its strategy.
        moves = self.are_on_every_machine and change.setting.startswith(("node_selector", "affinity", "tolerations"))
        if self.wait_for_deletion and not moves:
            return Outcome(Effect.NONE, "none until you delete each pod")
        return self.go("replaced", self.count)


def replicas(change: ObjectChange) -> int:
    """How many there are before the change."""
    counts = (dig(change.live, "spec", "replicas"), dig(change.old, "spec", "replicas"))
    return int(next((count for count in counts if isinstance(count, int | float)), 0))
