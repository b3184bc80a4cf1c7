"""Published values files: what the stack renders against what Helm makes of them."""

import re
import shlex

import pytest
import yaml

from sandbox import toolchain
from sandbox.cache import run
from slurm_components.cli import main
from tests.support import charts, external

pytestmark = pytest.mark.inputs

SAMPLES = {
    "aicr": "1.1.2",
    "azure": "1.1.2",
    "gke": "1.1.2",
    "hyperpod": "1.0.5",
    "minimal": "1.2.1",
    "topograph": "1.2.1",
}
DAEMONS = {
    "NodeSet": "slurmd",
    "LoginSet": "login",
    "Controller": "slurmctld",
    "RestApi": "slurmrestd",
    "Accounting": "slurmdbd",
}
ALWAYS_ADDED = {"nodeSelector": "kubernetes.io/os", "mounts": "/etc/slurm-profile"}


def convert(tmp_path, capsys, sample):
    values = external("HELM_SAMPLES", "published values files") / f"{sample}.values.yaml"
    assert main(["import-helm", str(values), f"--chart-version={SAMPLES[sample]}", f"--out={tmp_path}"]) == 0
    report = capsys.readouterr().out
    assert main(["render", str(tmp_path)]) == 0
    return values, report, list(yaml.safe_load_all(capsys.readouterr().out))


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if item not in (None, "", [], {}) or key == "emptyDir"}
    return list(map(plain, value)) if isinstance(value, list) else str(value)


def pods(objects):
    found = {}
    for item in objects:
        if daemon := DAEMONS.get(item["kind"]):
            spec = plain(item["spec"])
            pod, container = spec.get("template", {}).get("spec", {}), spec[daemon]
            limits, requests = (container.get("resources", {}).get(key, {}) for key in ("limits", "requests"))
            volumes = {volume.pop("name"): volume for volume in pod.get("volumes", [])}
            facts = {
                "replicas": spec.get("scalingMode") == "DaemonSet" or spec.get("replicas", "1"),
                "image": container["image"],
                "limits": limits,
                "requests": limits | requests,
                "nodeSelector": pod.get("nodeSelector", {}),
                "tolerations": [{"operator": "Equal"} | each for each in pod.get("tolerations", [])],
                "affinity": pod.get("affinity"),
                "mounts": {
                    m.pop("mountPath"): (volumes.get(m.pop("name")), m) for m in container.get("volumeMounts", [])
                },
            }
            for key, added in ALWAYS_ADDED.items():
                facts[key].pop(added, None)
            found |= {(item["kind"], item["metadata"]["name"], key): value for key, value in facts.items()}
    return found


def partitions(objects):
    lines = []
    for item in sorted(objects, key=lambda item: item["kind"] != "NodeSet"):  # the operator's order
        if item["kind"] == "NodeSet" and item["spec"].get("partition", {}).get("enabled"):
            name = item["spec"]["template"]["spec"]["hostname"].strip("-")
            lines.append(f"PartitionName={name} Nodes={name} {item['spec']['partition'].get('config') or ''}")
        elif item["kind"] == "Controller":
            lines += re.findall(r"(?im)^PartitionName.*", item["spec"].get("extraConf") or "")
    found = [dict(w.lower().replace("=true", "=yes").split("=", 1) for w in shlex.split(line)) for line in lines]
    for each in found:
        each["nodes"] = sorted(name.removeprefix("ns_") for name in each["nodes"].split(","))
    for overruled in [each for each in found if each.get("default") == "yes"][:-1]:
        del overruled["default"]
    return {each.pop("partitionname"): each for each in found}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_imports_and_renders(tmp_path, capsys, sample):
    _, report, objects = convert(tmp_path, capsys, sample)
    assert "NodeSet" in [item["kind"] for item in objects]
    assert all(added in report for added in ALWAYS_ADDED.values())


@pytest.mark.parametrize("sample", SAMPLES)
def test_it_renders_what_the_chart_does(tmp_path, capsys, sample):
    values, report, ours = convert(tmp_path, capsys, sample)
    chart = charts(SAMPLES[sample]) / "slurm"
    text = run(toolchain.kubernetes() / "helm", "template", "slurm", chart, "--namespace=slurm", f"--values={values}")
    theirs = list(filter(None, yaml.safe_load_all(text)))
    assert partitions(ours) == partitions(theirs)
    made, expected = pods(ours), pods(theirs)
    if "/etc/sssd/sssd.conf now also reaches workers" in report:
        for key in (key for key in made if key[::2] == ("NodeSet", "mounts")):
            del made[key]["/etc/sssd/sssd.conf"]
    assert made.keys() == expected.keys()
    assert {key: (made[key], value) for key, value in expected.items() if made[key] != value} == {}
