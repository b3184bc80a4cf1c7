"""A newcomer's way from an empty folder, with the built wheel. The tests run in order."""

import json
import os
import subprocess
import sys

import pytest

from sandbox import toolchain
from tests.support import ROOT, eventually, required

pytestmark = pytest.mark.only_on("none")


@pytest.fixture(scope="module")
def shell(tmp_path_factory, kubernetes):
    folder, uv = tmp_path_factory.mktemp("newcomer"), (sys.executable, "-m", "uv", "--quiet")
    python = folder / "env" / "bin" / "python"
    subprocess.run([*uv, "build", "--wheel", f"--out-dir={folder}", ROOT], check=True)
    subprocess.run([*uv, "venv", "--seed", f"--python={sys.executable}", folder / "env"], check=True)
    subprocess.run(
        [*uv, "pip", "install", f"--python={python}", *folder.glob("*.whl"), "pulumi-kubernetes==4.25.0"], check=True
    )
    environment = os.environ | required(toolchain.pulumi_environment, folder / "home", str(python))
    environment["PATH"] = os.pathsep.join([str(python.parent), str(toolchain.kubernetes()), environment["PATH"]])
    environment |= {"KUBECONFIG": str(kubernetes.kubeconfig), "KUBECACHEDIR": str(folder / "cache"), "PYTHONPATH": ""}
    environment["CONTEXT"] = kubernetes.kubectl("config", "current-context").strip()
    (folder / "hpc").mkdir()

    def run(command, status=0):
        done = subprocess.run(command, shell=True, cwd=folder / "hpc", env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    yield run
    kubernetes.kubectl("delete", "namespace", "slurm", "--wait=false", "--ignore-not-found")
    kubernetes.kubectl("--namespace=slurm", "delete", "pods", "--all", "--grace-period=1", "--wait=false")


def test_four_commands_lead_to_a_finished_job(shell):
    shell("slurm-components init .")
    shell("pulumi stack init dev")
    shell('pulumi up --yes --config kubernetes:context="$CONTEXT"')
    assert shell("pulumi stack output first_job | sh") == "cpu-0\n"
    assert shell("slurm-components check") == "stacks/dev: no findings\n"
    shell("slurm-components rehearse stacks/prod", status=2)
    assert "1 idle" in shell("slurm-components status --fail-if-unhealthy")


def test_status_needs_no_files_and_gives_each_missing_worker_its_cause(shell):
    sets = {"homeless": {"node_selector": {"pool": "none"}}, "crashing": {"start_hooks": "#!/bin/sh\nexit 7\n"}}
    more = {
        "node_sets": {
            name: each | {"profile": "unprivileged", "suppress": "unschedulable"} for name, each in sets.items()
        }
    }
    shell(f"printf %s '{json.dumps(more)}' >stacks/dev/more.yaml && pulumi up --yes --skip-preview")

    def troubles():
        command = 'cd / && slurm-components status --context "$CONTEXT" --json --fail-if-unhealthy'
        return {each["subject"]: each for each in json.loads(shell(command, status=1))["troubles"]}

    found = eventually(lambda: (found := troubles()) and "exited with 7" in found["crashing-0"]["cause"] and found)
    assert "logs hpc-worker-crashing-0 --container=slurmd" in found["crashing-0"]["next_command"]
    assert "didn't match Pod's node affinity/selector" in found["homeless-0"]["cause"]
    assert "FailedScheduling" in shell(found["homeless-0"]["next_command"])
    shell("kubectl --namespace=slurm scale statefulset/hpc-controller --replicas=0")
    eventually(lambda: troubles().get("slurmctld", {}).get("cause") == "it has no pod")
