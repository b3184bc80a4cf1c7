"""Mounts, and the init container that gives them their owner and mode."""

import shlex
from collections.abc import Mapping

from slurm_components.backends.shared import pods
from slurm_components.kube.manifests import compact
from slurm_components.model.mounts import Mount
from slurm_components.model.plain_data import Json
from slurm_components.model.pod import Pod
from slurm_components.model.stack import Stack


def source_of(mount: Mount) -> Json:
    mode = {"defaultMode": int(mount.mode, 8) & 0o777} if mount.mode else {}
    sources = {
        "persistentVolumeClaim": mount.claim and {"claimName": mount.claim},
        "nfs": mount.nfs and {"server": mount.nfs.server, "path": mount.nfs.path},
        "hostPath": mount.host_path and {"path": mount.host_path, "type": "Directory"},
        "configMap": mount.config_map and {"name": mount.config_map, **mode},
        "secret": mount.secret and {"secretName": mount.secret, **mode},
        "emptyDir": mount.memory and {"medium": "Memory", "sizeLimit": mount.memory},
    }
    source = compact(sources)
    if mount.is_projected and mount.file:
        # Naming the key makes a missing one an error; a missing subPath would become a directory.
        next(iter(source.values()))["items"] = [{"key": mount.file, "path": mount.file}]
    return source


def _ownership(mount: Mount) -> str:
    return ("" if mount.owner is None else str(mount.owner)) + ("" if mount.group is None else f":{mount.group}")


def _copy(mount: Mount, source: str, target: str) -> list[str]:
    """A ConfigMap or Secret belongs to root for good, so its files are copied."""
    each = f'cp -Lp "$file" {target}/ && chown {_ownership(mount)} {target}/"${{file##*/}}"'
    return [f'for file in {source}/* {source}/.[!.]*; do if [ -f "$file" ]; then {each} || exit; fi; done']


def _adjust(mount: Mount, source: str) -> list[str]:
    target = shlex.quote("/".join(filter(None, (source, mount.file or mount.directory))))
    commands = []
    if mount.file:
        message = shlex.quote(f"the file {mount.file} for {mount.path} does not exist in its source")
        commands.append(f"[ -f {target} ] || {{ echo {message}; exit 1; }}")
    if not _ownership(mount) and not mount.mode:
        return commands
    if mount.directory:
        commands.append(f"mkdir -p {target}")
    # A user who can write the volume must not be able to aim root at something else.
    commands.append(f'[ "$(realpath {target})" = {target} ] || {{ echo {target} is behind a link; exit 1; }}')
    if _ownership(mount):
        commands.append(f"chown {'-hR ' if mount.recursive else ''}{_ownership(mount)} {target}")
    if mount.mode:
        commands.append(f"chmod 0{mount.mode} {target}")
    return commands


def add(stack: Stack, args: Pod, mounts: Mapping[str, Mount], parts: pods.Parts) -> None:
    commands: list[str] = []
    staged: list[Json] = []
    # Outer paths first, so that they do not hide inner ones.
    for name, mount in sorted(mounts.items(), key=lambda item: item[1].path):
        volume, source, where = f"mount-{name}", source_of(mount), f"/mnt/{name}"
        steps = [] if mount.is_projected else _adjust(mount, where)
        if mount.is_projected and _ownership(mount):
            parts.add(pod={"volumes": [{"name": f"source-{name}", **source}]})
            staged.append({"name": f"source-{name}", "mountPath": f"/source/{name}", "readOnly": True})
            steps, source = _copy(mount, f"/source/{name}", where), {"emptyDir": {"medium": "Memory"}}
        if steps:
            staged.append({"name": volume, "mountPath": where})
            commands += steps
        read_only = mount.read_only or mount.is_projected
        parts.mount(volume, source, mount.path, subPath=mount.file or mount.directory, readOnly=read_only or None)
    if commands:
        capabilities = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID")
        prepare = pods.root_helper(stack, args, "prepare-mounts", "\n".join(commands), staged, *capabilities)
        parts.add(pod={"initContainers": [prepare]})
