"""The installation of the operator itself."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from slurm_components.model.base import Model
from slurm_components.model.inputs import Input
from slurm_components.model.kube import untyped
from slurm_components.model.values import DnsLabel, Line, Switch
from slurm_components.model.versions import OperatorVersion

Values = Annotated[dict[str, Any], BeforeValidator(untyped)]


class CertManager(Model):
    """cert-manager, which issues the certificate of the operator's webhook."""

    version: Line = "v1.19.1"
    """The chart's version."""
    chart: Line = "oci://quay.io/jetstack/charts/cert-manager"
    """The chart's address, or a local folder."""
    namespace: DnsLabel = "cert-manager"
    """Where it goes."""
    values: Values = {}
    """Further values for its chart."""


class SlinkyOperatorArgs(Model):
    """Slinky's CRDs and operator, from upstream's charts. One serves every cluster."""

    version: OperatorVersion
    """The version of both charts. In a stack file it defaults to `cluster.operator_version`."""
    namespace: Input[DnsLabel] = "slinky"
    """Where the operator goes."""
    create_namespace: bool = True
    """Create that namespace."""
    charts: Line = "oci://ghcr.io/slinkyproject/charts"
    """The OCI address or local folder that holds `slurm-operator-crds` and `slurm-operator`."""
    registry: Input[Line] | None = None
    """A mirror that holds the images `slurm-operator` and `slurm-operator-webhook`."""
    cert_manager: Switch[CertManager] = None
    """`true` installs cert-manager first. Left out: it is there already."""
    values: Values = {}
    """Further values for the operator's chart."""
    wait: bool = True
    """Wait until the operator and its webhook run."""
