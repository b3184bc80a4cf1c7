"""Slinky's CRDs, which no package holds."""

import os
import urllib.request
from pathlib import Path
from typing import Any

import yaml

from sandbox.cache import ROOT, cached

RELEASES = ("1.1.2", "1.2.1")
KINDS = ("Accounting", "Controller", "LoginSet", "NodeSet", "RestApi", "Token")
GROUP = "slinky.slurm.net"


def download() -> None:
    def build(folder: Path) -> None:
        for release in RELEASES:
            source = f"https://raw.githubusercontent.com/SlinkyProject/slurm-operator/v{release}/config/crd/bases"
            (folder / f"slinky-{release}").mkdir()
            for name in (f"{GROUP}_{kind.lower()}s.yaml" for kind in KINDS):
                urllib.request.urlretrieve(f"{source}/{name}", folder / f"slinky-{release}" / name)

    cached("crds", "seconds", build)


def real(release: str) -> list[Any] | None:
    """From `$OPERATOR_CRDS/slinky-<release>`, or else from what `make crds` downloaded."""
    folder = Path(os.environ.get("OPERATOR_CRDS") or ROOT / "crds", f"slinky-{release}")
    return [yaml.load(file.read_text(), yaml.CSafeLoader) for file in sorted(folder.glob("*.yaml"))] or None


def open_schema(kind: str) -> Any:
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    version = {
        "name": "v1beta1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"status": {}, "scale": scale},
    }
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{GROUP}"},
        "spec": {"group": GROUP, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def definitions(release: str) -> list[Any]:
    """The real ones if they are at hand, else the same kinds with open schemas."""
    return real(release) or list(map(open_schema, KINDS))
