"""One rule on every switch for a command that is refused, or answered in a form that we have not seen."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from snapval import state
from snapval.fabric import Fabric
from snapval.inventory import Device, Inventory
from snapval.judge.gaps import AFTER, BEFORE, coverage
from snapval.judge.selection import Selection
from snapval.platforms import platform
from snapval.state import SYSTEM, DeviceState, Pool, Reading, Snapshot, Status, System
from snapval.state.snapshot import CUT_OFF, NOT_RECORDED
from tests.faults.samples import samples

READ, ODD = Reading(Status.COLLECTED), Reading(Status.FAILED, "the device said something else")
CUT, UNRECORDED = Reading(Status.FAILED, f"'show' {CUT_OFF}"), Reading(Status.UNSUPPORTED, NOT_RECORDED)
SWITCHES = ["cumulus", "sonic", "eos", "nxos", "junos"]


def is_gap(name, table, before, after, new_version="1", rows=None):
    def snapshot(reading, version):
        system = Reading(Status.COLLECTED, "", pool[SYSTEM].pack([System(version=version)]))
        device = DeviceState(name, readings={SYSTEM.name: system, table: reading, **others})
        return Snapshot(pool, {"leaf1": device}, datetime.now(UTC), "test")

    pool, inventory = Pool(), Inventory(devices=(Device(name="leaf1", host="leaf1", platform=name),))
    others = {each.name: Reading(Status.COLLECTED, "", pool[each].pack([row])) for each, row in (rows or {}).items()}
    sides = {BEFORE: Fabric(snapshot(before, "1")), AFTER: Fabric(snapshot(after, new_version))}
    seen = coverage(sides, Selection(inventory))
    assert bool(seen.gaps) != ((table, ODD.reason) in [(each.what, each.reason) for each in seen.not_checked])
    return bool(seen.gaps)


@pytest.mark.parametrize("name", SWITCHES)
def test_a_secondary_table_that_is_never_understood_is_listed_as_not_checked(name):
    assert not is_gap(name, "transceivers", ODD, ODD)
    assert not is_gap(name, "transceivers", UNRECORDED, ODD)
    assert not is_gap(name, "transceivers", ODD, READ, new_version="2")


@pytest.mark.parametrize(
    "window",
    [
        ("eos", "transceivers", READ, ODD),
        ("eos", "transceivers", READ, ODD, "2"),
        ("eos", "transceivers", ODD, READ),
        ("eos", "transceivers", CUT, CUT),
        ("eos", "igp_neighbors", ODD, ODD),
        ("frr", "vlans", ODD, ODD),
        ("cumulus", "system_config", ODD, ODD),
        ("cumulus", "config_files", ODD, ODD),
    ],
)
def test_any_other_failure_is_a_gap(window):
    assert is_gap(*window)


def configured(*words):
    return {state.CONFIG: state.ConfigEntry(words[:-1], words[-1])}


@pytest.mark.parametrize(
    ("name", "table", "rows"),
    [
        ("eos", "bfd_sessions", configured("router bgp 1", "neighbor SPINES bfd")),
        ("junos", "bfd_sessions", configured("protocols", "bgp", "bfd-liveness-detection", "multiplier 3")),
        ("nxos", "bonds", configured("interface Ethernet1/1", "channel-group 1 mode active")),
        ("sonic", "bonds", {state.INTERFACES: state.Interface("PortChannel1", "up", kind="bond")}),
        ("eos", "vlans", configured("interface Ethernet1", "switchport access vlan 10")),
        ("nxos", "macs", {state.VNIS: state.Vni(10, "l2")}),
        ("junos", "remote_macs", {state.VNIS: state.Vni(10, "l2")}),
        ("eos", "segments", configured("interface Port-Channel1", "evpn ethernet-segment", "identifier 0:1")),
        ("cumulus", "roce_ports", {state.ROCE: state.Roce("lossless")}),
        ("nxos", "roce_counters", configured("interface Ethernet1/1", "priority-flow-control mode on")),
    ],
)
def test_a_table_that_traffic_depends_on_is_never_secondary(name, table, rows):
    assert is_gap(name, table, ODD, ODD, rows=rows)
    assert not is_gap(name, table, ODD, ODD)


@pytest.mark.parametrize("line", ["no bfd", "description bfd comes later"])
def test_a_line_that_only_mentions_a_feature_is_no_use_of_it(line):
    assert not is_gap("eos", "bfd_sessions", ODD, ODD, rows=configured("interface Ethernet1", line))


def after_answering(name, table, command, answer):
    sample = samples()[name]
    (reader,) = (each for each in sample.readers if each.table.name == table)
    (file,) = (each for each in sample.sources(reader) if each.startswith(command))
    return sample.but(file, answer).read(reader)


def test_a_role_that_denies_the_port_channels_still_gives_the_interfaces():
    read = after_answering("nxos", "interfaces", "show_port_channel", b"% Permission denied for the role\n")
    assert (read.status, read.without) == (Status.COLLECTED, ("show port-channel summary | json",))


def test_a_startup_configuration_that_is_none_does_not_make_every_line_unsaved():
    assert after_answering("eos", "unsaved_config", "show_startup", b"Try again later\n").status is Status.FAILED


@pytest.mark.parametrize("name", SWITCHES)
def test_an_unknown_answer_is_no_empty_table(name):
    sample = samples()[name]
    # `ls` may list anything, and a missing line of a saved configuration is told.
    tables = [each for each in platform(name).secondary if each.name not in ("core_files", "unsaved_config")]
    tables += [state.SYSTEM_CONFIG, state.CONFIG_FILES]
    for reader in (each for each in sample.readers if each.table in tables):
        listening = replace(sample, asked=[])
        if listening.read(reader).rows:
            for file in {each.file_name for each in listening.asked if each.added} & sample.answers.keys():
                read = sample.but(file, b'{"other": {"a": 1}}\n').read(reader)
                assert read.rows or read.status is not Status.COLLECTED, (reader.table.name, file)
