"""Soperator's real manager reconciles our objects. Without OpenKruise and its images, none of its pods runs."""

import base64
import json
import os
import re
import subprocess

import pytest
import yaml

from sandbox import crds
from slurm_components.backends.soperator import reading
from slurm_components.model.plain_data import merge
from slurm_components.slurmconf import parsing
from tests import slurmctld
from tests.support import ROOT, Project, control_plane, eventually, external, rendered

WORKLOADS = "statefulsets.apps.kruise.io"
NAMES = {"controller", "login", "cpu", "h100", "spare"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    program = external("SOPERATOR_OPERATOR", "Soperator's program, manager") / "manager"
    folder = tmp_path_factory.mktemp("soperator")
    with control_plane(folder / "api", "4.1.7") as api, (folder / "manager.log").open("w") as log:
        kinds = [("apps.kruise.io", "StatefulSet", "v1beta1"), ("slurm.nebius.ai", "NodeSetPowerState", "v1alpha1")]
        api.apply(*(crds.open_schema(*kind) for kind in kinds))
        project = Project(folder / "project", api, wait="none")
        project.content = yaml.load((ROOT / "stacks" / "portable" / "cluster.yaml").read_text(), yaml.BaseLoader)
        project.write(project.content)
        project.up()
        options = (
            "--leader-elect=false --metrics-bind-address=0 --health-probe-bind-address=0 --controllers=cluster,nodeset"
        )
        environment = os.environ | {"KUBECONFIG": str(api.kubeconfig), "ENABLE_WEBHOOKS": "false"}
        command = [program, *options.split(), "--operator-namespace=default"]
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as manager:
            try:
                [pod] = eventually(lambda: [name for name in project.get("pods") if "populate-jail" in name])
                done = '--patch={"status": {"phase": "Succeeded"}}'
                project.kubectl("patch", f"pod/{pod}", "--subresource=status", "--type=merge", done)
                eventually(lambda: project.get(WORKLOADS).keys() == NAMES)
                yield project
            finally:
                manager.kill()


@pytest.mark.inputs
def test_the_api_server_accepts_every_pod_that_the_operator_makes(site):
    workloads = site.get(f"{WORKLOADS},deployments")
    assert workloads.keys() == NAMES | {"accounting", "rest", "sconfigcontroller"}
    for name, workload in workloads.items():
        spec = workload["spec"]["template"]["spec"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        site.kubectl("create", "--dry-run=server", "-f-", stdin=json.dumps(pod))
    for name in ("login", "h100"):
        spec = workloads[name]["spec"]["template"]["spec"]
        mounts = {use["mountPath"]: use for use in spec["containers"][0]["volumeMounts"]}
        assert (mounts["/mnt/jail.upper/etc/motd"]["subPath"], mounts["/mnt/jail.upper/etc/motd"]["readOnly"]) == (
            "motd",
            True,
        )
        assert [each["name"] for each in spec["initContainers"]][:3] == ["prepare-mounts", "start-hooks", "munge"]
    assert spec["hostUsers"] is True
    assert "wait-topology" not in json.dumps(spec)
    assert [workloads[name]["spec"]["replicas"] for name in ("cpu", "h100", "spare")] == [4, 2, 0]
    templates = {name: workloads[name]["spec"]["template"] for name in ("h100", "controller")}
    pods = [reading.read_pod(merge(each, {"metadata": {"name": f"{name}-0"}})) for name, each in templates.items()]
    assert [(pod.daemon, pod.owner) for pod in pods] == [("slurmd", "h100"), ("slurmctld", "hpc")]
    addresses = [re.search(r"[\w-]+(?=\.test-)", address)[0] for address in site.outputs()["endpoints"].values()]
    assert {*addresses, "hpc-login-svc"} <= site.get("services").keys()
    assert "munge.key" in site.get("secret/hpc-munge")["data"]


@pytest.mark.inputs
def test_slurmctld_accepts_the_nodes_and_partitions_that_the_operator_writes(site):
    files = site.get("configmap/hpc-slurm-configs")["data"]
    written = [line.text for line in parsing.lines(files["slurm.conf"] + "\n" + files["custom_slurm.conf"])]
    assert {line.text for line in parsing.lines(reading.conf(site.get("slurmcluster/hpc")))} <= set(written)
    assert not [line for line in written if line.startswith("Topology")]
    assert "importer=\n" in files["plugstack.conf"]
    assert b"=\n" not in base64.b64decode(site.get("secret/hpc-slurmdbd-configs")["data"]["slurmdbd.conf"])
    kept = [line for line in written if line.startswith(("Node", "Partition", "Gres", "Select", "Preempt", "MaxNode"))]
    started, shown = slurmctld.start("\n".join(kept), {"gres.conf": files["gres.conf"]})
    assert started, shown
    assert re.findall(r"PartitionName=(\w+) .* Nodes=(\S+) .* TotalCPUs=(\d+)", shown) == [
        ("batch", "cpu-[0-3],h100-[0-1]", "272"),
        ("gpu", "h100-[0-1]", "240"),
    ]


@pytest.mark.inputs
def test_up_waits_for_the_operators_workload(site):
    site.content["cluster"] |= {"wait": "controller", "wait_timeout": 2}
    site.write(site.content)
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
    site.kubectl("patch", "pod/hpc-mariadb-0", "--subresource=status", "--type=merge", f"--patch={json.dumps(ready)}")
    assert "Gave up waiting for slurmdbd after 2 s: pod " in site.up(fails=True)

    def set_status(what, status):
        site.kubectl("patch", what, "--subresource=status", "--type=merge", f"--patch={json.dumps({'status': status})}")

    for name in (name for name in site.get("pods") if name.startswith(("accounting", "rest"))):
        set_status(f"pod/{name}", ready["status"])
    counts = dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), 1)
    generation = site.get(f"{WORKLOADS}/controller")["metadata"]["generation"]
    set_status(f"{WORKLOADS}/controller", counts | {"observedGeneration": generation})
    # Every workload now counts as running, and only the question to Slurm itself is left.
    assert "slurmctld to answer with this configuration after 2 s: cannot run" in site.up(fails=True)
    site.content["cluster"]["controller"] = {"memory": "1Gi"}
    site.write(site.content)
    assert "Gave up waiting for slurmctld after" in site.up(fails=True)


def test_the_init_containers_prepare_mounts_and_run_hooks_inside_the_jail(project):
    """On a real kubelet, with a jail copied from the stand-in image."""
    text = (ROOT / "stacks" / "portable" / "cluster.yaml").read_text()
    text = text.replace(
        "mkdir -p /tmp/scratch", "stat -c '%u %g %a' /data /etc/motd >/tmp/seen; ls /proc/self/exe /in-jail >>/tmp/seen"
    )
    objects = rendered(
        project.stack_folder, text.replace("  name: hpc", f"  name: hpc\n  namespace: {project.namespace}")
    )
    spec, image = objects["NodeSet", "cpu"]["spec"], "ghcr.io/slinkyproject/login:26.05-ubuntu26.04"
    entries = [*spec["slurmd"]["volumes"]["jailSubMounts"], *spec["slurmd"]["volumes"]["customVolumeMounts"]]
    sources = {entry["name"]: entry["volumeSource"] for entry in entries}
    sources |= {name: {"emptyDir": {}} for name in ("jail", "tmp-disk", "mount-data")}
    fill = "cd /jail; mkdir usr etc proc dev sys; cp -a /usr/bin usr; cp -aP /bin /lib* ."
    fill += "; mkdir usr/lib; cp -a /usr/lib/*-linux-* usr/lib; cp -a /usr/lib64 usr || :"
    fill += "; touch etc/hosts etc/resolv.conf in-jail"
    first = {"name": "fill", "command": ["sh", "-ec", fill], "volumeMounts": [{"name": "jail", "mountPath": "/jail"}]}
    main = {
        "name": "slurmd",
        "command": ["cat", "/tmp/seen"],
        "volumeMounts": [{"name": "tmp-disk", "mountPath": "/tmp"}],
    }
    pod = {
        "restartPolicy": "Never",
        "initContainers": [each | {"image": image} for each in (first, *spec["customInitContainers"])],
        "containers": [main | {"image": image}],
        "volumes": [{"name": name, **source} for name, source in sources.items()],
    }
    project.create(objects["Namespace", project.namespace], objects["ConfigMap", "hpc-start"])
    project.kubectl("create", "configmap", "site", "--from-literal=motd=hello")
    eventually(lambda: project.get("serviceaccounts"))
    project.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "worker"}, "spec": pod})
    eventually(lambda: project.get("pod/worker")["status"]["phase"] in ("Succeeded", "Failed"), 240)
    assert project.kubectl("logs", "worker", "--all-containers").splitlines() == [
        "0 100 2775",
        "0 100 440",
        "/in-jail",
        "/proc/self/exe",
    ]
