"""Answers "is this ours?". Every earlier format of that answer is read here.

An object bears its mark itself, so that the mark outlives a `destroy` and a killed `up` with it. The stack's lines of
slurm.conf and its NodeSets are listed in an annotation that Pulumi does not manage, and so never shows in a preview.
That is on a ConfigMap, since an annotation on an operator's object may restart slurmctld.
"""

import json
from contextlib import suppress

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared.objects import Object
from slurm_components.kube import field_managers
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.rules.snapshot import Ledger

_FORMAT = 3
_LEDGER, _MARK = f"{PREFIX}/ledger", f"{PREFIX}/stack"
_FIELDS = ("stack", "cluster", "controller", "operator", "lines", "node_sets")


def mark(stack_name: str, cluster: str) -> dict[str, str]:
    """The annotations of each object of this cluster."""
    return {_MARK: f"{stack_name}/{cluster}"}


def is_ours(live: Json, planned: Object, own_mark: dict[str, str], ledger: Ledger, stack_name: str) -> bool:
    """Without asking Pulumi's state."""
    if (found := dig(live, "metadata", "annotations", _MARK)) is not None:
        return bool(found == own_mark[_MARK])
    # Before format 3 nothing had a mark. What a `destroy` has kept is in no state, and an operator may make a claim.
    is_kept = planned.import_if_present or planned.retain
    return is_kept and (field_managers.is_pulumis(live) or ledger.stack == stack_name)


def decode(config_map: Json | None) -> Ledger:
    if (text := dig(config_map, "metadata", "annotations", _LEDGER)) is None:
        return Ledger()
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        data = json.loads(text)
        lines, node_sets = (frozenset(data[key].split()) for key in ("lines", "node_sets"))
        unknown = {key: value for key, value in data.items() if key not in _FIELDS}
        known = (data["stack"], data["cluster"], data["controller"], data.get("operator", ""), lines, node_sets)
        return Ledger(*known, unknown_fields=unknown)
    return Ledger(is_damaged=True)


def encode(stack: Stack, ledger: Ledger) -> dict[str, str]:
    """As annotations."""
    data = {
        "format": _FORMAT,
        **ledger.unknown_fields,
        "stack": ledger.stack,
        "cluster": stack.name,
        "controller": stack.names.controller,
        "operator": stack.cluster.operator,
        "lines": " ".join(sorted(ledger.lines)),
        "node_sets": " ".join(sorted(ledger.node_sets)),
    }
    return {_LEDGER: json.dumps(data)}
