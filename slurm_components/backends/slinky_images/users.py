"""The stack's users and groups, and how each pod comes to know them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from slurm_components.agent import protocol
from slurm_components.agent.daemons import daemon_of
from slurm_components.agent.duties.users import DECLARED, KNOWN
from slurm_components.backends.shared import agent, pods
from slurm_components.backends.shared.conditions import Condition, Progress
from slurm_components.backends.shared.hooks import Hook
from slurm_components.backends.shared.objects import Object, Stage, config_map
from slurm_components.backends.shared.slurm_client import PodSlurm
from slurm_components.backends.slinky_images import lifecycle
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import syntax, users

DIRECTORY = "/etc/slurm-users"
VERSION_FILE = "/var/spool/reconfigure/users-version"
"""In slurmctld's container: which users it knows."""


def _files(stack: Stack) -> dict[str, str]:
    lines = users.files(stack) | {"forced": agent.forced(stack)}
    files = {name: syntax.text(each) or "\n" for name, each in lines.items()}
    return files | {"version": protocol.checksum([files["passwd"], files["group"]])}


def objects(stack: Stack) -> Iterator[Object]:
    """Also without a user, so that the first one restarts no pod."""
    yield agent.declaring(stack, config_map(stack, DECLARED, stack.names.of(DECLARED), _files(stack)))
    # Like the homes, it outlives the cluster.
    known = config_map(stack, KNOWN, stack.names.of(KNOWN), {})
    yield replace(known, ignore=("data",), retain=stack.cluster.keep_on_destroy, import_if_present=True)


def add(stack: Stack, daemon: str, parts: pods.Parts) -> None:
    """For a container that mounts the library's scripts."""
    sources = [{"configMap": {"name": stack.names.of(each), "optional": True}} for each in (DECLARED, KNOWN)]
    parts.mount("slurm-users", {"projected": {"sources": sources}}, DIRECTORY, readOnly=True)
    lifecycle.add_script(parts, "postStart", "follow-users.sh", daemon)


def conditions(progress: Progress) -> Iterator[Condition]:
    """slurmctld looks a user up as their association or reservation arrives, and then not for an hour."""

    def pending() -> str | None:
        wanted = dig(progress.kube.get("ConfigMap", progress.stack.names.of(DECLARED)), "data", "version")
        try:
            known = progress.slurm.run("cat", VERSION_FILE).strip()
        except UnavailableError:  # it reads them as it starts
            return None
        return None if wanted in (None, known) else "their files have not yet reached its pod"

    if progress.stage == Stage.DATABASE and progress.stack.uids and progress.snapshot.has_slurmctld:
        yield Condition("slurmctld to know the users", pending)


def hooks(progress: Progress) -> Iterator[Hook]:
    """A kubelet brings no new files to a pod that is stopping, and a login pod may do that for a day."""
    stack, snapshot = progress.stack, progress.snapshot
    staying = {*stack.uids, *stack.cluster.forget_users}
    names = [name for name, each in snapshot.known_users.items() if name not in staying and not each.removed_at]
    uids = {str(snapshot.known_users[name].uid) for name in names} - set(map(str, stack.uids.values()))

    def end_sessions() -> None:
        for pod in progress.kube.find("Pod", {protocol.DAEMON_LABEL: stack.names.controller}, bare=True):
            if "deletionTimestamp" in pod["metadata"] and daemon_of(pod) == "login":
                with suppress(UnavailableError):  # they have none there, or it has just gone
                    login = PodSlurm(progress.kube, pod["metadata"]["name"], "login")
                    login.run("pkill", "-KILL", "--uid", ",".join(sorted(uids)))

    if uids:
        step = Condition("the sessions of removed users to end", end_sessions, wait="none")
        yield Hook("removed-users", lambda item: item.role == DECLARED, ["after_update"], [step])
