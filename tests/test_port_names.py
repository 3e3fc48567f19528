import pytest

from snapval.errors import InputError
from snapval.fabric import Fabric, subjects
from snapval.plan.scope import Scope
from snapval.port_names import full_name, port_among, same_port
from snapval.state import BGP, INTERFACES, LLDP, Interface, LldpNeighbor
from tests.judging import window


@pytest.mark.parametrize(
    ("text", "full"),
    [
        ("Et1", "Ethernet1"),
        ("Eth1/1", "Ethernet1/1"),
        ("ETHERNET 1/1.20", "Ethernet1/1.20"),
        ("Po10", "Port-Channel10"),
        ("Lo0", "Loopback0"),
        ("Ma1", "Management1"),
        ("Vl10", "Vlan10"),
        *((name, name) for name in ("eth0", "lo0", "et-0/0/1", "swp1", "port-channel10", "Et", "Ether1", "")),
    ],
)
def test_only_abbreviations_are_spelt_out(text, full):
    assert full_name(text) == full


def test_spellings_of_one_port_are_the_same_and_other_numbers_are_not():
    assert same_port("po10", "port-channel10")
    assert same_port("PortChannel10", "Port-Channel10")
    assert not same_port("Et1", "Ethernet11")
    assert not same_port("Et1/1", "Ethernet1")


def test_a_linux_name_is_never_taken_for_a_front_panel_port():
    both = ["eth0", "Ethernet0"]
    assert [port_among(text, both) for text in ("eth0", "Ethernet0", "Et0", "ethernet0")] == ["eth0", *3 * both[1:]]
    assert port_among("Ethernet0", ["eth0"]) is None
    assert port_among("eth1", ["Ethernet1"]) == "Ethernet1"


@pytest.fixture(scope="module")
def staged():
    ports = [Interface(name, "up") for name in ("Ethernet0", "Ethernet1/1", "Ethernet1/2")]
    return (
        window("quiet")
        .add("spine1", INTERFACES, *ports, side="both")
        .rows(
            "spine1", INTERFACES, lambda rows: {*(r for r in rows if r.name != "eth0"), Interface("eth0", "up")}, "both"
        )
        .add("leaf1", INTERFACES, Interface("Ethernet7", "up"), side="both")
        .add("leaf1", LLDP, LldpNeighbor("Ethernet7", "spine1", "Eth1/1"), side="both")
    )


def test_lldp_leads_to_the_port_as_its_own_device_spells_it(staged):
    near, far = subjects.port("leaf1", "Ethernet7"), subjects.port("spine1", "Ethernet1/1")
    assert Fabric(staged.before).cables[near] == far
    assert Fabric(staged.unreachable("spine1").after).cables[near] == far


def test_an_unnumbered_session_runs_over_its_port_in_any_spelling(staged):
    fabric = Fabric(staged.set("leaf1", BGP, {"peer": "swp51"}, peer="Et7").after)
    assert fabric.session_port(subjects.session("leaf1", "default", "Et7")) == subjects.port("leaf1", "Ethernet7")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Et1/1", ["Ethernet1/1"]),
        ("eth1/*", ["Ethernet1/1", "Ethernet1/2"]),
        ("eth0", ["eth0"]),
        ("et0", ["Ethernet0"]),
    ],
)
def test_a_plan_may_abbreviate(staged, written, meant):
    assert [port.name for port in Scope(Fabric(staged.before), staged.inventory).ports(f"spine1:{written}")] == meant


def test_an_abbreviation_of_no_port_is_refused(staged):
    with pytest.raises(InputError, match="no port matches 'spine1:Et1'"):
        staged.plan("shut spine1:Et1")
