"""sshd in the pods in which users work."""

import base64
import re
import secrets
from collections.abc import Mapping

from slurm_components.backends.common import pods
from slurm_components.backends.common.objects import Generated, Object, SecretSlot, SecretValue, config_map
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import PREFIX, checksum
from slurm_components.model.site import Site
from slurm_components.slurmconf import syntax

_PATHS = {"sshd_config": "/etc/ssh/sshd_config", "authorized_keys": "/root/.ssh/authorized_keys"}
_HOST_KEY_DIRECTORY = "/etc/ssh/host-key"
HOST_KEY_LINE = f"HostKey {_HOST_KEY_DIRECTORY}/ecdsa"

_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


def new_host_key() -> str:
    """An ECDSA key as RFC 5915 writes it: a fixed frame around one random number. sshd derives the public half."""
    number = 1 + secrets.randbelow(_P256_ORDER - 1)
    encoded = base64.b64encode(bytes.fromhex(f"30310201010420{number:064x}a00a06082a8648ce3d030107")).decode()
    return syntax.text(["-----BEGIN EC PRIVATE KEY-----", encoded[:64], encoded[64:], "-----END EC PRIVATE KEY-----"])


def host_key(site: Site) -> SecretSlot:
    """One for all login pods, so that users' known_hosts stay right."""
    return SecretSlot("ssh-host-key", site.names.of("ssh-host-key"), SecretValue("ecdsa", Generated(new_host_key)))


def mount_host_key(site: Site, parts: pods.Parts) -> None:
    source = {"secret": {"secretName": host_key(site).name, "defaultMode": 0o600}}
    parts.mount("ssh-host-key", source, _HOST_KEY_DIRECTORY, readOnly=True)


def sshd_config(users_lines: str | None, *own: str) -> str:
    """sshd keeps the first value of a keyword, but the user's lines come last, since they may end in a `Match`."""
    general = re.split(r"(?im)^\s*Match\s", users_lines or "")[0]
    stated = set(re.findall(r"(?m)^\s*(\w+)", general.lower())) - {"hostkey", "include"}
    ours = ("UsePAM yes", "Subsystem sftp internal-sftp", *own)
    kept = [line for line in ours if line.split()[0].lower() not in stated]
    return syntax.text(["Include /etc/ssh/sshd_config.d/*.conf", *kept, *filter(None, [users_lines])])


def mount(site: Site, path: KeyPath, owner: str, files: Mapping[str, object], parts: pods.Parts) -> Object:
    """Put these files where sshd reads them. Returns their ConfigMap."""
    name = f"{owner}-ssh-config"
    uses = [{"name": "ssh-config", "mountPath": _PATHS[file], "subPath": file, "readOnly": True} for file in files]
    parts.add(
        {"volumeMounts": uses},
        {"volumes": [{"name": "ssh-config", "configMap": {"name": name, "defaultMode": 0o600}}]},
        # A file that is mounted alone is never updated, so a revoked key would go on working.
        {"annotations": {f"{PREFIX}/ssh-config": checksum(dict(files))}},
    )
    return config_map(site, "ssh-config", name, files, path)
