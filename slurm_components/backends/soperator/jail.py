"""The jail, what is mounted into it, and the hooks that run in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from slurm_components.backends.shared import claims, mounts, pods, start_hooks
from slurm_components.backends.shared.objects import Object
from slurm_components.backends.shared.usage import Shell
from slurm_components.findings import KeyPath
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.mounts import Mount
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack

ROOT = "/mnt/jail"
SHELL = Shell("login-0", "sshd", ("chroot", ROOT))

# The entry points have no place for a hook, so an init container builds the view that jobs will have.
_ENTER = f"""\
mount -t proc proc {ROOT}/proc
for shared in /dev /sys /etc/hosts /etc/resolv.conf; do mount --rbind $shared {ROOT}$shared; done
exec chroot {ROOT} sh -ec 'for hook in {pods.SCRIPTS}/*; do "$hook"; done'
"""


def source(stack: Stack) -> Json:
    return {"persistentVolumeClaim": {"claimName": stack.cluster.soperator.jail.claim or stack.names.of("jail")}}


@dataclass(frozen=True)
class View:
    """What one pod adds to the jail. Volumes have their sources by name."""

    inside: list[Json]
    """Kubernetes' `VolumeMount`s that jobs see."""
    outside: list[Json]
    """Those that only bring a volume into the pod, for an init container."""
    sources: dict[str, Json]
    init_containers: list[Json]


def view(
    stack: Stack, path: KeyPath, args: NodeSetArgs | LoginSetArgs, given: Mapping[str, Mount], image: Json
) -> View:
    parts = pods.Parts()
    mounts.add(stack, args, given, parts)
    inside = [*parts.container.get("volumeMounts", []), *args.container.get("volumeMounts", [])]
    init_containers = [*parts.pod.get("initContainers", []), *args.pod.get("initContainers", [])]
    if version := start_hooks.mount(stack, path, args, parts):
        seen = [{"name": "tmp-disk", "mountPath": "/tmp"}, *inside, parts.container["volumeMounts"][-1]]
        below = [{**use, "mountPath": ROOT + use["mountPath"]} for use in seen]
        hooks = {
            "name": "start-hooks",
            **image,
            "command": ["sh", "-ec", _ENTER],
            "env": [{"name": "START_HOOKS_CHECKSUM", "value": version}],
            "volumeMounts": [{"name": "jail", "mountPath": ROOT}, *below],
            "securityContext": {"privileged": True},  # as the daemon's own container is
        }
        init_containers.append(hooks)
    volumes = [*parts.pod.get("volumes", []), *args.pod.get("volumes", [])]
    sources = {volume["name"]: {key: value for key, value in volume.items() if key != "name"} for volume in volumes}
    used = {use["name"] for use in inside}
    outside = [
        {"name": name, "mountPath": f"/mnt/volumes/{name}", "readOnly": True} for name in sources if name not in used
    ]
    return View(inside, outside, sources, init_containers)


def objects(stack: Stack) -> Iterator[Object]:
    yield from claims.retained(stack, "jail", stack.names.of("jail"), stack.cluster.soperator.jail)
    yield from claims.state(stack, "spool")
