"""The parts of a pod that do not depend on the back end."""

from dataclasses import dataclass, field
from typing import Any

from slurm_components.agent.protocol import DAEMON_LABEL, KEEP_AWAY
from slurm_components.agent.quantities import amount
from slurm_components.backends.shared.labels import TASK_LABEL
from slurm_components.backends.shared.objects import manifest
from slurm_components.kube.manifests import compact, dig
from slurm_components.kube.scheduling import LINUX
from slurm_components.model.inputs import Input, is_output
from slurm_components.model.nodeset import NodeSetArgs
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.pod import Placement, Pod
from slurm_components.model.stack import Stack

SCRIPTS = "/etc/slurm-hooks"

REQUESTS = {
    "slurmctld": {"cpu": "100m", "memory": "512Mi"},
    "slurmdbd": {"cpu": "50m", "memory": "256Mi"},
    "slurmrestd": {"cpu": "20m", "memory": "128Mi"},
    "slurmd": {"cpu": "50m", "memory": "512Mi"},
    "login": {"cpu": "50m", "memory": "256Mi"},
}
"""For a daemon whose size the stack does not state. A pod without requests is the first to be evicted."""


@dataclass
class Parts:
    """What the features of a cluster add to one pod."""

    container: Json = field(default_factory=dict)
    pod: Json = field(default_factory=dict)
    metadata: Json = field(default_factory=dict)
    steps: dict[str, list[str]] = field(default_factory=dict)
    """The commands of each of the container's lifecycle hooks."""

    def add(self, container: Json | None = None, pod: Json | None = None, metadata: Json | None = None) -> None:
        self.container = merge(self.container, container or {})
        self.pod = merge(self.pod, pod or {})
        self.metadata = merge(self.metadata, metadata or {})

    def mount(self, name: str, source: Json, path: str, **options: Any) -> None:
        mount = compact({"name": name, "mountPath": path, **options})
        self.add({"volumeMounts": [mount]}, {"volumes": [{"name": name, **source}]})


def image(stack: Stack, name: str, own: "Input[str] | None" = None, version: str | None = None) -> Json:
    cluster = stack.cluster
    reference = (
        cluster.images.reference(stack.tagged(name, version), stack.conventions.registry) if own is None else own
    )
    return {"image": reference, "imagePullPolicy": cluster.images.pull_policy}


def helper(stack: Stack, args: Pod, name: str = "alpine", own: "Input[str] | None" = None) -> Json:
    container: Json = merge(image(stack, name, own), args.helpers)
    return container


def with_room(container: Json, memory: str) -> Json:
    """`helpers` may state a memory limit that suits only the small containers."""
    limit = dig(container, "resources", "limits", "memory")
    if limit is None or is_output(limit) or amount(limit) >= amount(memory):
        return container
    return dict(merge(container, {"resources": {"limits": {"memory": memory}}}))


def root_helper(stack: Stack, args: Pod, name: str, script: str, mounts: list[Json], *capabilities: str) -> Json:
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
        **helper(stack, args),
        "command": command,
        "volumeMounts": mounts,
        "securityContext": context,
    }


def priority_class(stack: Stack, args: Placement) -> "Input[str] | None":
    shared = stack.cluster.priority_class
    return getattr(args, "priority_class", None) or (shared.name if shared else None)


def placement(stack: Stack, args: Placement) -> Json:
    cluster = stack.cluster
    return compact(
        {
            "nodeSelector": merge(LINUX, args.node_selector),
            "tolerations": [toleration.in_kubernetes() for toleration in args.tolerations],
            "affinity": args.affinity,
            "priorityClassName": priority_class(stack, args),
            "imagePullSecrets": [{"name": name} for name in cluster.images.pull_secrets],
        }
    )


def daemon_metadata(stack: Stack, daemon: str) -> Json:
    """For a pod that is no worker. Autoscalers of machines leave alone those whose restart a user would notice."""
    is_kept = daemon in ("slurmctld", "slurmdbd", "mariadb", "login")
    return compact({"labels": {DAEMON_LABEL: stack.names.controller}, "annotations": KEEP_AWAY if is_kept else None})


def count_or_percent(value: int | str) -> int | str:
    return int(value) if str(value).isdecimal() else value


def unmanaged_fields(args: NodeSetArgs) -> tuple[str, ...]:
    """Those of a NodeSet's object that Pulumi must leave alone: an autoscaler's, and one that cannot change."""
    found = {"spec.replicas": args.is_autoscaled and not args.retire, "spec.volumeClaimTemplates": args.volume_claims}
    return tuple(filter(found.get, found))


def job(stack: Stack, name: str, args: Pod, main: Json, parts: Parts, scripts: str) -> Json:
    """A Job that has the ConfigMap `scripts` in `SCRIPTS`."""
    parts.mount("scripts", {"configMap": {"name": scripts, "defaultMode": 0o755}}, SCRIPTS, readOnly=True)
    pod = {
        "restartPolicy": "OnFailure",
        "automountServiceAccountToken": False,
        "containers": [merge(main, parts.container)],
    }
    template: Json = {"spec": {**placement(stack, args), **pod, **parts.pod}}
    if stack.cluster.network_policy:
        template["metadata"] = {"labels": {TASK_LABEL: name}}
    # It keeps trying, so that a later `up` finds it finished once the cause is gone.
    return manifest(stack, "batch/v1", "Job", name, spec={"backoffLimit": 100_000, "template": template})
