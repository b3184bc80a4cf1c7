"""Turns raw objects, live and planned, into the typed snapshot that rules read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from slurm_components.agent.duties.users import KNOWN, known_in
from slurm_components.backends import BACKENDS, backend_of
from slurm_components.backends.shared.objects import Object
from slurm_components.findings import KeyPath
from slurm_components.kube import crds
from slurm_components.kube.manifests import ByKind, dig, is_applied
from slurm_components.kube.scheduling import Machine
from slurm_components.kube.storage import Claim, StorageClass, Volume
from slurm_components.live import ledger, moves
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.rules.live import platform
from slurm_components.rules.placement import place
from slurm_components.rules.snapshot import Api, Run, Snapshot, Storage

T = TypeVar("T")


@dataclass
class LiveObjects:
    """What the API server answered."""

    namespace: str
    version: str | None = None
    objects: dict[str, dict[str, Json]] = field(default_factory=dict)
    """By kind, then name. Secrets and most ConfigMaps have only their metadata."""
    crds: dict[str, Json | None] = field(default_factory=dict)
    """Those that were looked up, by name."""
    shared: dict[str, Json] = field(default_factory=dict)
    """The ConfigMaps through which stacks share the cluster, whole."""
    served: dict[str, list[str]] = field(default_factory=dict)
    external_partitions: Json | None = None
    has_autoscaler: bool = False
    skipped: dict[str, str] = field(default_factory=dict)

    def get(self, kind: str, name: str) -> Json | None:
        return self.objects.get(kind, {}).get(name)


def _by_kind(objects: list[Object]) -> ByKind:
    found: dict[str, dict[str, Json]] = {}
    for item in objects:
        if isinstance(item.name, str):
            found.setdefault(item.kind, {})[item.name] = item.manifest
    return found


def _api(stack: Stack, objects: list[Object], found: LiveObjects) -> Api:
    missing, unknown, schemas = set(), dict[str, set[KeyPath]](), {}
    for item in objects:
        name = crds.crd_name(item.manifest)
        if not item.is_of(backend_of(stack).custom_kinds) or name not in found.crds:
            continue
        if not (schema := crds.schema_for(found.crds[name], item.manifest)):
            missing.add(name)
        elif spec := dig(schema, "properties", "spec"):
            schemas[item.kind] = spec
            unknown.setdefault(item.kind, set()).update(crds.unknown_fields(item.manifest["spec"], spec, ("spec",)))
    absent = [name for name, crd in found.crds.items() if not crd]
    return Api(found.version, found.served, absent, missing, unknown, schemas)


def _storage(live: ByKind, planned: ByKind) -> Storage:
    def read(reader: Callable[[Json], T], kind: str, *sources: ByKind) -> Mapping[str, T]:
        return {name: reader(item) for source in sources for name, item in source.get(kind, {}).items()}

    return Storage(
        claims=read(Claim.read, "PersistentVolumeClaim", live),
        planned_claims=read(Claim.read, "PersistentVolumeClaim", planned),
        volumes=read(Volume.read, "PersistentVolume", planned, live),
        classes=read(StorageClass.read, "StorageClass", planned, live),
        is_complete={"PersistentVolumeClaim", "PersistentVolume", "StorageClass"} <= live.keys(),
    )


def snapshot_of(stack: Stack, objects: list[Object], found: LiveObjects, run: Run) -> Snapshot:
    backend, live, planned = backend_of(stack), found.objects, _by_kind(objects)
    existing = [
        (item, each) for item in objects if isinstance(item.name, str) and (each := found.get(item.kind, item.name))
    ]
    machines = list(map(Machine.read, live["Node"].values())) if "Node" in live else None
    ledgers = {name: ledger.decode(item) for name, item in live.get("ConfigMap", {}).items()}
    # Every back end reads the pods, so that a change of back end is noticed.
    pods = (each.read_pod(pod) for pod in live.get("Pod", {}).values() for each in BACKENDS.values())
    move = moves.move_of(stack, live)
    if move and move.earlier in backend.takes_over_from:
        running = moves.view(stack, move, live)
    else:
        running = backend.read(stack, live)
    return Snapshot(
        run=run,
        controller_name=stack.names.controller,
        live=running,
        planned=backend.read(stack, _by_kind([item for item in objects if not item.is_extra])),
        pods=list(filter(None, pods)),
        ledger=ledger.decode(found.get("ConfigMap", stack.names.ledger)),
        earlier_ledgers={name: each for name, each in ledgers.items() if each.stack and each.stack == run.stack},
        deployed={
            path
            for item, each in existing
            for path in (item.runs if item.role else (item.owner,))
            if machines and is_applied(item.manifest["spec"], each.get("spec"))
        },
        names={kind: {*items, *planned.get(kind, ())} for kind, items in live.items()},
        api=_api(stack, objects, found),
        namespace=found.namespace,
        pod_security=dig(found.get("Namespace", found.namespace), "metadata", "labels", platform.ENFORCE_LABEL),
        machines=machines,
        placed=place(stack, machines) if machines else [],
        has_autoscaler=found.has_autoscaler,
        storage=_storage(live, planned),
        external_partitions=found.external_partitions,
        skipped=found.skipped,
        known_users=known_in(dig(found.get("ConfigMap", stack.names.of(KNOWN)), "data", KNOWN) or ""),
        move=move,
    )
