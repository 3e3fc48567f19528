"""A managed switch beside the recorded InfiniBand windows. The expected findings are model-labelled."""

import pytest

from snapval.fabric import Fabric
from snapval.inventory import Device
from snapval.state import IB_ERRORS, IbCounters
from tests.infiniband.recorded import HOSTS, Recording, assert_objections
from tests.platforms.mlnxos.switch import LINKED, answers, ethernet, record, version

UPGRADED = {"release": "3.12.1002", "uptime": "6m 2.100s"}
WITHOUT_9 = tuple(port for port in LINKED if port != 9)
PLAN = "upgrade leaf02 to 3.12.1002"


def staged(recording, before, after, name="leaf02", hosts=HOSTS, **how):
    for side, said in (("pre", before), ("post", after)):
        if said:
            record(recording.folder / side / name, said)
    return recording.read((*hosts, Device(name=name, host="switch.invalid", platform="mlnxos")), **how)


def bounced(window, switch="leaf02"):
    """A switch's own counters start again with it, so only the far ends count the loss of its links."""
    network = Fabric(window.after).infiniband
    far_ends = [network.ports[far].end for port, far in network.cables.items() if port.device == switch]
    rows = [IbCounters(network.survey.links[end].guid, end.number, (("LinkDownedCounter", 1),)) for end in far_ends]
    return window.add("sm01", IB_ERRORS, *rows)


@pytest.fixture
def quiet(tmp_path):
    return Recording("quiet", tmp_path)


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    return bounced(staged(Recording("quiet", tmp_path_factory.mktemp("upgrade")), answers(), answers(**UPGRADED)))


def test_an_upgrade_passes_with_the_reboot_and_the_bounces_as_its_effects(upgrade):
    result = upgrade.judge(PLAN)
    assert_objections(result)
    (finding,) = (each for each in result.findings if each.class_ == "intended")
    effects = " ".join(effect.title for effect in finding.effects)
    assert "3.12.1002" in finding.title
    assert "leaf02 rebooted" in effects
    assert "leaf02:9 - spine01:3 went down and came back" in effects


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ([], ["unintended: leaf02 went from version 3.11.1004 to 3.12.1002"]),
        (["restart leaf02"], ["unintended: leaf02 went from"]),
        (["upgrade leaf02 to 3.12.2002"], ["missing: .*runs 3.12.1002, not 3.12.2002", "unintended: leaf02 went"]),
    ],
)
def test_another_plan_does_not_excuse_it(upgrade, plan, expected):
    assert_objections(upgrade.judge(*plan), *expected)


def test_the_uptime_says_more_than_the_links(quiet):
    window = staged(quiet, answers(), answers())
    assert_objections(window.judge())
    assert_objections(bounced(window).judge("restart leaf02"), "missing: .*did not restart")


def test_a_link_that_does_not_come_back_is_one_finding(tmp_path):
    window = bounced(staged(Recording("link_removed", tmp_path), answers(), answers(WITHOUT_9, **UPGRADED)))
    assert_objections(window.judge(PLAN), "unintended: Link leaf02:9 - spine01:3 went down")
    for port in ("leaf02:9", "leaf02:IB1/9", "leaf02:1/9"):
        assert_objections(window.judge(PLAN, f"shut {port}"))


@pytest.mark.parametrize("hosts", [HOSTS, ()], ids=["discovery missed it", "nobody discovers"])
def test_the_switchs_own_word_shows_a_dead_link(quiet, hosts):
    window = staged(quiet, answers(), answers(WITHOUT_9, **UPGRADED), hosts=hosts)
    assert_objections(window.judge(PLAN), "unintended: (Link|Port) leaf02:9 .*went down")


def test_a_list_of_ports_that_stops_early_is_no_pass(quiet):
    window = staged(quiet, answers(), answers(ports=8, **UPGRADED), hosts=())
    assert_objections(window.judge(PLAN), "unverified: leaf02 did not list all its ports.*IB1/9")


@pytest.mark.parametrize("said", [answers(hostname="renamed"), answers(guid=None)], ids=["GUID", "hostname"])
def test_the_node_takes_the_inventorys_name(quiet, said):
    network = Fabric(staged(quiet, said, said, name="rack7").before).infiniband
    assert "leaf02" not in network.nodes
    assert {str(far) for port, far in network.cables.items() if str(port) == "rack7:9"} == {"spine01:3"}


@pytest.mark.parametrize(
    "said",
    [
        answers(guid="00:02:C9:03:00:FF:00:20"),
        {"show version": version(), "show interfaces ethernet | json-print": ethernet()},
    ],
    ids=["another GUID", "Ethernet"],
)
def test_a_namesake_is_another_device(quiet, said):
    window = staged(quiet, said, said)
    assert "leaf02-ib" in Fabric(window.before).infiniband.switches
    assert_objections(window.judge())


def test_a_switch_that_cannot_be_logged_in_to_is_unverified(quiet):
    result = bounced(staged(quiet, answers(), None)).judge(PLAN)
    assert result.verdict == "inconclusive"


def test_a_switch_that_never_came_back_fails(tmp_path):
    said = answers(guid="00:02:C9:03:00:B0:00:40", hostname="leaf04")
    window = staged(Recording("leaf_vanished", tmp_path), said, None, name="leaf04")
    assert_objections(
        window.judge("upgrade leaf04"), "missing: .*has not come back", "unintended: .*leaf04 is (gone|down)"
    )
    assert_objections(window.judge("remove device leaf04"))


def test_new_hardware_is_one_finding_and_brings_no_excuse_for_its_version(tmp_path):
    recording = Recording("switch_replaced", tmp_path)
    old, new = (Fabric(each).infiniband for each in (recording.read().before, recording.read().after))
    guids = [bytes.fromhex(side.hardware(min(side.nodes["leaf04"]))[2:]).hex(":") for side in (old, new)]
    before = answers(guid=guids[0], hostname="leaf04")
    after = answers(guid=guids[1], hostname="leaf04", serial="MT0000X00009", **UPGRADED)
    window = staged(recording, before, after, name="leaf04")
    assert_objections(window.judge("upgrade leaf04"), "unintended: leaf04 changed its serial")
    assert_objections(window.judge("replace leaf04"), "unintended: leaf04 went from")
    assert_objections(window.judge("replace leaf04", "upgrade leaf04"))


def test_the_chips_of_a_chassis_restart_with_it(quiet):
    quiet.edit("*/*/*.txt", "MF0;leaf02:MQM8700/U1", "MF0;core:MCS8500/L02/U1")
    window = bounced(staged(quiet, answers(), answers(**UPGRADED), name="core"), "core/L02")
    assert_objections(window.judge("upgrade core to 3.12.1002"))
    assert_objections(window.judge(), "unintended: core went from")


def test_an_onyx_switch_is_judged_as_an_ethernet_device(quiet):
    before = {"show version": version(), "show interfaces ethernet | json-print": ethernet()}
    after = {"show version": version(**UPGRADED), "show interfaces ethernet | json-print": ethernet("Down")}
    window = staged(quiet, before, after, hosts=())
    assert_objections(window.judge(PLAN), "unintended: Port leaf02:Eth1/7 went down")
    assert_objections(window.judge(PLAN, "shut leaf02:Ethernet1/7"))
