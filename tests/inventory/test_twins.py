import pytest

from snapval.inventory import Device
from snapval.inventory.twins import twins_notes


def notes(**second):
    first = {"host": "sw.example.net", "platform": "frr"}
    return list(twins_notes([Device(name="leaf1", **first), Device(name="leaf2", **first | second)]))


def test_one_address_under_two_names_is_pointed_out():
    (note,) = notes(host="SW.example.net", port=22, groups=("leaves",))
    assert note.startswith("leaf1 and leaf2 share an address")


@pytest.mark.parametrize("other", [{"port": 2222}, {"jump": "gate"}, {"username": "tty2"}, {"platform": "infiniband"}])
def test_an_address_may_lead_to_several_devices(other):
    assert notes(**other) == []
