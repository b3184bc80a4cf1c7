"""Keeps the ledger, in an annotation that Pulumi does not manage and so never shows in a preview.

It is on a ConfigMap, since an annotation on an operator's object may restart slurmctld.
"""

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.rules.snapshot import Ledger

if TYPE_CHECKING:
    from slurm_components.kube.client import Kube

_ANNOTATION = "slurm-components/ledger"


def decode(config_map: Json | None) -> Ledger:
    if (text := dig(config_map, "metadata", "annotations", _ANNOTATION)) is None:
        return Ledger()
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        data = json.loads(text)
        lines, node_sets = (frozenset(data[key].split()) for key in ("lines", "node_sets"))
        return Ledger(data["stack"], data["cluster"], data["controller"], data.get("operator", ""), lines, node_sets)
    return Ledger(is_damaged=True)


def encode(site: Site, ledger: Ledger) -> dict[str, str]:
    """As annotations."""
    data = {
        "stack": ledger.stack,
        "cluster": site.name,
        "controller": site.names.controller,
        "operator": site.cluster.operator,
        "lines": " ".join(sorted(ledger.lines)),
        "node_sets": " ".join(sorted(ledger.node_sets)),
    }
    return {_ANNOTATION: json.dumps(data)}


def write(kube: "Kube", site: Site, ledger: Ledger) -> None:
    kube.patch("ConfigMap", site.names.ledger, {"metadata": {"annotations": encode(site, ledger)}})
