"""Who the users are, for the pods in which they work: those of the stack, and those of a directory."""

from collections.abc import Iterator

from slurm_components.backends.shared import pods, sssd
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.backends.slinky_images import lifecycle, users
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack

_GIVEN = "/etc/sssd-secret"

# Slinky demands a file. This one serves the image's own users and holds no secret.
_LOCAL_USERS = """\
[sssd]
domains = local
services = nss, pam

[domain/local]
id_provider = proxy
proxy_lib_name = files
auth_provider = none
"""


def reference(stack: Stack, is_worker: bool = False) -> Json:
    """The file that Slinky mounts. It would never give a worker a changed one, so there ours lies beside it."""
    if (slot := sssd.slot(stack)) and not is_worker:
        return slot.reference
    return {"name": stack.names.of("sssd-local"), "key": "empty.conf" if slot else "sssd.conf"}


def add(stack: Stack, daemon: str, parts: pods.Parts, mounted_by_operator: bool) -> None:
    users.add(stack, daemon, parts)
    if not stack.cluster.sssd:
        return
    if daemon == "slurmd" or not mounted_by_operator:
        secret, copy = reference(stack), "/etc/sssd/conf.d/site.conf" if mounted_by_operator else "/etc/sssd/sssd.conf"
        source = {"secretName": secret["name"], "items": [{"key": secret["key"], "path": "sssd.conf", "mode": 0o600}]}
        parts.mount("site-sssd", {"secret": source}, _GIVEN, readOnly=True)
        lifecycle.add_script(parts, "postStart", "follow-sssd-conf.sh", f"{_GIVEN}/sssd.conf", copy)
    if stack.cluster.sssd.ca:
        parts.mount(
            "site-sssd-ca",
            {"configMap": {"name": stack.names.of("sssd-ca")}},
            "/etc/sssd/certs",
            readOnly=True,
        )


def local_users(stack: Stack) -> Iterator[Object]:
    has_workers_with_ssh = stack.serves_members or any(args.ssh for args in stack.node_sets.values())
    if has_workers_with_ssh or (stack.login_sets and not stack.cluster.sssd):
        files = {"sssd.conf": _LOCAL_USERS, "empty.conf": "[sssd]\n"}
        yield Object(
            "sssd-local",
            manifest(stack, "v1", "Secret", stack.names.of("sssd-local"), stringData=files),
            Stage.CONFIGURATION,
        )
