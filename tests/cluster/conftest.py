"""Tests with the real operator: on the sandbox, or on the throwaway cluster that TEST_KUBECONFIG names."""

import json
import os
import shutil
from pathlib import Path

import pytest

from sandbox import cluster
from tests.cluster.slurm import SlurmProject


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    if given := os.environ.get("TEST_KUBECONFIG"):
        yield cluster.Cluster(Path(shutil.copy(given, folder / "kubeconfig")))
        return
    if reason := cluster.why_no_node():
        pytest.exit(f"These tests need a cluster. TEST_KUBECONFIG is not set, and {reason}.", returncode=1)
    yield cluster.start(folder, node=True)
    cluster.stop(folder)


def _project(folder, kubernetes):
    stable = "MutatingAdmissionPolicy" in kubernetes.kubectl("get", "--raw=/apis/admissionregistration.k8s.io/v1")
    project = SlurmProject(
        folder, kubernetes, admission="policy" if stable else "policy-beta", wait="workers", wait_timeout=300
    )
    yield project
    kubernetes.kubectl("delete", "namespace", project.namespace, "--wait=false", "--ignore-not-found")
    for kind in ("mutatingadmissionpolicy", "validatingadmissionpolicy"):
        kubernetes.kubectl(
            "delete", f"{kind},{kind}binding", f"hpc-unprivileged.{project.namespace}", "--ignore-not-found"
        )


@pytest.fixture
def project(tmp_path, kubernetes):
    yield from _project(tmp_path, kubernetes)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory, kubernetes):
    """For a module whose tests take turns on one Slurm cluster."""
    yield from _project(tmp_path_factory.mktemp("project"), kubernetes)


@pytest.fixture(scope="session")
def mig_slices(kubernetes):
    """Has every node advertise the resource that NVIDIA's device plugin would."""
    patch = json.dumps({"status": {"capacity": {"nvidia.com/mig-1g.18gb": "7", "nvidia.com/gpu": "8"}}})
    for node in kubernetes.kubectl("get", "nodes", "--output=name").split():
        kubernetes.kubectl("patch", node, "--subresource=status", "--type=merge", f"--patch={patch}")
