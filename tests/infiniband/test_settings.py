"""What OpenSM runs with: reading it, and judging it."""

import pytest

from snapval.errors import InputError
from snapval.fabric import Fabric
from snapval.judge.standing import readiness
from snapval.platforms.infiniband.opensm import _engine_in_use
from snapval.platforms.infiniband.opensm_options import (
    mask_arguments,
    mask_options,
    parse_arguments,
    parse_partitions_file,
    settings_of,
)
from snapval.state import IB_NODES, IB_PKEYS, IB_SM, IB_SM_SETTINGS, IbPartition, Status
from tests.infiniband.recorded import Recording, assert_objections, window


def quiet():
    return window("ftree_resweep")


@pytest.mark.parametrize(
    "line",
    ["-R updn -Q -l 2", "-BQ -Rupdn -l2", "--routing_engine=updn --qos --lmc 2", "-routing_engine updn -qos -lmc 2 -B"],
)
def test_a_command_line_in_each_spelling(line):
    row = settings_of("", parse_arguments(line.split()))
    assert (row.engines, row.qos, row.lmc, row.details) == (("updn",), True, 2, "{}")


@pytest.mark.parametrize(
    "option", ["-k 0xbeef", "-k0xbeef", "-Bk 0xbeef", "--smkey=0xbeef", "-smk 0xbeef", "--cc_key 0xbeef"]
)
def test_no_key_is_kept(option):
    assert b"beef" not in mask_arguments(f"1 2 opensm {option} -R ftree\n".encode())
    assert b"beef" not in mask_options(b"m_key 0xbeef\n  SA_KEY\t0xbeef\n# sm_key 0xbeef\nkey_mgr_seed 0xbeef\n")
    assert settings_of("", {"m_key": "0xbeef", "m_key_lease_period": "0x10"}).details == '{"m_key_lease_period":"16"}'


def test_nvidias_options():
    row = settings_of("", {"routing_engine": "ar_updn, updn", "sharp_enabled": "2"})
    assert (row.engines, row.adaptive_routing, row.sharp, row.qos) == (("ar_updn", "updn"), True, True, None)


def test_a_partitions_file_is_compared_by_its_meaning():
    one = "a=0x8010, ipoib, defmember=full : 0x2c9,\n  0x00002CA=limited ; # note\r\n"
    assert parse_partitions_file(one) == parse_partitions_file("b=0x10:0x2ca;\nb=16,ipoib:0x2c9=full;")
    assert parse_partitions_file(one) != parse_partitions_file(one.replace("limited", "full"))


ROUTED, FAILED, TRAP = (
    "{} tables configured on all switches\n",
    "ftree: cannot build lid matrices\n",
    "num:128 (Link)\n",
)


@pytest.mark.parametrize(
    ("log", "is_flushed", "engine"),
    [
        ("", True, None),
        (ROUTED.format("ftree") + TRAP, False, "ftree"),
        (ROUTED.format("ftree") + TRAP + FAILED, False, "updn"),
        (FAILED + ROUTED.format("updn") + TRAP, False, None),
        (FAILED + ROUTED.format("updn") + TRAP, True, "updn"),
        (FAILED + "No routing engine able to\n", True, "none"),
        (ROUTED.format("ftree") + "-> Entering STANDBY state\n", True, None),
        (ROUTED.format("ftree") + "-> Entering MASTER state\n", True, None),
    ],
)
def test_the_engine_in_use(log, is_flushed, engine):
    assert _engine_in_use(log, ("ftree", "updn"), is_flushed=is_flushed)[0] == engine


def test_a_rotated_log_is_no_pass_for_the_engine(tmp_path):
    recording = Recording("ftree_fallback", tmp_path)
    (tmp_path / "post/sm01/opensm_log.txt").write_text("")
    assert_objections(
        recording.read().judge("shut leaf01:9"), "unverified: sm01 did not give the routing engine.*rotated"
    )
    (tmp_path / "pre/sm01/opensm_log.txt").write_text("")
    assert "the routing engine in use" in {each.what for each in recording.read().judge("shut leaf01:9").not_checked}


def test_a_restart_shows_though_the_activity_count_caught_up():
    (row,) = quiet().before.rows("sm01", IB_SM_SETTINGS)
    for values in ({"pid": row.pid + 1}, {"started": row.read_at + 5}):
        restarted = quiet().set("sm01", IB_SM_SETTINGS, {}, **values)
        assert_objections(restarted.judge(), "unintended: The subnet manager restarted on sm01")
        assert_objections(restarted.judge("restart sm01"))
    assert "a restart of the subnet manager" in {each.what for each in window("quiet").judge().not_checked}


@pytest.mark.parametrize("values", [{"engines": ("minhop",)}, {"lmc": 1}, {"sharp": True}, {"partitions": ()}])
def test_a_standby_that_differs_is_a_fault_and_a_no_go(values):
    staged = quiet().set("sm02", IB_SM_SETTINGS, {}, "both", **values)
    assert_objections(staged.health(), "unintended: The standby subnet manager on sm02 differs from the master on sm01")
    assert_objections(staged.judge())
    go = [readiness(Fabric(each.after), each.inventory, ["sm01"], hitless=False) for each in (quiet(), staged)]
    assert_objections(go[0])
    assert_objections(go[1], "unintended: The subnet manager on sm02 would take over from sm01 with other settings")
    assert "differ from the master's" in staged.plan("failover sm").clauses[0].terms.understood


def test_a_planned_failover_to_other_settings_fails():
    staged = window("ftree_failover").set("sm02", IB_SM_SETTINGS, {}, "both", qos=True)
    assert_objections(staged.judge("failover sm"), "unintended: sm02 took over from sm01 with other settings: QoS")


def test_a_file_edited_since_the_start_leaves_a_failover_in_doubt():
    staged = quiet().set("sm02", IB_SM_SETTINGS, {}, edited=True)
    result = readiness(Fabric(staged.after), staged.inventory, ["sm01"], hitless=False)
    assert_objections(result, "unverified: .*the file on sm02 changed after OpenSM started")


@pytest.mark.parametrize("host", ["sm01", "sm02"])
@pytest.mark.parametrize(
    "unread",
    [
        lambda staged, host: staged.lacking(host, IB_SM_SETTINGS, Status.FAILED),
        lambda staged, host: staged.drop(host, IB_SM_SETTINGS),
        lambda staged, host: staged.set(host, IB_SM_SETTINGS, {}, details=None, unread="Permission denied"),
        lambda staged, host: staged.set(host, IB_SM_SETTINGS, {}, partitions=None, unread="Permission denied"),
    ],
    ids=["failed", "no process", "options", "partitions"],
)
def test_settings_that_cannot_be_read_leave_a_failover_in_doubt(host, unread):
    staged = unread(quiet(), host)
    master, standby = (
        readiness(Fabric(staged.after), staged.inventory, [each], hitless=False) for each in ("sm01", "sm02")
    )
    assert_objections(master, f"unverified: .* on sm02 would take over from sm01.* on {host} cannot be read")
    assert_objections(standby)


def test_any_other_option_is_a_notice(tmp_path):
    result = Recording("ftree_resweep", tmp_path).edit(
        "post/*/opensm_options.txt", "hop_weights", "max_op_vls 1\nhop_weights"
    )
    assert_objections(
        result.read().judge(), "unintended: The option max_op_vls .* sm01 and sm02 changed from unset to 1"
    )


def test_a_planned_partition_accounts_for_its_line_in_both_files():
    guid = "0x0002c90300c00101"
    (row,) = quiet().after.rows("sm01", IB_SM_SETTINGS)
    partitions = (*row.partitions, ("0x0030", (f"{guid}=full", "ipoib")))
    staged = quiet().add("sm01", IB_PKEYS, IbPartition(guid, "0x0030", "full", 2))
    plan = "add pkey 0x0030 on gpu01:mlx5_0"
    assert_objections(staged.set("sm01 sm02", IB_SM_SETTINGS, {}, partitions=partitions).judge(plan))
    forgotten = staged.set("sm01", IB_SM_SETTINGS, {}, partitions=partitions)
    assert_objections(forgotten.judge(plan), "unintended: The standby .* differs .*: partition 0x0030")


def test_an_unknown_engine_is_refused():
    with pytest.raises(InputError, match="did you mean 'updn'"):
        quiet().plan("route with updown")


def test_a_standby_whose_settings_were_not_read_is_listed_by_check_and_ready():
    staged = quiet().lacking("sm02", IB_SM_SETTINGS, Status.UNSUPPORTED)
    for result in (staged.health(), readiness(Fabric(staged.after), staged.inventory, ["sm01"], hitless=False)):
        assert [each.devices for each in result.not_checked if each.what == "the subnet manager's settings"] == [
            ("sm02",)
        ]


def test_a_standby_outside_the_inventory_is_to_be_added():
    staged = quiet().without("sm02")
    result = readiness(Fabric(staged.after), staged.inventory, ["sm01"], hitless=False)
    assert_objections(result, "unverified: .* would take over from sm01.*: add sm02 to the inventory")


def test_a_standby_inside_a_switch_has_no_settings_to_read():
    staged = quiet().without("sm02")
    network = Fabric(staged.after).infiniband
    (standby,) = (row.guid for row in network.managers.alive.values() if row.state == "standby")
    switch = next(row for _, row in staged.after.all_rows(IB_NODES) if "spine02" in row.description)
    staged = staged.set("sm01", IB_SM, {"guid": standby}, guid=switch.guid)
    result = readiness(Fabric(staged.after), staged.inventory, ["sm01"], hitless=False)
    assert_objections(result)
    assert [each.devices for each in result.not_checked if "manager's settings" in each.what] == [("spine02",)]
