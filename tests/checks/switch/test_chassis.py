"""Sensors, NTP, services and hardware."""

import pytest

from snapval.state import (
    BGP,
    BOOT,
    CONFIG,
    HARDWARE,
    NTP,
    SENSORS,
    SERVICES,
    SYSTEM,
    ConfigEntry,
    Daemon,
    Sensor,
    Status,
)
from tests.checks.switch.racks import effects, quiet, racks, restarted, wrong
from tests.judging import titles


def replaced():
    window = restarted("spine1").set("spine1", SYSTEM, {}, "before", serial="A1").set("spine1", SYSTEM, {}, serial="B2")
    return window.set("spine1", HARDWARE, {}, serial="B2")


@pytest.mark.parametrize(
    ("name", "noun"), [("PSU1", "Power supply unit"), ("PSU1Fan1", "Fan"), ("Temp1", "Temperature sensor")]
)
def test_a_sensor_that_is_not_in_order(name, noun):
    title = f"{noun} leaf1:{name} is not in order: bad"
    window = restarted("leaf1").set("leaf1", SENSORS, {"name": name}, state="bad")
    assert wrong(window.health()) == wrong(window.judge("restart leaf1")) == [title]
    assert title in titles(quiet().set("leaf1", SENSORS, {"name": name}, "both", state="bad").judge(), "preexisting")


def test_an_empty_bay_counts_only_if_it_was_full_and_takes_its_fan_with_it():
    window = quiet().set("leaf1", SENSORS, {"name": lambda name: name.startswith("PSU1")}, state="absent")
    assert wrong(window.health()) == []
    assert wrong(window.judge()) == ["Power supply unit leaf1:PSU1 is not in order: absent"]
    assert titles(window.backwards().judge(), "resolved") == ["Power supply unit leaf1:PSU1 is in order again"]


def test_a_new_switch_may_have_an_empty_bay_but_no_failed_part():
    window = racks(lambda model: model.off.add("spine2")).backwards()
    assert wrong(window.judge("add device spine2")) == []
    broken = window.set("spine2", SENSORS, {"name": "PSU2"}, state="bad")
    assert wrong(broken.judge("add device spine2")) == ["Power supply unit spine2:PSU2 is not in order: bad"]


def test_readings_may_drift():
    assert wrong(quiet().set("*", SENSORS, {}, value=60.0).judge()) == []


def test_an_upgrade_may_rename_sensors_but_not_lose_one():
    window = restarted("spine1", "2.0").drop("spine1", SENSORS, name="Temp1")
    assert wrong(window.judge("upgrade spine1")) == ["Temperature sensor spine1:Temp1 is no longer listed"]
    assert wrong(window.add("spine1", SENSORS, Sensor("Asic", "temperature", "ok")).judge("upgrade spine1")) == []


def test_new_hardware_is_one_finding_and_passes_if_planned():
    window = replaced().set("spine1", HARDWARE, {}, model="SN5610").drop("spine1", SENSORS, name="Temp1")
    assert wrong(window.judge("replace spine1")) == []
    assert len(wrong(window.judge())) == 1


def test_a_replacement_must_have_its_power_and_its_boot_mode():
    window = replaced().set("spine1", SENSORS, {"name": "PSU1"}, state="absent").set("spine1", BOOT, {}, mode="warm")
    window = window.add("spine1", CONFIG, ConfigEntry((), "nv set system reboot mode warm"))
    assert wrong(window.judge("replace spine1")) == [
        "Power supply unit spine1:PSU1 is not in order: absent",
        "The boot mode of spine1 changed from cold to warm",
    ]


def test_a_clock_that_is_adrift_after_a_restart_is_waited_for():
    window = restarted("leaf1").set("leaf1", NTP, {}, synchronized=False)
    judgement = window.judgement("restart leaf1")
    assert wrong(judgement.result) == wrong(window.health()) == ["NTP is not synchronised on leaf1"]
    finding = judgement.result.findings[0]
    assert finding.severity == "degraded"
    assert finding.id not in judgement.over


def test_a_clock_that_was_adrift_may_stay_so_but_not_stop():
    window = quiet().set("leaf1", NTP, {}, "both", synchronized=False)
    assert wrong(window.judge()) == []
    assert wrong(window.set("leaf1", NTP, {}, running=False).judge()) == ["NTP is not running on leaf1"]
    assert wrong(window.set("leaf1", NTP, {}, "before", running=False).judge()) == []


def test_a_failed_service_is_one_finding_with_what_follows():
    window = restarted("spine1", "2.0").set("spine1 spine2", SERVICES, {"name": "ntp@mgmt"}, state="failed")
    window = window.set("spine1 spine2", NTP, {}, running=False, synchronized=False)
    result = window.judge("upgrade spine1")
    failed = "Service ntp@mgmt is in a failed state on spine1 and spine2"
    assert wrong(result) == [failed]
    assert wrong(window.health()) == [failed, "The version on spine2 is 1.0, but 2.0 on spine1"]
    assert "NTP is not running on spine1 and spine2" in effects(result)


def test_an_upgrade_may_bring_a_service_that_runs_but_not_lose_one():
    upgraded = restarted("spine1", "2.0")
    assert wrong(upgraded.add("spine1", SERVICES, Daemon("snmpd", "running")).judge("upgrade spine1")) == []
    assert wrong(upgraded.add("spine1", SERVICES, Daemon("snmpd", "stopped")).judge("upgrade spine1")) == [
        "Service snmpd is stopped on spine1"
    ]
    lost = upgraded.drop("spine1", SERVICES, name="ntp@mgmt").set("spine1", NTP, {}, running=False)
    assert wrong(lost.judge("upgrade spine1")) == ["Service ntp@mgmt is no longer running on spine1"]


def test_stopping_routing_to_drain_a_switch_excuses_that_service_alone():
    window = quiet().lacking("spine1", BGP, Status.STOPPED).drop("spine1", SERVICES, name="frr")
    window = window.set("leaf1 leaf2 leaf3 leaf4", BGP, {"peer": "to-spine1"}, state="active")
    assert wrong(window.judge("drain spine1")) == wrong(window.backwards().judge("undrain spine1")) == []
    window = window.set("spine1", SERVICES, {"name": "switchd"}, state="stopped")
    assert wrong(window.judge("drain spine1")) == ["Service switchd is stopped on spine1"]


def test_another_ntp_server_is_background():
    result = (
        quiet().set("leaf1", NTP, {}, "before", server="192.0.2.1").set("leaf1", NTP, {}, server="192.0.2.2").judge()
    )
    assert (result.verdict, titles(result, "background")) == (
        "pass",
        ["The clock of leaf1 now follows another NTP server"],
    )


def test_a_sensors_maximum_may_change_with_an_upgrade_but_not_with_a_restart():
    def hotter(window):
        return window.set("spine1", SENSORS, {"name": "Temp1"}, maximum=120.0)

    assert wrong(hotter(restarted("spine1", "2.0")).judge("upgrade spine1")) == []
    assert wrong(hotter(restarted("spine1")).judge("restart spine1")) == [
        "The maximum of sensor spine1:Temp1 changed from 85.0 to 120.0"
    ]
