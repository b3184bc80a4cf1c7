"""SlinkyOperator, with small charts of the test's own, and with upstream's where they are at hand."""

import json

import yaml

from sandbox import crds
from tests.support import Project, charts, stack


def chart(folder, version, *objects):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(yaml.safe_dump({"apiVersion": "v2", "name": folder.name, "version": version}))
    (folder / "templates" / "all.yaml").write_text(yaml.safe_dump_all(objects))
    return str(folder)


def marker(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def test_the_parts_are_installed_in_order_and_the_crds_outlive_them(tmp_path, empty_api):
    folder = tmp_path / "charts"
    chart(folder / "slurm-operator-crds", "1.2.1", *map(crds.open_schema, crds.KINDS))
    chart(folder / "slurm-operator", "1.2.1", marker("operator", image="{{ .Values.webhook.image.repository }}"))
    cert_manager = {"chart": chart(folder / "cert-manager", "1.19.1", marker("cert-manager", a="b"))}
    operator = {"charts": str(folder), "registry": "mirror.test", "cert_manager": cert_manager}
    project = Project(tmp_path / "project", empty_api, wait="none")
    project.write(stack(slinky_operator=operator))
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
    assert len(read("crds")["items"]) == len(crds.KINDS)
    assert project.versions("uid") == before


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
    assert len(empty_api.kubectl("get", "crds", "--output=name").split()) == len(crds.KINDS)
