"""What each table makes of a switch that is well, unwell, or without the feature."""

import json
from unittest.mock import ANY

import pytest

from snapval.platforms.commands import Output
from snapval.state import (
    Bond,
    Boot,
    BridgePort,
    Daemon,
    Hardware,
    MlagBond,
    MlagPair,
    Ntp,
    Roce,
    RoceCounters,
    Segment,
    Sensor,
    Status,
)
from tests.platforms.cumulus import releases
from tests.platforms.cumulus.releases import clag, clag_text, leaf, link, maintenance_units, nvue_settings, roce

UNITS = "systemctl_list_units_type_service_all_full_plain_no_pager"
DENIED = Output(b"", "Permission denied", 1)
SHUTTING_DOWN = "Current configuration:\nrouter bgp 65001\n bgp graceful-shutdown\nend\n"


def test_the_version_is_the_release_and_not_frrs():
    (system,) = leaf("5.14.0").rows("system")
    assert (system.version, system.serial) == ("5.14.0", "MT0007")
    assert leaf().rows("hardware") == [Hardware("MSN3700", "MT0007")]


def test_an_unreadable_eeprom_fails_only_the_hardware():
    switch = leaf().but(decode_syseeprom_j=DENIED)
    assert switch.rows("system")[0].serial is None
    assert switch.read("hardware").status is Status.FAILED


def test_another_linux_is_told_which_platform_to_use():
    read = leaf().but(cat_etc_os_release='NAME="Debian GNU/Linux"\nVERSION_ID="12"\n').read("system")
    assert read.status is Status.FAILED
    assert "Debian" in read.reason and "is frr" in read.reason


def test_ports_have_their_own_mac_speed_and_negotiation():
    one, two, *_ = leaf().rows("interfaces")
    assert (one.mac, one.speed, one.autoneg) == ("02:00:00:00:00:01", 25000, True)
    assert (two.mac, two.speed, two.autoneg) == ("02:00:00:00:00:02", None, None)


def test_bonds_and_vlans():
    assert leaf().rows("bonds") == [Bond("bond7", "802.3ad", ("swp1", "swp2"), ("swp1",), "02:00:00:00:01:00")]
    assert leaf().rows("vlans")[:2] == [
        BridgePort("bond7", "bridge", 10, ((10, 20), (30, 30)), blocking=False),
        BridgePort("bridge", "bridge", None, ((10, 10),)),
    ]


def test_one_vxlan_device_for_all_vnis_and_a_blocked_port():
    links = [
        link("br", "bridge", {"vlan_filtering": 1}),
        link("vxlan48", "vxlan", master="br", member={"state": "blocking", "vlan_tunnel": True}),
    ]
    tunnels = [{"ifname": "vxlan48", "tunnels": [{"vlan": 10, "vlanEnd": 11, "tunid": 510, "tunidEnd": 511}]}]
    _, port = leaf().but(ip_j_d_s_s_link_show=links, bridge_j_vlan_tunnelshow=tunnels).rows("vlans")
    assert (port.tunnels, port.blocking) == (((10, 510), (11, 511)), True)


def test_a_healthy_mlag_pair():
    pair = ("44:38:39:ff:00:07", "secondary", True, False, 2000, "peerlink", "192.0.2.12", True, "10.0.9.1")
    assert leaf().rows("mlag") == [MlagPair(*pair, details=ANY, single_tunnels=())]
    assert leaf().rows("mlag_bonds") == [MlagBond(7, "bond7", "dual")]


def test_mlag_gives_its_reasons():
    rows = [("bond7", "-", "7", "lacp partner mac", "init-delay,isl-down"), ("", "", "", "mismatch", "")]
    switch = leaf().but(clagctl_j=clag("down", "single"), clagctl=clag_text(*rows))
    assert switch.rows("mlag_bonds") == [
        MlagBond(7, "bond7", "down", ("lacp partner mac mismatch",), ("init-delay", "isl-down"))
    ]
    assert switch.rows("mlag")[0].starting
    assert leaf().but(clagctl_j=clag("up", "single")).rows("mlag_bonds")[0].state == "single"


@pytest.mark.parametrize("table", ["mlag", "mlag_bonds"])
def test_a_silent_clagd_is_no_mlag_only_if_none_is_configured(table):
    silent = leaf().but(clagctl_j=releases.beside_frr("5.14.0")["clagctl_j"])
    assert silent.rows(table) == []
    assert silent.but(grep_clagd_peer_ip="").read(table).reason == "MLAG is configured, and clagd does not answer"


def test_only_local_segments_are_rows():
    vteps = [{"vtep": "10.0.0.3"}, {"vtep": "10.0.0.2"}]
    local = {"esi": "03:AA:01", "accessPort": "bond1", "dfPreference": 100, "vteps": vteps}
    listed = [
        local | {"flags": ["local", "remote", "nonDF", "bridgePort", "nexthopGroupActive"]},
        {"esi": "03:bb", "flags": ["remote"], "dfPreference": 0},
    ]
    assert leaf().but(show_evpn_es_detail_json=listed).rows("segments") == [
        Segment("03:aa:01", "bond1", False, ("10.0.0.2", "10.0.0.3"), 100, False, ANY, ("not advertised",))
    ]
    assert leaf("4.1.1").but(show_evpn_es_detail_json=None).rows("segments") == []


@pytest.mark.parametrize(
    ("release", "answers", "modes"),
    [
        ("4.2.1", {"show_running_config": SHUTTING_DOWN}, ["graceful shutdown"]),
        ("4.4.5", {"csmgrctl_s": "Current System Mode: Maintenance since Mon May 3\n"}, ["maintenance mode"]),
        (
            "5.11.2",
            {"nv_show_system_maintenance": nvue_settings(mode="enabled", ports="enabled")},
            ["maintenance mode"],
        ),
        (
            "5.11.2",
            {"nv_show_system_maintenance": nvue_settings(mode="disabled", ports="disabled")},
            ["port maintenance"],
        ),
        ("5.13.0", {"nv_show_maintenance": maintenance_units("production", "maintenance")}, ["port maintenance"]),
        (
            "5.16.1",
            {"nv_show_maintenance": maintenance_units("enabled", "disabled"), "show_running_config": SHUTTING_DOWN},
            ["maintenance mode"],
        ),
        (
            "5.16.1",
            {
                "nv_show_maintenance": DENIED,
                "csmgrctl_s": "Current System Mode: Maintenance, warm\n Ports shutdown for Maintenance\n",
            },
            ["maintenance mode", "port maintenance"],
        ),
    ],
)
def test_each_form_of_maintenance(release, answers, modes):
    assert [row.mode for row in leaf(release).but(**answers).rows("maintenance")] == modes


@pytest.mark.parametrize(
    ("release", "answers"),
    [
        ("4.4.5", {"csmgrctl_s": "Current System Mode: Maintenance since Mon\n Boot Mode: reboot_warm\n"}),
        (
            "5.11.2",
            {"nv_show_system_reboot": nvue_settings(required="no"), "csmgrctl_s": "Current System Mode: warm\n"},
        ),
        ("5.14.0", {"nv_show_system_reboot": nvue_settings(mode="warm")}),
        ("5.16.1", {"cat_etc_cumulus_switchd_d_resource_mode_conf": "#resource_mode = full\nresource_mode = half\n"}),
    ],
)
def test_each_form_of_warm_boot(release, answers):
    assert leaf(release).but(**answers).rows("boot") == [Boot("warm", chosen_at_reboot=release == "5.16.1")]


def test_roce_is_the_same_before_and_after_nvue_renamed_its_switches():
    expected = Roce(
        "lossless", ("dscp",), ("3: dscp 24-26,30",), (3,), True, False, "ecn", (3,), 1000, 9000, None,
        ("3: dwrr 80", "6: strict"), adaptive_routing=True, details=ANY,
    )  # fmt: skip
    for release, switch in (("5.14.0", {"enable": "on"}), ("5.16.1", {"state": "enabled"})):
        answers = {
            "nv_show_qos_roce_o_json": roce(**switch),
            "nv_show_router_adaptive_routing": nvue_settings(**switch),
        }
        assert leaf(release).but(**answers).rows("roce") == [expected]


@pytest.mark.parametrize("answer", [{}, roce(enable="off"), roce(state="disabled")])
def test_roce_switched_off_has_no_rows_and_no_counters(answer):
    switch = leaf().but(nv_show_qos_roce_o_json=answer)
    assert switch.rows("roce") == switch.rows("roce_counters") == []


def test_without_nvue_roce_is_off_only_if_no_ports_are_set_up_for_it():
    no_nvue = {UNITS: releases.units("nvued.service loaded inactive dead"), "nv_show_qos_roce_o_json": DENIED}
    for switch in (leaf("4.4.5"), leaf("5.14.0").but(**no_nvue)):
        assert switch.but(grep_port_group_list=Output(b"", exit_status=1)).rows("roce") == []
        assert switch.but(grep_port_group_list="pfc.port_group_list = [a]\n").read("roce").status is Status.UNSUPPORTED


def test_nvue_is_asked_only_about_ports_that_dropped_packets():
    port = (
        "# swp{}\nNIC statistics:\n  HwIfInPfc3Pkt: 5\n  HwIfInPfc4Pkt: 1\n  HwIfOutPfc3Pkt: 2\n  HwIfOutQDrops: {}\n"
        "  HwIfInBufferDrops: 0\n"
    )
    detail = (
        "rx-stats\n  rx-non-roce-stats\n    no-buffer-discard  50\n  rx-roce-stats\n    no-buffer-discard  3\n"
        "tx-stats\n  tx-ecn-stats\n    ecn-marked-packets  70\n  tx-roce-stats\n    unicast-no-buffer-discard  4\n"
    )
    switch = leaf().but(
        nv_show_qos_roce_o_json=roce(),
        ethtool_S_swp=port.format(1, 0) + port.format(2, 9),
        nv_show_interface_swp2_qos_roce_counters=detail,
    )
    assert switch.rows("roce_counters") == [
        RoceCounters("swp1", 6, 2, None, 0, 0),
        RoceCounters("swp2", 6, 2, 70, 7, 9),
    ]
    assert [text for text in switch.asked if text.startswith("nv show interface")] == [
        "nv show interface swp2 qos roce counters"
    ]


@pytest.mark.parametrize("answer", ["", "NIC statistics:\n  rx_packets: 5\n", "NIC statistics:\n  HwIfOutQDrops: 0\n"])
def test_a_discard_counter_that_is_not_given_is_not_zero(answer):
    switch = leaf().but(nv_show_qos_roce_o_json=roce(), ethtool_S_swp=f"# swp1\n{answer}")
    assert switch.read("roce_counters").status is Status.UNSUPPORTED
    whole = "# swp2\nNIC statistics:\n  HwIfOutQDrops: 0\n  HwIfInBufferDrops: 0\n"
    rows = switch.but(ethtool_S_swp=f"# swp1\n{answer}{whole}").rows("roce_counters")
    assert [row.discards for row in rows] == [None, 0]


def test_sensors():
    listed = [
        {"name": "PSU2", "type": "power", "state": "ABSENT"},
        {"name": "Temp1", "type": "temp", "state": "HIGH", "input": "91.5", "max": 85},
        {"name": "leakage1", "type": "leakage", "status": 0},
    ]
    assert leaf().but(smonctl_j=listed).rows("sensors") == [
        Sensor("PSU2", "power", "absent"),
        Sensor("Temp1", "temperature", "high", 91.5, 85),
        Sensor("leakage1", "other", "bad"),
    ]


def test_services_are_those_that_matter_whatever_their_vrf():
    listed = releases.units(
        *releases.running("ntpsec@mgmt", "getty@tty1"),
        "ntpsec.service loaded failed failed",
        "● switchd.service loaded failed failed",
        "clagd.service loaded activating auto-restart",
        "frr.service loaded deactivating stop",
        "snmpd.service loaded inactive dead",
        "mstpd.service not-found inactive dead",
        "lldpd.service loaded inactive dead",
        "apt-daily.service loaded failed failed",
    )
    assert leaf().but(**{UNITS: listed}).rows("services") == [
        Daemon("clagd", "failed"),
        Daemon("frr", "stopped"),
        Daemon("lldpd", "stopped"),
        Daemon("ntp", "running"),
        Daemon("switchd", "failed"),
    ]


CHRONY = "MS Name/IP address  Stratum Poll Reach LastRx Last sample\n====\n^* 192.0.2.5  2 6 377 9 +1us[+1us] +/- 1ms\n"
REFUSED = Output(b"", "ntpq: read: Connection refused\n")


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({}, Ntp(True, True, "192.0.2.123")),
        ({"ntpq_pn": releases.ntp_peers(" ")}, Ntp(True, False)),
        ({"ntpq_pn": None, "chronyc_n_sources": CHRONY}, Ntp(True, True, "192.0.2.5")),
        ({"ntpq_pn": REFUSED, UNITS: releases.units(*releases.running("frr"))}, Ntp(False, False)),
        ({"ntpq_pn": REFUSED, "timedatectl_show_p_NTPSynchronized": "NTPSynchronized=yes\n"}, Ntp(True, True)),
    ],
)
def test_ntp(answers, expected):
    assert leaf().but(**answers).rows("ntp") == [expected]


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("system", "cat_etc_os_release"),
        ("hardware", "decode_syseeprom_j"),
        ("interfaces", "ip_j_d_s_s_link_show"),
        ("bonds", "ip_j_d_s_s_link_show"),
        ("vlans", "bridge_j_vlan_show"),
        ("mlag", "clagctl_j"),
        ("mlag_bonds", "clagctl"),
        ("segments", "show_evpn_es_detail_json"),
        ("maintenance", "nv_show_maintenance"),
        ("boot", "nv_show_system_reboot"),
        ("roce", "nv_show_qos_roce_o_json"),
        ("sensors", "smonctl_j"),
        ("services", UNITS),
    ],
)
def test_half_an_answer_an_error_or_a_refusal_is_a_failure(table, name):
    whole = leaf().answers[name]
    whole = whole if isinstance(whole, str) else json.dumps(whole)
    for answer in (whole[: len(whole) // 2], "", "Error: something went wrong\n", DENIED):
        assert leaf().but(**{name: answer}).read(table).status is Status.FAILED, answer
