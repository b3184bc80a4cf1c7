"""Validates a stack's declarations, keeping what it can so that one run shows every mistake."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from slurm_components.findings import Finding, KeyPath
from slurm_components.model.base import Model, explain
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.installation import INSTALLATIONS, Installation
from slurm_components.model.operators import DEFAULT_OPERATOR, OPERATORS
from slurm_components.model.partition import PartitionArgs
from slurm_components.model.plain_data import Json, merge, replacing_unless_none
from slurm_components.model.reservation import ReservationArgs
from slurm_components.model.stack import SECTIONS, Declared
from slurm_components.model.teams import ExistingClusterArgs
from slurm_components.model.users import GroupArgs, UserArgs
from slurm_components.model.values import switched
from slurm_components.stackfile.declarations import ADDED_TO_CLUSTER, Declaration, Declarations
from slurm_components.stackfile.layers import gather
from slurm_components.stackfile.retired_keys import retired_keys

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class StackFolder:
    """With findings, `declared` is only the part that could be read, and must not be deployed."""

    declared: Declared | None
    installation: Installation | None
    declarations: Declarations

    @property
    def findings(self) -> list[Finding]:
        return self.declarations.findings


def _with_overrides(entry: Declaration) -> Any:
    return merge(entry.value, entry.overrides, replacing_unless_none)


def _without(value: Any, path: KeyPath) -> Any:
    """A copy without what stands at `path`. A list or a short form on the way goes whole."""
    if not path or not isinstance(value, Mapping):
        return None
    copy = dict(value)
    if path[0] not in copy:
        return copy
    copy[path[0]] = _without(copy[path[0]], path[1:])
    if copy[path[0]] is None or copy == value:
        del copy[path[0]]
    return copy


_UNUSED_IDS = count(2**31 - 1, -1)


def _stand_ins(model: type[Model], value: Any) -> Json:
    """For a required value that is missing or wrong, so that the other checks can run."""
    chosen = str(value.get("operator")) if isinstance(value, Mapping) else ""
    operator = OPERATORS.get(chosen, OPERATORS[DEFAULT_OPERATOR])
    newest = operator.newest
    stand_ins: dict[type[Model], Json] = {
        ClusterArgs: {"operator_version": newest.tested} if operator.has_versions else {"slurm_version": newest.slurm},
        PartitionArgs: {"node_sets": ["ALL"]},
        ReservationArgs: {"start": "2000-01-01T00:00Z", "duration": 1},
        UserArgs: {"uid": next(_UNUSED_IDS)},
        GroupArgs: {"gid": next(_UNUSED_IDS)},
        **{each: {"version": OPERATORS[name].newest.tested} for name, each in INSTALLATIONS.items()},
    }
    return stand_ins.get(model, {})


def _validate(model: type[M], value: Any, path: KeyPath, entry: Declaration, declarations: Declarations) -> M:
    """Report the first attempt's errors, then drop whatever fails until the rest is valid."""
    for retired, _ in list(retired_keys(path[0], value)):
        value = _without(value, retired)
    stand_ins: Json = {}
    first = True
    while True:
        try:
            return model.model_validate(
                merge(stand_ins, value, replacing_unless_none), context={"folder": entry.file.parent}
            )
        except ValidationError as failure:
            found = failure.errors()
        for error in found:
            where = tuple(key for key in error["loc"] if key != "[key]")
            if first:
                reworded = explain(error)
                words = reworded.context or {}
                declarations.refuse(
                    reworded.type,
                    declarations.place((*path, *where)) or entry.place(),
                    (*path, *where),
                    words["problem"],
                    words["remedy"],
                )
            value = _without(value, where[:-1] if error["type"] == "missing-key" and where[:-1] else where)
        stand_ins, first = _stand_ins(model, value), False


def _with_additions(cluster: Json, declarations: Declarations) -> Json:
    for path, entry in declarations.entries.items():
        own = cluster.get(str(path[0]))
        if path[0] == "slurm_conf_lines":
            cluster["slurm_conf_lines"] = [*_listed(own or []), *_listed(entry.value)]
        elif path[0] == "slurm_conf" and isinstance(own, Mapping | None):
            if path[1] in (own or {}):
                problem = f"this key is already set at {declarations.entries['cluster',].place(path)}"
                declarations.refuse("duplicate-key", entry.place(), path, problem, "Keep one of the two.")
            cluster["slurm_conf"] = {**(own or {}), path[1]: entry.value}
    return cluster


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _cluster(declarations: Declarations) -> tuple[str, ClusterArgs] | None:
    entry = declarations.entries.get(("cluster",))
    if entry is None:
        if declarations.complete:
            remedy = "Add 'cluster:' with a name and an operator_version, or name the folder that has it."
            declarations.refuse("missing-key", str(declarations.source), (), "no file declares the cluster", remedy)
        return None
    value, name = _with_overrides(entry), "cluster"
    if isinstance(value, Mapping):
        value = _with_additions(dict(value), declarations)
        for key in value.keys() & {"install_operator", *SECTIONS}:
            remedy = "Move it to the top level of the file, beside 'cluster:'."
            declarations.refuse(
                "unknown-key", entry.place((key,)), ("cluster", key), "this is a section of its own", remedy
            )
            del value[key]
        if isinstance(given := value.pop("name", None), str):
            name = str(given)
        else:
            remedy = "Add one, such as 'name: hpc'."
            declarations.refuse("missing-key", entry.place(), ("cluster", "name"), "the cluster has no name", remedy)
    return name, _validate(ClusterArgs, value, ("cluster",), entry, declarations)


def _existing_cluster(declarations: Declarations, entry: Declaration) -> tuple[str, ExistingClusterArgs]:
    for path, other in declarations.entries.items():
        if path[0] in ("cluster", "install_operator", *ADDED_TO_CLUSTER):
            remedy = "Remove it, or ask for it in the cluster's own stack."
            declarations.refuse("unknown-key", other.place(), path[:1], "this cannot go with existing_cluster", remedy)
    value = _with_overrides(entry)
    value = dict(value) if isinstance(value, Mapping) else {"name": value}
    if not isinstance(name := value.pop("name", None), str):
        remedy = "Add the name that it has in its own stack, such as 'name: hpc'."
        declarations.refuse(
            "missing-key", entry.place(), ("existing_cluster", "name"), "the cluster has no name", remedy
        )
        name = "cluster"
    return str(name), _validate(ExistingClusterArgs, value, ("existing_cluster",), entry, declarations)


def _installation(declarations: Declarations, cluster: ClusterArgs) -> Installation | None:
    entry = declarations.entries.get(("install_operator",))
    if entry is None:
        return None
    value = switched(_with_overrides(entry))
    if value is None:
        return None
    if cluster.operator not in INSTALLATIONS:
        problem = f"with 'operator: {cluster.operator}' there is nothing to install"
        declarations.refuse("invalid-value", entry.place(), ("install_operator",), problem, "Remove this section.")
        return None
    value = merge({"version": cluster.operator_version}, value, replacing_unless_none)
    return _validate(INSTALLATIONS[cluster.operator], value, ("install_operator",), entry, declarations)


def read_folder(source: Path, overrides: Mapping[str, Any] | None = None, beside: Iterable[Path] = ()) -> StackFolder:
    """Read a stack folder or one file. Mistakes become findings; nothing is raised."""
    declarations = gather(source, overrides, beside)
    joined = declarations.entries.get(("existing_cluster",))
    cluster = None if joined else _cluster(declarations)
    members: Json = {section: {} for section in SECTIONS}
    for path, entry in declarations.entries.items():
        if path[0] in SECTIONS:
            section, name = map(str, path)
            value = _with_overrides(entry)
            members[section][name] = _validate(SECTIONS[section].model, value, path, entry, declarations)
    if joined:
        name, existing = _existing_cluster(declarations, joined)
        return StackFolder(Declared(name, existing.stand_in(), **members, existing=existing), None, declarations)
    if cluster is None:
        return StackFolder(None, None, declarations)
    return StackFolder(
        Declared(cluster[0], cluster[1], **members), _installation(declarations, cluster[1]), declarations
    )
