"""Runs the commands of docs/getting-started.md, and goes on as a newcomer would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import toolchain
from tests.support import ROOT, eventually, required

pytestmark = pytest.mark.only_on("none")

CREATE, DEPLOY, RUN_A_JOB, ADD_MEMBERS, LOG_IN, CLEAN_UP = re.findall(
    r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs" / "getting-started.md").read_text()
)


@pytest.fixture(scope="module")
def shell(tmp_path_factory, kubernetes):
    """Runs commands as in one terminal, which keeps its folder and its variables."""
    folder = tmp_path_factory.mktemp("newcomer")
    (folder / "slurm-components").symlink_to(ROOT)
    (folder / "constraints.txt").write_text(f"pulumi-kubernetes=={toolchain.PROVIDER.removeprefix('v')}\n")
    (folder / "session").touch()
    python = folder / "hpc" / ".venv" / "bin" / "python"
    environment = os.environ | required(toolchain.pulumi_environment, folder / "home", str(python))
    del environment["PULUMI_BACKEND_URL"], environment["PULUMI_CONFIG_PASSPHRASE"]
    environment |= {
        "PATH": os.pathsep.join([str(toolchain.kubernetes()), environment["PATH"], str(Path(sys.executable).parent)]),
        "KUBECONFIG": str(kubernetes.kubeconfig),
        "KUBECACHEDIR": str(folder / "cache"),
        "PYTHONPATH": "",
        "PIP_CONSTRAINT": str(folder / "constraints.txt"),
        "PULUMI_SKIP_CONFIRMATIONS": "true",
        "CONTEXT": kubernetes.kubectl("config", "current-context").strip(),
        "SESSION": str(folder / "session"),
    }

    def run(commands, status=0):
        script = f'. "$SESSION"; cd "$PWD"\n{commands}\nexport -p >"$SESSION"'
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    yield run
    kubernetes.kubectl("delete", "namespace", "slurm", "--wait=false", "--ignore-not-found")
    kubernetes.kubectl("--namespace=slurm", "delete", "pods", "--all", "--grace-period=1", "--wait=false")


def reach_a_finished_job(shell):
    shell(CREATE)
    shell(DEPLOY)
    assert shell(RUN_A_JOB).startswith("cpu-0\n")
    shell("slurm-components rehearse stacks/prod", status=2)
    assert "1 idle" in shell("slurm-components status --fail-if-unhealthy")


def add_a_partition_and_restart_no_pod(shell):
    pods = "kubectl --namespace=slurm get pod hpc-controller-0 hpc-worker-cpu-0 --output=jsonpath={..metadata.uid}"
    before, output = shell(pods), shell(ADD_MEMBERS)
    assert "stacks/dev: no findings" in output
    assert re.search(r"(?m)^long +up 7-00:00:00", output)
    assert shell(pods) == before


def ask_status_for_the_cause_of_each_missing_worker(shell):
    sets = {"homeless": {"node_selector": {"pool": "none"}}, "crashing": {"start_hooks": "#!/bin/sh\nexit 7\n"}}
    more = {
        "node_sets": {
            name: each | {"profile": "unprivileged", "suppress": "unschedulable"} for name, each in sets.items()
        }
    }
    shell(f"printf %s '{json.dumps(more)}' >stacks/dev/more.yaml")
    assert "hpc-worker-crashing-0 does not start" in shell("pulumi up --yes --skip-preview 2>&1 || echo failed")

    def troubles():
        command = '(cd / && slurm-components status --context "$CONTEXT" --json --fail-if-unhealthy)'
        return {each["subject"]: each for each in json.loads(shell(command, status=1))["troubles"]}

    found = eventually(
        lambda: (found := troubles()) and "7 (its start hook 'main' failed)" in found["crashing-0"]["cause"] and found
    )
    assert "logs hpc-worker-crashing-0 --container=slurmd" in found["crashing-0"]["next_command"]
    assert "didn't match Pod's node affinity/selector" in found["homeless-0"]["cause"]
    assert "FailedScheduling" in shell(found["homeless-0"]["next_command"])
    shell("kubectl --namespace=slurm scale statefulset/hpc-controller --replicas=0")
    eventually(lambda: troubles().get("slurmctld", {}).get("cause") == "it has no pod")
    shell("kubectl --namespace=slurm scale statefulset/hpc-controller --replicas=1")
    eventually(lambda: "slurmctld" not in troubles())


def test_the_guide_from_an_empty_folder_to_cleaning_up(shell):
    reach_a_finished_job(shell)
    add_a_partition_and_restart_no_pod(shell)
    assert shell(LOG_IN).endswith("uid=2001(alice) gid=2001(alice) groups=2001(alice)\n")
    ask_status_for_the_cause_of_each_missing_worker(shell)
    shell(CLEAN_UP)
    assert shell("kubectl --namespace=slurm get statefulsets --output=name") == ""
