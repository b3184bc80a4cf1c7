"""`operator: none` on the real engine, and on an API server that has no CRD."""

import pytest
import yaml

from sandbox import crds
from tests.support import GOLDEN, PLAIN, Project, control_plane, stack


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane")) as started:
        yield started


@pytest.fixture
def project(tmp_path, api):
    return Project(tmp_path, api, PLAIN, wait="none")


def test_every_field_is_accepted_and_a_second_up_changes_nothing(project):
    project.cluster.apply(crds.open_schema("monitoring.coreos.com", "ServiceMonitor", "v1"))
    content = yaml.load((GOLDEN / "everything" / "cluster.yaml").read_text(), yaml.BaseLoader)
    del content["cluster"]["admission"], content["cluster"]["hooks"]["config_maps"]
    del content["node_sets"]["gpu"]["protect_jobs"]
    project.write(content)
    project.up()
    assert project.changes() == project.changes("--refresh") == []
    assert "[immutable-field]" not in project.up("--expect-no-changes")

    content["login_sets"]["main"]["update_strategy"] = "rolling"
    content["node_sets"]["gpu"]["replicas"] = "3"
    project.kubectl("scale", "statefulset/hpc-worker-gpu", "--replicas=7")
    for strategy in ("rolling", "recreate"):
        content["login_sets"]["main"]["update_strategy"] = content["node_sets"]["gpu"]["features"][0] = strategy
        project.write(content)
        project.up()
    assert project.get("statefulset/hpc-worker-gpu")["spec"]["replicas"] == 7  # it is autoscaled


def test_a_configuration_change_touches_only_config_maps(project):
    project.write(stack({"accounting": True}))
    project.up()
    changed = {
        "accounting": True,
        "slurm_conf": {"MinJobAge": 5},
        "hooks": {"epilog": "#!/bin/sh\ntrue\n"},
        "metrics": True,
    }
    project.write(stack(changed))
    assert project.changes() == [
        ("update", "ConfigMapPatch", "hpc/config"),
        ("update", "ConfigMapPatch", "hpc/controller"),
        ("update", "ConfigMapPatch", "hpc/declared"),
    ]


def test_a_line_that_a_portal_added_stops_the_run_until_it_is_adopted(project):
    project.write(stack())
    project.up()
    project.add_line("PartitionName=portal Nodes=cpu MaxTime=120", "portal")
    assert "never wrote: PartitionName=portal" in project.up(fails=True)
    project.command("adopt", "--stack=test")
    project.up()
    assert "PartitionName=portal Nodes=ns_cpu MaxTime=120" in project.slurm_conf()
    assert project.changes("--refresh") == []


def test_outputs_reach_the_pods_and_secrets_stay_secret(project):
    project.pulumi("config", "set", "--secret", "password", "hunter2")
    database = {"host": "db", "password": {"config": "password"}}
    project.write(stack({"accounting": {"database": database}}, login_sets={"main": {"service": "ClusterIP"}}))
    project.program(f"""
late = pulumi.Output.from_input
cluster = {{'namespace': late({project.namespace!r}), 'accounting': {{'database': {{'host': late('later')}}}}}}
workers = {{'replicas': late(2), 'image': late('own:26.05'), 'node_selector': late({{'a': 'b'}})}}
logins = {{'root_ssh_keys': [late('ssh-ed25519 AAAAC3Nz')]}}
slurm.load('stacks/test', {{'cluster': cluster, 'node_sets': {{'cpu': workers}}, 'login_sets': {{'main': logins}}}})
""")
    shown = project.pulumi("preview", "--diff") + project.up("--diff") + project.pulumi("stack", "export")
    objects = project.kubectl("get", "statefulsets,deployments,configmaps", "--output=json")
    assert all(text in objects for text in ("StorageHost=later", "own:26.05", "ssh-ed25519 AAAAC3Nz"))
    host_key = project.get("secret/hpc-ssh-host-key")["data"]["ecdsa"]
    assert not any(text in shown + objects for text in ("hunter2", host_key[40:120], "PRIVATE KEY"))
    assert project.changes() == []
