"""sshd in the pods in which users work."""

import re
from collections.abc import Mapping

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import Generated, Object, SecretSlot, SecretValue, config_map
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import checksum
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import syntax

_PATHS = {"sshd_config": "/etc/ssh/sshd_config", "authorized_keys": "/root/.ssh/authorized_keys"}
_HOST_KEY_DIRECTORY = "/etc/ssh/host-key"
HOST_KEY_LINE = f"HostKey {_HOST_KEY_DIRECTORY}/ecdsa"


def new_host_key() -> str:
    from cryptography.hazmat.primitives import serialization  # only a cluster with a login set pays for the import
    from cryptography.hazmat.primitives.asymmetric import ec

    form = (serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(*form).decode()


def host_key(stack: Stack) -> SecretSlot:
    """One for all login pods, so that users' known_hosts stay right."""
    return SecretSlot("ssh-host-key", stack.names.of("ssh-host-key"), SecretValue("ecdsa", Generated(new_host_key)))


def mount_host_key(stack: Stack, parts: pods.Parts) -> None:
    source = {"secret": {"secretName": host_key(stack).name, "defaultMode": 0o600}}
    parts.mount("ssh-host-key", source, _HOST_KEY_DIRECTORY, readOnly=True)


def sshd_config(users_lines: str | None, *own: str) -> str:
    """sshd keeps the first value of a keyword, but the user's lines come last, since they may end in a `Match`."""
    general = re.split(r"(?im)^\s*Match\s", users_lines or "")[0]
    stated = set(re.findall(r"(?m)^\s*(\w+)", general.lower())) - {"hostkey", "include"}
    ours = ("UsePAM yes", "Subsystem sftp internal-sftp", *own)
    kept = [line for line in ours if line.split()[0].lower() not in stated]
    return syntax.text(["Include /etc/ssh/sshd_config.d/*.conf", *kept, *filter(None, [users_lines])])


def mount(stack: Stack, path: KeyPath, owner: str, files: Mapping[str, object], parts: pods.Parts) -> Object:
    """Put these files where sshd reads them. Returns their ConfigMap."""
    name = f"{owner}-ssh-config"
    uses = [{"name": "ssh-config", "mountPath": _PATHS[file], "subPath": file, "readOnly": True} for file in files]
    parts.add(
        {"volumeMounts": uses},
        {"volumes": [{"name": "ssh-config", "configMap": {"name": name, "defaultMode": 0o600}}]},
        # A file that is mounted alone is never updated, so a revoked key would go on working.
        {"annotations": {f"{PREFIX}/ssh-config": checksum(dict(files))}},
    )
    return config_map(stack, "ssh-config", name, files, path)
