"""The operators' CRDs, which no package holds."""

import os
import urllib.request
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from sandbox.cache import ROOT, cached


class Source(NamedTuple):
    operator: str
    group: str
    repository: str
    kinds: dict[str, str]
    """Each with its version."""


SLINKY = Source(
    "slinky",
    "slinky.slurm.net",
    "SlinkyProject/slurm-operator/v{}",
    dict.fromkeys(("Accounting", "Controller", "LoginSet", "NodeSet", "RestApi", "Token"), "v1beta1"),
)
_SOPERATOR = Source(
    "soperator",
    "slurm.nebius.ai",
    "nebius/soperator/{}",
    {"SlurmCluster": "v1", "NodeSet": "v1alpha1", "JailedConfig": "v1alpha1"},
)
RELEASES = {"1.1.2": SLINKY, "1.2.1": SLINKY, "4.1.7": _SOPERATOR}


def download() -> None:
    def build(folder: Path) -> None:
        for release, source in RELEASES.items():
            address = f"https://raw.githubusercontent.com/{source.repository.format(release)}/config/crd/bases"
            target = folder / f"{source.operator}-{release}"
            target.mkdir()
            for name in (f"{source.group}_{kind.lower()}s.yaml" for kind in source.kinds):
                urllib.request.urlretrieve(f"{address}/{name}", target / name)

    cached("crds", "seconds", build)


def real(release: str) -> list[Any]:
    """From `$OPERATOR_CRDS/<operator>-<release>`, or else from what `make crds` downloaded."""
    folder = Path(os.environ.get("OPERATOR_CRDS") or ROOT / "crds", f"{RELEASES[release].operator}-{release}")
    return [yaml.load(file.read_text(), yaml.CSafeLoader) for file in sorted(folder.glob("*.yaml"))]


def open_schema(group: str, kind: str, version: str) -> Any:
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"status": {}, "scale": scale},
    }
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [served]},
    }


def open_schemas(release: str) -> list[Any]:
    source = RELEASES[release]
    return [open_schema(source.group, kind, version) for kind, version in source.kinds.items()]


def definitions(release: str) -> list[Any]:
    """The real ones as far as they are at hand, and the other kinds with open schemas."""
    return list({item["metadata"]["name"]: item for item in (*open_schemas(release), *real(release))}.values())
