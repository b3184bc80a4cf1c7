"""Reads a pod."""

from slurm_components.agent.protocol import NODE_SET_LABEL, TAKES_TURNS
from slurm_components.kube import diagnosis
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json
from slurm_components.rules.views import PodView
from slurm_components.slurmconf import profiles


def mount_paths(container: Json | None) -> list[str]:
    return [dig(use, "mountPath") for use in dig(container, "volumeMounts") or []]


def view(pod: Json, operator: str, daemon: str, owner: str, node_name: str, is_unprivileged: bool = False) -> PodView:
    container: Json = next((each for each in pod["spec"]["containers"] if each["name"] == daemon), {})
    statuses = [each for each in dig(pod, "status", "containerStatuses") or [] if each["name"] == daemon]
    has_profile = is_unprivileged or profiles.DIRECTORY in mount_paths(container)
    return PodView(
        name=pod["metadata"]["name"],
        uid=pod["metadata"].get("uid", ""),
        operator=operator,
        daemon=daemon,
        owner=owner,
        node_set=dig(pod, "metadata", "labels", NODE_SET_LABEL) or "",
        node_name=node_name,
        image=container.get("image", ""),
        is_ready=diagnosis.is_ready(pod),
        never_started=bool(statuses) and not any(each.get("containerID") or each.get("lastState") for each in statuses),
        profile=("unprivileged" if is_unprivileged else "privileged") if has_profile else None,
        takes_turns=TAKES_TURNS in container.get("command", ()),
    )
