"""The objects and the checks of a stack that joins an existing cluster."""

from dataclasses import replace

from slurm_components import rules
from slurm_components.agent.protocol import NODE_SET_LABEL, TEAM_LABEL
from slurm_components.backends import backend_of, check, plan, stack_of
from slurm_components.backends.shared import sharing
from slurm_components.backends.shared.labels import SETTINGS_ANNOTATION
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.findings import Finding
from slurm_components.model.plain_data import merge
from slurm_components.model.stack import Declared, Stack
from slurm_components.model.teams import ExistingClusterArgs, Team
from slurm_components.rules.live import (
    changes,
    drift,
    machines,
    members,
    platform,
    queued_jobs,
    removals,
    settings,
    storage,
)
from slurm_components.rules.rule import rules_in
from slurm_components.rules.snapshot import Snapshot

_LIVE_RULES = (
    *rules_in(machines, storage, members),
    *(
        changes.immutable_field,
        changes.cannot_resize,
        drift.drifted,
        drift.not_adopted,
        platform.pod_security,
        removals.still_has_jobs,
    ),
    *(queued_jobs.jobs_cannot_start, settings.state_not_saved),
)
_OF_THE_WHOLE_STACK = ("still-has-jobs", "node-set-in-use", "missing-object", "jobs-cannot-start", "state-not-saved")
_NOT_A_TEAMS_CONCERN = ("no-default-partition", "reserved-for-owner")


def team_stack(published: Declared, team: Team, existing: ExistingClusterArgs) -> Stack:
    """The team's members alone, under the settings of the cluster."""
    cluster = existing.applied_to(published.cluster)
    return stack_of(Declared(published.name, cluster, team.node_sets, team.partitions, existing=existing))


def worker_objects(stack: Stack, team: Team) -> list[Object]:
    """Each is written once the team's declaration holds its NodeSet's name."""
    found = []
    for item in plan(stack):
        if item.owner[0] == "node_sets":
            marks = {"labels": {TEAM_LABEL: team.id, NODE_SET_LABEL: item.owner[1]}}
            if item.is_main:
                marks["annotations"] = {SETTINGS_ANNOTATION: sharing.settings_checksum(stack.cluster)}
            stage = max(item.stage, Stage.SLURMRESTD)
            found.append(replace(item, manifest=merge(item.manifest, {"metadata": marks}), stage=stage))
    return found


def plan_team(stack: Stack, team: Team, published: Declared) -> list[Object]:
    return [sharing.declaration(stack, team, stack_of(published)), *worker_objects(stack, team)]


def _is_own(stack: Stack, finding: Finding) -> bool:
    return finding.path[0] != "cluster" and finding.path[1] in stack.members(str(finding.path[0]))


def _check_whole(stack: Stack, snapshot: Snapshot, published: Declared) -> list[Finding]:
    """What the static rules say of the team's members among all others, and what those members do to the others."""
    shared = snapshot.sharing
    sets = [member.name for member in shared.members if member.kind == "NodeSet"]

    def findings(own: Stack) -> list[Finding]:
        whole = members.with_teams(own, [published, *shared.teams], sets)
        whole = replace(whole, qos=published.qos, accounts=published.accounts, groups=published.groups)
        return [each for each in check(whole, whole=True) if each.rule not in _NOT_A_TEAMS_CONCERN]

    before = findings(replace(stack, node_sets={}, partitions={}))
    return [
        each if _is_own(stack, each) else replace(each, path=("cluster",))
        for each in findings(stack)
        if _is_own(stack, each) or (each.severity == "error" and each not in before and each.rule != "unknown-node-set")
    ]


def check_team(stack: Stack, snapshot: Snapshot) -> list[Finding]:
    live = rules.run((*_LIVE_RULES, *backend_of(stack).rules), stack, snapshot)
    own = [each for each in live if each.path[0] != "cluster" or each.rule in _OF_THE_WHOLE_STACK]
    published = snapshot.sharing.published
    return [*(_check_whole(stack, snapshot, published) if published else ()), *own]
