"""Taking over a running cluster and changing it."""

import json

import pytest
import yaml

from sandbox.cache import MissingError
from tests import chart_shaped
from tests.cluster.slurm import OTHER_SYSTEM, OTHER_TAG, SHARED, SLURM
from tests.support import SOPERATOR, eventually, stack

pytestmark = pytest.mark.long


SETS = {"cpu": SHARED, "portal": SHARED | {"object_name": "portal"}}
PARTITIONS = {"all": {"node_sets": "ALL", "default": True}, **{name: {"node_sets": name} for name in SETS}}


@pytest.fixture
def site(shared_project):
    """As adoption leaves it."""
    return shared_project.settle(stack({"images": {}}, node_sets=SETS, partitions=PARTITIONS))


@pytest.fixture
def of_helm(project):
    project.kubectl("create", "namespace", project.namespace)
    project.create(*chart_shaped.release(), manager="helm")
    project.create(chart_shaped.node_set("portal", "portal"))
    eventually(lambda: project.sinfo("%N %T") == ["cpu-0 idle", "portal-0 idle"], 300)
    project.add_line(chart_shaped.PORTAL_LINE)
    eventually(lambda: "portal portal-0" in project.sinfo("%R %N"), 300)
    return project


def worker_images(site):
    pods = site.get("pods").values()
    return [
        each["image"].rpartition(":")[2] for p in pods for each in p["spec"]["containers"] if each["name"] == "slurmd"
    ]


@pytest.mark.only_on("slinky")
def test_adoption_keeps_objects_keys_and_the_running_job(of_helm):
    site = of_helm

    def keys():
        return {name: item["data"] for name, item in site.get("secrets").items()}

    release = site.hold("cpu", "--partition=cpu")
    uids, old_keys, partitions = site.versions("uid"), keys(), site.sinfo("%P %N %l")
    site.command("adopt", "--stack=test", f"--namespace={site.namespace}")
    site.content = yaml.safe_load((site.stack_folder / "cluster.yaml").read_text())
    site.change(wait="controller")
    assert site.versions("uid").items() >= uids.items()
    assert keys().items() >= old_keys.items()
    release()
    site.change(wait="workers")
    assert site.sinfo("%P %N %l") == partitions
    assert site.changes() == []


def test_a_broken_controller_image_halts_the_upgrade_before_any_worker(site):
    workers = {name: pod for name, pod in site.pods().items() if "controller" not in name}
    sets = {name: item["metadata"]["generation"] for name, item in site.worker_objects().items()}
    images = site.content["cluster"]["images"]
    output = site.change(fails=True, images=images | {"system": "absent"}, wait_timeout=20, rehearse=False)
    assert "Gave up waiting for slurmctld" in output
    assert f"{SLURM}-absent" in output
    assert site.pods().items() >= workers.items()
    assert {name: item["metadata"]["generation"] for name, item in site.worker_objects().items()} == sets
    site.change(images=images, wait_timeout=300, rehearse=True)
    assert site.srun("hostname")


def test_one_image_change_moves_everything_and_an_external_partition_survives(site):
    def write(line):
        data = {"partitions.conf": line}
        metadata = {"name": "portal", "namespace": site.namespace}
        site.cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})

    write("PartitionName=theirs Nodes=portal MaxTime=10\n")
    site.change(external_partitions="portal")
    assert "theirs portal-0 10:00" in site.sinfo("%P %N %l")
    write("PartitionName=theirs Nodes=portal MaxTime=20\n")
    site.kubectl("annotate", "pod/hpc-controller-0", "test=1")  # spares the kubelet's minute
    eventually(lambda: "theirs portal-0 20:00" in site.sinfo("%P %N %l"), 180)

    site.change(images=site.content["cluster"]["images"] | {"system": OTHER_SYSTEM})
    assert worker_images(site) == [OTHER_TAG] * 2
    assert "theirs portal-0 20:00" in site.sinfo("%P %N %l")
    assert site.srun("--partition=theirs", "printenv", "SLURMD_NODENAME") == "portal-0"
    pods = site.get("pods")
    created = [pods[name]["metadata"]["creationTimestamp"] for name in ("hpc-worker-cpu-0", "portal-0")]
    [ready] = [
        c["lastTransitionTime"] for c in pods["hpc-controller-0"]["status"]["conditions"] if c["type"] == "Initialized"
    ]
    assert min(created) >= ready

    status = json.loads(site.command("status", "--stack=test", "--json"))
    assert [(e["name"], e["running_versions"], e["ready"], e["nodes"]) for e in status["node_sets"]] == [
        (name, [SLURM], 1, {"idle": 1}) for name in ("cpu", "portal")
    ]
    assert "1 idle" in site.command("status", "--stack=test")
    write("# Slurm complains of an empty file.\n")
    site.kubectl("annotate", "--overwrite", "pod/hpc-controller-0", "test=2")
    eventually(lambda: "theirs" not in site.sinfo("%P"), 180)


def test_a_busy_node_set_and_partition_must_retire_before_they_go(site):
    release = site.hold("portal", "--partition=portal")
    node_set, partition = site.content["node_sets"].pop("portal"), site.content["partitions"].pop("portal")
    site.write(site.content)
    output = site.pulumi("preview", fails=True)
    assert "NodeSet 'portal' would be removed while it has jobs" in output
    assert "partition 'portal' would be removed while it has jobs" in output
    site.write(site.content | {"cluster": site.content["cluster"] | {"force_removal": ["portal"]}})
    assert ("delete", "NodeSet", "hpc/portal") in site.changes()

    retiring = {
        "node_sets": {"portal": node_set | {"retire": True}},
        "partitions": {"portal": partition | {"retire": True}},
    }
    site.write(retiring, "retiring")
    site.change()
    with pytest.raises(MissingError, match=r"not available \(inactive or drain\)"):
        site.sbatch("true", "--partition=portal")
    eventually(lambda: "portal-0 draining" in site.sinfo("%N %T"))
    release()
    eventually(lambda: "portal-0" not in site.get("pods"), 180)
    (site.stack_folder / "retiring.yaml").unlink()
    site.change()
    assert site.sinfo("%P %N") == ["all* cpu-0", "cpu cpu-0"]


def test_a_running_cluster_cannot_be_renamed_or_moved_to_soperator(site):
    site.write(site.content | {"cluster": site.content["cluster"] | {"name": "other"}})
    assert "the running cluster 'hpc' would be deleted" in site.pulumi("preview", fails=True)
    site.write(stack(SOPERATOR | {"slurm_version": None}))
    assert "the running cluster is not Soperator's" in site.pulumi("preview", fails=True)
