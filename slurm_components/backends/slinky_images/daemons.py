"""What the pods of each daemon have, whoever runs them."""

import re
from collections.abc import Iterator
from functools import partial

from slurm_components.agent.protocol import PREFIX
from slurm_components.backends.shared import pod_views, pods
from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.backends.shared.pods import Parts
from slurm_components.backends.shared.sharing import files_name
from slurm_components.backends.slinky_images import lifecycle
from slurm_components.kube.manifests import checksum, compact, dig
from slurm_components.model.inputs import derive, holds_output
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs, Profile
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.pod import Pod
from slurm_components.model.stack import Stack
from slurm_components.model.versions import VERSION_ANNOTATION
from slurm_components.slurmconf import nodes, profiles, sizes

REVISION = f"{PREFIX}/revision"
PROFILE_VOLUME = "slurm-profile"

# Some provisioners hand out a directory that anyone may write. Where root is squashed it stays as it is.
_OWN_STATE = "chown 401:401 /state && chmod 0770 /state || echo 'cannot change the state directory'"


def selector(daemon: str, instance: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": daemon, "app.kubernetes.io/instance": instance}


def with_profile(stack: Stack, profile: Profile = "privileged") -> Parts:
    """Every pod has its profile's files from the start, so the first unprivileged set restarts nothing."""
    parts = Parts()
    source = {"configMap": {"name": stack.names.of(f"profile-{profile}")}}
    parts.mount(PROFILE_VOLUME, source, profiles.DIRECTORY, readOnly=True)
    return parts


def _resources(daemon: str, args: Pod) -> Json:
    size = compact({"cpu": args.cpus, "memory": args.memory})
    overrides = [args.container.get("resources", {}), args.pod.get("resources", {})]
    # Kubernetes makes a request of a limit, and refuses a request above the limit.
    stated = {name for each in overrides for kind in ("requests", "limits") for name in dig(each, kind) or ()}
    least = {} if holds_output(overrides) else {k: v for k, v in pods.REQUESTS[daemon].items() if k not in stated}
    return compact({"requests": least | size, "limits": size})


def assemble(
    stack: Stack, args: Pod, daemon: str, main: Json, parts: Parts, stamped: bool = False
) -> tuple[Json, Json]:
    """The daemon's container and the rest of its pod template, with the user's overrides on top.

    `stamped` annotates the pod with their checksum. The status of Slinky's kinds tells nothing, so
    that is how `up` knows that the operator has acted.
    """
    main = main | compact({"resources": _resources(daemon, args)})
    container = merge(merge(main, parts.container), args.container)
    if parts.steps:
        container["lifecycle"] = derive(partial(lifecycle.hooks, parts), args.container.get("lifecycle", {}))
    if "command" in parts.container:
        container["command"] = parts.container["command"]  # it already wraps the user's
    metadata = merge(compact({"labels": args.labels, "annotations": args.annotations}), parts.metadata)
    if daemon != "slurmd":
        metadata = merge(pods.daemon_metadata(stack, daemon), metadata)
    spec = merge(merge(pods.placement(stack, args), parts.pod), args.pod)
    if stamped:
        stamps = {VERSION_ANNOTATION: stack.cluster.version, REVISION: checksum([container, metadata, spec])}
        metadata = merge(metadata, {"annotations": stamps})
    return container, compact({"metadata": metadata, "spec": spec})


def shared_state_label(stack: Stack) -> Json:
    """Under SELinux each pod gets a level of its own, and its claim is relabelled against all others."""
    stated = dig(stack.cluster.controller.pod, "securityContext", "seLinuxOptions")
    is_shared = stack.cluster.backup or stack.cluster.controller.standby
    return {"seLinuxOptions": {"level": "s0:c401,c402", **(stated or {})}} if is_shared else {}


def state_owner(stack: Stack) -> Json:
    """An init container that gives slurmctld its volume `statesave`."""
    state = [{"name": "statesave", "mountPath": "/state"}]
    return pods.root_helper(stack, stack.cluster.controller, "own-state", _OWN_STATE, state, "CHOWN", "FOWNER")


def external_files(stack: Stack) -> list[str]:
    """The ConfigMaps of others whose files lie beside slurm.conf."""
    portal = stack.cluster.external_partitions
    others = {*stack.cluster.external_config_files, *([portal.config_map] if portal else [])}
    return [*sorted(others), *agents_files(stack)]


def agents_files(stack: Stack) -> list[str]:
    """Those of them that the agent writes."""
    own = {files_name(stack.name): stack.serves_members, stack.names.of("topology"): stack.cluster.topology}
    return [*filter(own.get, own), stack.names.of("hooks")]


def rest_api_budget(stack: Stack) -> Iterator[Object]:
    if least := stack.cluster.rest_api.min_available:
        labels = selector("slurmrestd", stack.names.rest_api)
        spec = {"minAvailable": pods.count_or_percent(least), "selector": {"matchLabels": labels}}
        budget = manifest(stack, "policy/v1", "PodDisruptionBudget", stack.names.slurmrestd, spec=spec)
        yield Object("rest-api-budget", budget, Stage.SLURMRESTD)


def worker_image(stack: Stack, args: NodeSetArgs) -> Json:
    return pods.image(stack, "slurmd-pyxis" if stack.cluster.pyxis else "slurmd", args.image, args.slurm_version)


def login_image(stack: Stack, args: LoginSetArgs) -> Json:
    return pods.image(stack, "login-pyxis" if stack.cluster.pyxis else "login", args.image)


def _add_shared_memory(stack: Stack, args: NodeSetArgs, parts: Parts) -> None:
    """NCCL needs more than a container's 64 MiB. Files there count as the pod's memory, so they get half of it."""
    mounted = [mount.path for mount in (*stack.cluster.mounts.values(), *args.mounts.values())]
    mounted += pod_views.mount_paths(args.container)
    if "/dev/shm" not in mounted and not dig(args.pod, "hostIPC"):
        half = sizes.pod_megabytes(stack, args) // 2
        source = compact({"medium": "Memory", "sizeLimit": f"{half}Mi" if half else None})
        parts.mount("slurm-shm", {"emptyDir": source}, "/dev/shm")


def add_sshd_options(args: NodeSetArgs | LoginSetArgs, parts: Parts) -> None:
    """Upstream's images always run sshd, and hand it these options through a shell."""
    if isinstance(args, LoginSetArgs) or args.ssh:
        # Behind a load balancer all users have one address. An sshd from before 9.8 would refuse the option.
        has_own = re.search(r"(?im)^\s*PerSourcePenalties\b", args.sshd_config or "")
        options = "" if has_own else "`grep -qis PerSourcePenalties /usr/sbin/sshd && echo -oPerSourcePenalties=no`"
    else:
        options = "-oListenAddress=127.0.0.1" * args.host_network
    if options and all(dig(each, "name") != "SSHD_OPTIONS" for each in dig(args.container, "env") or []):
        parts.add({"env": [{"name": "SSHD_OPTIONS", "value": options}]})


def add_hardware(stack: Stack, args: NodeSetArgs, parts: Parts) -> None:
    """A worker's devices and network."""
    dcgm, gpus = stack.cluster.dcgm, args.gpus
    if devices := nodes.devices(stack, args):
        parts.add({"resources": {"limits": devices}})
    if args.host_network:
        parts.add(pod={"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"})
    if args.profile == "unprivileged":
        lifecycle.add_script(parts, "postStart", "link-gpus.sh", *nodes.link_arguments(args))
    elif gpus and gpus.vendor == "nvidia" and "part-of-the-gpus" not in (*stack.cluster.suppress, *args.suppress):
        lifecycle.add_script(parts, "postStart", "own-all-gpus.sh", str(gpus.count))
    if devices:
        lifecycle.add_script(parts, "postStart", "lock-memory.sh")
        _add_shared_memory(stack, args, parts)
    if args.profile == "privileged" and dcgm and gpus and gpus.vendor == "nvidia":
        source = {"hostPath": {"path": dcgm.directory, "type": "DirectoryOrCreate"}}
        parts.mount("dcgm-job-mapping", source, dcgm.directory)
