import pytest
import yaml

from slurm_components.backends.slinky import reading as slinky
from slurm_components.backends.soperator import reading as soperator
from slurm_components.slurmconf import parsing
from tests.support import ROOT, SOPERATOR, findings, rendered, stack

PORTABLE = (ROOT / "stacks" / "portable" / "cluster.yaml").read_text()


def meaning(objects):
    """Partitions, and each NodeSet's count, resources, Gres and mounts, whichever operator's objects these are."""
    [controller] = [item for (kind, _), item in objects.items() if kind in ("Controller", "SlurmCluster")]
    sets = {}
    for item in (item for (kind, _), item in objects.items() if kind == "NodeSet"):
        spec, slurmd = item["spec"], item["spec"]["slurmd"]
        if "nodeConfig" in spec:
            resources, line = slurmd["resources"], spec["nodeConfig"]["static"]
            mounts = {
                use["mountPath"]: (use["volumeSource"], use.get("subPath"), use.get("readOnly"))
                for use in slurmd["volumes"]["jailSubMounts"]
            }
            shared = slurmd["volumes"]["sharedMemorySize"]
        else:
            resources, line = slurmd["resources"]["limits"], spec.get("extraConf", "")
            volumes = {
                each["name"]: {k: v for k, v in each.items() if k != "name"}
                for each in spec["template"]["spec"]["volumes"]
            }
            uses = [use for use in slurmd["volumeMounts"] if use["name"].startswith("mount-")]
            mounts = {use["mountPath"]: (volumes[use["name"]], use.get("subPath"), use.get("readOnly")) for use in uses}
            shared = mounts.pop("/dev/shm")[0]["emptyDir"]["sizeLimit"] if "/dev/shm" in mounts else resources["memory"]
        gres = dict(parsing.Line(1, line).pairs).get("Gres")
        sets[slinky.slurm_name(item)] = (spec["replicas"], resources, gres, mounts, shared)
    return sets, {
        name: fields
        for name, (fields, _) in parsing.parse(
            slinky.conf(controller) or soperator.conf(controller), sets
        ).partitions.items()
    }


def test_two_lines_move_the_example_between_the_operators(tmp_path):
    on_slinky = PORTABLE.replace("  operator: soperator", "  operator: slinky").replace("4.1.7", "1.2.1")
    assert findings(tmp_path, PORTABLE) == findings(tmp_path, on_slinky) == []
    sets, partitions = meaning(rendered(tmp_path, PORTABLE))
    assert (sets, partitions) == meaning(rendered(tmp_path, on_slinky))
    assert sets["h100"][:3] == (2, {"cpu": "120", "memory": "1500Gi", "nvidia.com/gpu": 8}, "gpu:h100:8")
    assert list(sets["spare"][3]) == ["/data", "/etc/motd"]
    assert partitions["batch"]["node_sets"] == ["cpu", "h100", "spare"]


def test_the_smallest_stack_fits_ordinary_machines_and_avoids_the_traps(tmp_path):
    objects = rendered(tmp_path, stack(SOPERATOR))
    cluster, workers = objects["SlurmCluster", "hpc"]["spec"], objects["NodeSet", "cpu"]["spec"]
    anywhere = {"kubernetes.io/os": "linux"}
    assert [place["nodeSelector"] for place in (*cluster["k8sNodeFilters"], workers)] == [anywhere] * 5
    assert "affinity:" not in yaml.safe_dump([cluster, workers])
    assert workers["slurmd"]["resources"] == {"cpu": "1", "memory": "2Gi"}
    assert workers["slurmd"]["image"]["tag"] == "4.1.7-slurm25.11.3"
    assert workers["nodeConfig"]["static"].startswith("CPUs=1 ")
    assert workers["enableHostUserNamespace"] is True
    assert set(workers["slurmd"]["volumes"]["persistentVolumeClaimRetentionPolicy"].values()) == {"Retain"}
    assert cluster["slurmConfig"]["topologyPlugin"] == ""
    assert [cluster["slurmNodes"][part]["enabled"] for part in ("rest", "accounting")] == [True, True]
    assert {
        ("Role", "hpc-sconfigcontroller"),
        ("PersistentVolumeClaim", "hpc-jail"),
        ("StatefulSet", "hpc-mariadb"),
    } < {*objects}


@pytest.mark.parametrize(
    ("image", "halves"),
    [
        ("own.test:5000/worker", ("own.test:5000/worker", "latest")),
        ("own.test:5000/worker:a@sha256:00", ("own.test:5000/worker", "a@sha256:00")),
        ("worker@sha256:00", ("worker@sha256", "00")),
    ],
)
def test_an_own_image_is_split_so_that_the_operator_joins_it_again(tmp_path, image, halves):
    given = rendered(tmp_path, stack(SOPERATOR, node_sets={"cpu": {"image": image}}))["NodeSet", "cpu"]["spec"][
        "slurmd"
    ]
    assert (given["image"]["repository"], given["image"]["tag"]) == halves


def test_a_refusal_says_why_and_that_slinky_can(tmp_path):
    [finding] = findings(tmp_path, stack(SOPERATOR, node_sets={"cpu": {"profile": "unprivileged"}}))
    assert "must be privileged to mount the jail" in finding.problem
    assert finding.remedy == "Remove it, or use 'operator: slinky', which can."


def test_each_way_to_lose_the_jail_takes_its_own_acknowledgement(tmp_path):
    own = {"maintenance": "downscaleAndOverwritePopulateJail", "jail": {"claim": "data", "accept_erasure": "claim"}}
    assert [f.path[-1] for f in findings(tmp_path, stack(SOPERATOR | {"soperator": own}))] == ["maintenance"]


@pytest.mark.parametrize(
    ("cluster", "remedy"),
    [
        ({"operator_version": "4.1.7"}, "such as 1.1.2 or 1.2.1, or 'operator: soperator'."),
        (SOPERATOR | {"operator_version": "1.22.0"}, "a full version of Soperator 4.1, such as 4.1.7."),
    ],
)
def test_a_version_must_be_its_operators(tmp_path, cluster, remedy):
    [finding] = findings(tmp_path, stack(cluster))
    assert finding.remedy.endswith(remedy)


def test_one_version_serves_the_installation_and_the_cluster(tmp_path):
    [finding] = findings(tmp_path, stack(SOPERATOR, install_operator={"version": "4.1.0"}))
    assert "the operator being installed is 4.1.0" in finding.problem


@pytest.mark.parametrize(
    ("extra", "line"),
    [
        ({}, "CPUs=8 Boards=1 SocketsPerBoard=1 CoresPerSocket=8 ThreadsPerCore=1"),
        ({"ThreadsPerCore": 2, "Sockets": 2}, "CPUs=8 Boards=1 CoresPerSocket=2 Sockets=2 ThreadsPerCore=2"),
        ({"CoresPerSocket": 4}, "CPUs=8 Boards=1 SocketsPerBoard=2 ThreadsPerCore=1 CoresPerSocket=4"),
        ({"CPUs": 6}, "CPUs=6"),
    ],
)
def test_the_nodes_shape_is_completed_from_cpus(tmp_path, extra, line):
    objects = rendered(tmp_path, stack(SOPERATOR, node_sets={"cpu": {"cpus": 8, "extra": extra}}))
    assert (
        objects["NodeSet", "cpu"]["spec"]["nodeConfig"]["static"].replace("MemSpecLimit=288", "").split()
        == line.split()
    )
