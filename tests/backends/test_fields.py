"""On every back end, each field changes what is deployed or is refused, and the report knows the effect."""

import copy
import json
import re
from typing import get_args

import pytest

from slurm_components.backends import BACKENDS, check, plan, stack_of
from slurm_components.backends.shared.effects import Effect
from slurm_components.findings import errors
from slurm_components.model import fields
from slurm_components.model.base import Model
from slurm_components.model.cluster import ClusterArgs
from slurm_components.model.stack import SECTIONS, Declared
from slurm_components.report import preview, report
from tests.backends.field_samples import NOT_IN_OBJECTS, SAMPLES, WITHOUT_USE
from tests.support import PLAIN, SOPERATOR, stack

CHOICES = {"slinky": {"admission": "policy"}, "slinky, no policy": {}, "soperator": SOPERATOR, "none": PLAIN}


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for part in get_args(annotation):
        yield from models_in(part)


def all_fields():
    models = [ClusterArgs, *(section.model for section in SECTIONS.values())]
    for model in models:  # it grows as fields name further models
        model.model_rebuild()
        for name, field in model.model_fields.items():
            yield model, name
            models += [each for each in models_in(field.annotation) if each not in models]


def site(content):
    given = dict(content["cluster"])
    members = {
        key: {name: section.model.model_validate(each) for name, each in content.get(key, {}).items()}
        for key, section in SECTIONS.items()
    }
    return stack_of(Declared(given.pop("name"), ClusterArgs.model_validate(given), **members))


def setting(content, path, fields):
    content = place = copy.deepcopy(content)
    for key in path.split("."):
        place = place[int(key)] if isinstance(place, list) else place.setdefault(key, {})
    place |= copy.deepcopy(fields)
    return content


def predicted(old, new, declared=()):
    """The report of a preview from one plan to the other. `declared` are the two stacks."""
    steps = {}
    for side, objects in (("oldState", old), ("newState", new)):
        for item in objects:
            parents = ["Cluster", *([SECTIONS[item.owner[0]].title] if item.owner[1:] else [])]
            kind = "ConfigMapPatch" if item.kind == "ConfigMap" else item.kind
            types = "".join(f"slurm:index:{parent}$" for parent in parents) + f"kubernetes:any/v1:{kind}"
            name = "/".join(filter(None, ("hpc", *item.owner[1:], item.role)))
            steps.setdefault(f"urn:pulumi:test::slurm::{types}::{name}", {})[side] = {"inputs": item.manifest}
    for urn, step in steps.items():
        before, after = (step.get(side, {}).get("inputs") for side in ("oldState", "newState"))
        step["urn"] = urn
        if not before or not after:
            step["op"] = "create" if after else "delete"
        elif before["metadata"]["name"] != after["metadata"]["name"]:
            step["op"] = "replace"
        else:
            step["op"] = "same" if before == after else "update"
    if declared:
        sides = zip(("oldState", "newState"), declared, strict=True)
        steps[""] = {"op": "update", "urn": "urn:pulumi:test::slurm::slurm:index:Cluster$slurm:index:Declarations::hpc"}
        steps[""] |= {side: {"inputs": {"fields": fields.declared(each)}} for side, each in sides}
    return report(preview.read(json.dumps({"steps": list(steps.values())})))


def test_every_field_has_a_sample():
    named = {(model.__name__, name) for model, name in all_fields()}
    assert named == {(sample.model, sample.field) for sample in SAMPLES} | NOT_IN_OBJECTS


def test_the_report_shows_a_change_of_any_field_by_its_name():
    """Every field has a sample or steers the run, so a new one cannot be left out."""
    unshown = []
    for sample in SAMPLES:
        base = stack(SOPERATOR if "soperator" in sample.path + sample.field else {}, **copy.deepcopy(sample.sections))
        before = setting(setting(base, "cluster", sample.cluster), sample.path, sample.context)
        made = predicted([], [], [site(before), site(setting(before, sample.path, sample.change))])
        words = {word for item in made.items for c in item.changes for word in re.split(r"[.\[]", c.setting)}
        unshown += [sample] * (sample.field not in words)
    assert unshown == []
    steering = {"wait": "job", "wait_timeout": 5, "rehearse": False, "force_removal": "a", "suppress": "no-machines"}
    [item] = predicted([], [], [site(stack()), site(stack(steering))]).items
    assert {change.setting for change in item.changes} == steering.keys()


def test_an_edit_of_accounts_or_a_maintenance_window_is_shown_and_has_an_effect():
    def declared(share, wall, **more):
        lab = {"users": "ada", "fairshare": share, "coordinators": ["ada"] * bool(more)}
        return site(stack({"accounting": True}, qos={"small": {"max_wall": wall}}, accounts={"lab": lab}, **more))

    window = {"start": "2040-01-01T00:00:00Z", "duration": 60, "flags": "MAINT"}
    old, new = declared(30, "12:00:00"), declared(10, 10, reservations={"upkeep": window})
    made = predicted(plan(old), plan(new), [old, new])
    rows = {(item.name, c.setting, c.old, c.new, c.effect) for item in made.items for c in item.changes}
    assert rows >= {
        ("lab", "fairshare", "30", "10", Effect.POLICY),
        ("lab", "coordinators", None, "ada", Effect.POLICY),
        ("small", "max_wall", "12:00:00", "10", Effect.POLICY),
        ("upkeep", "flags", None, "MAINT", Effect.POLICY),
    }
    assert predicted(plan(old), plan(new)).effect == Effect.POLICY  # with the state of an earlier release


def test_deleting_a_claim_says_so():
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "home"}, "spec": {}}
    old, new = (plan(site(stack({"keep_on_destroy": False, "extra_objects": each}))) for each in ([claim], []))
    assert [item.worst.detail for item in predicted(old, new).items] == ["data is deleted"]


def test_the_declarations_in_the_state_hold_nothing_private():
    given = {
        "slurm_conf": {"JobCompPass": "hunter2"},
        "slurm_conf_lines": ["JobCompPass=hunter2"],
        "hooks": {"start": {"passwd.sh": "#!/bin/sh\necho hunter2\n"}},
        "config_files": {"bypass.lua": "hunter2"},
        "controller": {"container": {"env": [{"name": "KEY", "value": "hunter2"}], "args": ["hunter2"]}},
    }
    assert "hunter2" not in json.dumps(fields.declared(site(stack(given))))


@pytest.mark.parametrize("name", BACKENDS)
def test_a_back_end_supports_only_fields_that_exist(name):
    assert BACKENDS[name].supported <= set(all_fields())


@pytest.mark.parametrize("choice", CHOICES)
def test_a_field_is_rendered_or_refused_and_its_effect_is_known(choice):
    dropped, unknown, rendered = set(), {}, 0
    for sample in SAMPLES:
        base = stack(CHOICES[choice], **copy.deepcopy(sample.sections))
        if choice == "slinky, no policy" and not sample.path.startswith("node_sets"):
            continue
        if choice == "slinky, no policy" and sample.field != "profile":
            base["node_sets"]["cpu"]["profile"] = "unprivileged"
        before = setting(setting(base, "cluster", sample.cluster), sample.path, sample.context)
        old, new = site(before), site(setting(before, sample.path, sample.change))
        if any(finding.rule.startswith(("unsupported-by", "needs-operator")) for finding in errors(check(new))):
            continue
        assert errors(check(new)) == [], sample
        rendered += 1
        if plan(old) == plan(new):
            dropped.add((sample.model, sample.field))
        elif (made := predicted(plan(old), plan(new))).effect == Effect.UNKNOWN:
            unknown[sample.model, sample.field] = made.unknown
    assert dropped == WITHOUT_USE[choice].keys()
    assert unknown.keys() <= {("ClusterArgs", "extra_objects")}
    assert rendered > 30


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("role", ["", "controller"])
def test_a_change_that_a_back_end_has_not_declared_is_unknown(choice, role):
    old = plan(site(stack(CHOICES[choice])))
    new = copy.deepcopy(old)
    for item in new:
        if item.role in (role, role and "slurmctld") and "spec" in item.manifest:
            item.manifest["spec"]["novelty"] = 1
    assert predicted(old, new).effect == Effect.UNKNOWN


def test_a_field_that_a_back_end_does_not_list_is_refused(monkeypatch):
    monkeypatch.setattr(
        "slurm_components.backends.plain.rules.SUPPORTED", BACKENDS["none"].supported - {(ClusterArgs, "pyxis")}
    )
    assert [finding.path for finding in errors(check(site(stack(PLAIN | {"pyxis": True}))))] == [("cluster", "pyxis")]


@pytest.mark.parametrize(
    ("old", "new", "effect", "detail"),
    [
        (stack(PLAIN), stack(PLAIN | {"slurm_conf": {"MinJobAge": 5}}), "reconfigure", "reconfigure"),
        (stack(PLAIN), stack(PLAIN | {"controller": {"cpus": 2}}), "restart", "controller restart"),
        (stack(PLAIN), stack(PLAIN, node_sets={"cpu": {"features": "a"}}), "replace", "1 worker drained and replaced"),
        (stack(PLAIN), stack(PLAIN, node_sets={"b": {}}), "replace", "1 worker drained and removed"),
        (
            stack(PLAIN),
            stack(PLAIN, node_sets={"cpu": {"daemon_set": True}}),
            "replace",
            "1 worker drained and replaced",
        ),
        (
            stack({"admission": "policy"}, node_sets={"cpu": {"profile": "unprivileged", "replicas": 3}}),
            stack({"admission": "none"}, node_sets={"cpu": {"profile": "unprivileged", "replicas": 3}}),
            "replace",
            "3 workers drained and replaced",
        ),
    ],
)
def test_the_effect_on_plain_workers(old, new, effect, detail):
    made = predicted(plan(site(old)), plan(site(new)))
    assert (made.effect.word, made.items[0].worst.detail) == (effect, detail)
