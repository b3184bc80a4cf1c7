"""Keeps the ledger, in an annotation that Pulumi does not manage and so never shows in a preview."""

import json
from contextlib import suppress

from slurm_components.checks.facts import Json, Ledger, dig, fingerprint
from slurm_components.conf import parsing
from slurm_components.live.kube import Kube
from slurm_components.model.site import Site

_ANNOTATION = "slurm-components/ledger"


def home(site: Site) -> str:
    """Not the Controller, since an annotation there restarts slurmctld. Every cluster has this ConfigMap."""
    return site.names.of("profile-privileged")


def decode(config_map: Json | None) -> Ledger:
    with suppress(ValueError, KeyError, TypeError):
        data = json.loads(dig(config_map, "metadata", "annotations", _ANNOTATION))
        return Ledger(data["stack"], frozenset(data["lines"].split()), frozenset(data["node_sets"].split()))
    return Ledger()


def fingerprints(text: str) -> frozenset[str]:
    return frozenset(fingerprint(line.text) for line in parsing.lines(text))


def write(kube: Kube, site: Site, ledger: Ledger) -> None:
    data = {
        "stack": ledger.stack,
        "lines": " ".join(sorted(ledger.lines)),
        "node_sets": " ".join(sorted(ledger.node_sets)),
    }
    kube.patch("ConfigMap", home(site), {"metadata": {"annotations": {_ANNOTATION: json.dumps(data)}}})
