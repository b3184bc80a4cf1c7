"""The installation of an operator itself."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from slurm_components.model.base import Model
from slurm_components.model.inputs import Input
from slurm_components.model.operators import version_of
from slurm_components.model.overrides import untyped
from slurm_components.model.plain_data import Json
from slurm_components.model.values import DnsLabel, OneLine, Switch

ChartValues = Annotated[Json, BeforeValidator(untyped)]


class CertManager(Model):
    """cert-manager, which issues the certificate of the operator's webhook."""

    version: OneLine = "v1.19.1"
    """The chart's version."""
    chart: OneLine = "oci://quay.io/jetstack/charts/cert-manager"
    """The chart's address, or a local folder."""
    namespace: DnsLabel = "cert-manager"
    """Where it goes."""
    values: ChartValues = {}
    """Further values for its chart."""


class Kruise(Model):
    """OpenKruise, whose StatefulSets Soperator is built on."""

    version: OneLine = "1.8.0"
    """The chart's version."""
    chart: OneLine | None = None
    """The chart's OCI address, or a local folder. Left out: upstream's repository."""
    values: ChartValues = {}
    """Further values for its chart."""


class Installation(Model):
    version: str
    namespace: Input[DnsLabel]
    charts: OneLine
    create_namespace: bool = True
    """Create the operator's namespace."""
    registry: Input[OneLine] | None = None
    """A mirror that holds the operator's images under their bare names."""
    cert_manager: Switch[CertManager] = None
    """`true` installs cert-manager first. Left out: it is there already."""
    values: ChartValues = {}
    """Further values for the operator's chart."""
    wait: bool = True
    """Wait until the operator and its webhook run."""


class SlinkyOperatorArgs(Installation):
    """Slinky's CRDs and operator, from upstream's charts. One serves every cluster."""

    version: Annotated[str, AfterValidator(lambda value: version_of("slinky", value))]
    """The version of both charts. In a stack file it defaults to `cluster.operator_version`."""
    namespace: Input[DnsLabel] = "slinky"
    """Where the operator goes."""
    charts: OneLine = "oci://ghcr.io/slinkyproject/charts"
    """The OCI address or local folder that holds `slurm-operator-crds` and `slurm-operator`."""


class SoperatorArgs(Installation):
    """Soperator's CRDs and operator, and OpenKruise, from upstream's charts. One serves every cluster."""

    version: Annotated[str, AfterValidator(lambda value: version_of("soperator", value))]
    """The version of both charts. In a stack file it defaults to `cluster.operator_version`."""
    namespace: Input[DnsLabel] = "soperator-system"
    """Where the operator goes."""
    charts: OneLine = "oci://cr.eu-north1.nebius.cloud/soperator"
    """The OCI address or local folder that holds `helm-soperator-crds` and `helm-soperator`."""
    kruise: Switch[Kruise] = Kruise.model_construct()
    """`false` if OpenKruise is there already."""


INSTALLATIONS: dict[str, type[Installation]] = {
    "slinky": SlinkyOperatorArgs,
    "soperator": SoperatorArgs,
}
