"""The keys that the daemons sign with and accept, as slurm.jwks. They prefer that file to slurm.key.

So slurm.key only says which key is wanted, and may change at any time. `key_replacement` takes the keyring there.
"""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence

from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.model.stack import Stack

ROLE, FILE, DIRECTORY = "keyring", "slurm.jwks", "/etc/slurm-keyring"
_LEAST_BYTES = 16
"""Slurm demands them. HMAC pads a shorter key with zeros anyway."""


def is_kept(stack: Stack) -> bool:
    """A daemon outside Kubernetes decides the key, and may name it in a way of its own."""
    cluster = stack.cluster
    return not cluster.controller.external and not (cluster.accounting and cluster.accounting.external)


def objects(stack: Stack) -> Iterator[Object]:
    """`up` fills it. While it is empty, slurm.key counts."""
    yield Object(ROLE, manifest(stack, "v1", "Secret", stack.names.of(ROLE)), Stage.CONFIGURATION, ignore=("data",))


def add(stack: Stack, parts: pods.Parts, copy: str = "") -> None:
    """`copy` is where a daemon finds it that may not read the mount."""
    source = {"secret": {"secretName": stack.names.of(ROLE), "defaultMode": 0o600, "optional": True}}
    parts.mount("slurm-keyring", source, DIRECTORY, readOnly=True)
    parts.add({"env": [{"name": "SLURM_SACK_JWKS", "value": copy or f"{DIRECTORY}/{FILE}"}]})


def padded(key: bytes) -> bytes:
    return key.ljust(_LEAST_BYTES, b"\0")


def encode(keys: Sequence[bytes]) -> bytes:
    """Daemons sign with the first."""
    entries = [
        {
            "alg": "HS256",
            "kty": "oct",
            "kid": hashlib.sha256(key).hexdigest()[:16],
            "k": base64.urlsafe_b64encode(key).decode().rstrip("="),
        }
        for key in keys
    ]
    return json.dumps({"keys": [entries[0] | {"use": "default"}, *entries[1:]]}).encode()


def decode(content: bytes | None) -> list[bytes]:
    return [base64.urlsafe_b64decode(each["k"] + "==") for each in json.loads(content)["keys"]] if content else []


def next_step(keys: Sequence[bytes], wanted: bytes) -> list[bytes]:
    """Daemons with `keys` and daemons with the result understand each other.

    First all accept the wanted key, then all sign with it, and then none accepts another.
    """
    if not keys or keys[0] == wanted:
        return [wanted]
    return [wanted, *(key for key in keys if key != wanted)] if wanted in keys else [*keys, wanted]
