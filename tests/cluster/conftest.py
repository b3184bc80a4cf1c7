"""Tests with real Slurm: on the sandbox, or on the throwaway cluster that TEST_KUBECONFIG names."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from sandbox import cluster, operators
from sandbox.cache import MissingError
from tests.cluster.machines import remove
from tests.cluster.slurm import SLINKY_PATIENCE, SLURM, SlurmProject
from tests.support import PLAIN, SOPERATOR, eventually, required


def pytest_runtest_setup(item):
    marker = item.get_closest_marker("only_on")
    back_ends = marker.args if marker else ("none", "slinky")
    if item.config.getoption("back_end") not in back_ends:
        pytest.skip(f"it concerns only --back-end={' or '.join(back_ends)}")


@pytest.fixture(scope="session")
def back_end(pytestconfig):
    return pytestconfig.getoption("back_end")


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory, back_end):
    folder = tmp_path_factory.mktemp("node")
    if given := os.environ.get("TEST_KUBECONFIG"):
        yield cluster.Cluster(Path(shutil.copy(given, folder / "kubeconfig")))
        return
    operator = None if back_end == "none" else back_end
    try:
        if operator:
            operators.supplied(operator)
    except MissingError as error:
        pytest.exit(f"These tests need the operator. TEST_KUBECONFIG is not set, and {error}.", returncode=1)
    yield required(lambda: cluster.start(folder, node=True, operator=operator, with_earlier_slurm=SLURM != "26.05"))
    cluster.stop(folder)


def _project(folder, kubernetes, back_end):
    stable = "MutatingAdmissionPolicy" in kubernetes.kubectl("get", "--raw=/apis/admissionregistration.k8s.io/v1")
    choice = {
        "none": PLAIN | {"slurm_version": SLURM},
        "slinky": {"admission": "policy" if stable else "policy-beta", "slurm_version": SLURM},
        "soperator": SOPERATOR,
    }[back_end]
    timeout = 300 if back_end == "none" else SLINKY_PATIENCE
    project = SlurmProject(folder, kubernetes, choice, wait="workers", wait_timeout=timeout)
    yield project
    project.tear_down()
    for kind in ("mutatingadmissionpolicy", "validatingadmissionpolicy") if back_end == "slinky" else ():
        kubernetes.kubectl(
            "delete", f"{kind},{kind}binding", f"hpc-unprivileged.{project.namespace}", "--ignore-not-found"
        )


@pytest.fixture
def project(tmp_path, kubernetes, back_end):
    yield from _project(tmp_path, kubernetes, back_end)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory, kubernetes, back_end):
    """For a module whose tests take turns on one Slurm cluster."""
    yield from _project(tmp_path_factory.mktemp("project"), kubernetes, back_end)


@pytest.fixture(scope="module")
def machines(kubernetes):
    """For a module that adds machines."""
    yield
    remove(kubernetes)


@pytest.fixture(scope="session")
def mig_slices(kubernetes):
    """Has every node advertise the resource that NVIDIA's device plugin would."""
    patch = json.dumps({"status": {"capacity": {"nvidia.com/mig-1g.18gb": "7", "nvidia.com/gpu": "8", "rdma/ib": "9"}}})
    for node in kubernetes.kubectl("get", "nodes", "--output=name").split():
        kubernetes.kubectl("patch", node, "--subresource=status", "--type=merge", f"--patch={patch}")
    eventually(lambda: "rdma/ib" in kubernetes.kubectl("get", "nodes", "--output=jsonpath={..allocatable}"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """The agent's log says what it was doing when a test failed."""
    report = yield
    projects = [each for each in getattr(item, "funcargs", {}).values() if isinstance(each, SlurmProject)]
    if report.failed and projects:
        with suppress(MissingError):
            report.sections.append(("agent", projects[0].kubectl("logs", "deployment/hpc-agent", "--tail=40")))
    return report
