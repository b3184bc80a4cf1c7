"""What `status` says beyond pods and nodes: the saved state, the database, backups, leftovers and the queue."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from slurm_components.agent.duties import database
from slurm_components.agent.slurm import CANARY_PREFIX
from slurm_components.backends.shared import agent
from slurm_components.backends.shared.slurm_client import PodSlurm
from slurm_components.findings import masked
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.live import reading
from slurm_components.live.diagnoses import Diagnosis, Examination
from slurm_components.live.inspection import Inspection
from slurm_components.model.plain_data import Json
from slurm_components.rules import queue
from slurm_components.rules.live.queued_jobs import planned_offer
from slurm_components.slurmconf import members

_WIPE_IS_NEWS = timedelta(days=1)


def _moment(seconds: str) -> str:
    return f"{datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%d %H:%M} UTC" if seconds.isdecimal() else seconds


def _of_state(examination: Examination, slurm: PodSlurm) -> Iterator[Diagnosis]:
    if trouble := slurm.saving_trouble():
        yield Diagnosis("the saved state", f"{trouble}, so a restart would forget jobs", examination.in_slurmctld("df"))
    elif objection := slurm.held_back():
        logs = examination.kubectl("logs", slurm.pod, "--container=reconfigure")
        yield Diagnosis("slurmctld", f"is not given its new files, since {objection}", logs)


def _of_database(examination: Examination, slurm: PodSlurm) -> Iterator[Diagnosis]:
    stack, subject = examination.live.stack, "the accounting database"
    command = examination.in_slurmctld("sacctmgr", "show", "cluster")
    status = dig(examination.live.kube.get("ConfigMap", stack.names.of(agent.STATUS)), "data") or {}
    try:
        marks = database.marks(slurm, stack.names.cluster_name)
    except UnavailableError as error:
        yield Diagnosis(subject, masked(f"cannot be read: {error}"), command)
        return
    if not marks or (status.get(database.MARKED) and not any(marks)):
        yield Diagnosis(subject, "has lost this cluster's records, or never had them", command)
    elif wiped := status.get(database.WIPED):
        is_news = datetime.now(UTC) - datetime.fromtimestamp(int(wiped), UTC) < _WIPE_IS_NEWS
        yield Diagnosis(
            subject, f"was found wiped at {_moment(wiped)}, and lacks the jobs from before", command, is_news
        )


def _of_queue(examination: Examination, slurm: PodSlurm) -> Iterator[Diagnosis]:
    live = examination.live
    offer = reading.offer_of(slurm, live.stack, live.snapshot)
    # Without the stack's files, the hidden node of a worker that is not coming back counts too.
    offer = planned_offer(live.stack, live.snapshot, offer) if live.objects else offer
    for jobs, obstacle in queue.grouped(examination.jobs, queue.obstacles(examination.jobs, offer)):
        command = examination.in_slurmctld("squeue", "--states=PENDING")
        yield Diagnosis(jobs, f"can never start, since {obstacle}", command, is_fault=False)


def _of_leftovers(examination: Examination, slurm: PodSlurm) -> Iterator[Diagnosis]:
    live = examination.live
    shared = (text for each in live.found.shared.values() for text in (each.get("data") or {}).values())
    written = [live.snapshot.live.conf, *(live.found.external_partitions or {}).values(), *shared]
    known = {name for text in written for name in members.partition_lines(text)}
    known |= {each.name for each in live.snapshot.members if each.own_partition is not None}
    outside = {each.name for each in live.snapshot.sharing.members}
    for name, fields in slurm.partitions().items():
        command = examination.in_slurmctld("squeue", f"--partition={name}")
        if name not in known and not name.startswith(CANARY_PREFIX) and live.stack.conventions.is_configless:
            yield Diagnosis(f"partition {name}", "is in no file of the stack's, a team's or a portal's", command, False)
        elif fields.get("State") == "DRAIN" and live.objects and name not in {*outside, *live.stack.partitions}:
            yield Diagnosis(f"partition {name}", "is left over, and goes when its jobs have ended", command, False)
    with_pod = {pod.node_name for pod in live.snapshot.pods}
    for node in examination.nodes or () if live.snapshot.pods else ():
        if node.name not in with_pod and "DYNAMIC" in node.state and not node.works:
            command = examination.in_slurmctld("scontrol", "delete", f"nodename={node.name}")
            yield Diagnosis(node.name, "is left over: it has no pod here, and does not work", command, is_fault=False)


def of_slurm(examination: Examination, slurm: PodSlurm) -> Iterator[Diagnosis]:
    live = examination.live
    if not live.stack.cluster.controller.external:
        yield from _of_state(examination, slurm)
        yield from _of_leftovers(examination, slurm)
    if live.snapshot.live.versions.get("slurmdbd"):
        yield from _of_database(examination, slurm)
    if not all(job.nodes for job in examination.jobs):
        yield from _of_queue(examination, slurm)


def reservations(slurm: PodSlurm) -> list[Json]:
    return [
        {"name": name, "start": _moment(each["StartTime"]), "end": _moment(each["EndTime"]), "nodes": each["Nodes"]}
        for name, each in slurm.reservations().items()
        if not name.startswith(CANARY_PREFIX)
    ]


def backup(live: Inspection) -> Json | None:
    """None if the cluster makes none."""
    if not (cron_job := live.kube.get("CronJob", live.stack.names.of("backup"))):
        return None
    status = cron_job.get("status", {})
    last, due = status.get("lastSuccessfulTime", ""), status.get("lastScheduleTime", "")
    age = int((datetime.now(UTC) - datetime.fromisoformat(last)).total_seconds()) if last else None
    return {"last": last or None, "age_seconds": age, "has_failed": due > last and not status.get("active")}
