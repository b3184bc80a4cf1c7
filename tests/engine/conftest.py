import pytest

from tests.support import Project, control_plane


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """A control plane with the CRDs of Slinky 1.2, shared by tests that keep to their namespace."""
    with control_plane(tmp_path_factory.mktemp("control-plane"), "1.2.1") as started:
        yield started


@pytest.fixture
def empty_api(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane")) as started:
        yield started


@pytest.fixture
def project(tmp_path, api):
    return Project(tmp_path, api, wait="none")
