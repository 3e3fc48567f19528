"""What a window says of a device as a whole."""

import pytest

from snapval.state import INTERFACES, SYSTEM
from tests.judging import window


@pytest.mark.parametrize(("version", "is_reported"), [("10.3", False), (None, True)])
def test_only_a_known_upgrade_excuses_a_detail_that_went(version, is_reported):
    staged = window("quiet").set("leaf1", SYSTEM, {}, version=version)
    staged = staged.set("leaf1", INTERFACES, {"name": "swp51"}, details="{}")
    assert any("leaf1:swp51" in each.title for each in staged.judge().findings) == is_reported
