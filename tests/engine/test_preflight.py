"""Each preflight rule against a real API server that deserves it. The machines are Node objects without kubelets."""

import json
import socket
import time

import pytest

from sandbox import crds
from slurm_components.backends import check_live, plan, stack_of
from slurm_components.backends.slinky.sections import KINDS
from slurm_components.kube.client import Kube
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.target import Target
from slurm_components.live import reading
from slurm_components.live.snapshot import snapshot_of
from slurm_components.rules.snapshot import Run
from tests.support import SOPERATOR, Project, control_plane, read, stack

GPU_TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
H100 = {"gpus": 8, "node_selector": {"pool": "gpu"}, "tolerations": [{"key": "nvidia.com/gpu"}]}
MIG = {**H100, "profile": "unprivileged", "gpus": {"mig": "1g.18gb"}}
DEFAULT = {"storageclass.kubernetes.io/is-default-class": "true"}


def thing(kind, name, api="v1", namespace=None, metadata=None, **body):
    return {
        "apiVersion": api,
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, **(metadata or {})},
        **body,
    }


def machine(name, pool, devices=None, taints=()):
    allocatable = {"cpu": "16", "memory": "64Gi", **(devices or {})}
    return thing(
        "Node", name, metadata={"labels": {"pool": pool}}, spec={"taints": taints}, status={"allocatable": allocatable}
    )


def storage_class(name, provisioner, annotations=None, **body):
    return thing(
        "StorageClass",
        name,
        "storage.k8s.io/v1",
        metadata={"annotations": annotations},
        provisioner=provisioner,
        **body,
    )


def claim(name, mode="ReadWriteMany", **spec):
    spec |= {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    return thing("PersistentVolumeClaim", name, namespace="slurm", spec=spec)


def volume(name, *expressions):
    affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": expressions}]}}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"], "storageClassName": name}
    return thing("PersistentVolume", name, spec={**spec, "local": {"path": "/mnt"}, "nodeAffinity": affinity})


def namespace(name, level):
    return thing("Namespace", name, metadata={"labels": {"pod-security.kubernetes.io/enforce": level}})


THINGS = [
    *(namespace(level, level) for level in ("baseline", "restricted")),
    namespace("slurm", "privileged"),
    *(machine(f"cpu-{number}", "cpu") for number in range(3)),
    machine("gpu-0", "gpu", {"nvidia.com/gpu": "8"}, [GPU_TAINT]),
    machine("gpu-1", "gpu", {"nvidia.com/mig-1g.18gb": "7"}, [GPU_TAINT]),
    storage_class("standard", "files.example.com", DEFAULT),
    storage_class("disks", "ebs.csi.aws.com"),
    storage_class("local", "kubernetes.io/no-provisioner"),
    storage_class(
        "far",
        "files.example.com",
        allowedTopologies=[{"matchLabelExpressions": [{"key": "zone", "values": ["b"]}]}],
    ),
    volume("nowhere"),
    volume("on-gpus", {"key": "pool", "operator": "In", "values": ["gpu"]}),
    volume("scratch", {"key": "pool", "operator": "Exists"}),
    claim("scratch-hpc-worker-set-0", storageClassName="scratch"),
    claim("home"),
    claim("disk", "ReadWriteOnce"),
    *(claim(name, storageClassName=name) for name in ("nowhere", "on-gpus")),
    thing("Secret", "keys", namespace="slurm"),
]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane"), "1.2.1", "4.1.7") as started:
        started.apply(crds.open_schema("apps.kruise.io", "StatefulSet", "v1beta1"))
        started.kubectl("create", "-f-", stdin="\n".join(map(json.dumps, THINGS)))
        yield started


def preflight(folder, api, content, kube=None):
    site = stack_of(read(folder, {**content, "cluster": {"admission": "policy-beta"} | content["cluster"]}).declared)
    kube, objects = kube or reading.connect(Target(str(api.kubeconfig)), site.cluster.namespace, site), plan(site)
    found = reading.read_objects(kube, site, objects)
    return check_live(site, snapshot_of(site, objects, found, Run("test")))


def workers(cluster=None, **fields):
    return stack(cluster, node_sets={"set": fields})


def mounting(name, **fields):
    return workers({"mounts": {"data": {"path": "/data", "claim": name}}}, **fields)


def required_affinity(*expressions):
    terms = {"nodeSelectorTerms": [{"matchExpressions": list(expressions)}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


HEALTHY = stack(
    {
        "accounting": True,
        "slurm_key": {"secret": "keys", "key": "k"},
        "mounts": {"home": {"path": "/home", "claim": "home"}},
    },
    node_sets={
        "cpu": {"replicas": 3, "cpus": 16},
        "h100": H100,
        "mig": MIG | {"replicas": 7},
        "off": {"replicas": 0, "cpus": 99},
    },
    login_sets={"main": {}},
)


@pytest.mark.parametrize(
    "content",
    [
        HEALTHY,
        workers(SOPERATOR, replicas=48),
        mounting("on-gpus", **H100),
        workers(node_selector={"pool": "gpu"}, pod={"tolerations": [{"key": "", "operator": "Exists", "effect": ""}]}),
        workers(**H100, volume_claims={"scratch": claim("scratch", storageClassName="scratch")["spec"]}),
        workers({"namespace": "baseline"}, **MIG),
        workers(
            {"priority_class": {"name": "ours", "value": 5}},
            affinity=required_affinity({"key": "pool", "operator": "NotIn", "values": ["gpu"]}),
        ),
    ],
)
def test_a_healthy_cluster_has_no_finding(tmp_path, api, content):
    assert preflight(tmp_path, api, content) == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            workers(node_selector={"pool": "a100"}),
            "error: node_sets.set.node_selector.pool: no machine has the label pool=a100 [unschedulable]",
        ),
        (stack({"controller": {"node_selector": {"pol": "cpu"}}}), "Did you mean 'pool'?"),
        (
            workers(affinity=required_affinity({"key": "pool", "operator": "DoesNotExist"})),
            "set.affinity: no machine meets",
        ),
        (workers(node_selector={"pool": "gpu"}), "not tolerated, such as nvidia.com/gpu=:NoSchedule"),
        (workers(memory="65Gi"), "set.memory: each pod needs 65Gi memory, and the matching machines have at most 64Gi"),
        (
            workers(**H100 | {"gpus": 16}),
            "set.gpus: each pod needs 16 nvidia.com/gpu, and the matching machines have at most 8",
        ),
        (workers(**MIG | {"gpus": {"mig": "2g.35gb"}}), "They offer nvidia.com/gpu, nvidia.com/mig-1g.18gb."),
        (workers(cpus=99, autoscaled=True), "only a warning, since an autoscaler may still add machines"),
        (workers(replicas=4), "warning: node_sets.set.replicas: only 3 of 4 workers fit on the 3 matching machines"),
        (workers(**MIG, replicas=8), "only 7 of 8 workers fit"),
        (stack(node_sets={"a": {"replicas": 2}, "b": {"replicas": 2}}), "node_sets.b.replicas: only 1 of 2"),
        (mounting("hom"), "there is no PersistentVolumeClaim 'hom' [missing-object]\n    Did you mean 'home'?"),
        (stack({"jwt_key": {"secret": "absent", "key": "k"}}), "cluster.jwt_key: there is no Secret 'absent'"),
        (workers(mounts={"a": {"path": "/a", "config_map": "absent"}}), "there is no ConfigMap 'absent'"),
        (workers(priority_class="absent"), "there is no PriorityClass 'absent'"),
        (
            stack({"controller": {"state": {"storage_class": "standart"}}}),
            "no storage class 'standart' [unbindable-volume]",
        ),
        (stack({"accounting": {"mariadb": {"storage_class": "local"}}}), "mariadb: no free volume fits claim 'data'"),
        (
            stack({"controller": {"state": {"storage_class": "far"}}}),
            "no machine for 'controller' can reach the volume",
        ),
        (
            mounting("nowhere"),
            "error: cluster.mounts.data.claim: no machine for 'set' can reach the volume of 'nowhere'",
        ),
        (mounting("on-gpus"), "no machine for 'set' can reach the volume of 'on-gpus'"),
        (
            stack(SOPERATOR | {"soperator": {"jail": {"claim": "nowhere"}}}),
            "soperator.jail: no machine for 'controller'",
        ),
        (stack(SOPERATOR | {"soperator": {"jail": {"storage_class": "disks"}}}), "makes disks for one machine"),
        (mounting("disk", replicas=2), "claim 'disk' serves one machine, and 2 pods mount it [claim-not-shared]"),
        (
            stack({"namespace": "baseline"}),
            "cpu.profile: these workers are privileged, and namespace 'baseline' enforces",
        ),
        (stack(SOPERATOR | {"namespace": "baseline"}), "Soperator's pods are privileged"),
        (workers({"namespace": "restricted"}, **MIG), "pod-security.kubernetes.io/enforce=baseline"),
        (
            stack({"metrics": {"service_monitor": True}}),
            "does not serve servicemonitors.monitoring.coreos.com [missing-crd]",
        ),
    ],
)
def test_a_rule_fires_alone(tmp_path, api, content, words):
    [finding] = preflight(tmp_path, api, content)
    assert words in str(finding)


def test_the_requests_are_reads_and_do_not_grow_with_the_stack(tmp_path, api):
    def requests(count):
        kube, made = Kube(Target(str(api.kubeconfig)), "slurm", KINDS), []
        send = kube._connection.request
        kube._connection.request = lambda *sent, **options: made.append(sent[:2]) or send(*sent, **options)
        mounts = [{"a": {"path": "/a", "secret": f"secret-{number}"}} for number in range(count)]
        preflight(tmp_path, api, stack(node_sets={f"set{n}": {"mounts": each} for n, each in enumerate(mounts)}), kube)
        return sorted(made)

    assert requests(1) == requests(50)
    assert {method for method, _ in requests(1)} == {"GET"}


def test_an_autoscaler_and_an_empty_cluster(tmp_path, empty_api):
    def found(content):
        return [(finding.severity, finding.rule) for finding in preflight(tmp_path, empty_api, content)]

    assert sorted(found(stack())) == [("error", "missing-crd"), ("warning", "no-machines")]
    empty_api.install_crds("1.2.1")
    empty_api.kubectl("create", "-f-", stdin=json.dumps(machine("one", "cpu")))
    assert "Kubernetes has no default storage class" in str(preflight(tmp_path, empty_api, stack()))
    empty_api.apply(storage_class("standard", "files.example.com", DEFAULT))
    assert found(workers(**H100)) == [("error", "unschedulable")]
    empty_api.kubectl("create", "configmap", "--namespace=kube-system", "cluster-autoscaler-status")
    assert found(workers(**H100)) == [("warning", "unschedulable")]


@pytest.mark.inputs
def test_crds_of_another_release(tmp_path, empty_api):
    if not crds.real("1.1.2"):
        pytest.skip("the real CRDs are not at hand: run make crds, or set OPERATOR_CRDS")
    empty_api.install_crds("1.1.2")
    found = "\n".join(map(str, preflight(tmp_path, empty_api, stack())))
    assert "the installed Controller has no spec.inplaceReconfigure [crd-lacks-field]" in found


def test_an_old_kubernetes_is_refused(tmp_path):
    with control_plane(tmp_path / "old", version="1.30.3") as old:
        found = {
            name: str(preflight(tmp_path, old, stack(given)))
            for name, given in (("slinky", {}), ("soperator", SOPERATOR))
        }
    assert "Soperator 4.1 needs Kubernetes 1.31, and this is 1.30" in found["soperator"]
    assert "kubernetes-too-old" not in found["slinky"]


def test_it_stops_preview_and_up_unless_the_program_may_supply_what_is_missing(tmp_path, api):
    project = Project(tmp_path, api, wait="none")
    project.write(workers(mounts={"a": {"path": "/a", "secret": "later"}}))
    for output in (project.pulumi("preview", fails=True), project.up(fails=True)):
        assert "there is no Secret 'later'" in output
    assert project.versions() == {}
    program = """
import pulumi_kubernetes as k8s
k8s.core.v1.ConfigMap('unrelated', metadata={'name': 'later', 'namespace': 'default'})
cluster = slurm.load('stacks/test')
k8s.core.v1.Secret('later', metadata={'name': 'later', 'namespace': cluster.namespace}, opts=under)
""".replace("under", "pulumi.ResourceOptions(parent=cluster)")
    project.program(program.replace("Secret('later', metadata={'name': 'later'", "Secret('a', metadata={'name': 'a'"))
    assert "error: node_sets.set.mounts.a.secret: there is no Secret" in project.pulumi("preview", fails=True)
    # One that was declared before the library was imported.
    early = "import pulumi_kubernetes as k8s\nk8s.core.v1.Secret('early', metadata={'namespace': 'default'})\n"
    (project.folder / "__main__.py").write_text(f"{early}import slurm_components\nslurm_components.load('stacks/test')")
    assert "since the program's other resources may still supply it" in project.pulumi("preview")
    project.program(program.replace("'name': 'later', 'namespace': 'default'", "'namespace': 'default'"))
    assert "since the program's other resources may still supply it" in project.up()


def test_a_provider_made_by_the_program_is_checked_during_up_before_any_write(tmp_path, api):
    project = Project(tmp_path, api, wait="none")
    project.write(stack({"admission": "kyverno"}, node_sets={"light": {"profile": "unprivileged"}}))
    project.program(f"""
import pulumi_kubernetes as k8s
first = k8s.core.v1.ConfigMap('first', metadata={{'namespace': 'default'}})
provider = k8s.Provider('made', kubeconfig=first.id.apply(lambda _: {str(api.kubeconfig)!r}))
slurm.load('stacks/test', opts=pulumi.ResourceOptions(provider=provider))
""")
    assert project.pulumi("preview").partition("Diagnostics:")[2].count("will run during up") == 1
    assert "[admission-unavailable]" in project.up(fails=True)
    assert project.versions() == {}


def test_what_cannot_be_read_is_named_once(tmp_path, api):
    project = Project(tmp_path, api, wait="none")
    project.kubectl("create", "namespace", project.namespace)
    kinds = ["configmaps", "secrets", "namespaces", "persistentvolumeclaims", "pods"]
    project.restrict(
        [
            {"apiGroups": ["slinky.slurm.net"], "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": [""], "resources": kinds, "verbs": ["*"]},
        ]
    )
    project.write(workers(cpus=99))
    [line] = [line for line in project.pulumi("preview").splitlines() if line.startswith("    warning: Left out")]
    assert "Node, PersistentVolume, PriorityClass, StorageClass: access is denied" in line


def test_a_server_that_never_answers_is_given_up_within_seconds(tmp_path, api):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = json.loads(api.kubeconfig.read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{silent.getsockname()[1]}"
        start = time.monotonic()
        with pytest.raises(UnavailableError, match="cannot reach"):
            preflight(tmp_path, api, stack(), Kube(Target(json.dumps(config)), "slurm"))
    assert time.monotonic() - start < 15
