"""Notices an accounting database that has been wiped. slurmctld and the agent fill it again, which would hide that."""

from __future__ import annotations

from ..actions import Plan, Run, Step
from ..observation import Observation
from ..protocol import PREFIX
from ..slurm import Slurm
from . import records

MARKED, WIPED = "database-marked", "database-wiped"
"""Entries of the status. The second says when the mark was last found missing."""


def marks(slurm: Slurm, cluster: str) -> list[str]:
    """The comment on the cluster's root account. Nothing while slurmdbd does not know the cluster."""
    query = ("association", "where", f"cluster={cluster.lower()}", "account=root", "user=''", "format=account,comment")
    return ["".join(row[1:]) for row in slurm.records(*query)]


def plan(seen: Observation) -> Plan:
    if not seen.declarations(records.PURPOSE):
        return Plan()
    cluster = seen.settings.slurm_cluster_name.lower()
    found = marks(seen.slurm, cluster)
    findings = {MARKED: "yes" * any(found)}
    if seen.status.get(MARKED) and not any(found):
        findings[WIPED] = f"{seen.now:.0f}"
    where = ("where", "name=root", f"cluster={cluster}")
    marking = Step([Run(["sacctmgr", "--immediate", "modify", "account", *where, "set", f"comment={PREFIX}"])], "mark")
    return Plan([marking] if found == [""] else [], findings=findings)
