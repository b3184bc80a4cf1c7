"""The keys that are in force: slurm.jwks, which daemons prefer to slurm.key, and the JWT key.

So the keys' own Secrets only say which keys are wanted, and may change at any time. `key_replacement` takes the keyring
there. It could not go through those Secrets anyway, since a kubelet never rereads one that was immutable.
"""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence

from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack

ROLE, FILE, JWT_FILE, DIRECTORY = "keyring", "slurm.jwks", "jwt.key", "/etc/slurm-keyring"
_LEAST_BYTES = 16
"""Slurm demands them. HMAC pads a shorter key with zeros anyway."""


def is_kept(stack: Stack) -> bool:
    """A daemon outside Kubernetes decides the key, and may name it in a way of its own."""
    cluster = stack.cluster
    return not cluster.controller.external and not (cluster.accounting and cluster.accounting.external)


def objects(stack: Stack) -> Iterator[Object]:
    """`up` fills it. While it is empty, the wanted keys count. Running daemons may need keys that only it has."""
    secret = manifest(stack, "v1", "Secret", stack.names.of(ROLE))
    yield Object(ROLE, secret, Stage.CONFIGURATION, ignore=("data",), import_if_present=True)


def source(stack: Stack) -> Json:
    """For the volume at /etc/slurm. As its last source, it overrides the files of the same names."""
    return {"secret": {"name": stack.names.of(ROLE), "optional": True}}


def add(stack: Stack, parts: pods.Parts, copy: str = "") -> None:
    """For a pod that needs no JWT key. `copy` is where a daemon finds the file that may not read the mount."""
    own = source(stack)["secret"] | {"items": [{"key": FILE, "path": FILE}]}
    parts.mount(
        "slurm-keyring", {"projected": {"defaultMode": 0o600, "sources": [{"secret": own}]}}, DIRECTORY, readOnly=True
    )
    parts.add({"env": [{"name": "SLURM_SACK_JWKS", "value": copy or f"{DIRECTORY}/{FILE}"}]})


def padded(key: bytes) -> bytes:
    return key.ljust(_LEAST_BYTES, b"\0")


def encode(keys: Sequence[bytes], jwt_key: bytes) -> bytes:
    """Daemons sign with the first. The file changes with the JWT key too, so that it stands for the whole keyring."""
    entries = [
        {
            "alg": "HS256",
            "kty": "oct",
            "kid": hashlib.sha256(key).hexdigest()[:16],
            "k": base64.urlsafe_b64encode(key).decode().rstrip("="),
        }
        for key in keys
    ]
    return json.dumps(
        {"keys": [entries[0] | {"use": "default"}, *entries[1:]], "jwt": hashlib.sha256(jwt_key).hexdigest()[:16]}
    ).encode()


def decode(content: bytes | None) -> list[bytes]:
    return [base64.urlsafe_b64decode(each["k"] + "==") for each in json.loads(content)["keys"]] if content else []


def next_step(keys: Sequence[bytes], wanted: bytes) -> list[bytes]:
    """Daemons with `keys` and daemons with the result understand each other.

    First all accept the wanted key, then all sign with it, and then none accepts another.
    """
    if not keys or keys[0] == wanted:
        return [wanted]
    return [wanted, *(key for key in keys if key != wanted)] if wanted in keys else [*keys, wanted]
