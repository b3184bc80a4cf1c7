"""The repository's program, from stack files."""

import base64
import json
import re

import pytest

from tests.support import OTHERS_KINDS, PLAIN, ROOT, Project, serve, stack

TWO_SETS = {
    "node_sets": {"cpu": {"replicas": 4}, "h100": {"replicas": 2, "gpus": {"type": "h100", "count": 8}}},
    "partitions": {"batch": {"node_sets": ["cpu", "h100"], "default": True}},
}


def changed_lines(diff):
    return re.findall(r"(?m)^\s*([-+]) +(\w+=.*)$", diff)


def test_a_second_up_changes_nothing_and_keys_stay_secret(project):
    project.write(stack(**TWO_SETS))
    shown = project.up("--diff")
    before = project.versions()
    keys = [value for secret in project.get("secrets").values() for value in secret["data"].values()]
    assert len(set(keys)) == 3  # the third is the keyring's slurm.jwks
    assert all(len(base64.b64decode(key)) >= 1024 for key in keys)

    project.up("--expect-no-changes")
    assert project.changes("--refresh") == []
    assert project.versions() == before
    project.pulumi("refresh", "--yes", "--skip-preview")
    state = project.pulumi("stack", "export")
    assert not any(key[:40] in text for key in keys for text in (state, shown))
    outputs = project.outputs()
    assert outputs["partitions"] == ["batch"]
    assert outputs["endpoints"]["slurmrestd"] == f"http://hpc-restapi.{project.namespace}.svc:6820"


def test_a_new_file_shows_only_its_own_lines(project):
    project.write(stack(**TWO_SETS))
    project.up()
    before = project.versions()
    team = {
        "node_sets": {"a100": {"gpus": 4}},
        "partitions": {"vision": {"node_sets": ["a100", "h100"], "max_time": "24:00:00"}},
    }
    project.write(team, "vision")

    assert project.changes() == [
        ("create", "NodeSet", "hpc/a100"),  # the component
        ("create", "NodeSet", "hpc/a100"),  # its object
        ("create", "Partition", "hpc/vision"),
        ("update", "Controller", "hpc/controller"),
    ]
    assert changed_lines(project.pulumi("preview", "--diff")) == [
        ("+", "NodeSet=ns_a100 Feature=a100"),
        ("+", "PartitionName=vision Nodes=ns_a100,ns_h100 MaxTime=24:00:00"),
    ]
    project.up()
    touched = {key for key, version in project.versions().items() if before.get(key) != version}
    ledger = ("ConfigMap", "hpc-profile-privileged")
    assert touched == {("Controller", "hpc"), ("NodeSet", "hpc-worker-a100"), ledger}


def test_two_version_lines_upgrade_every_node_set(tmp_path, empty_api):
    project = Project(tmp_path, empty_api, wait="none")
    project.write(stack({"operator_version": "1.1.2", "slurm_version": "25.11"}, **TWO_SETS))
    project.write({"node_sets": {"team": {}}, "partitions": {"team": {"node_sets": ["team", "cpu"]}}}, "team")
    (tmp_path / "other_team.py").write_text(
        "import slurm_components as slurm\n"
        "def add(cluster):\n"
        "    late = slurm.NodeSet('late', slurm.NodeSetArgs(), cluster=cluster)\n"
        "    slurm.Partition('late', slurm.PartitionArgs(node_sets=[late, 'team']), cluster=cluster)\n"
    )
    project.program("import other_team\nother_team.add(slurm.load('stacks/test'))")
    assert ("create", "Controller", "hpc/controller") in project.changes()  # no CRD and no namespace yet

    def state():
        images = {name: item["spec"]["slurmd"]["image"] for name, item in project.get("nodesets").items()}
        return images, [line for line in project.slurm_conf() if line.startswith("PartitionName=")]

    empty_api.install_crds("1.1.2")
    project.up()
    (images, partitions), uids = state(), project.versions("uid")
    assert list(images.values()) == ["ghcr.io/slinkyproject/slurmd:25.11-ubuntu24.04"] * 4
    assert len(partitions) == 3

    empty_api.install_crds("1.2.1")
    project.write(stack({"operator_version": "1.2.1", "slurm_version": "26.05"}, **TWO_SETS))
    project.up()
    assert state() == (dict.fromkeys(images, "ghcr.io/slinkyproject/slurmd:26.05-ubuntu26.04"), partitions)
    assert "25.11" not in project.kubectl("get", "controllers,restapis,nodesets", "--output=jsonpath={..image}")
    assert project.versions("uid") == uids


def test_an_edited_file_is_updated_in_place_under_the_sidecar(project):
    project.write(stack({"config_files": {"mpi.conf": "PMIxDebug=0\n", "oci.conf": "# none\n"}}))
    project.up()
    uids = project.versions("uid")
    project.write(stack({"config_files": {"mpi.conf": "PMIxDebug=1\n"}}))
    assert project.changes() == [("update", "ConfigMapPatch", f"hpc/{role}") for role in ("config", "declared")]
    project.up()
    assert project.versions("uid") == uids
    data = project.get("configmap/hpc-config-files")["data"]
    assert (data["mpi.conf"], "oci.conf" in data) == ("PMIxDebug=1\n", False)
    controller = project.get("controller/hpc")["spec"]
    assert controller["inplaceReconfigure"] is True
    assert controller["configFileRefs"] == [{"name": "hpc-config-files"}, {"name": "hpc-hooks"}]


def test_a_mistake_fails_before_any_object_changes(project):
    project.write(stack())
    project.up()
    before = project.versions()
    project.write(stack({"slurm_conf": {"MaxJobCount": 5}}, node_sets={"cpu": {"replicas": 9}}))
    (project.stack_folder / "team.yaml").write_text("partitions:\n  team:\n    node_sets: [cpus]\n    max_time: 1h\n")
    output = project.up(fails=True)
    assert "stacks/test/team.yaml:3: error: partitions.team.node_sets[0]: there is no NodeSet 'cpus'" in output
    assert "stacks/test/team.yaml:4: error: partitions.team.max_time: '1h' is not a value for MaxTime" in output
    assert "Traceback" not in output
    assert project.versions() == before


def test_the_program_refuses_to_guess_its_cluster(project):
    project.write(stack())
    project.pulumi("config", "rm", "kubernetes:kubeconfig")
    project.environment["KUBECONFIG"] = str(project.cluster.kubeconfig)
    assert "pulumi config set --stack test kubernetes:context" in project.up(fails=True)
    assert project.versions() == {}


def test_destroy_keeps_keys_and_state_unless_told_otherwise(project):
    def keys():
        secrets = project.get("secrets")
        return [
            (secrets[name]["metadata"]["uid"], secrets[name]["data"]) for name in ("hpc-auth-jwt", "hpc-auth-slurm")
        ]

    project.write(stack())
    project.up()
    secrets = keys()
    claim = project.get("pvc/statesave-hpc-controller-0")["metadata"]["uid"]
    project.kubectl("label", "namespace", project.namespace, "owner=site")
    project.pulumi("destroy", "--yes", "--skip-preview")
    assert {name for _, name in project.versions()} - {"kube-root-ca.crt"} == {
        "hpc-auth-jwt",
        "hpc-auth-slurm",
        "hpc-known-users",
    }
    project.up()
    assert keys() == secrets
    assert project.get(f"namespace/{project.namespace}")["metadata"]["labels"]["owner"] == "site"
    assert project.get("pvc/statesave-hpc-controller-0")["metadata"]["uid"] == claim
    assert project.changes() == []

    project.write(stack({"keep_on_destroy": False}))
    project.up()
    project.pulumi("destroy", "--yes", "--skip-preview")
    assert project.get("secrets,pvc") == {}


def test_the_production_example_deploys_and_shows_no_secret(project):
    serve(project.cluster, *OTHERS_KINDS)
    changes = {"admission": "policy-beta", "metrics": {"service_monitor": None}}
    project.write({"extends": str(ROOT / "stacks" / "prod"), "cluster": changes})
    project.pulumi("config", "set", "--secret", "sssdConf", "ldap_default_authtok = hunter2-one")
    assert "pulumi config set --secret databasePassword" in project.up(fails=True)
    assert project.versions() == {}

    project.pulumi("config", "set", "--secret", "databasePassword", "hunter2-two")
    shown = project.pulumi("preview", "--diff") + project.up("--diff") + project.pulumi("stack", "export")
    assert base64.b64decode(project.get("secret/hpc-database")["data"]["password"]) == b"hunter2-two"
    shown += json.dumps(project.get("accountings,controllers,configmaps,jobs"))
    assert not any(text in shown for text in ("hunter2", base64.b64encode(b"hunter2-two").decode()))
    assert project.changes() == []

    project.pulumi("config", "set", "--secret", "databasePassword", "hunter2#three")
    output = project.up(fails=True)
    assert "slurmdbd.conf cannot carry" in output
    assert "hunter2" not in output
    assert base64.b64decode(project.get("secret/hpc-database")["data"]["password"]) == b"hunter2-two"


def test_without_waiting_the_rehearsal_is_skipped_once_and_a_password_stays_out_of_the_output(project):
    project.write(stack({"slurm_conf_lines": ["JobCompPass=hunter2"], "suppress": "secret-setting"}))
    output = project.up("--diff")
    assert "Skipped the rehearsal of new images and files: 'wait' is none" in output
    assert "hunter2" not in output + project.pulumi("stack", "export")
    assert "JobCompPass=hunter2" in project.slurm_conf()
    assert "rehearsal" not in project.up()


def test_destroy_and_refresh_that_run_the_program_work(project):
    project.write(stack())
    project.up()
    for command in ("refresh", "destroy"):
        project.pulumi(command, "--yes", "--skip-preview", "--run-program")
    assert project.get("controllers") == {}


@pytest.mark.parametrize(
    "command",
    [
        "deployment hpc-restapi --image=theirs",
        "service clusterip hpc-controller --tcp=80",
        "role hpc-agent --verb=get --resource=pods",
        "configmap hpc-config-files --from-literal=theirs=1",
    ],
    ids=lambda command: command.split()[0],
)
def test_an_object_that_is_not_the_stacks_is_left_alone_unless_it_is_adopted(tmp_path, api, command):
    project, kind = Project(tmp_path, api, PLAIN, wait="none"), command.split()[0]
    project.kubectl("create", "namespace", project.namespace)
    project.kubectl("create", *command.split())
    [name] = re.findall(r"hpc-\S+", command)
    before, uid = project.versions(), project.get(f"{kind}/{name}")["metadata"]["uid"]
    project.write(stack())
    assert f"{name!r} exists, and this stack did not create it [not-adopted]" in project.up(fails=True)
    assert (project.versions(), project.get(f"{kind}/{name}")["metadata"]["uid"]) == (before, uid)
    if kind == "deployment":
        project.write(stack({"adopt": True}))
        project.up()
        assert "slurmrestd" in project.kubectl("get", f"{kind}/{name}", "--output=jsonpath={..image}")


def test_another_stacks_object_is_not_taken_for_a_leftover(project):
    priority = {"name": project.namespace, "value": 5}
    project.write(stack({"priority_class": priority}))
    project.up()
    other = Project(project.folder / "other", project.cluster, name="other", wait="none")
    other.write(stack({"priority_class": priority}))
    assert f"PriorityClass {project.namespace!r} exists" in other.pulumi("preview", fails=True)
