import pytest

from tests.platforms.frr_device import FrrDevice
from tests.windows import unpack


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    return unpack("quiet", tmp_path_factory.mktemp("quiet")) / "pre"


@pytest.fixture
def leaf(recording):
    return FrrDevice.recorded(recording / "leaf1")


@pytest.fixture
def spine(recording):
    return FrrDevice.recorded(recording / "spine1")
