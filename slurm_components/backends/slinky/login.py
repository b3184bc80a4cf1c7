"""LoginSets."""

from collections.abc import Iterator

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.shared.usage import HostKey
from slurm_components.backends.slinky import sections
from slurm_components.backends.slinky_images import daemons, identity, logins, network, ssh
from slurm_components.kube.manifests import checksum
from slurm_components.model.inputs import derive
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.stack import Stack


def _login_set(stack: Stack, name: str, args: LoginSetArgs) -> Object:
    parts = logins.parts_of(stack, name, args, has_operator=True)
    if args.root_ssh_keys:
        # The operator mounts them in a way that never updates, so a revoked key would go on working.
        parts.add(metadata={"annotations": {f"{PREFIX}/root-ssh-keys": checksum(args.root_ssh_keys)}})
    image = daemons.login_image(stack, args)
    container, template = daemons.assemble(stack, args, "login", image, parts, stamped=True)
    spec = {
        "controllerRef": {"name": stack.names.controller},
        "replicas": args.replicas,
        "login": container,
        "initconf": pods.helper(stack, args),
        "template": template,
        "rootSshAuthorizedKeys": derive("\n".join, args.root_ssh_keys),
        "extraSshdConfig": "\n".join(ssh.further_lines(args.sshd_config)),
        "sssdConfRef": identity.reference(stack),
        "strategy": {"type": "Recreate"} if args.update_strategy == "recreate" else None,
        "service": sections.service(network.login_service(stack, args)),
    }
    body = sections.resource(stack, "LoginSet", stack.names.login_set(name, args), spec)
    return Object("", body, Stage.MEMBERS, ("login_sets", name))


def host_keys(stack: Stack) -> Iterator[HostKey]:
    return ssh.host_keys(stack, lambda name: {"name": f"{name}-ssh-host-keys", "key": "ssh_host_ecdsa_key.pub"})


def objects(stack: Stack) -> Iterator[Object]:
    yield from identity.local_users(stack)
    yield from ssh.objects(stack, serves_logins=False)
    yield from (_login_set(stack, name, args) for name, args in stack.login_sets.items())
