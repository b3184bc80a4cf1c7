"""NodeSets."""

import math
import re
from collections.abc import Iterator

from slurm_components import scripts
from slurm_components.agent.quantities import amount
from slurm_components.backends.shared import pods
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.backends.soperator import containers, jail
from slurm_components.backends.soperator.conventions import PARENT_ANNOTATION, WORKER_SIZE
from slurm_components.kube.manifests import compact
from slurm_components.model.inputs import derive
from slurm_components.model.nodeset import Gpus, NodeSetArgs
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import nodes, sizes, syntax

_SHAPE = ("Boards", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore", "Sockets", "CPUs", "Procs")
_APART = {
    "topologyKey": "kubernetes.io/hostname",
    "labelSelector": {"matchLabels": {"slurm.nebius.ai/worker": "true"}},
}
_IS_REGISTERED = {
    "exec": {"command": ["sh", "-ec", scripts.code("register-again.sh")]},
    "periodSeconds": 5,
    "timeoutSeconds": 10,
}


def _halves(reference: str) -> tuple[str, str]:
    """The operator joins them with a colon, whatever they hold."""
    match = re.fullmatch(r"(.*?):([^/]*)", reference)
    return (match[1], match[2]) if match else (reference, "latest")


def _split(container: Json) -> Json:
    """This kind takes an image in parts."""
    rest, whole = dict(container), container["image"]
    image = {
        "repository": derive(lambda reference: _halves(reference)[0], whole),
        "tag": derive(lambda reference: _halves(reference)[1], whole),
        "pullPolicy": rest.pop("imagePullPolicy"),
    }
    return rest | {"image": image}


def _gres(gpus: Gpus) -> list[str]:
    """Stated, since detection would tie each GPU to cores that the derived CPU count may not have."""
    files = gpus.files or [f"/dev/nvidia[0-{gpus.count - 1}]" if gpus.count > 1 else "/dev/nvidia0"]
    head = compact({"AutoDetect": "off", "Name": "gpu", "Type": gpus.gres_type})
    return [syntax.line({**head, "File": file, "Flags": nodes.VENDORS[gpus.vendor].flag}) for file in files]


def _shape(args: NodeSetArgs) -> Json:
    """The keys that `extra` leaves out, chosen so that the node has `cpus`."""
    given = {key: syntax.lookup({**args.typed_keys, **args.extra}, key) or "" for key in _SHAPE}
    if given["CPUs"] or given["Procs"]:
        return {}
    given["SocketsPerBoard"] = given["SocketsPerBoard"] or given.pop("Sockets")
    shape = {key: int(given[key]) if given[key].isdecimal() else 1 for key in _SHAPE[:4]}
    if free := next((key for key in ("CoresPerSocket", "SocketsPerBoard") if not given[key]), None):
        shape[free] = max(1, int(amount(args.cpus or WORKER_SIZE["cpu"])) // max(1, math.prod(shape.values())))
    return {"CPUs": math.prod(shape.values()), **{key: number for key, number in shape.items() if not given[key]}}


def _node_config(stack: Stack, name: str, args: NodeSetArgs) -> Json:
    has_own = any(syntax.lookup(args.extra, key) for key in ("MemSpecLimit", "RealMemory"))
    reserve = None if has_own else sizes.reserve(sizes.pod_megabytes(stack, args))  # the operator writes RealMemory
    static = nodes.node_settings(args, _shape(args) | {"MemSpecLimit": reserve})
    return compact(
        {"features": sorted({name, *args.features}), "static": static, "gresConfig": args.gpus and _gres(args.gpus)}
    )


def _volumes(stack: Stack, args: NodeSetArgs, view: jail.View, shared_memory: str) -> Json:
    def entry(use: Json) -> Json:
        claim = args.volume_claims.get(use["name"])
        return use | ({"volumeClaimTemplateSpec": claim} if claim else {"volumeSource": view.sources.get(use["name"])})

    return compact(
        {
            "jail": jail.source(stack),
            "spool": {"emptyDir": {}},
            "jailSubMounts": list(map(entry, view.inside)),
            "customVolumeMounts": list(map(entry, view.outside)),
            "sharedMemorySize": shared_memory,
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
        }
    )


def _node_set(stack: Stack, name: str, args: NodeSetArgs) -> Object:
    cluster, image = stack.cluster, pods.image(stack, "worker_slurmd", args.image)
    size = WORKER_SIZE | compact({"cpu": args.cpus, "memory": args.memory})
    # The operator mounts /dev/shm itself.
    mounts = {**cluster.mounts, **args.mounts}
    shm = {key: mount.memory for key, mount in mounts.items() if mount.path == "/dev/shm" and mount.memory}
    view = jail.view(stack, ("node_sets", name), args, {k: m for k, m in mounts.items() if k not in shm}, image)
    volumes = _volumes(stack, args, view, next(iter(shm.values()), size["memory"]))
    placement = pods.placement(stack, args)
    if not stack.shares_machines(args):
        apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_APART]}}
        placement = merge(placement, {"affinity": apart})
    limit = args.update_strategy and args.update_strategy.max_unavailable
    spec = {
        "replicas": args.wanted,
        "maxUnavailable": pods.count_or_percent(limit or "25%"),
        "enableHostUserNamespace": not cluster.soperator.user_namespaces,
        "slurmd": _split(
            {
                **image,
                "resources": size | nodes.devices(stack, args),
                "volumes": volumes,
                "readinessProbe": _IS_REGISTERED,
                **containers.overrides(args),
            }
        ),
        "munge": _split(containers.sidecar(stack, "munge")),
        **containers.identity(stack, _split(containers.sidecar(stack, "sssd"))),
        "nodeConfig": _node_config(stack, name, args),
        "gpu": {"enabled": bool(args.gpus)},
        "priorityClass": placement.pop("priorityClassName", None),
        **placement,
        "workerAnnotations": args.annotations,
        "customInitContainers": view.init_containers,
    }
    body = manifest(stack, "slurm.nebius.ai/v1alpha1", "NodeSet", name, spec=compact(spec))
    body["metadata"]["annotations"] = {PARENT_ANNOTATION: stack.names.controller}
    return Object("", body, Stage.MEMBERS, ("node_sets", name), ignore=("spec.replicas",) if args.autoscaled else ())


def objects(stack: Stack) -> Iterator[Object]:
    return (_node_set(stack, name, args) for name, args in stack.node_sets.items())
