"""Tells upstream's worker images, which follow the cluster's version, from a site's own, which never change."""

import re
from collections.abc import Iterable

from slurm_components.backends.shared import pods
from slurm_components.backends.slinky_images.conventions import REGISTRY
from slurm_components.model.stack import Stack
from slurm_components.model.versions import SLURM_RELEASES

_STOCK = re.compile(r"(?P<registry>.+)/(?P<name>slurmd(-pyxis)?):\d\d\.\d\d(\.\d+)?-(?P<system>[\w.]+)(@.*)?")


def is_stock(image: str, clusters_images: Iterable[str]) -> bool:
    """Whether it differs only in its Slurm version from upstream's default, or from what the cluster has used."""
    used = list(filter(None, map(_STOCK.fullmatch, clusters_images)))
    match = _STOCK.fullmatch(image)
    return (
        match is not None
        and match["registry"] in (REGISTRY, *(each["registry"] for each in used))
        and match["system"] in (*SLURM_RELEASES.values(), *(each["system"] for each in used))
    )


def current(stack: Stack, like: str = "") -> str:
    """The cluster's worker image. It has pyxis if the cluster or `like` has."""
    has_pyxis = stack.cluster.pyxis or "/slurmd-pyxis:" in like
    return str(pods.image(stack, "slurmd-pyxis" if has_pyxis else "slurmd")["image"])
