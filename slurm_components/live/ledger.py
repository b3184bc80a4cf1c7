"""Keeps the ledger, in an annotation that Pulumi does not manage and so never shows in a preview.

It is on a ConfigMap, since an annotation on Slinky's Controller restarts slurmctld.
"""

import json
from contextlib import suppress

from slurm_components.checks.facts import Ledger
from slurm_components.checks.shapes import Json, dig
from slurm_components.live.kube import Kube
from slurm_components.model.site import Site

_ANNOTATION = "slurm-components/ledger"


def decode(config_map: Json | None) -> Ledger:
    with suppress(ValueError, KeyError, TypeError):
        data = json.loads(dig(config_map, "metadata", "annotations", _ANNOTATION))
        sets = {key: frozenset(data[key].split()) for key in ("lines", "node_sets")}
        return Ledger(data["stack"], data["cluster"], data["controller"], **sets)
    return Ledger()


def write(kube: Kube, site: Site, ledger: Ledger) -> None:
    data = {
        "stack": ledger.stack,
        "cluster": site.name,
        "controller": site.names.controller,
        "lines": " ".join(sorted(ledger.lines)),
        "node_sets": " ".join(sorted(ledger.node_sets)),
    }
    kube.patch("ConfigMap", site.names.ledger, {"metadata": {"annotations": {_ANNOTATION: json.dumps(data)}}})
