"""The pods of a rehearsal. Each tries one image, with the files and hooks that it would get."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from slurm_components.backends.shared import mounts, pods
from slurm_components.backends.shared.objects import Object
from slurm_components.findings import KeyPath
from slurm_components.kube.manifests import compact, dig
from slurm_components.model.inputs import derive, holds_output, known
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.pod import Placement, Pod
from slurm_components.model.stack import Stack
from slurm_components.rules.snapshot import Snapshot

ASKING_VARIABLE = "SLURM_COMPONENTS_REHEARSE"
"""In the environment of a preview, it asks for the rehearsal that `up` would make."""
GIVEN = "/etc/slurm-rehearsal"
"""Where a pod finds rehearse.sh, its files as `file-<name>`, and its hooks as `hook-<number>`."""

_SLURM_USER = 401
_SCRATCH = ("/etc/slurm", "/etc/slurm-profile", "/run")
_READ_ONLY_SOURCES = ("configMap", "emptyDir", "hostPath", "image", "nfs", "persistentVolumeClaim")


@dataclass(frozen=True)
class Trial:
    path: KeyPath
    """Of the declared pod that it stands for."""
    pod: Json
    """A pod's spec, with one container."""
    daemon: str = ""
    """The program that reads `files`. Empty if there is only an image to start."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The stack's own, for /etc/slurm."""
    hooks: Mapping[KeyPath, str] = field(default_factory=dict)
    withheld: tuple[str, ...] = ()
    """The paths at which the real pod has Secrets."""
    may_supply: str = ""
    """What else the real pod has that may supply a file which is missing here."""
    code: Mapping[str, str] = field(default_factory=dict)
    """Further files for `GIVEN`. The output of a trial that has any is read."""

    @property
    def image(self) -> str:
        return str(self.pod["containers"][0]["image"])


def _placement(stack: Stack, args: Placement) -> Json:
    """Without a priority, with which it could evict a worker, and without regard to other pods."""
    spec = merge(pods.placement(stack, args), getattr(args, "pod", {}))
    kept = ("imagePullSecrets", "nodeName", "nodeSelector", "serviceAccountName", "tolerations")
    affinity = compact({"nodeAffinity": dig(spec, "affinity", "nodeAffinity")})
    return compact({key: spec.get(key) for key in kept} | {"affinity": affinity})


def _pod(stack: Stack, args: Placement, image: Any, command: list[str], parts: pods.Parts) -> Json:
    limits = compact({"cpu": getattr(args, "cpus", None), "memory": getattr(args, "memory", None)})
    container = {
        "name": "rehearsal",
        "image": image,
        "imagePullPolicy": dig(getattr(args, "container", {}), "imagePullPolicy") or stack.cluster.images.pull_policy,
        "command": command,
        "resources": compact({"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": limits}),
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    user = dig(getattr(args, "pod", {}), "securityContext", "runAsUser") or _SLURM_USER
    context = {
        "runAsNonRoot": True,
        "runAsUser": user,
        "runAsGroup": user,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    return {
        **_placement(stack, args),
        **parts.pod,
        "containers": [container | parts.container],
        "securityContext": context,
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 0,
    }


def _declared_mounts(stack: Stack, path: KeyPath, args: Pod) -> Iterator[tuple[Json, Json]]:
    """Each mount of the daemon's container that the stack asks for, with the source of its volume."""
    typed = {} if path[0] == "cluster" else {**stack.cluster.mounts, **getattr(args, "mounts", {})}
    for mount in sorted(typed.values(), key=lambda mount: mount.path):
        yield compact({"mountPath": mount.path, "subPath": mount.file or mount.directory}), mounts.source_of(mount)
    volumes = {dig(volume, "name"): volume for volume in dig(args.pod, "volumes") or []}
    for use in filter(known, dig(args.container, "volumeMounts") or []):
        source = {key: value for key, value in volumes.get(dig(use, "name"), {}).items() if key != "name"}
        yield compact({key: use.get(key) for key in ("mountPath", "subPath")}), source


def _can_share(stack: Stack, snapshot: Snapshot, source: Json) -> bool:
    """Whether the volume is there already, and another pod can mount it without disturbing the real one."""
    if name := dig(source, "persistentVolumeClaim", "claimName"):
        claim = snapshot.storage.claims.get(name)
        return bool(claim and claim.access_modes & {"ReadWriteMany", "ReadOnlyMany"})
    if name := dig(source, "configMap", "name"):
        is_written_later = any(dig(each, "metadata", "name") == name for each in stack.cluster.extra_objects)
        return name in snapshot.names.get("ConfigMap", ()) and not is_written_later
    return not holds_output(source.get("persistentVolumeClaim")) and any(key in source for key in _READ_ONLY_SOURCES)


def _may_supply(stack: Stack, path: KeyPath, args: Pod) -> str:
    sources = {
        "start hooks": path[0] != "cluster" and (stack.cluster.hooks.start or getattr(args, "start_hooks", None)),
        "init containers": "initContainers" in args.pod,
        "own command": "command" in args.container or "lifecycle" in args.container,
        "environment": "envFrom" in args.container
        or any("value" not in (known(each) or ()) for each in dig(args.container, "env") or []),
    }
    return next((name for name, is_given in sources.items() if is_given), "")


def trial(
    stack: Stack,
    snapshot: Snapshot,
    path: KeyPath,
    args: Pod,
    image: Any,
    daemon: str,
    *,
    files: Mapping[str, str],
    hooks: Mapping[KeyPath, str],
    scratch: Iterable[str] = (),
) -> Trial:
    """`scratch` are further directories in which the real daemon can write."""
    parts, withheld, may_supply = pods.Parts(), [], _may_supply(stack, path, args)
    for number, directory in enumerate((*_SCRATCH, *scratch)):
        parts.mount(f"scratch-{number}", {"emptyDir": {}}, directory)
    for number, (use, source) in enumerate(_declared_mounts(stack, path, args)):
        if "secret" in source or "projected" in source:
            withheld.append(str(use["mountPath"]))
        elif use["mountPath"] in (*_SCRATCH, *scratch) or not _can_share(stack, snapshot, source):
            may_supply = may_supply or f"volume at {use['mountPath']}"
        else:
            claim = {"persistentVolumeClaim": {"readOnly": True}} if "persistentVolumeClaim" in source else {}
            options = {"subPath": use.get("subPath"), "readOnly": "emptyDir" not in source}
            parts.mount(f"mount-{number}", merge(source, claim), use["mountPath"], **options)
    parts.add(compact({"env": [each for each in dig(args.container, "env") or [] if "value" in (known(each) or ())]}))
    command = ["sh", f"{GIVEN}/rehearse.sh", daemon, "/dev/termination-log"]
    return Trial(path, _pod(stack, args, image, command, parts), daemon, files, hooks, tuple(withheld), may_supply)


def _images(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        yield from (image for item in value for image in _images(item))
    for key, item in value.items() if isinstance(value, dict) else ():
        if key == "image" and isinstance(item, dict):
            yield from [derive("{}:{}".format, item["repository"], item["tag"])] if "repository" in item else ()
        elif key == "image":
            yield item
        elif key not in ("metadata", "env", "volumes", "volumeMounts", "nodeSelector", "matchLabels"):
            yield from _images(item)


def image_trials(stack: Stack, objects: Iterable[Object]) -> Iterator[Trial]:
    """One for each image that the objects name, on a machine on which it would run."""
    hosts: dict[KeyPath, Placement] = dict(stack.pods())
    if stack.cluster.accounting and (database := stack.cluster.accounting.own_database):
        hosts["cluster", "accounting", "mariadb"] = database
    seen = set()
    for item in (item for item in objects if not item.is_extra):
        path = next((each for each in (*item.runs, item.owner) if each in hosts), ("cluster", "controller"))
        for image in _images(item.manifest.get("spec")):
            if known(image) is None or image not in seen:
                seen.add(known(image))
                yield Trial(path, _pod(stack, hosts[path], image, ["sh", "-c", "true"], pods.Parts()))
