"""Every object against the API server's own schemas, which refuses a field that it would prune."""

import json

import pytest
import yaml

from sandbox import crds
from sandbox.cache import MissingError
from tests.rules.static_cases import KEYS
from tests.support import GOLDEN, rendered, stack

EXTERNAL = stack(
    {"controller": {"external": {"host": "head"}}, "accounting": {"external": {"host": "db"}}, **KEYS}, partitions={}
)
CLAIMED = stack(
    {
        "controller": {"state": {"claim": "state"}},
        "accounting": {"database": {"host": "db", "password": {"config": "p"}}},
    }
)
ONLY_1_2 = {
    "pin_to_node": True,
    "update_strategy": {"type": "scheduled", "start_time": "2030-01-31T02:00:00Z", "flags": ["WEEKLY"]},
}


def as_pod(manifest):
    """The CRDs accept anything in their pod sections, so those are put to the API server as a pod."""
    spec = manifest["spec"]
    containers = [{"name": key, **value} for key, value in spec.items() if isinstance(value, dict) and "image" in value]
    pod = {**spec["template"]["spec"], "containers": containers}
    pod.pop("hostname", None)  # the operator appends a number
    provided = ["statesave", *(claim["metadata"]["name"] for claim in spec.get("volumeClaimTemplates", []))]
    pod["volumes"] = [*pod.get("volumes", []), *({"name": name} for name in provided)]
    for container in containers:
        if "seccompProfile" in container.get("securityContext", {}):
            del container["securityContext"]  # invalid on purpose
    template = {"metadata": spec["template"].get("metadata", {}), "spec": pod}
    return {"apiVersion": "v1", "kind": "PodTemplate", "metadata": manifest["metadata"], "template": template}


@pytest.mark.inputs
@pytest.mark.parametrize("release", ["1.1.2", "1.2.1"])
def test_no_field_is_pruned(tmp_path, empty_api, release):
    if not crds.real(release):
        pytest.skip("the real CRDs are not at hand: run make crds, or set OPERATOR_CRDS")
    empty_api.install_crds(release)
    empty_api.kubectl("create", "namespace", "slurm")

    def submit(items):
        body = "\n".join(map(json.dumps, items))  # kubectl would validate a List itself
        return empty_api.kubectl("create", "--dry-run=server", "--validate=strict", "-f-", stdin=body)

    everything = yaml.load((GOLDEN / "everything" / "cluster.yaml").read_text(), yaml.BaseLoader)
    stacks = [everything, EXTERNAL, CLAIMED, stack({"controller": {"state": {"persistent": False}}})]
    stacks += [stack(node_sets={"cpu": ONLY_1_2})] if release.startswith("1.2") else []
    for content in stacks:
        objects = rendered(tmp_path, {**content, "cluster": content["cluster"] | {"operator_version": release}})
        items = [manifest for (kind, _), manifest in objects.items() if kind != "Namespace"]
        items += [as_pod(item) for item in items if "slinky" in item["apiVersion"] and "template" in item["spec"]]
        assert submit(items).count("created (server dry run)") == len(items)

    worker = objects["NodeSet", "hpc-worker-cpu"]
    with pytest.raises(MissingError, match=r'unknown field "spec\.gres"'):
        submit([{**worker, "spec": worker["spec"] | {"gres": "gpu:1"}}])
