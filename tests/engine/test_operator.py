"""The operators, with small charts of the test's own, and with upstream's where they are at hand."""

import json

import pytest
import yaml

from sandbox import crds
from tests.support import PLAIN, SOPERATOR, Project, charts, control_plane, stack

pytestmark = pytest.mark.long


def chart(folder, version, *objects):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(yaml.safe_dump({"apiVersion": "v2", "name": folder.name, "version": version}))
    (folder / "templates" / "all.yaml").write_text(yaml.safe_dump_all(objects))
    return str(folder)


def marker(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def test_the_parts_are_installed_in_order_and_the_crds_outlive_them(tmp_path, empty_api):
    folder = tmp_path / "charts"
    chart(folder / "slurm-operator-crds", "1.2.1", *crds.open_schemas("1.2.1"))
    chart(folder / "slurm-operator", "1.2.1", marker("operator", image="{{ .Values.webhook.image.repository }}"))
    cert_manager = {"chart": chart(folder / "cert-manager", "1.19.1", marker("cert-manager", a="b"))}
    operator = {"charts": str(folder), "registry": "mirror.test", "cert_manager": cert_manager}
    project = Project(tmp_path / "project", empty_api, wait="none")
    project.write(stack(install_operator=operator))
    assert ("create", "Controller", "hpc/controller") in project.changes()
    project.up()

    def read(*what):
        return json.loads(empty_api.kubectl("get", *what, "--output=json"))

    order = [
        read("--namespace=cert-manager", "configmap/cert-manager"),
        read("crd/controllers.slinky.slurm.net"),
        read("--namespace=slinky", "configmap/operator"),
        project.get("controller/hpc"),
    ]
    versions = [int(item["metadata"]["resourceVersion"]) for item in order]
    assert versions == sorted(versions)
    assert order[2]["data"] == {"image": "mirror.test/slurm-operator-webhook"}

    before = project.versions("uid")
    project.write(stack())
    project.up()
    assert "operator" not in empty_api.kubectl("get", "configmaps", "--all-namespaces")
    assert len(read("crds")["items"]) == len(crds.open_schemas("1.2.1"))
    assert project.versions("uid") == before

    project.write(stack(install_operator=operator))
    assert {op for op, kind, _ in project.changes() if kind == "CustomResourceDefinition"} >= {"import"}
    project.up()
    assert project.versions("uid") == before


def test_one_up_moves_a_cluster_to_no_operator_and_removes_the_installation(tmp_path, empty_api):
    folder = tmp_path / "charts"
    chart(folder / "slurm-operator-crds", "1.2.1", *crds.open_schemas("1.2.1"))
    chart(folder / "slurm-operator", "1.2.1", marker("operator", a="b"))
    project = Project(tmp_path / "project", empty_api, wait="none")

    def keys_and_claim():
        names = ("secret/hpc-auth-slurm", "secret/hpc-auth-jwt", "pvc/statesave-hpc-controller-0")
        return [project.get(name)["metadata"]["uid"] for name in names]

    project.write(stack(install_operator={"charts": str(folder)}))
    project.up()
    before = keys_and_claim()
    project.write(stack(PLAIN))
    project.up()
    assert "operator" not in empty_api.kubectl("get", "configmaps", "--all-namespaces")
    assert (keys_and_claim(), project.get("controllers,nodesets")) == (before, {})
    assert project.get("statefulsets").keys() == {"hpc-controller", "hpc-worker-cpu"}
    assert project.changes() == []


@pytest.mark.inputs
def test_upstreams_charts_install(tmp_path, empty_api):
    operator = {
        "charts": str(charts("1.2.1")),
        "registry": "mirror.test",
        "wait": False,
        "values": {"certManager": {"enabled": False}},
    }
    project = Project(tmp_path, empty_api, wait="none")
    # No webhook runs here, so the cluster itself could not be admitted.
    project.program(f"slurm.SlinkyOperator('slinky', slurm.SlinkyOperatorArgs(version='1.2.1', **{operator!r}))")
    project.up()
    images = empty_api.kubectl("get", "deployments", "--namespace=slinky", "--output=jsonpath={..image}")
    assert images.split() == ["mirror.test/slurm-operator:1.2.1", "mirror.test/slurm-operator-webhook:1.2.1"]
    project.pulumi("destroy", "--yes", "--skip-preview")
    assert len(empty_api.kubectl("get", "crds", "--output=name").split()) == len(crds.open_schemas("1.2.1"))


def test_soperator_comes_after_kruise_and_leaves_it_and_the_crds(tmp_path, empty_api):
    folder = tmp_path / "charts"
    chart(folder / "helm-soperator-crds", "4.1.7", *crds.open_schemas("4.1.7"))
    image = "{{ .Values.controllerManager.manager.image.repository }}"
    chart(folder / "helm-soperator", "4.1.7", marker("operator", image=image))
    kruise = {"chart": chart(folder / "kruise", "1.8.0", marker("kruise", gates="{{ .Values.featureGates }}"))}
    operator = {"charts": str(folder), "registry": "mirror.test", "kruise": kruise}
    project = Project(tmp_path / "project", empty_api, wait="none")
    project.write(stack(SOPERATOR, install_operator=operator))
    project.up()

    def read(namespace, what):
        return json.loads(empty_api.kubectl("get", f"--namespace={namespace}", what, "--output=json"))

    order = [
        read("kube-system", "configmap/kruise"),
        read("default", "crd/slurmclusters.slurm.nebius.ai"),
        read("soperator-system", "configmap/operator"),
        project.get("slurmcluster/hpc"),
    ]
    versions = [int(item["metadata"]["resourceVersion"]) for item in order]
    assert versions == sorted(versions)
    assert "StatefulSetAutoDeletePVC=true" in order[0]["data"]["gates"]
    assert order[2]["data"] == {"image": "mirror.test/slurm-operator"}

    project.write(stack(SOPERATOR))
    project.up()
    assert "operator" not in empty_api.kubectl("get", "configmaps", "--all-namespaces")
    assert read("kube-system", "configmap/kruise") == order[0]
    assert project.get("slurmcluster/hpc") == order[3]

    project.pulumi("destroy", "--yes", "--skip-preview")
    project.write(stack(SOPERATOR | {"namespace": "both"}, install_operator=operator | {"namespace": "both"}))
    project.up()
    assert read("kube-system", "configmap/kruise")["metadata"]["uid"] == order[0]["metadata"]["uid"]
    assert read("both", "slurmcluster/hpc")
    assert project.changes() == []


def test_loads_share_an_installation_for_each_provider_and_it_keeps_its_name(tmp_path, empty_api):
    folder = tmp_path / "charts"
    chart(folder / "slurm-operator-crds", "1.2.1", *crds.open_schemas("1.2.1"))
    chart(folder / "slurm-operator", "1.2.1", marker("operator", a="b"))
    project = Project(tmp_path / "project", empty_api, wait="none")
    project.write(stack(install_operator={"charts": str(folder)}))

    with control_plane(tmp_path / "west") as west:
        program = f"""
import pulumi_kubernetes as k8s
west = k8s.Provider('west', kubeconfig={str(west.kubeconfig)!r})
for name, provider in LOADS:
    slurm.load('stacks/test', {{'cluster': {{'name': name}}}}, pulumi.ResourceOptions(provider=provider))
"""
        project.program(program.replace("LOADS", "[('a', None), ('b', None), ('c', west)]"))
        project.up()
        assert list(project.get("controllers")) == ["a", "b"]
        assert "configmap/operator" in west.kubectl("get", "configmaps", "--namespace=slinky", "--output=name")
        project.program(program.replace("LOADS", "[('c', west), ('a', None), ('b', None)]"))
        assert project.changes() == []
