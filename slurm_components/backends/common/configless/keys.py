"""What a cluster's daemons share: keys and files."""

from collections.abc import Iterator
from typing import get_args

from slurm_components.backends.common.objects import Object, SecretSlot, SecretValue, config_map, random_text
from slurm_components.kube.manifests import checksum, compact
from slurm_components.model.nodeset import Profile
from slurm_components.model.plain_data import Json
from slurm_components.model.site import Site
from slurm_components.slurmconf import files, profiles


def slurm_key(site: Site) -> SecretSlot:
    value = SecretValue("slurm.key", site.cluster.slurm_key or random_text(1024))
    return SecretSlot("slurm-key", site.names.slurm_key, value)


def jwt_key(site: Site) -> SecretSlot:
    return SecretSlot("jwt-key", site.names.jwt_key, SecretValue("jwt.key", site.cluster.jwt_key or random_text(1024)))


def _secret_files(site: Site) -> dict[str, SecretSlot]:
    return {
        # A file's name may hold what an object's may not.
        name: SecretSlot(f"secret-file/{name}", site.names.of(f"file-{str(checksum(name))[:8]}"), SecretValue(name, at))
        for name, at in site.cluster.secret_files.items()
    }


def secret_file(reference: Json, path: str) -> Json:
    """A source of a projected volume."""
    return {"secret": {"name": reference["name"], "items": [{"key": reference["key"], "path": path}]}}


def config_map_file(name: object, key: str, path: str) -> Json:
    return {"configMap": {"name": name, "items": [{"key": key, "path": path}]}}


def key_files(site: Site) -> list[Json]:
    jwks = site.cluster.jwks
    return [
        secret_file(slurm_key(site).reference, "slurm.key"),
        secret_file(jwt_key(site).reference, "jwt.key"),
        *([config_map_file(jwks.config_map, jwks.key, "jwks.json")] if jwks else []),
    ]


def secret_files(site: Site) -> list[Json]:
    return [secret_file(slot.reference, name) for name, slot in _secret_files(site).items()]


def key_references(site: Site) -> Json:
    jwks = site.cluster.jwks
    return compact(
        {
            "slurmKeyRef": slurm_key(site).reference,
            "jwtKeyRef": jwt_key(site).reference,
            "jwksKeyRef": jwks and {"name": jwks.config_map, "key": jwks.key},
        }
    )


def objects(site: Site) -> Iterator[Object]:
    cluster, names = site.cluster, site.names
    yield from slurm_key(site).objects(site)
    yield from jwt_key(site).objects(site)
    for slot in _secret_files(site).values():
        yield from slot.objects(site)
    if not cluster.controller.external:
        yield config_map(site, "config", names.config, files.config_files(site))
    for profile in get_args(Profile):
        yield config_map(site, f"profile-{profile}", names.of(f"profile-{profile}"), profiles.local_files(profile))
