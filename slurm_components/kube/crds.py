"""Whether a CustomResourceDefinition takes an object as it is."""

from collections.abc import Iterator
from typing import Any

from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json


def crd_name(manifest: Json) -> str:
    return f"{manifest['kind'].lower()}s.{manifest['apiVersion'].partition('/')[0]}"


def schema_for(crd: Json | None, manifest: Json) -> Json | None:
    """None unless the object's version is served."""
    version = manifest["apiVersion"].partition("/")[2]
    served = (each for each in dig(crd, "spec", "versions") or [] if each["name"] == version and each["served"])
    return next((each["schema"]["openAPIV3Schema"] for each in served), None)


def unknown_fields(value: Any, schema: Json, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, list):
        for item in value:
            yield from unknown_fields(item, schema.get("items", {}), path)
    elif isinstance(value, dict) and "properties" in schema:
        for key, item in value.items():
            if key in schema["properties"]:
                yield from unknown_fields(item, schema["properties"][key], (*path, key))
            elif not schema.get("x-kubernetes-preserve-unknown-fields"):
                yield *path, key


def with_defaults(value: Any, schema: Json) -> Any:
    """As the API server would store it."""
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties", {})
    given = {key: inner["default"] for key, inner in properties.items() if "default" in inner} | value
    return {key: with_defaults(item, properties.get(key, {})) for key, item in given.items()}
