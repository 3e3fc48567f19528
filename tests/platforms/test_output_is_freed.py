"""The garbage collector runs seldom, so a reference cycle would keep the output of every device that was read."""

import weakref

import pytest

from benchmark.clos.fabric import Shape, Window
from benchmark.clos.windows import write_windows
from benchmark.vendors.view import Design
from benchmark.vendors.windows import VENDORS, write_window
from snapval.collect.device import read_table
from snapval.collect.recording.replay import RecordedDevice
from snapval.garbage import without_collecting
from snapval.inventory import Device
from snapval.platforms import platform
from snapval.platforms.platform import Outputs
from tests.platforms.nxos.switch import LEAF


def is_freed(name, session):
    outputs = Outputs(session, platform(name), Device(name="leaf1", host="leaf1", platform=name))
    watched = weakref.ref(outputs)
    with without_collecting():
        tables = [read_table(reader, outputs) for reader in platform(name).readers]
        del outputs
        return any(each.rows for each in tables) and watched() is None


@pytest.mark.parametrize("name", [*VENDORS, "frr", "cumulus", "sonic"])
def test_a_recorded_device_is_freed_when_it_has_been_read(tmp_path, name):
    if name in VENDORS:
        write_window(tmp_path, Design(name, 4, 40, 2), Window.PRE)
    else:
        write_windows(tmp_path, Shape(4, 40), [Window.PRE])
    assert is_freed(name, RecordedDevice(tmp_path / Window.PRE / "leaf1"))


def test_so_is_one_that_rejects_commands():
    assert is_freed("nxos", LEAF.rejecting("show ip ospf", "show vpc"))
