"""What the pods and Services of all daemons have in common."""

from typing import Annotated, ClassVar, Literal

from slurm_components.model.base import Model
from slurm_components.model.inputs import Input
from slurm_components.model.overrides import Affinity, Container, PodSpec, ServiceSpec
from slurm_components.model.values import (
    Count,
    Cpus,
    Host,
    Image,
    LabelKey,
    LabelValue,
    ObjectName,
    Port,
    Size,
    any_case,
)

Labels = dict[LabelKey, Input[LabelValue]]
Annotations = dict[LabelKey, Input[str]]


class Toleration(Model):
    """A taint that the pods accept, as in Kubernetes."""

    key: LabelKey | None = None
    """The taint's key. Left out: every taint."""
    operator: Annotated[Literal["Equal", "Exists"], any_case("Equal", "Exists")] | None = None
    """Left out: `Equal` if there is a value, else `Exists`."""
    value: LabelValue | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """Left out: every effect."""
    toleration_seconds: Count | None = None
    """How long a pod stays after a `NoExecute` taint appears. Left out: for ever."""

    aliases: ClassVar[dict[str, str]] = {"tolerationSeconds": "toleration_seconds"}  # as pasted from a manifest

    def in_kubernetes(self) -> dict[str, object]:
        operator = self.operator or ("Exists" if self.value is None else "Equal")
        fields = {"key": self.key, "operator": operator, "value": self.value, "effect": self.effect}
        return {
            k: v for k, v in {**fields, "tolerationSeconds": self.toleration_seconds}.items() if v not in (None, "")
        }


class Placement(Model):
    """Which machines a pod may run on."""

    node_selector: Input[Labels] = {}
    """Labels that a Kubernetes node must have."""
    tolerations: list[Toleration] = []
    """Taints that the pods accept."""
    affinity: Affinity = {}
    """Kubernetes' `Affinity`."""


class Pod(Placement):
    """A daemon's pod."""

    image: Input[Image] | None = None
    """A whole image reference, used as written. Left out: the cluster's version chooses it."""
    cpus: Cpus | None = None
    """CPUs for each pod, as both request and limit. Left out: a small request only, or 1 for a Soperator worker."""
    memory: Size | None = None
    """Memory for each pod, such as `32Gi`, as both request and limit. Left out: likewise, or 2Gi there."""
    priority_class: Input[ObjectName] | None = None
    """An existing PriorityClass. Left out: the cluster's."""
    labels: Labels = {}
    """Labels for the pods."""
    annotations: Annotations = {}
    """Annotations for the pods."""
    pod: PodSpec = {}
    """Kubernetes' `PodSpec`, merged over what the library writes. Lists are appended to."""
    container: Container = {}
    """Kubernetes' `Container`, merged likewise over the daemon's own container."""
    helpers: Container = {}
    """The same for the small containers beside the daemon, for example to give them resources."""


class Service(Model):
    """How a daemon is reached."""

    type: (
        Annotated[
            Literal["ClusterIP", "NodePort", "LoadBalancer"],
            any_case("ClusterIP", "NodePort", "LoadBalancer"),
        ]
        | None
    ) = None
    """Left out: `ClusterIP`, unless a login set's Service has a load balancer's settings or a `node_port`."""
    port: Port | None = None
    """The Service's port. Left out: the daemon's."""
    node_port: Port | None = None
    """The port on every machine. Left out: Kubernetes picks one."""
    labels: Labels = {}
    """Labels for the Service."""
    annotations: Annotations = {}
    """Annotations for the Service, such as a cloud's load balancer settings."""
    spec: ServiceSpec = {}
    """Kubernetes' `ServiceSpec`, for the rest."""

    short_form = "type"


class Endpoint(Model):
    """A daemon that runs outside Kubernetes."""

    host: Host
    """Its name or address."""
    port: Port | None = None
    """Left out: Slurm's usual port for that daemon."""
