import pytest

from sandbox import cluster
from tests.support import Project, required


def _control_plane(factory):
    folder = factory.mktemp("control-plane")
    yield required(cluster.start, folder)
    cluster.stop(folder)


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """A control plane with the CRDs of Slinky 1.2, shared by tests that keep to their namespace."""
    for started in _control_plane(tmp_path_factory):
        started.install_crds("1.2.1")
        yield started


@pytest.fixture
def empty_api(tmp_path_factory):
    yield from _control_plane(tmp_path_factory)


@pytest.fixture
def project(tmp_path, api):
    return Project(tmp_path, api, wait="none")
