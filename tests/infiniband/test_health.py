import pytest

from snapval.state import IB_PORTS
from tests.infiniband.recorded import window
from tests.judging import changed, titles


def without_link(staged):
    return [title for title in titles(staged.health(), "unintended") if "without a link" in title]


def second_port(state):
    def fitted(rows):
        guid = "0xf" + rows[0].guid[3:]
        return [*rows, changed(rows[0], adapter="mlx5_1", guid=guid, node_guid=guid, state=state)]

    return fitted


@pytest.mark.parametrize(("elsewhere", "faults"), [("down", 0), ("active", 1)])
def test_a_port_with_no_link_is_a_fault_only_if_most_hosts_use_theirs(elsewhere, faults):
    staged = window("quiet").rows("gpu02", IB_PORTS, second_port("down"))
    assert len(without_link(staged.rows("sm01 sm02", IB_PORTS, second_port(elsewhere)))) == faults


def test_a_hosts_last_port_is_not_spare():
    assert without_link(window("hca_vanished")) == ["InfiniBand port gpu02:ibsim0 is without a link"]
