"""What a cluster's daemons share: keys and files."""

from collections.abc import Iterator
from typing import get_args

from slurm_components.backends.shared import agent
from slurm_components.backends.shared.objects import Object, SecretSlot, SecretValue, config_map, random_text
from slurm_components.backends.slinky_images import keyring
from slurm_components.kube.manifests import checksum, compact
from slurm_components.model.nodeset import Profile
from slurm_components.model.plain_data import Json
from slurm_components.model.secrets import SecretSource
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import files, profiles


def _key(stack: Stack, role: str, name: str, entry: str, given: SecretSource | None) -> SecretSlot:
    generation = stack.cluster.key_generation if given is None else 0
    return SecretSlot(role, name, SecretValue(entry, given or random_text(1024), generation=generation))


def slurm_key(stack: Stack) -> SecretSlot:
    return _key(stack, "slurm-key", stack.names.slurm_key, "slurm.key", stack.cluster.slurm_key)


def jwt_key(stack: Stack) -> SecretSlot:
    return _key(stack, "jwt-key", stack.names.jwt_key, "jwt.key", stack.cluster.jwt_key)


def _secret_files(stack: Stack) -> dict[str, SecretSlot]:
    return {
        # A file's name may hold what an object's may not.
        name: SecretSlot(
            f"secret-file/{name}", stack.names.of(f"file-{str(checksum(name))[:8]}"), SecretValue(name, at)
        )
        for name, at in stack.cluster.secret_files.items()
    }


def secret_file(reference: Json, path: str) -> Json:
    """A source of a projected volume."""
    return {"secret": {"name": reference["name"], "items": [{"key": reference["key"], "path": path}]}}


def config_map_file(name: object, key: str, path: str) -> Json:
    return {"configMap": {"name": name, "items": [{"key": key, "path": path}]}}


def key_files(stack: Stack) -> list[Json]:
    jwks = stack.cluster.jwks
    return [
        secret_file(slurm_key(stack).reference, "slurm.key"),
        secret_file(jwt_key(stack).reference, "jwt.key"),
        *([config_map_file(jwks.config_map, jwks.key, "jwks.json")] if jwks else []),
        keyring.source(stack),
    ]


def secret_files(stack: Stack) -> list[Json]:
    return [secret_file(slot.reference, name) for name, slot in _secret_files(stack).items()]


def key_references(stack: Stack) -> Json:
    jwks = stack.cluster.jwks
    return compact(
        {
            "slurmKeyRef": slurm_key(stack).reference,
            "jwtKeyRef": jwt_key(stack).reference,
            "jwksKeyRef": jwks and {"name": jwks.config_map, "key": jwks.key},
        }
    )


def objects(stack: Stack) -> Iterator[Object]:
    cluster, names = stack.cluster, stack.names
    yield from slurm_key(stack).objects(stack)
    yield from jwt_key(stack).objects(stack)
    for slot in _secret_files(stack).values():
        yield from slot.objects(stack)
    if not cluster.controller.external:
        yield agent.declaring(stack, config_map(stack, "config", names.config, files.config_files(stack)))
    for profile in get_args(Profile):
        yield config_map(stack, f"profile-{profile}", names.of(f"profile-{profile}"), profiles.local_files(profile))
