"""The pod, container and Service sections that all of Slinky's kinds share."""

from dataclasses import dataclass, field
from typing import Any

from slurm_components.conf import profiles
from slurm_components.model.inputs import Input
from slurm_components.model.nodeset import Profile
from slurm_components.model.pod import Placement, Pod, Service, Toleration
from slurm_components.model.site import Site
from slurm_components.model.versions import VERSION_ANNOTATION
from slurm_components.operators.objects import PREFIX, Json, checksum, compact, manifest, merge

API_VERSION = "slinky.slurm.net/v1beta1"
REVISION = f"{PREFIX}/revision"


@dataclass
class Parts:
    """What the features of a cluster add to one pod."""

    container: Json = field(default_factory=dict)
    pod: Json = field(default_factory=dict)
    metadata: Json = field(default_factory=dict)

    def add(self, container: Json | None = None, pod: Json | None = None, metadata: Json | None = None) -> None:
        self.container = merge(self.container, container or {})
        self.pod = merge(self.pod, pod or {})
        self.metadata = merge(self.metadata, metadata or {})

    def mount(self, name: str, source: Json, path: str, **options: Any) -> None:
        mount = compact({"name": name, "mountPath": path, **options})
        self.add({"volumeMounts": [mount]}, {"volumes": [{"name": name, **source}]})


def resource(site: Site, kind: str, name: str, spec: Json) -> Json:
    return manifest(site, API_VERSION, kind, name, spec=compact(spec))


def image(site: Site, name: str, own: "Input[str] | None" = None, version: str | None = None) -> Json:
    images = site.cluster.images
    reference = images.reference(name, version or site.cluster.version) if own is None else own
    return {"image": reference, "imagePullPolicy": images.pull_policy}


def helper(site: Site, args: Pod, name: str = "alpine", own: "Input[str] | None" = None) -> Json:
    container: Json = merge(image(site, name, own), args.helpers)
    return container


def root_helper(site: Site, args: Pod, name: str, script: str, mounts: list[Json], *capabilities: str) -> Json:
    """An init container that changes files as root, within Pod Security baseline."""
    context = {
        "runAsUser": 0,
        "runAsNonRoot": False,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"], "add": list(capabilities)},
    }
    # Kubernetes expands $(NAME) in a command, and turns $$ back into $.
    command = ["sh", "-ec", script.replace("$", "$$")]
    return {
        "name": name,
        **helper(site, args),
        "command": command,
        "volumeMounts": mounts,
        "securityContext": context,
    }


def with_profile(site: Site, profile: Profile = "privileged") -> Parts:
    """Every pod has its profile's files from the start, so the first unprivileged set restarts nothing."""
    parts = Parts()
    source = {"configMap": {"name": site.names.of(f"profile-{profile}")}}
    parts.mount("slurm-profile", source, profiles.DIRECTORY, readOnly=True)
    return parts


def _toleration(given: Toleration) -> Json:
    operator = given.operator or ("Exists" if given.value is None else "Equal")
    fields = {"key": given.key, "operator": operator, "value": given.value, "effect": given.effect}
    return compact({**fields, "tolerationSeconds": given.toleration_seconds})


def placement(site: Site, args: Placement) -> Json:
    cluster = site.cluster
    priority = getattr(args, "priority_class", None) or (cluster.priority_class and cluster.priority_class.name)
    return compact(
        {
            "nodeSelector": merge({"kubernetes.io/os": "linux"}, args.node_selector),
            "tolerations": [_toleration(toleration) for toleration in args.tolerations],
            "affinity": args.affinity,
            "priorityClassName": priority,
            "imagePullSecrets": [{"name": name} for name in cluster.images.pull_secrets],
        }
    )


def sections(site: Site, args: Pod, main: Json, parts: Parts, stamped: bool = False) -> tuple[Json, Json]:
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


def count_or_percent(value: int | str) -> int | str:
    return int(value) if str(value).isdecimal() else value
