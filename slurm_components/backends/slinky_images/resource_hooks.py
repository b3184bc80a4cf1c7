"""The writes that go with a change on Slinky's images, and that no object can stand for."""

from collections.abc import Iterator
from itertools import chain, pairwise

from slurm_components import scripts
from slurm_components.agent.duties import records
from slurm_components.backends.shared.conditions import Condition, Progress
from slurm_components.backends.shared.hooks import AFTER, BEFORE, Hook, holds_slurm_conf
from slurm_components.backends.slinky_images import backup, conventions, users
from slurm_components.backends.slinky_images.jobs import client_settings
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json
from slurm_components.slurmconf import parsing, slurm, syntax

_APART = {"AuthInfo": "disable_sack", "SlurmctldHost": "localhost", "SlurmctldPort": "6827"}


def _registration(progress: Progress) -> Iterator[Hook]:
    """Enters a running cluster in a new accounting database, under the id that it already has.

    `sacctmgr add cluster` would invent another id, of which slurmctld dies. Only a slurmctld can name the id, and the
    real one cannot be given accounting before the QOS that its partitions name exist. So a second one does it.
    """
    stack, snapshot = progress.stack, progress.snapshot
    pods = snapshot.pods_of("slurmctld").get(stack.names.controller, [])
    may_have_state = snapshot.live.versions.get("slurmctld") and (
        not all(pod.never_started for pod in pods)
        if pods
        else "Pod" in snapshot.skipped or stack.cluster.wait != "none"
    )

    def register() -> None:
        conf = syntax.text(syntax.each_on_a_line(client_settings(stack) | _APART))
        arguments = (conf, conventions.state_directory(stack), stack.names.cluster_name.lower())
        progress.slurm.run("sh", "-c", scripts.code("register-cluster.sh"), "register", *arguments)

    if (
        may_have_state
        and snapshot.machines != []
        and (stack.qos or stack.accounts or not snapshot.live.versions.get("slurmdbd"))
    ):
        # Whatever `wait` says, since the records that follow would otherwise stop slurmctld.
        step = Condition("the cluster to be entered in slurmdbd", register, wait="none")
        yield Hook("registration", lambda item: item.role == records.PURPOSE, ["before_create"], [step])


def _portals_edits(progress: Progress) -> Iterator[Hook]:
    """Pulumi cannot write on the condition that nothing has changed. So what it has just overwritten is put back."""
    kube, (kind, name), since, overwritten = progress.kube, progress.stack.names.slurm_conf, "", ""
    section, key = ("data", "slurm.conf") if kind == "ConfigMap" else ("spec", "extraConf")

    def lines(text: str) -> list[str]:
        return [line.text for line in parsing.lines(text)]

    def conf(item: Json | None) -> str:
        return str(dig(item, section, key) or "")

    def mark() -> None:
        nonlocal since, overwritten
        item, since = kube.get_to_follow(kind, name)
        overwritten = conf(item)

    def put_back() -> None:
        planned, seen = slurm.slurm_conf(progress.stack), lines(progress.snapshot.live.conf)
        history = pairwise(chain([overwritten, overwritten], map(conf, kube.versions(kind, name, since))))
        theirs = next((lines(before) for before, after in history if after == planned), seen)
        added = [line for line in theirs if line not in seen]
        removed = set(progress.stack.kept_lines).difference(theirs)
        if (added or removed) and (item := kube.get(kind, name)):
            kept = [line for line in conf(item).splitlines() if line not in removed]
            text = syntax.text([*kept, *(line for line in added if line not in kept)])
            unchanged = {"resourceVersion": item["metadata"]["resourceVersion"]}
            kube.patch(kind, name, {"metadata": unchanged, section: {key: text}})

    if progress.stack.serves_members and progress.snapshot.live.controller:
        for moments, step in ((BEFORE, mark), (AFTER, put_back)):
            keeping = Condition("portals' lines to be kept", step, wait="none")
            yield Hook(f"portals-{moments[0]}", holds_slurm_conf, moments, [keeping])


def hooks(progress: Progress) -> Iterator[Hook]:
    if not progress.stack.existing and not progress.stack.cluster.controller.external:
        for part in (backup.hooks, _registration, _portals_edits, users.hooks):
            yield from part(progress)
