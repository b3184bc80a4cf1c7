"""The pod, container and Service sections that all of Slinky's kinds share."""

from slurm_components.conf import profiles
from slurm_components.model.nodeset import Profile
from slurm_components.model.pod import Pod, Service
from slurm_components.model.site import Site
from slurm_components.model.versions import VERSION_ANNOTATION
from slurm_components.operators.objects import PREFIX, Json, checksum, compact, manifest, merge
from slurm_components.operators.pods import Parts, placement

API_VERSION = "slinky.slurm.net/v1beta1"
REVISION = f"{PREFIX}/revision"


def resource(site: Site, kind: str, name: str, spec: Json) -> Json:
    return manifest(site, API_VERSION, kind, name, spec=compact(spec))


def with_profile(site: Site, profile: Profile = "privileged") -> Parts:
    """Every pod has its profile's files from the start, so the first unprivileged set restarts nothing."""
    parts = Parts()
    source = {"configMap": {"name": site.names.of(f"profile-{profile}")}}
    parts.mount("slurm-profile", source, profiles.DIRECTORY, readOnly=True)
    return parts


def daemon(site: Site, args: Pod, main: Json, parts: Parts, stamped: bool = False) -> tuple[Json, Json]:
    """The daemon's container and its pod template, with the user's overrides on top.

    `stamped` annotates the pod with their checksum. The kind's status tells nothing, so that is how
    `up` knows that the operator has acted.
    """
    if size := compact({"cpu": args.cpus, "memory": args.memory}):
        main = {**main, "resources": {"requests": size, "limits": size}}
    container = merge(merge(main, parts.container), args.container)
    if "command" in parts.container:
        container["command"] = parts.container["command"]  # it already wraps the user's
    metadata = merge(compact({"labels": args.labels, "annotations": args.annotations}), parts.metadata)
    spec = merge(merge(placement(site, args), parts.pod), args.pod)
    if stamped:
        stamps = {VERSION_ANNOTATION: site.cluster.version, REVISION: checksum([container, metadata, spec])}
        metadata = merge(metadata, {"annotations": stamps})
    return container, compact({"metadata": metadata, "spec": spec})


def service(given: Service | None, default_type: str | None = None) -> Json:
    given = given or Service()
    return compact(
        {
            "metadata": compact({"labels": given.labels, "annotations": given.annotations}),
            "spec": compact({"type": given.type or default_type, **given.spec}),
            "port": given.port,
            "nodePort": given.node_port,
        }
    )
