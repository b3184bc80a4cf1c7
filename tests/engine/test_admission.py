"""The admission policies on a real API server, given pods shaped as the operator makes them."""

import json

import pytest

from sandbox.cache import MissingError
from tests.support import eventually, stack

SETS = {"cpu": {}, "light": {"profile": "unprivileged"}}
PRIVILEGE = {"privileged": True, "capabilities": {"add": ["BPF", "NET_ADMIN", "SYS_ADMIN", "SYS_NICE"]}}


def apart(name):
    return {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app.kubernetes.io/name": name}}}


def admit(project, node_set, namespace=None, **context):
    spec = project.get(f"nodeset/hpc-worker-{node_set}")["spec"]
    slurmd = {
        "name": "slurmd",
        "image": "slurmd",
        "securityContext": PRIVILEGE | spec["slurmd"].get("securityContext", {}) | context,
    }
    affinity = {
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart("the-users"), apart("slurmd")]}
    }
    metadata = {"name": "worker", "namespace": namespace or project.namespace, **spec["template"].get("metadata", {})}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": [slurmd], "affinity": affinity},
    }
    return json.loads(
        project.cluster.kubectl("create", "--dry-run=server", "--output=json", "-f-", stdin=json.dumps(pod))
    )["spec"]


def refusal(*arguments, **options):
    try:
        admit(*arguments, **options)
    except MissingError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(("release", "terms"), [("1.2.1", ["the-users", "slurmd"]), ("1.1.2", ["the-users"])])
def test_only_this_clusters_unprivileged_workers_are_changed_and_it_fails_closed(project, release, terms):
    project.write(stack({"admission": "policy-beta", "operator_version": release}, node_sets=SETS))
    project.up()
    pod = eventually(lambda: admit(project, "light"), 20)
    assert pod["containers"][0]["securityContext"] == {"privileged": False}
    assert pod["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] == list(
        map(apart, terms)
    )
    assert admit(project, "cpu")["containers"][0]["securityContext"] == PRIVILEGE
    assert admit(project, "light", "default", seccompProfile=None)["containers"][0]["securityContext"] == PRIVILEGE

    project.kubectl("label", "namespace", project.namespace, "pod-security.kubernetes.io/enforce=baseline")
    eventually(lambda: "PodSecurity" in refusal(project, "cpu"), 20)
    assert refusal(project, "light") == ""
    project.kubectl("label", "namespace", project.namespace, "pod-security.kubernetes.io/enforce-")

    name = f"hpc-unprivileged.{project.namespace}"
    project.kubectl("delete", "mutatingadmissionpolicybinding", name)
    eventually(lambda: "must not be privileged" in refusal(project, "light", seccompProfile=None), 20)
    project.kubectl("delete", "validatingadmissionpolicybinding", name)
    eventually(lambda: refusal(project, "light", seccompProfile=None) == "", 20)
    assert "admission-policy-did-not-run" in refusal(project, "light")


@pytest.mark.parametrize("mechanism", ["policy", "kyverno"])
def test_a_missing_mechanism_is_an_error_at_preview(project, mechanism):
    project.write(stack({"admission": mechanism}, node_sets=SETS))
    output = project.pulumi("preview", fails=True)
    assert f"needs {mechanism!r}" in output
    assert "one that it has: policy-beta. " in output.replace("\n", " ")


def test_switching_the_policys_version_replaces_nothing(project):
    project.write(stack({"admission": "policy-beta"}, node_sets=SETS))
    project.up()
    # This API server has no v1, so the switch can only be previewed.
    project.write(stack({"admission": "policy", "suppress": ["admission-unavailable"]}, node_sets=SETS))
    assert project.changes() == [
        ("update", "MutatingAdmissionPolicy", "hpc/mutation"),
        ("update", "MutatingAdmissionPolicyBinding", "hpc/mutation-binding"),
    ]


def test_up_gives_up_on_a_control_plane_without_an_operator(project):
    project.write(stack({"wait": "controller", "wait_timeout": 2}))
    output = project.up(fails=True)
    assert "waiting for slurmctld (0 of 2 s): the operator has not acted yet" in output
    assert "Is the operator running" in output
    assert project.get("nodesets") == {}


def test_a_stack_that_names_no_admission_keeps_the_policy_that_runs_and_otherwise_needs_none(project):
    project.write(stack(node_sets=SETS))
    assert ("create", "StatefulSet", "hpc/light") in project.changes()
    project.write(stack({"admission": "policy-beta"}, node_sets=SETS))
    project.up()
    project.write(stack(node_sets=SETS))
    assert project.changes() == []
