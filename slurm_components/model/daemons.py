"""slurmctld and slurmrestd."""

from collections.abc import Sequence
from typing import Annotated, Literal, Protocol, Self

from pydantic import model_validator

from slurm_components.model.base import Model, invalid
from slurm_components.model.inputs import Input
from slurm_components.model.pod import Endpoint, Labels, Pod, Service
from slurm_components.model.values import (
    DNS_NAME,
    CommaList,
    CountOrPercent,
    Duration,
    ObjectName,
    Positive,
    Size,
    Switch,
    matching,
)


class ClaimSettings(Protocol):
    """What the settings of every claim that outlives a cluster have."""

    @property
    def size(self) -> str: ...
    @property
    def storage_class(self) -> "Input[str] | None": ...
    @property
    def access_modes(self) -> Sequence[str]: ...
    @property
    def claim(self) -> "Input[str] | None": ...


class State(Model):
    """Where slurmctld keeps its queue. The claim outlives the controller."""

    size: Size = "4Gi"
    """The size of the claim, which can grow later. Its class and access modes are set at creation."""
    storage_class: Input[ObjectName] | None = None
    """Left out: the default class."""
    access_modes: CommaList[Literal["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"]] = ["ReadWriteOnce"]
    """The claim's access modes."""
    claim: Input[ObjectName] | None = None
    """An existing claim to use instead."""
    persistent: bool = True
    """If false, every job is forgotten when the pod is replaced."""

    @model_validator(mode="after")
    def _one_volume(self) -> Self:
        given = [name for name, field in State.model_fields.items() if getattr(self, name) != field.default]
        decisive = next((name for name in ("persistent", "claim") if name in given), None)
        if decisive and (unused := [name for name in given if name != decisive]):
            raise invalid(f"{' and '.join(unused)} cannot go with {decisive}", "Remove one or the other.")
        return self


class Controller(Pod):
    """slurmctld."""

    state: State = State.model_construct()
    """Left out: a 4Gi claim of the default class."""
    standby: bool = False
    """Keep a second pod on another machine, which takes over within seconds. `state` must be ReadWriteMany. Only with
    `operator: none`."""
    service: Service | None = None
    """Left out: reachable inside Kubernetes only. Slinky reads this only at creation."""
    external: Endpoint | None = None
    """Join the workers to a slurmctld outside Kubernetes, which then owns all configuration."""


class Token(Model):
    """A JSON web token for the REST API, which is renewed in the Secret `<cluster>-rest-token`."""

    user: Annotated[str, matching(DNS_NAME, "a user name of lower-case letters, digits, '-' and '.'")]
    """The user that it acts as."""
    lifetime: Duration = "24h"
    """How long each token is valid."""


class RestApi(Pod):
    """slurmrestd. Every cluster has it. The operators drain workers through it."""

    replicas: Input[Positive] = 1
    """How many pods."""
    min_available: CountOrPercent | None = None
    """Keep this many through evictions, with a PodDisruptionBudget."""
    service: Service | None = None
    """Left out: reachable inside Kubernetes only."""
    token: Token | None = None
    """Issue a token, which becomes the secret output `rest_token`."""


class ServiceMonitor(Model):
    """Has the Prometheus operator scrape slurmctld."""

    interval: Duration = "30s"
    """How often."""
    timeout: Duration = "25s"
    """How long one scrape may take."""
    labels: Labels = {}
    """The labels by which your Prometheus selects it."""
    paths: CommaList[Annotated[str, matching(r"/[\w/-]*", "a path such as /metrics/jobs")]] = [
        "/metrics/jobs",
        "/metrics/nodes",
        "/metrics/partitions",
        "/metrics/scheduler",
    ]
    """What to scrape."""


class Alerts(Model):
    """A PrometheusRule for a controller that is down, invalid or drained nodes, a stuck queue and a failed backup."""

    labels: Labels = {}
    """The labels by which your Prometheus selects it."""
    queue_stuck_after: Duration = "1h"
    """How long a partition may have waiting jobs and no running one."""


class Metrics(Model):
    """slurmctld's OpenMetrics endpoints."""

    service_monitor: Switch[ServiceMonitor] = None
    """`true`, or its settings. Needs the Prometheus operator's CRDs."""
    alerts: Switch[Alerts] = None
    """`true`, or its settings. Needs the Prometheus operator's CRDs."""
