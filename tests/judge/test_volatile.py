import pytest

from snapval.errors import InputError
from snapval.explain.volatile import Volatile
from snapval.state import INTERFACES
from tests.judging import titles, window


def host_ports_down(*ports):
    staged = window("quiet")
    for port in ports:
        device, name = port.split(":")
        staged = staged.set(device, INTERFACES, {"name": name}, oper="down")
    return staged


@pytest.mark.parametrize(
    ("entry", "verdict"),
    [
        ("prefixes 172.16.0.0/16", "pass"),
        ("prefixes 172.16.0.0/16 vrf el-red", "pass"),
        ("prefixes 172.16.0.0/16 vrf blue", "fail"),
        ("prefixes 172.20.0.0/16", "fail"),
        ("prefixes 2001:db8::/32", "fail"),
        # All that it covers is gone.
        ("prefixes 172.16.4.0/24", "fail"),
    ],
)
def test_prefixes(entry, verdict):
    result = window("type5_withdrawn").with_inventory(volatile=(entry,)).judge()
    assert result.verdict == verdict
    assert "172.16.4.0/24" in titles(result, "background" if verdict == "pass" else "unintended")[0]
    assert f"Volatile: {entry}" in result.tolerances


def test_ports():
    volatile = ("ports leaf*:swp1",)
    assert host_ports_down("leaf1:swp1").with_inventory(volatile=volatile).judge().verdict == "pass"
    assert host_ports_down("leaf1:swp2").with_inventory(volatile=volatile).judge().verdict == "fail"
    every = host_ports_down(*(f"leaf{n}:swp1" for n in (1, 2, 3, 4)))
    assert every.with_inventory(volatile=volatile).judge().verdict == "fail"


def test_peers():
    staged = window("evpn_not_activated").with_inventory(volatile=("peers swp5? on leaf*",))
    assert "leaf3:swp51" in titles(staged.judge("restart spine1"), "unintended")[0]
    assert "no longer carries EVPN" in titles(staged.judge(), "background")[0]


def test_nothing_is_volatile_on_a_device_in_the_plan():
    staged = window("leaf_reboot").set("leaf1", INTERFACES, {"name": "swp1"}, oper="down")
    result = staged.with_inventory(volatile=("ports leaf*:swp1",)).judge("restart leaf1")
    assert titles(result, "unintended") == ["Port leaf1:swp1 went down"]


@pytest.mark.parametrize("entry", ["prefixes 10.0.0.1/8", "ports swp1", "hosts *", "peers"])
def test_a_malformed_entry_is_refused(entry):
    with pytest.raises(InputError, match="volatile entry"):
        Volatile([entry])
