"""Clusters that others have made or touched."""

import json
import re
import signal
import threading

import pytest
import yaml

from tests import chart_shaped
from tests.support import PLAIN, SOPERATOR, eventually, signal_all, stack

pytestmark = pytest.mark.long

CHANGED = stack({"slurm_conf": {"MaxJobCount": 500}})
LINE = "PartitionName=portal Nodes=cpu MaxTime=120"


def secrets_of(project):
    return {name: item["data"] for name, item in project.get("secrets").items() if "data" in item}


def test_a_helm_release_is_adopted_with_what_a_portal_added(project):
    project.kubectl("create", "namespace", project.namespace)
    project.create(*chart_shaped.release(), manager="helm")
    project.create(chart_shaped.node_set("portal", "portal-7"))
    project.add_line(chart_shaped.PORTAL_LINE)
    uids, keys = project.versions("uid"), secrets_of(project)

    project.write(stack())
    assert "Controller 'hpc' exists, and this stack did not create it" in project.up(fails=True)
    project.pulumi("destroy", "--yes", "--skip-preview")
    (project.stack_folder / "cluster.yaml").unlink()

    project.command("adopt", "--stack=test", f"--namespace={project.namespace}")
    project.write(yaml.safe_load((project.stack_folder / "cluster.yaml").read_text()))  # with wait: none
    assert not [change for change in project.changes() if change[0] not in ("create", "import", "update")]
    project.up()
    assert project.versions("uid").items() >= uids.items()
    assert {name: data for name, data in secrets_of(project).items() if name != "hpc-keyring"} == keys
    assert [line for line in project.slurm_conf() if line.startswith(("Partition", "MinJobAge"))] == [
        "MinJobAge=900",
        "PartitionName=all Nodes=ALL Default=YES MaxTime=UNLIMITED",
        "PartitionName=cpu Nodes=ns_cpu MaxTime=60",
        "PartitionName=portal Nodes=ns_cpu,ns_portal MaxTime=2:00:00",
    ]
    assert project.get("nodeset/hpc-worker-cpu")["spec"]["partition"] == {"enabled": False}
    assert project.changes() == project.changes("--refresh") == []


@pytest.mark.parametrize(("manager", "options"), [("kubectl-patch", []), ("portal", ["--refresh"])])
def test_outside_lines_stop_the_run_until_they_are_adopted(project, manager, options):
    project.write(stack())
    project.up()
    project.create(chart_shaped.node_set("extra", "extra-1"), manager=manager)
    project.add_line(f"{LINE}\nMinJobAge=77", manager)
    project.write(CHANGED)
    before = project.versions()
    for output in (project.pulumi("preview", *options, fails=True), project.up(*options, fails=True)):
        assert f"never wrote: {LINE}" in output
        assert "never wrote: MinJobAge=77" in output
        assert "slurm-components adopt --stack test" in output
    assert project.versions() == before

    status = json.loads(project.command("status", "--stack=test", "--json"))
    assert status["outside_lines"] == [LINE, "MinJobAge=77"]
    assert {entry["name"]: entry["note"] for entry in status["node_sets"]}["extra"] == "outside the state"

    ours = (project.stack_folder / "cluster.yaml").read_text()
    project.command("adopt", "--stack=test")
    assert (project.stack_folder / "cluster.yaml").read_text() == ours
    added = yaml.safe_load((project.stack_folder / "adopted.yaml").read_text())
    assert {section: list(names) for section, names in added.items()} == {
        "node_sets": ["extra"],
        "slurm_conf": ["MinJobAge"],
        "partitions": ["portal"],
    }
    project.pulumi("up", "--yes", *options)
    assert {"PartitionName=portal Nodes=ns_cpu MaxTime=120", "MinJobAge=77", "MaxJobCount=500"} <= {
        *project.slurm_conf()
    }
    assert project.changes() == []
    assert "nothing to write" in project.command("adopt", "--stack=test")


def test_discarding_takes_a_token_that_fits_only_those_lines(project):
    project.write(stack())
    project.up()
    project.add_line(LINE, "portal")
    [token] = set(re.findall(r"discard_outside_lines to (\w+)", project.up(fails=True)))
    project.write(stack({"discard_outside_lines": token}))
    project.pulumi("up", "--yes")
    assert LINE not in project.slurm_conf()
    project.add_line("MinJobAge=77", "portal")
    assert "never wrote: MinJobAge=77" in project.up(fails=True)


def test_a_removed_line_and_a_scaled_set_are_reported_and_set_back(project):
    project.write(stack())
    project.up()
    lines = project.slurm_conf()
    patch = json.dumps({"spec": {"extraConf": "\n".join(lines[:-1])}})
    project.kubectl("patch", "controller/hpc", "--type=merge", f"--patch={patch}")
    project.kubectl("scale", "nodeset/hpc-worker-cpu", "--replicas=5")
    for output in (project.pulumi("preview"), project.command("status", "--stack=test")):
        assert "has lost the line 'PartitionName=batch" in output
        assert "kubectl has scaled it to 5" in output
    project.pulumi("up", "--yes", "--refresh")
    assert (project.slurm_conf(), project.get("nodeset/hpc-worker-cpu")["spec"]["replicas"]) == (lines, 1)
    assert "[drifted]" not in project.pulumi("preview")

    project.add_line(f"{LINE} Default=YES")
    assert "batch: 'portal' is now the default [edit-by-hand]" in project.command("adopt", "--stack=test", status=1)


def test_up_fails_if_it_cannot_read_what_it_would_overwrite(project):
    project.write(stack())
    project.up()
    project.restrict([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["create", "patch", "update", "delete"]}])
    project.write(CHANGED)
    assert "Nothing was changed, since the cluster cannot be read" in project.up(fails=True)
    assert "MaxJobCount=500" not in project.slurm_conf()


def test_a_node_set_outside_the_state_is_warned_of_and_may_be_in_a_partition(project):
    project.write(stack({"slurm_version": "25.11"}))
    project.up()
    old = {"image": "ghcr.io/slinkyproject/slurmd:25.11-ubuntu24.04"}
    project.create(chart_shaped.node_set("theirs", "theirs-1", slurmd=old))
    partitions = {"batch": {"node_sets": ["cpu", "theirs"], "default": True}}
    project.write(stack({"external_node_sets": ["theirs"]}, partitions=partitions))
    assert "NodeSet 'theirs-1' is outside the state and stays on ghcr.io" in project.up()
    assert "PartitionName=batch Nodes=ns_cpu,ns_theirs Default=YES" in project.slurm_conf()

    project.create(chart_shaped.node_set("own", "own-1", partition={"enabled": True}))
    project.write({"partitions": {"own": {"node_sets": ["cpu"]}}}, "own")
    assert "[partition-taken]" in project.pulumi("preview", fails=True)


def test_external_partitions_are_checked_and_never_written(project):
    project.write(stack({"external_partitions": "portal"}))
    assert "create configmap portal --from-literal=partitions.conf=" in project.up(fails=True)
    project.kubectl("create", "namespace", project.namespace)
    lines = "PartitionName=a Nodes=cpu MaxTime=1h\nPartitionName=batch Nodes=gpu\nMinJobAge=1\n"
    project.kubectl("create", "configmap", "portal", f"--from-literal=partitions.conf={lines}")
    output = project.pulumi("preview", fails=True)
    for fault in ("'1h' is not a value", "already has a partition 'batch'", "no NodeSet 'gpu'", "not a partition"):
        assert fault in output
    project.kubectl("patch", "configmap/portal", f"--patch={json.dumps({'data': {'partitions.conf': LINE}})}")
    before = project.versions()["ConfigMap", "portal"]
    project.up()
    assert project.slurm_conf()[-1] == "Include partitions.conf"
    project.pulumi("destroy", "--yes", "--skip-preview")
    assert project.versions()["ConfigMap", "portal"] == before


def test_what_a_running_cluster_would_not_survive_is_refused_at_preview(project):
    claims = {"scratch": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}
    project.write(stack({"accounting": True}))
    project.up()
    eventually(lambda: project.get("pvc/data-hpc-mariadb-0"))
    cluster = {
        "slurm_version": "25.11",
        "cluster_name": "other",
        "jwt_key": {"secret": "hpc-auth-slurm", "key": "slurm.key"},
        "controller": {"state": {"size": "1Gi"}, "service": "NodePort"},
        "accounting": {"mariadb": {"size": "50Gi"}},
    }
    project.write(stack(cluster, node_sets={"cpu": {"volume_claims": claims}}))
    output = project.pulumi("preview", fails=True)
    for words in (
        "slurmctld would go from 26.05 back to 25.11 [downgrade]",
        "cluster_name: this is 'hpc' on the running cluster, and cannot become 'other' [immutable-field]",
        "cluster.jwt_key: this is",
        "has 4Gi, and cannot shrink to 1Gi",
        "mariadb.size: claim data-hpc-mariadb-0 has 8Gi, and its class",
        "a NodeSet's claims cannot change",
        "[ignored-change]",
    ):
        assert words in output

    project.write(
        stack({"controller": {"state": {"claim": "other"}}}, node_sets={"new": {"object_name": "hpc-worker-cpu"}})
    )
    output = project.pulumi("preview", fails=True)
    assert "is 'statesave-hpc-controller-0' on the running cluster, and cannot become 'other'" in output
    assert "renaming 'cpu' would delete its object" in output

    patch = json.dumps({"spec": {"slurmctld": {"image": "slurmctld:24.05"}}})
    project.kubectl("patch", "controller/hpc", "--type=merge", f"--patch={patch}")
    project.write(stack())
    assert "Upgrade to 25.11 first, then to 26.05." in project.pulumi("preview", fails=True)


def test_an_autoscalers_count_survives_up_until_the_set_retires(project):
    def replicas():
        return project.get("nodeset/hpc-worker-cpu")["spec"]["replicas"]

    project.write(stack(node_sets={"cpu": {"autoscaled": True, "replicas": 2}}))
    project.up()
    scale = ("--subresource=scale", "--type=merge", "--field-manager=keda")
    project.kubectl("patch", "nodeset/hpc-worker-cpu", *scale, '--patch={"spec": {"replicas": 7}}')
    for weight, options in ((1, []), (2, ["--refresh"])):
        project.write(stack(node_sets={"cpu": {"autoscaled": True, "replicas": 2, "weight": weight}}))
        project.up(*options)
        assert f"Weight={weight}" in project.get("nodeset/hpc-worker-cpu")["spec"]["extraConf"].split()
        assert replicas() == 7
    project.write(stack(node_sets={"cpu": {"autoscaled": True, "retire": True}}))
    project.up()
    assert replicas() == 0


@pytest.mark.parametrize("when", ["secrets", "nodesets"])
def test_an_up_that_is_killed_halfway_converges(project, when):
    sets = {f"set{number}": {} for number in range(30)}
    project.write(stack(node_sets=sets))
    with project.start("up", "--yes", "--skip-preview", "--parallel=1") as up:
        reader = threading.Thread(target=up.stdout.read)  # a full pipe would stop it early
        reader.start()
        eventually(lambda: project.get(when), pause=0)
        signal_all(up, signal.SIGKILL)
        reader.join()
    assert len(project.get("nodesets")) < len(sets)
    keys = secrets_of(project)

    # The file backend does not write these atomically, and cannot read an empty one.
    for file in project.folder.glob("home/state/**/*.attrs"):
        file.unlink()
    project.pulumi("cancel", "--yes")  # the dead run's lock
    project.up()
    assert len(project.get("nodesets")) == len(sets)
    assert secrets_of(project).items() >= keys.items()
    assert project.changes() == []


@pytest.mark.parametrize(
    "cluster", [PLAIN, {"admission": "policy-beta"}, SOPERATOR], ids=["plain", "slinky", "soperator"]
)
def test_every_object_is_taken_over_if_the_state_has_lost_it(project, cluster):
    """An `up` that is killed may have created any of them without saying so."""
    if cluster is SOPERATOR:
        project.cluster.install_crds("4.1.7")
    extra = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "own"}, "spec": {"ports": [{"port": 80}]}}
    fields = {"accounting": True, "extra_objects": [extra], "priority_class": {"name": project.namespace, "value": 5}}
    sets = {"cpu": {} if cluster is SOPERATOR else {"profile": "unprivileged"}}
    project.write(stack(cluster | fields, node_sets=sets, accounts={"physics": {}}))
    project.up()

    def uids():
        kinds = "configmaps,secrets,serviceaccounts,persistentvolumeclaims"
        items = json.loads(project.kubectl("get", kinds, "--output=json"))["items"]
        items.append(project.get("service/own"))
        return {(item["kind"], item["metadata"]["name"]): item["metadata"]["uid"] for item in items}

    before = uids(), secrets_of(project)
    project.pulumi("stack", "rm", "--force", "--yes", "--preserve-config")
    project.pulumi("stack", "init", "test")
    assert ("import", "PriorityClass", "hpc/priority-class") in project.changes()
    project.up()
    assert (uids(), secrets_of(project)) == before
    assert project.changes() == []
    assert "interrupts-jobs" not in project.pulumi("preview")


@pytest.mark.parametrize("cluster", [PLAIN, {}], ids=["plain", "slinky"])
def test_an_up_that_changes_nothing_neither_reads_the_state_again_nor_writes_it_on_the_way(project, cluster):
    def log_of_up():
        return project.up("--logtostderr", "--verbose=9")

    project.write(stack(cluster | {"external_members": True}))
    project.up()
    project.up()  # an existing cluster has other hooks
    assert re.findall(r"readStackResourceOutputs|mustWrite\(\) true.*", log_of_up()) == []

    uid = project.get("deployment/hpc-agent")["metadata"]["uid"]
    urns = (each["urn"] for each in project.json("stack", "export")["deployment"]["resources"])
    [agent] = (urn for urn in urns if urn.endswith(":Deployment::hpc/agent"))
    project.pulumi("state", "delete", "--yes", "--target-dependents", agent)
    assert "readStackResourceOutputs" in log_of_up()
    assert project.get("deployment/hpc-agent")["metadata"]["uid"] != uid


def test_what_was_taken_over_can_change_and_the_keyring_shows_and_loses_no_key(project):
    def deploy(generation):
        project.write(stack(PLAIN | {"key_generation": generation, "adopt": True}))
        return project.up("--diff"), secrets_of(project)["hpc-keyring"]

    _, first = deploy(1)
    project.pulumi("stack", "rm", "--force", "--yes", "--preserve-config")
    project.pulumi("stack", "init", "test")
    output, taken_over = deploy(1)
    assert taken_over == first
    shown = output + project.pulumi("stack", "export")
    assert not [text for text in first.values() if text[:40] in shown]
    _, second = deploy(2)
    assert second["slurm.jwks"] != first["slurm.jwks"]
    # That updates every object, while the state still has the first keys.
    project.pulumi("stack", "rename", "other")
    project.stack_folder = project.stack_folder.rename(project.stack_folder.with_name("other"))
    assert deploy(2)[1] == second
