"""Which image each container runs."""

from typing import Annotated, Literal

from slurm_components.model.base import Model
from slurm_components.model.inputs import Input, derive
from slurm_components.model.values import CommaList, Image, ObjectName, Word, matching
from slurm_components.model.versions import SLURM_RELEASES, series

_LIBRARY = "docker.io/library"
# A change here would restart users' pods when they upgrade the library.
LIBRARY_TAGS = {"alpine": "3.22", "mariadb": "11.8"}

Digest = Annotated[str, matching(r"sha256:[0-9a-f]{64}", "sha256: and 64 hexadecimal digits")]


class Images(Model):
    """Where every image of the cluster comes from."""

    registry: (
        Input[Annotated[str, matching(r"\w[\w.:-]*(/[\w.-]+)*/?", "such as registry.example.com/slurm")]] | None
    ) = None
    """A mirror that holds each image under its bare name, as in `<registry>/slurmd` and `<registry>/alpine`."""
    system: Word | None = None
    """The tag's second half, such as `rockylinux9`. Left out: upstream's Ubuntu for the Slurm release."""
    helper: Input[Image] | None = None
    """The image of the small containers beside each daemon. Left out: Alpine, from the same registry."""
    digests: dict[Image, Digest] = {}
    """Pins, keyed by bare name and tag, as in `slurmd:26.05-ubuntu26.04`, so none outlives its version."""
    pull_secrets: CommaList[Input[ObjectName]] = []
    """Secrets with the registry's credentials."""
    pull_policy: Literal["Always", "IfNotPresent", "Never"] = "IfNotPresent"
    """When a machine pulls."""

    def tag(self, slurm_version: str) -> str:
        """Such as `26.05-ubuntu26.04`."""
        system = self.system or SLURM_RELEASES.get(series(slurm_version), SLURM_RELEASES["26.05"])
        return f"{slurm_version}-{system}"

    def reference(self, tagged: str, upstream: str) -> "Input[str]":
        """The whole name of an image such as `slurmd:26.05-ubuntu26.04`, whose own registry is `upstream`."""
        name = tagged.partition(":")[0]
        if name == "alpine" and self.helper is not None:
            return self.helper
        pin = f"@{self.digests[tagged]}" if tagged in self.digests else ""
        source = self.registry or (_LIBRARY if name in LIBRARY_TAGS else upstream)
        return derive(lambda registry: f"{registry.rstrip('/')}/{tagged}{pin}", source)
