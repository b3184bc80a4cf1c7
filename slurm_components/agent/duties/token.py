"""Renews the REST token, where no operator does."""

from __future__ import annotations

from ..actions import Patch, Plan, Step
from ..observation import Observation
from ..protocol import PREFIX, WORKING, Note

_ISSUED = f"{PREFIX}/issued"
"""On the Secret: for whom, for how many seconds, and when."""


def plan(seen: Observation) -> Plan:
    token = seen.declared.token
    if not token or not (secret := seen.api.get("Secret", token["secret"])):
        return Plan()
    terms, _, issued = secret["metadata"].get("annotations", {}).get(_ISSUED, "").rpartition(" ")
    wanted = f"{token['user']} {token['seconds']}"
    if terms == wanted and secret.get("data") and seen.now < int(issued) + token["seconds"] / 3:
        return Plan()
    changes = {
        "metadata": {"annotations": {_ISSUED: f"{wanted} {seen.now:.0f}"}},
        "stringData": {"SLURM_JWT": seen.slurm.new_token(token["user"], token["seconds"])},
    }
    return Plan([Step([Patch("Secret", token["secret"], changes)])], [Note(WORKING, "the REST token", "it is due")])
