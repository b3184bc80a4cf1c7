"""The duties for removed users and for claims."""

from types import SimpleNamespace

from slurm_components.agent.duties import claims, users
from slurm_components.agent.protocol import CLAIM_SIZES, DEFERRED, FAILED
from slurm_components.agent.slurm import Job
from tests.agent.simulation import SETTINGS


def plan(passwd, known, jobs=(), **lists):
    maps = {"hpc-users": {"passwd": passwd, "forced": "", **lists}, "hpc-known-users": {"known-users": known}}
    return users.plan(SimpleNamespace(settings=SETTINGS, now=100, data=maps.get, config_map=maps.get, jobs=jobs))


def remembered(*arguments, **lists):
    return plan(*arguments, **lists).steps[0].actions[0].changes["data"]["known-users"].split()


def commands(found):
    return [" ".join(action.command) for step in found.steps for action in step.actions]


def test_a_removed_user_is_remembered_until_they_return_or_are_forgotten():
    assert remembered("b:*:2:2::/b:/s", "a:1:1:0\n") == ["a:1:1:100", "b:2:2:0"]
    assert remembered("a:*:1:1::/a:/s", "a:1:1:50\n") == ["a:1:1:0"]
    assert remembered("\n", "a:1:1:50\nb:2:2:50\n", forgotten="a") == ["b:2:2:50"]


def test_a_removed_users_jobs_are_held_or_run_on_unless_they_began_later_or_are_forced():
    jobs = [
        Job("1", [], ["n"], uid=1, started=49),
        Job("2", [], ["n"], uid=1, started=51),
        Job("3_[1-9]", [], [], uid=1),
        Job("4", [], [], uid=1, is_held=True, reason="JobHeldUser"),
        Job("5", [], [], uid=1, is_held=True, reason="JobHeldAdmin"),
        Job("6", [], [], uid=2),
    ]
    assert commands(plan("", "a:1:1:50\n", jobs)) == ["scancel 2", "scontrol hold 3,4"]
    assert commands(plan("", "a:1:1:50\n", jobs, forced="a")) == ["scancel 1 2 3 4 5"]
    assert [note.state for note in plan("", "a:1:1:50\n", [jobs[0], jobs[4]]).notes] == [DEFERRED]


def test_claims_only_grow_and_a_refusal_is_reported():
    def claim(name, size, phase="Bound"):
        spec = {"resources": {"requests": {"storage": size}}}
        return {"metadata": {"name": name}, "spec": spec, "status": {"phase": phase}}

    live = [claim("state", "1Gi"), claim("disk-a-0", "2048Mi"), claim("disk-a-1", "1G"), claim("disk-a-b-0", "1G")]
    seen = SimpleNamespace(
        declared=SimpleNamespace(claim_sizes={"state": "2Gi"}),
        workloads=[{"metadata": {"name": "a", "annotations": {CLAIM_SIZES: '{"disk": "2Gi"}'}}}],
        api=SimpleNamespace(find=lambda _: [*live, claim("disk-a-2", "1G", "Pending")]),
        refusals={"grow state to 2Gi": "its class forbids it"},
    )
    found = claims.plan(seen)
    assert [step.actions[0].name for step in found.steps] == ["disk-a-1"]
    assert {note.subject for note in found.notes if note.state == FAILED} == {"claim state"}
