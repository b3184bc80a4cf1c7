"""Takes removed QOS, accounts and users out of slurmdbd, once nothing names them. Their past jobs stay on record."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from slurm_components.backends.common.conditions import Condition, RefusedError
from slurm_components.backends.common.objects import Stage
from slurm_components.deploy import survey
from slurm_components.deploy.inspection import Inspection
from slurm_components.deploy.snapshot import snapshot_of
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import checksum
from slurm_components.model.cluster import Wait
from slurm_components.model.site import Site
from slurm_components.rules.live import removals
from slurm_components.slurmconf import revocations

_NOTE = "records"
"""Under this subject, the stack notes which records it declared when it last took the others away."""


def _fingerprint(site: Site) -> set[str]:
    names = [list(site.qos), sorted(site.accounts), sorted(revocations.memberships(site))]
    return {str(checksum(names))} if any(names) else set()


def _is_due(live: Inspection) -> bool:
    site = live.site
    has_had_records = bool(live.found.get("ConfigMap", site.names.of("records")))
    has_changed = live.note(_NOTE) != _fingerprint(site) or (has_had_records and not live.note(_NOTE))
    return bool(site.cluster.accounting) and not site.existing and has_changed


def with_revoked(live: Inspection) -> Inspection:
    """For the rules. If slurmdbd cannot be asked now, the step itself still loses no job."""
    site, snapshot = live.site, live.snapshot
    if _is_due(live) and live.found.get("ConfigMap", site.names.of("records")) and snapshot.pods:
        with suppress(UnavailableError):
            rows = survey.slurm_of(live.kube, site, snapshot).records(site.names.cluster_name)
            if revoked := revocations.revoked(site, rows):
                return replace(live, snapshot=replace(survey.with_jobs(live.kube, site, snapshot), revoked=revoked))
    return live


def _revoke(live: Inspection) -> None:
    kube, site, cluster = live.kube, live.site, live.site.names.cluster_name
    now = live.snapshot
    if site.cluster.controller.external:  # it is asked from a worker, and those may be new
        now = replace(now, pods=snapshot_of(site, [], survey.survey(kube, site, [], only=["Pod"]), now.run).pods)
        if not any(pod.daemon == "slurmd" and pod.is_ready for pod in now.pods):
            return
    slurm = survey.slurm_of(kube, site, now)
    if revoked := revocations.revoked(site, slurm.records(cluster)):
        named = re.findall(r" (?:Allow|Deny)?Qo[sS]=(\S+)", slurm.run("scontrol", "--all", "show", "partitions"))
        if in_use := sorted(revoked.qos & {*",".join(named).split(",")}):
            raise RefusedError(f"A partition names the QOS {in_use[0]!r}, without which slurmctld would not start.")
        busy = list(removals.jobs_under(revoked, slurm.jobs()))
        for kind, name, jobs in busy if removals.still_has_jobs.name not in site.cluster.suppress else ():
            if name not in site.cluster.force_removal:
                raise RefusedError(
                    f"The {kind} {name!r} has jobs, so no record was removed: {removals.some_of(jobs)}\n"
                    f"Run up again when they have ended, or add {name!r} to cluster.force_removal."
                )
        if busy:
            slurm.run("scancel", *(re.sub(r"_\[.*", "", job) for *_, jobs in busy for job in jobs))
        for command in revocations.commands(cluster.lower(), revoked):
            slurm.run("sacctmgr", "--immediate", *command)
    live.write_note(_NOTE, _fingerprint(site))


def conditions(live: Inspection, stage: Stage) -> Iterator[Condition]:
    if stage == Stage.FINAL and _is_due(live):
        wait: Wait = "none" if live.snapshot.revoked else "controller"
        yield Condition("slurmdbd to drop what the stack has removed", partial(_revoke, live), wait=wait)
