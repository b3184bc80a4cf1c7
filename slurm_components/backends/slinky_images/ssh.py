"""sshd in the pods in which users work."""

import re
from collections.abc import Callable, Iterator, Mapping

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import Generated, Object, SecretSlot, SecretValue, config_map
from slurm_components.backends.shared.usage import HostKey
from slurm_components.backends.slinky_images.workloads import SCRIPTS
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import checksum
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import syntax

_PATHS = {"sshd_config": "/etc/ssh/sshd_config", "authorized_keys": "/root/.ssh/authorized_keys"}
_HOST_KEY_DIRECTORY = "/etc/ssh/host-key"
HOST_KEY_LINE = f"HostKey {_HOST_KEY_DIRECTORY}/ecdsa"
_ALWAYS = (
    # sshd itself would run no program from a folder that a kubelet has made.
    f"AuthorizedKeysCommand /bin/sh {SCRIPTS}/authorized-keys.sh %u %f %t %k",
    "AuthorizedKeysCommandUser nobody",
    "ClientAliveInterval 300",  # a session whose client has vanished ends, and its interactive job with it
)


def new_host_key() -> str:
    from cryptography.hazmat.primitives import serialization  # only a cluster with a login set pays for the import
    from cryptography.hazmat.primitives.asymmetric import ec

    form = (serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(*form).decode()


def host_key(stack: Stack) -> SecretSlot:
    """One for all pods, so that users' known_hosts stay right."""
    return SecretSlot("ssh-host-key", stack.names.of("ssh-host-key"), SecretValue("ecdsa", Generated(new_host_key)))


def _has_workers_with_ssh(stack: Stack) -> bool:
    return stack.serves_members or any(args.ssh for args in stack.node_sets.values())


def objects(stack: Stack, serves_logins: bool) -> Iterator[Object]:
    if _has_workers_with_ssh(stack) or (serves_logins and stack.login_sets):
        yield from host_key(stack).objects(stack)


def host_keys(stack: Stack, of_login_set: Callable[[str], Json] | None = None) -> Iterator[HostKey]:
    """`of_login_set` finds the key that an operator has made for a login set's object."""
    own = host_key(stack).reference
    for name, args in stack.login_sets.items():
        service = stack.names.login_set(name, args)
        yield HostKey([service], of_login_set(service) if of_login_set else own, name)
    sets = {name: args for name, args in stack.node_sets.items() if args.ssh}
    if patterns := [f"{each}-*" for name, args in sets.items() for each in (name, stack.names.node_set(name, args))]:
        yield HostKey(patterns, own)


def mount_host_key(stack: Stack, parts: pods.Parts) -> None:
    source = {"secret": {"secretName": host_key(stack).name, "defaultMode": 0o600}}
    parts.mount("ssh-host-key", source, _HOST_KEY_DIRECTORY, readOnly=True)


def further_lines(users_lines: str | None, *own: str) -> list[str]:
    """sshd keeps the first value of a keyword, but the user's lines come last, since they may end in a `Match`."""
    ours = (*own, *_ALWAYS)
    kept = [line for line in ours if line.split()[0].lower() not in stated(users_lines).keys() - {"hostkey"}]
    return [*kept, *filter(None, [users_lines])]


def stated(users_lines: str | None) -> dict[str, str]:
    """The value of each keyword that holds for all users, in lower case."""
    general = re.split(r"(?im)^\s*Match\s", users_lines or "")[0]
    return {key.lower(): value for key, value in reversed(re.findall(r"(?m)^\s*(\w+)[ \t=]*(.*)", general))}


def sshd_config(users_lines: str | None, *own: str) -> str:
    lines = further_lines(users_lines, "UsePAM yes", "Subsystem sftp internal-sftp", HOST_KEY_LINE, *own)
    return syntax.text(["Include /etc/ssh/sshd_config.d/*.conf", *lines])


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
