"""A table that was read without one of its helper commands is not passed off as whole."""

import shutil

import pytest

import snapval
from snapval.platforms import linux
from snapval.platforms.frr import device, vnis, zebra_interfaces
from tests.judging import lines
from tests.platforms.cumulus.releases import leaf
from tests.platforms.nxos.switch import LEAF
from tests.store.sql import query
from tests.windows import later, unpack

HELPERS = (linux.ADDRESSES, linux.UPTIME, device.BGPD_AGE, zebra_interfaces.INTERFACES, vnis.BGP_VNIS)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The same fabric as two baselines: WHOLE, and PART, in which leaf1 lacks the helpers."""
    folder = unpack("quiet", tmp_path_factory.mktemp("helpers"))
    (folder / "pre" / "leaf1" / device.BGPD_AGE.file_name).write_text("600\n")
    shutil.copytree(folder / "pre", folder / "part")
    for command in HELPERS:
        (folder / "part" / "leaf1" / command.file_name).unlink()
    for change, side in (("WHOLE", "pre"), ("PART", "part")):
        result = snapval.pre(change, inventory=folder / "inventory.yaml", replay=folder / side, db=folder / "db")
        assert result.verdict == "pass"
    later(folder / "part", folder / "later")
    return folder / "db"


def unchecked(result):
    return {each.what: each.reason for each in result.not_checked if "leaf1" in each.devices}


@pytest.mark.parametrize(("first", "second", "when"), [("WHOLE", "PART", "after"), ("PART", "WHOLE", "before")])
def test_missing_from_one_snapshot_is_a_gap(stored, first, second, when):
    result = snapval.diff(f"{first}@pre", f"{second}@pre", db=stored)
    (gap,) = result.of_class(snapval.FindingClass.UNVERIFIED)
    assert gap.title.startswith("leaf1 gave only part of interfaces")
    assert f"{when} the window: it did not answer 'cat /proc/uptime', 'ip -j addr show'" in gap.title
    assert [each.name for each in result.devices if each.status != "verified"] == ["leaf1"]


def test_missing_from_both_is_listed_and_leaves_the_verdict_alone(stored):
    result = snapval.post("PART", replay=stored.parent / "later", db=stored)
    assert (result.verdict, lines(result)) == ("pass", [])
    assert all(f"'{command.text}'" in str(unchecked(result)) for command in HELPERS)


def test_a_baseline_that_does_not_say_what_it_lacked_raises_no_alarm(stored, tmp_path):
    db = shutil.copy(stored, tmp_path)
    query(db, "UPDATE _reading SET reason = '' WHERE status = 'collected'")
    result = snapval.post("PART", replay=stored.parent / "later", db=db)
    assert (result.verdict, "part of interfaces" in unchecked(result)) == ("pass", True)


def test_the_view_names_them_and_is_otherwise_blank(stored):
    said = "SELECT DISTINCT reason FROM readings WHERE table_name = 'vnis' AND status = 'collected' ORDER BY 1"
    assert query(stored, said) == [("",), (f'["{vnis.BGP_VNIS.text}"]',)]


def test_another_form_of_a_command_is_no_loss_but_having_none_is():
    older = LEAF.rejecting("show version | json native").answering(
        "show version | json", LEAF.answers["show version | json native"]
    )
    assert older.read("system").without == ()
    assert LEAF.rejecting("show clock").read("system").without == ("show clock",)


def test_nor_is_a_helper_that_another_makes_up_for():
    switch = leaf("4.4.5").but(show_interface_vrf_all_json=None)
    assert zebra_interfaces.INTERFACES.text not in switch.read("interfaces").without
    assert zebra_interfaces.INTERFACES.text in switch.but(ethtool_swp=None).read("interfaces").without
