"""Everything that belongs to one Controller, for adoption."""

from slurm_components.backends.slinky.reading import controller_name
from slurm_components.importers import RELEASES
from slurm_components.kube.client import Kube
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json


def operator_version(kube: Kube) -> str | None:
    """The newest tested release whose fields the CRDs have; None for Slinky 1.0."""
    schema = (kube.crd("controllers.slinky.slurm.net") or {})["spec"]["versions"][0]["schema"]
    fields = dig(schema, "openAPIV3Schema", "properties", "spec", "properties")
    if fields is None or "inplaceReconfigure" in fields:
        return RELEASES["1.2"].tested
    return RELEASES["1.1"].tested if "jwtKeyRef" in fields else None


def cluster_objects(kube: Kube, controller: Json) -> list[Json]:
    spec = controller["spec"]
    found = [{**controller, "kind": "Controller"}]
    for kind in ("RestApi", "NodeSet", "LoginSet"):
        owned = (item for item in kube.find(kind) if controller_name(item) == controller["metadata"]["name"])
        found += [{**item, "kind": kind} for item in owned]
    named = [("Accounting", spec["accountingRef"])] if dig(spec, "accountingRef", "name") else []
    named += [("ConfigMap", reference) for key in spec if key.endswith("Refs") for reference in spec[key] or []]
    return found + [item for kind, reference in named if (item := kube.get(kind, reference["name"]))]
