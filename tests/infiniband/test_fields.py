"""Single edits of real output, with no plan and behind one. The expected findings are model-labelled."""

import pytest

from snapval.state import IB_ERRORS, IB_PORTS, IB_SM, IbCounters, IbPort
from tests.infiniband.recorded import Recording, assert_objections, window
from tests.platforms.mlnxos.switch import answers
from tests.platforms.mlnxos.test_upgrades import UPGRADED, bounced, staged

ROCE = IbPort("mlx5_7", 1, "0xe1", "0xe0", "0xe0", "active", "linkup", 400, "1", "ethernet", 0, 0, False)


def failing(result):
    return [f"{each.severity}: {each.title}" for each in result.findings if each.class_ == "unintended"]


@pytest.mark.parametrize(
    ("files", "old", "new", "finding"),
    [
        ("gpu02/ibstat*", "LinkUp", "LinkErrorRecovery", "outage: Link leaf01:2 - gpu02:mlx5_0 is active, but"),
        ("gpu02/ibstat*", "SM lid: 1", "SM lid: 22", "degraded: The SM LID of port gpu02:mlx5_0 is not the master's"),
        ("gpu02/ibstat*", "Base lid: 4", "Base lid: 65535", "outage: Node gpu02:mlx5_0 is active, but no longer has"),
        ("gpu02/ibstat*", "LMC: 0", "LMC: 2", "degraded: The LMC of port gpu02:mlx5_0 changed from 0 to 2"),
        ("sm02/ibstat*", "0x0050c04a", "0x0050c048", "degraded: The IsSM flag of port sm02:mlx5_0"),
        ("gpu02/sminfo.txt", "priority 15", "priority 3", "degraded: The subnet manager on sm01 answered as"),
        ("gpu02/sminfo.txt", "sminfo: sm lid", "iberror: failed: query", "degraded: The subnet manager does not"),
        ("sm01/ib*", "gpu05 mlx5_0", "MT4123 ConnectX6 Mellanox Technologies", "notice: The description of port gpu05"),
        ("sm01/ibnet*", 'Switch\t12 "S-0002c90300b00040"', 'Switch\t8 "S-0002c90300b00040"', "degraded: The number"),
        ("sm01/iblink*", '"     19 ', '"     18 ', "outage: gpu06:mlx5_1 and gpu07:mlx5_1 have the same"),
        ("sm01/ibnet*", "lid 16 4xHDR", "lid 16 1xSDR", "degraded: ibnetdiscover and"),
        ("sm01/ibnet*", "# lid 16 ", "# lid 0 ", "degraded: ibnetdiscover and iblinkinfo disagree"),
        ("sm01/saquery_SMIR*", "SMState...............2", "SMState...............3", "degraded: The master lists"),
        ("sm01/saquery_SMIR*", "Priority..............10", "Priority..............1", "degraded: The master lists"),
        ("sm01/smpquery_pkeys_13*", "0xffff 0x8010", "0x8010 0xffff", "degraded: The index of partition"),
    ],
)
def test_an_edit_fails_behind_a_plan_for_another_link(tmp_path, files, old, new, finding):
    found = failing(Recording("bounce", tmp_path).edit(f"post/{files}", old, new).read().judge("bounce leaf02:9"))
    assert found and all(each.startswith(finding) for each in found), found


def test_a_port_that_is_down_at_both_times_and_flapped_in_between():
    counters = IbCounters("0x0002c90300b00020", 6, (("LinkDownedCounter", 90),))
    (found,) = failing(window("quiet").add("sm01", IB_ERRORS, counters).judge())
    assert "leaf02:6 is unstable" in found


def test_a_master_whose_activity_count_stands_still():
    staged = window("quiet").set("*", IB_SM, {"state": "master"}, side="both", activity=1500)
    assert failing(staged.judge()) == [
        "degraded: The master subnet manager on sm01 answers, but its activity count stands still"
    ]


@pytest.mark.parametrize(
    ("values", "finding"),
    [
        ({"state": "down", "physical": "disabled", "rate": 40}, "outage: RoCE port gpu02:mlx5_7 went down"),
        ({"rate": 100}, "degraded: The rate of port gpu02:mlx5_7 changed from 400 to 100"),
        ({"firmware": "2"}, "notice: The firmware of adapter gpu02:mlx5_7 changed"),
        ({"system_guid": "0xf0", "guid": "0xf1"}, "notice: Adapter gpu02:mlx5_7 is new hardware: the GUID changed"),
    ],
)
def test_a_roce_port(values, finding):
    quiet = window("quiet").add("gpu02", IB_PORTS, ROCE, side="both")
    assert failing(quiet.set("gpu02", IB_PORTS, {"adapter": "mlx5_7"}, **values).judge()) == [finding]


def test_a_plan_can_name_a_roce_port():
    quiet = window("quiet").add("gpu02", IB_PORTS, ROCE, side="both")
    assert_objections(quiet.set("gpu02", IB_PORTS, {"adapter": "mlx5_7"}, state="down").judge("shut gpu02:mlx5_7"))
    assert_objections(
        quiet.set("gpu02", IB_PORTS, {"adapter": "mlx5_7"}, system_guid="0xf0").judge("replace gpu02:mlx5_7")
    )
    (lost,) = failing(quiet.drop("gpu02", IB_PORTS, adapter="mlx5_7").judge())
    assert lost.startswith("outage: ") and "gpu02:mlx5_7" in lost


def test_two_ports_with_one_guid_are_a_fault():
    twins = window("quiet").set("gpu02", IB_PORTS, {}, guid="0x0002c90300d00021")
    assert any("have the same port GUID" in finding.title for finding in twins.health().findings)


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("4096", "2048", "degraded: The MTU of port leaf02:1 changed from 4096 to 2048"),
        ("VL0 - VL3", "VL0", "degraded: The number of virtual lanes of port leaf02:1 changed from 4 to 1"),
        (": hdr", ": edr", "degraded: Link leaf02:1 - gpu01:mlx5_1 is slower: 4X EDR, was 4X HDR"),
        ("Polling", "Disabled", "notice: The physical state of port leaf02:5 changed from polling to disabled"),
    ],
)
def test_an_upgrade_does_not_excuse_a_managed_switchs_port(tmp_path, old, new, finding):
    after = answers(**UPGRADED)
    after["show interfaces ib"] = after["show interfaces ib"].replace(old, new, 1)
    result = bounced(staged(Recording("quiet", tmp_path), answers(), after)).judge("upgrade leaf02")
    assert failing(result) == [finding]


def test_what_counters_may_hide_is_listed_as_not_checked():
    def not_checked(staged):
        return {each.what: each.devices for each in staged.judge().not_checked}

    quiet = not_checked(window("quiet"))
    assert "link flaps" not in quiet and quiet["new errors and discards"] == ("leaf04",)
    assert "leaf01" in not_checked(window("counters_reset"))["link flaps"]
    ends = (("0x0002c90300b00020", 9), ("0x0002c90300a00010", 3))
    full = window("quiet").add(
        "sm01", IB_ERRORS, *(IbCounters(*end, (("LinkDownedCounter", 255),)) for end in ends), side="both"
    )
    assert not_checked(full)["link flaps"] == ("leaf02",)
