"""Claims, volumes and storage classes."""

from dataclasses import dataclass
from typing import Self

from slurm_components.agent.quantities import amount
from slurm_components.kube.manifests import dig
from slurm_components.model.inputs import holds_output
from slurm_components.model.plain_data import Json

_DEFAULT_CLASS = [f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta.")]
_BY_HAND = "kubernetes.io/no-provisioner"


@dataclass(frozen=True)
class Claim:
    name: str
    size: str
    access_modes: frozenset[str]
    storage_class: str | None
    """None for the default class."""
    volume: str | None
    is_known: bool
    """False if an Output decides part of it."""

    @staticmethod
    def size_in(spec: Json) -> str:
        return str(dig(spec, "resources", "requests", "storage") or "")

    @classmethod
    def read(cls, claim: Json) -> Self:
        spec = claim.get("spec", {})
        return cls(
            claim["metadata"]["name"],
            cls.size_in(spec),
            frozenset(dig(spec, "accessModes") or ()),
            dig(spec, "storageClassName"),
            dig(spec, "volumeName"),
            not holds_output(spec),
        )


@dataclass(frozen=True)
class Volume:
    size: str
    access_modes: frozenset[str]
    storage_class: str
    reserved_for: str | None
    is_released: bool
    node_selector: Json | None

    @classmethod
    def read(cls, volume: Json) -> Self:
        return cls(
            dig(volume, "spec", "capacity", "storage") or "",
            frozenset(dig(volume, "spec", "accessModes") or ()),
            dig(volume, "spec", "storageClassName") or "",
            dig(volume, "spec", "claimRef", "name"),
            dig(volume, "status", "phase") == "Released",
            dig(volume, "spec", "nodeAffinity", "required"),
        )

    def could_take(self, claim: Claim, storage_class: str) -> bool:
        return (
            self.reserved_for in (None, claim.name)
            and not self.is_released
            and self.storage_class == storage_class
            and claim.access_modes <= self.access_modes
            and amount(self.size) >= amount(claim.size)
        )


@dataclass(frozen=True)
class StorageClass:
    provisioner: str | None
    """None where volumes are made by hand."""
    default_since: str | None
    """Of several defaults, Kubernetes takes the newest."""
    node_selector: Json | None
    can_expand: bool

    @classmethod
    def read(cls, item: Json) -> Self:
        is_default = any(dig(item, "metadata", "annotations", key) == "true" for key in _DEFAULT_CLASS)
        created = dig(item, "metadata", "creationTimestamp") or "9"  # a planned one will be the newest
        terms = [
            {"matchExpressions": [{**test, "operator": "In"} for test in term["matchLabelExpressions"]]}
            for term in item.get("allowedTopologies") or []
        ]
        return cls(
            None if item.get("provisioner") == _BY_HAND else item.get("provisioner"),
            created if is_default else None,
            {"nodeSelectorTerms": terms} if terms else None,
            bool(item.get("allowVolumeExpansion")),
        )
