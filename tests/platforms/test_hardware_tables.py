"""Optics, RoCE ports, drop reasons, the ASIC's tables and the disks, on Cumulus Linux and SONiC."""

import pytest

import snapval
from snapval.platforms.commands import Output
from snapval.state import AsicTable, CoreFile, Disk, DropReason, LinkQuality, PauseStorms, Sensor, Status, Transceiver
from tests.accounting.samples import unaccounted
from tests.judging import lines, titles
from tests.platforms import hardware
from tests.platforms.cumulus.releases import leaf, link, running, units
from tests.platforms.hardware import applied, drops, storms
from tests.platforms.sonic import sonic_leaf
from tests.platforms.test_frr_corpus import CORPUS

SESSIONS = {"default": {"swp51": {"bgpState": "Established", "remoteAs": 65100}}}
CUMULUS = leaf("5.18.0").but(**hardware.cumulus(["swp1", "swp2"]), show_bgp_vrf_all_neighbors_json=SESSIONS)
SONIC = sonic_leaf.LEAF.but(**hardware.sonic(["Ethernet0"]))
REFUSED = Output(b"", "sudo: sudoers does not allow this command", 1)


@pytest.mark.parametrize(
    ("switch", "table", "first"),
    [
        (
            CUMULUS,
            "transceivers",
            Transceiver("swp1", "SN-swp1", "Acme", "DR4", "Optical module", (-1.5,) * 2, (0,) * 2, -8),
        ),
        (CUMULUS, "link_quality", LinkQuality("swp1", "rs", None, 0, 3e-9, 0)),
        (CUMULUS, "asic_tables", AsicTable("ipv4 hosts", 12, 40000)),
        (CUMULUS, "core_files", CoreFile("lldpd.41.1700000000.core", "lldpd")),
        (CUMULUS, "disks", Disk("/", 8_192_000_000, 5_120_000_000)),
        (
            SONIC,
            "transceivers",
            Transceiver("Ethernet0", "SN-Ethernet0", "Acme", "SR4", "QSFP28 or later", (-1.5, -40), (0.25,), -9.5),
        ),
        (SONIC, "link_quality", LinkQuality("Ethernet0", "rs", 1200, 0, 3e-9, 0)),
        (SONIC, "asic_tables", AsicTable("ipv4 routes", 58, 1000, shared=True)),
        (SONIC, "core_files", CoreFile("orchagent.1700000000.45.core", "orchagent")),
    ],
)
def test_the_first_row(switch, table, first):
    assert switch.rows(table)[0] == first


def test_every_field_is_accounted_for():
    assert unaccounted([CUMULUS.sample("cumulus"), SONIC.sample("sonic")]) == {}


def test_sonics_sensors_and_clock():
    assert SONIC.rows("sensors") == [
        Sensor("PSU 1", "power", "ok"),
        Sensor("PSU 2", "power", "absent"),
        Sensor("fan1", "fan", "ok"),
        Sensor("ASIC", "temperature", "ok", 51, 105),
    ]
    assert SONIC.edited("show_platform_temperature", "False", " True").rows("sensors")[-1].state == "warning"
    assert [(row.synchronized, row.server) for row in SONIC.rows("ntp")] == [(True, "192.0.2.123")]


@pytest.mark.parametrize("table", ["transceivers", "link_quality", "asic_tables"])
def test_a_virtual_switch_is_not_checked(table):
    vx = CUMULUS.edited("decode_syseeprom_j", "MSN3700", "VX")
    kvm = SONIC.edited("show_version", "mlnx_msn4700", "kvm_x86_64")
    assert vx.read(table).status is kvm.read(table).status is Status.UNSUPPORTED


@pytest.mark.parametrize(
    ("switch", "table", "name", "end"),
    [
        (CUMULUS, "asic_tables", "cl_resource_query", "value  500"),
        (CUMULUS, "disks", "df_Pk_var", "38%"),
        (SONIC, "transceivers", "show_interfaces_transceiver_eeprom_dom", "Acme"),
        (SONIC, "link_quality", "show_interfaces_counters_fec_stats", "1,2"),
        (SONIC, "sensors", "show_platform_temperature", "51."),
    ],
)
def test_output_that_is_cut_short_fails(switch, table, name, end):
    head, found, _ = switch.answers[name].partition(end)
    assert switch.but(**{name: head + found}).read(table).status is Status.FAILED


def test_sudo_rules_from_before_these_tables_make_no_gap():
    switch = CUMULUS.but(cl_resource_query=REFUSED, l1_show_all_p=REFUSED)
    result = switch.becoming(switch).judge()
    assert result.verdict == "pass", lines(result)
    assert {"asic_tables", "part of link_quality"} <= {each.what for each in result.not_checked}


def test_no_folder_of_core_files_is_no_crash():
    missing = Output(b"", "ls: cannot access '/var/core': No such file or directory", 2)
    assert SONIC.but(ls_var_core=missing).rows("core_files") == []


def test_drops_are_summed_by_port_and_reason_and_never_polled():
    flows = [("swp1", "L3", count, "Warn", "Blackhole route") for count in ("30", "12")]
    switch = CUMULUS.but(nv_show_system_wjh_aggregate_buffer=drops(*flows))
    assert switch.rows("drop_reasons") == [
        DropReason("swp1", "Blackhole route", "l3", "warning", 42, "27/01/02 10:00:01.000")
    ]
    assert not [text for text in switch.asked if "poll" in text or "packet-buffer" in text]
    assert titles(CUMULUS.becoming(switch).judge(), "unintended") == [
        "Port leaf1:swp1 dropped packets for a new reason: Blackhole route"
    ]


def test_an_older_release_is_not_asked_for_its_drops():
    older = CUMULUS.edited("cat_etc_os_release", "5.18.0", "5.16.1")
    assert older.read("drop_reasons").status is Status.UNSUPPORTED
    assert not [text for text in older.asked if "wjh" in text]
    assert older.becoming(CUMULUS).judge("upgrade leaf1 to 5.18.0").verdict == "pass"


def test_a_stopped_service_is_not_no_drops():
    stopped = CUMULUS.but(**{hardware.UNITS: units(*running("frr", "switchd", "nvued", "ntpsec@mgmt"))})
    assert (CUMULUS.rows("drop_reasons"), stopped.read("drop_reasons").status) == ([], Status.STOPPED)
    assert CUMULUS.becoming(stopped).judge().verdict == "inconclusive"
    assert "drop_reasons" in [each.what for each in stopped.becoming(stopped).judge().not_checked]


def test_a_cumulus_port_has_the_profile_with_its_bonds_overrides_and_its_own():
    config = applied(
        {
            "bond7": {"qos": {"pfc": {"profile": "far"}, "mapping": {"profile": "tags"}}},
            "swp1": {"qos": {"pfc-watchdog": {}}, "router": {"adaptive-routing": {"enable": "on"}}},
            "swp3": {"qos": {"congestion-control": {"profile": "early"}}},
        },
        pfc={"far": {"switch-priority": {"3,5": {}}, "rx": "disable", "cable-length": 300}},
        mapping={"tags": {"trust": "l2"}},
        **{"congestion-control": {"early": {"traffic-class": {"3-4": {"ecn": "enable", "min-threshold": 40}}}}},
    )
    links = [*CUMULUS.answers["ip_j_d_s_s_link_show"], link("swp3")]
    one, two, three = CUMULUS.but(nv_config_show_o_json=config, ip_j_d_s_s_link_show=links).rows("roce_ports")
    assert (one.pfc_priorities, one.pfc_rx, one.trust, one.buffers) == ((3, 5), False, ("pcp",), ("cable-length: 300",))
    assert [(row.watchdog, row.adaptive_routing) for row in (one, two)] == [(True, True), (False, False)]
    assert (three.pfc_priorities, three.trust, three.ecn_classes, three.ecn_min) == ((3,), ("dscp",), (3, 4), 40)


def test_only_a_few_cumulus_ports_are_asked_for_their_watchdog():
    ports = [f"swp{n}" for n in range(1, 65)]
    paused = hardware.for_each(ports[1:], "# {port}\n  HwIfInPfc3Pkt: 900\n  HwIfOutQDrops: 0\n")
    status = "  traffic-class  status  deadlock-count\n  ---  ---  ---\n\n  0  OK  1\n  3  DEADLOCK  2 \n"
    switch = CUMULUS.but(**hardware.cumulus(ports), ip_j_d_s_s_link_show=list(map(link, ports))).but(
        ethtool_S_swp=paused + "# swp1\n  HwIfInPfc3Pkt: 5\n  HwIfOutQDrops: 7\n",
        **{f"nv_show_interface_{port}_qos_pfc_watchdog": status for port in ports},
    )
    rows = {row.port: row for row in switch.rows("pause_storms")}
    assert (rows["swp1"], rows["swp64"]) == (PauseStorms("swp1", 3, True), PauseStorms("swp64"))
    assert len([text for text in switch.asked if text.startswith("nv show interface")]) == 4


def test_sonics_ports_and_watchdog():
    (row,) = SONIC.rows("roce_ports")
    assert (row.pfc_priorities, row.ecn_min, row.buffers, row.watchdog) == (
        (3, 4),
        1000,
        ("pg 3-4: lossless_5m",),
        True,
    )
    with_spare = SONIC.edited("sonic_cfggen_d_print_data", '"PORT": {', '"PORT": {"Ethernet8": {}, ')
    assert {row.port: row.pfc_priorities for row in with_spare.rows("roce_ports")}["Ethernet8"] == ()
    assert [(row.pause_received, row.pause_sent) for row in SONIC.rows("roce_counters")] == [(1201, 7), (None, None)]
    assert SONIC.rows("pause_storms") == []
    queues = ("Ethernet0:3", "stormed", "2/1", "9/30", "9/4"), ("Ethernet0:4", "operational", "1/1", "9/1", "9/0")
    assert SONIC.but(show_pfcwd_stats=storms(*queues)).rows("pause_storms") == [PauseStorms("Ethernet0", 3, True, 35)]


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus; SNAPVAL_CORPUS names one")
@pytest.mark.parametrize(
    ("platform", "table", "pattern", "shown"),
    [
        (
            "cumulus",
            "transceivers",
            "cumulus/*/nv_show_platform_transceiver*",
            {"part": "QSFP-100G-PC02", "rx_power": None},
        ),
        ("sonic", "transceivers", "sonic/*/show_interfaces_transceiver_eeprom.txt", {"serial": "LCC2419G92W-B"}),
        ("cumulus", "drop_reasons", "ai/wjh/nvdocs/nv_show*", {"port": "swp17", "reason": "Generic L1 event"}),
        ("cumulus", "drop_reasons", "ai/wjh/nvdocs/poll_aggregate.txt", {"port": "swp4", "count": 100}),
    ],
)
def test_the_corpus(platform, table, pattern, shown):
    (path,) = CORPUS.glob(pattern)
    assert any(shown.items() <= row.items() for row in snapval.parse(platform, table, path))
