"""What the pods of each daemon have, whoever runs them."""

from collections.abc import Iterator

from slurm_components.backends.common import pods
from slurm_components.backends.common.objects import Object, Stage, manifest
from slurm_components.backends.common.pods import Parts
from slurm_components.backends.common.sharing import files_name
from slurm_components.kube.manifests import PREFIX, checksum, compact
from slurm_components.model.login import LoginSetArgs
from slurm_components.model.nodeset import NodeSetArgs, Profile
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.pod import Pod
from slurm_components.model.site import Site
from slurm_components.model.versions import VERSION_ANNOTATION
from slurm_components.slurmconf import nodes, profiles

REVISION = f"{PREFIX}/revision"
PROFILE_VOLUME = "slurm-profile"

# Some provisioners hand out a directory that anyone may write. Where root is squashed it stays as it is.
_OWN_STATE = "chown 401:401 /state && chmod 0770 /state || echo 'cannot change the state directory'"


def selector(daemon: str, instance: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": daemon, "app.kubernetes.io/instance": instance}


def with_profile(site: Site, profile: Profile = "privileged") -> Parts:
    """Every pod has its profile's files from the start, so the first unprivileged set restarts nothing."""
    parts = Parts()
    source = {"configMap": {"name": site.names.of(f"profile-{profile}")}}
    parts.mount(PROFILE_VOLUME, source, profiles.DIRECTORY, readOnly=True)
    return parts


def assemble(site: Site, args: Pod, main: Json, parts: Parts, stamped: bool = False) -> tuple[Json, Json]:
    """The daemon's container and the rest of its pod template, with the user's overrides on top.

    `stamped` annotates the pod with their checksum. The status of Slinky's kinds tells nothing, so
    that is how `up` knows that the operator has acted.
    """
    if size := compact({"cpu": args.cpus, "memory": args.memory}):
        main = {**main, "resources": {"requests": size, "limits": size}}
    container = merge(merge(main, parts.container), args.container)
    if "command" in parts.container:
        container["command"] = parts.container["command"]  # it already wraps the user's
    metadata = merge(compact({"labels": args.labels, "annotations": args.annotations}), parts.metadata)
    spec = merge(merge(pods.placement(site, args), parts.pod), args.pod)
    if stamped:
        stamps = {VERSION_ANNOTATION: site.cluster.version, REVISION: checksum([container, metadata, spec])}
        metadata = merge(metadata, {"annotations": stamps})
    return container, compact({"metadata": metadata, "spec": spec})


def state_owner(site: Site) -> Json:
    """An init container that gives slurmctld its volume `statesave`."""
    state = [{"name": "statesave", "mountPath": "/state"}]
    return pods.root_helper(site, site.cluster.controller, "own-state", _OWN_STATE, state, "CHOWN", "FOWNER")


def external_files(site: Site) -> list[str]:
    """The ConfigMaps of others whose files lie beside slurm.conf."""
    portal = site.cluster.external_partitions
    others = {*site.cluster.external_config_files, *([portal.config_map] if portal else [])}
    own = {files_name(site.name): site.serves_members, site.names.of("topology"): site.cluster.topology}
    return [*sorted(others), *filter(own.get, own)]


def rest_api_budget(site: Site) -> Iterator[Object]:
    if least := site.cluster.rest_api.min_available:
        labels = selector("slurmrestd", site.names.rest_api)
        spec = {"minAvailable": pods.count_or_percent(least), "selector": {"matchLabels": labels}}
        budget = manifest(site, "policy/v1", "PodDisruptionBudget", site.names.slurmrestd, spec=spec)
        yield Object("rest-api-budget", budget, Stage.SLURMRESTD)


def worker_image(site: Site, args: NodeSetArgs) -> Json:
    return pods.image(site, "slurmd-pyxis" if site.cluster.pyxis else "slurmd", args.image, args.slurm_version)


def login_image(site: Site, args: LoginSetArgs) -> Json:
    return pods.image(site, "login-pyxis" if site.cluster.pyxis else "login", args.image)


def add_hardware(site: Site, args: NodeSetArgs, parts: Parts) -> None:
    """A worker's devices and network."""
    dcgm, gpus = site.cluster.dcgm, args.gpus
    if devices := nodes.devices(site, args):
        parts.add({"resources": {"limits": devices}})
    if args.host_network:
        parts.add(pod={"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"})
    if args.profile == "unprivileged" and "postStart" not in args.container.get("lifecycle", ()):
        parts.add({"lifecycle": {"postStart": {"exec": {"command": ["sh", "-c", nodes.link_script(args)]}}}})
    if args.profile == "privileged" and dcgm and gpus and gpus.vendor == "nvidia":
        source = {"hostPath": {"path": dcgm.directory, "type": "DirectoryOrCreate"}}
        parts.mount("dcgm-job-mapping", source, dcgm.directory)
