"""What is said when the subnet could be seen only in part, or by another host."""

import shutil

import pytest

from snapval.judge.verdict import Question, judge
from snapval.state import IB_ERRORS, IB_NODES, IB_PKEYS, IB_PORTS, IB_SM, IbCounters
from tests.infiniband.recorded import HOSTS, Recording, assert_objections, host, objections, window
from tests.judging import changed, titles

UNNAMED = [host("gpu02"), host("sm01"), host("sm02")]


def test_with_no_discoverer_named_one_is_picked(tmp_path):
    staged = Recording("link_removed", tmp_path).read(UNNAMED)
    assert (staged.after.holders(IB_NODES), staged.after.holders(IB_PKEYS)) == (["sm01"], [])
    result = staged.judge()
    assert_objections(result, "unintended: Link leaf02:9")
    assert "ib_pkeys" in [each.what for each in result.not_checked]


def test_a_named_discoverer_is_the_only_one():
    assert window("quiet").after.holders(IB_NODES) == ["sm01"]


def test_another_host_stands_in_for_one_whose_port_is_down():
    after = window("discoverer_unplugged").after
    assert (after.holders(IB_NODES), after.holders(IB_PKEYS)) == (["sm02"], ["sm02"])


def test_with_no_stand_in_the_subnet_is_unseen_not_gone(tmp_path):
    result = Recording("discoverer_unplugged", tmp_path).read(HOSTS[1:2]).judge()
    assert_objections(result, "unintended: .*sm01:mlx5_0 went down", "unverified: sm01 .*unseen from here")


def test_stand_ins_without_the_tools_still_tell_of_the_managers(tmp_path):
    recording = Recording("discoverer_unplugged", tmp_path)
    (tmp_path / "post" / "sm02" / "ibnetdiscover.txt").unlink()
    assert_objections(recording.read().judge("shut sm01:mlx5_0"), "unverified: sm01 .*unseen from here")


def test_another_host_stands_in_for_one_whose_leaf_is_cut_off():
    assert window("discoverers_leaf_cut_off").after.holders(IB_NODES) == ["sm01", "sm02"]


def test_a_leaf_that_takes_the_discoverer_with_it_is_one_cause(tmp_path):
    recording = Recording("discoverer_unplugged", tmp_path).edit("post/gpu02/ibstat.txt", "Active", "Down")
    (tmp_path / "post" / "sm02" / "ibnetdiscover.txt").unlink()
    assert_objections(recording.read().judge(), "unintended: leaf01 lost all its 2 visible links", "unverified: sm01")


@pytest.mark.parametrize("statement", ["stop sm on sm01", "failover sm to sm02"])
def test_a_planned_takeover_is_no_fault_when_the_old_master_is_out_of_sight(tmp_path, statement):
    recording = Recording("sm_failover", tmp_path)
    shutil.rmtree(tmp_path / "post" / "sm01")
    assert recording.read().judge(statement).verdict == "inconclusive"


def test_a_manager_that_only_the_list_shows_is_reported_but_not_trusted(tmp_path):
    recording = Recording("standby_priority_changed", tmp_path)
    for answer in tmp_path.glob("post/*/sminfo_*.txt"):
        answer.unlink()
    assert_objections(recording.read().judge(), "unintended: .*sm02.*10 to 3", "unverified: sm02 .*master's list")


def test_new_hardware_is_not_credited_with_the_old_errors():
    worn = IbCounters("0x0002c90300b00040", 12, (("SymbolErrorCounter", 900),))
    staged = window("switch_replaced").add("sm01", IB_ERRORS, worn, side="before")
    staged = staged.add("sm01", IB_ERRORS, changed(worn, guid="0x0002c90300e00040"))
    assert_objections(staged.judge("replace leaf04"), "unintended: .*leaf04:12.*physical errors")


def test_an_adapter_moved_to_another_partition_is_one_cause():
    staged = window("quiet")
    staged = staged.set("sm01", IB_PKEYS, {"guid": "0x0002c90300c00201", "pkey": "0x0010"}, pkey="0x0020")
    assert_objections(staged.judge(), "unintended: .*gpu02:mlx5_0 is no longer in partition 0x0010")
    assert_objections(staged.judge("remove pkey 0x10 on gpu02:mlx5_0"), "unintended: .*joined partition 0x0020")


def test_an_unreachable_discoverer_is_no_pass_and_no_loss(tmp_path):
    recording = Recording("leaf_vanished", tmp_path)
    shutil.rmtree(tmp_path / "post" / "sm01")
    assert recording.read().judge("remove device leaf04").verdict == "inconclusive"


@pytest.mark.parametrize(
    "file",
    [
        "ibstat",
        "sminfo",
        "sminfo_22",
        "saquery_s",
        "ibnetdiscover",
        "iblinkinfo_l",
        "ibqueryerrors_skip_sl",
        "smpquery_pkeys_12",
    ],
)
@pytest.mark.parametrize("side", ["pre", "post"])
def test_output_cut_short_is_inconclusive(tmp_path, side, file):
    recording = Recording("quiet", tmp_path)
    path = tmp_path / side / "sm01" / f"{file}.txt"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = recording.read().judge()
    assert result.verdict == "inconclusive", objections(result)


def test_counters_that_did_not_answer_are_not_clean(tmp_path):
    recording = Recording("quiet", tmp_path)
    recording.edit("post/sm01/ibquery*", "## Suppressed", "##          6 PMA query failures\n## Suppressed")
    assert_objections(recording.read().judge(), "unverified: sm01 .*6 queries failed")


@pytest.mark.parametrize(
    ("old", "new", "title"),
    [
        ("State: Active", "State: Down", "Link leaf01:2 - gpu02:mlx5_0 went down"),
        ("State: Active", "State: Initializing", ".*gpu02:mlx5_0 is stuck in Initialize"),
        ("Rate: 104", "Rate: 56", ".*gpu02:mlx5_0 runs at 56"),
        ("Firmware version: 1", "Firmware version: 2", "gpu02 went from version 1 to 2"),
        ("Link layer: IB", "Link layer: Ethernet", ".*gpu02:mlx5_0 is no longer an InfiniBand port"),
    ],
)
def test_what_a_host_says_of_its_own_adapter_counts(tmp_path, old, new, title):
    recording = Recording("quiet", tmp_path).edit("post/gpu02/ibstat.txt", old, new)
    assert_objections(recording.read().judge(), f"unintended: {title}")


def test_upgrade_means_the_firmware(tmp_path):
    recording = Recording("quiet", tmp_path).edit("post/gpu02/ibstat.txt", "Firmware version: 1", "Firmware version: 2")
    assert_objections(recording.read().judge("upgrade gpu02 to 2"))


def test_an_ethernet_port_going_down_is_one_finding():
    staged = window("quiet")
    (own,) = staged.before.rows("gpu02", IB_PORTS)
    roce = changed(own, adapter="mlx5_9", guid="0x1", node_guid="0x1", link_layer="ethernet")
    staged = staged.add("gpu02", IB_PORTS, roce, side="before").add("gpu02", IB_PORTS, changed(roce, state="down"))
    assert_objections(staged.judge(), "unintended: RoCE port gpu02:mlx5_9 went down")


def test_a_second_master_is_one_finding():
    staged = window("quiet").set("sm01", IB_SM, {"state": "standby"}, state="master")
    assert_objections(staged.judge(), "unintended: The subnet has 2 master subnet managers: sm01 and sm02")


def test_a_new_master_may_raise_its_own_priority():
    staged = window("sm_failover").set("*", IB_SM, {"state": "master"}, priority=14)
    assert_objections(staged.judge("stop sm on sm01"))


@pytest.mark.parametrize(
    ("name", "plan", "outstanding"),
    [
        ("quiet", [], 0),
        ("failover", ["failover sm"], 0),
        ("sm_failover", ["stop sm on sm01"], 0),
        ("sm_standby_hung", [], 1),
        ("no_sm", [], 1),
    ],
)
def test_a_poll_sees_the_managers_without_discovering(tmp_path, name, plan, outstanding):
    polled = Recording(name, tmp_path).read(light=True)
    assert not polled.after.holders(IB_NODES)
    # The plan is compiled against the full baseline, which names the adapters otherwise.
    question = Question("CHG", polled.inventory, window(name).plan(*plan))
    assert len(objections(judge(polled.before, polled.after, question).result)) == outstanding


def test_volatile_ports_are_background():
    result = window("host_powered_off").with_inventory(volatile=("ports gpu*:mlx5_*",)).judge()
    assert (result.verdict, titles(result, "background")) == ("pass", ["gpu07 lost all its 2 InfiniBand links"])
