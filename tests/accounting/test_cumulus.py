"""The fields of the commands that Cumulus Linux adds to FRR's."""

import json

import pytest

from tests.accounting.samples import edits_that_pass, unaccounted
from tests.judging import lines
from tests.platforms.cumulus.releases import RELEASES, clag_text, leaf, nvue_settings, roce
from tests.platforms.cumulus.switches import Switch, from_corpus
from tests.platforms.test_frr_corpus import CORPUS

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus; SNAPVAL_CORPUS names one")

SEGMENT = {
    "esi": "03:aa:01",
    "accessPort": "bond7",
    "flags": ["local", "remote", "readyForBgp", "bridgePort", "operUp", "nexthopGroupActive"],
    "vniCount": 1,
    "macCount": 4,
    "dfPreference": 100,
    "nexthopGroup": 536870913,
    "vteps": [{"vtep": "10.0.9.2", "dfAlgorithm": "preference", "dfPreference": 50, "nexthopId": 268435458}],
}
ETHTOOL = """# swp1
Settings for swp1:
    Supported ports: [ FIBRE ]
    Supported link modes:   10000baseCR/Full
                            25000baseCR/Full
    Speed: 25000Mb/s
    Duplex: Full
    Port: FIBRE
    PHYAD: 0
    Auto-negotiation: on
    FEC encodings: RS
    Link detected: yes
"""
POOLS = {"pool-map": {"0": {"name": "roce-reserved-ingress", "size": "50%"}}}
LEAF = leaf().but(
    show_bgp_vrf_all_neighbors_json={"default": {"swp51": {"bgpState": "Established", "remoteAs": 65100}}},
    show_evpn_es_detail_json=[SEGMENT],
    ethtool_swp=ETHTOOL,
    nv_show_qos_roce_o_json=roce(enable="on") | POOLS,
    nv_show_router_adaptive_routing=nvue_settings(enable="on", profile="profile-1"),
    ethtool_S_swp="# swp1\nNIC statistics:\n  HwIfOutQDrops: 0\n  HwIfInBufferDrops: 0\n",
)
ONLY_TEXT = Switch("cumulus", {"clagctl": "Our Priority, ID, and Role: 1 44:38:39:00:00:01 primary\n" + clag_text()})
CORPUS_FILES = [
    ("nv_show_interface_o_json", "cumulus/*/nv_show_interface_o_json.txt"),
    ("nv_show_qos_roce_o_json", "cumulus/*/nv_show_qos_roce_o_json.txt"),
    ("nv_show_system_o_json", "cumulus/*/nv_show_system*_o_json.txt"),
    ("nv_show_platform_o_json", "cumulus/*/nv_show_platform_o_json.txt"),
    ("net_show_system_json", "cumulus/*/net_show_system_json.txt"),
    ("net_show_clag_json", "cumulus/*/if_f_etc_default_clagd*"),
    ("clagctl", "cumulus/*/*clag*[lg].txt"),
]


def always(_):
    return True


# The random edit gives these a word that no switch prints, or one that means the same.
WORDS = ("NAME", "enable", "state", "status.peerRole", "Current System Mode", "type", "link.auto-negotiate", "Duplex")
INERT = {
    **dict.fromkeys((*WORDS, "link.admin-status", "link.oper-status"), always),
    # It changes the member's own MAC, or a line that is read only where clagctl gives no JSON.
    **dict.fromkeys(("Our Priority, ID, and Role", "Peer Priority, ID, and Role", "Peer Interface and IP"), always),
    **dict.fromkeys(("System MAC", "bonds.Our Interface", "bonds.Peer Interface", "bonds.CLAG Id"), always),
    **dict.fromkeys(
        ("link.mac", "link.mac-address"), lambda link: "duplex" not in link or "master" in link.get("flag", ())
    ),
    "chosen": always,  # Another NTP server is reported as background.
    "Unit": lambda unit: unit["State"] == "disabled",
    "vlan": lambda interface: interface["vlan"] == 0,
    "prio-map.0.pcp": lambda priority: priority["switch-prio"] == 3,  # The leaf trusts only DSCP.
    # Of their values, only `not-found` and `auto-restart` say more than `active` does.
    **dict.fromkeys(("load", "sub"), always),
    **dict.fromkeys(("unit", "active"), lambda unit: unit["unit"] in ("ztp", "netd", "nvued", "ntpsec")),
}


def test_every_field_is_accounted_for_and_no_edit_passes():
    assert unaccounted([leaf(release).sample(release) for release in RELEASES]) == {}
    samples = [
        ONLY_TEXT.sample("text"),
        LEAF.sample("leaf", judged=True),
        leaf("4.4.5").sample("4"),
        leaf("5.16.1").sample("5.16"),
    ]
    assert unaccounted(samples) == {}
    assert edits_that_pass(samples, INERT) == []


@needs_corpus
def test_the_corpus():
    samples = [sample for name, pattern in CORPUS_FILES for sample in from_corpus(name, pattern)]
    assert unaccounted(samples) == {}
    assert edits_that_pass(samples, INERT) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "severity"),
    [
        ("nv_show_qos_roce_o_json", '"enable": "on"', '"enable": "off"', "degraded"),
        ("nv_show_maintenance", "disabled", "enabled", "degraded"),
        ("ethtool_swp", "Duplex: Full", "Duplex: Half", "degraded"),
        ("ethtool_swp", "encodings: RS", "encodings: Off", "degraded"),
        ("ethtool_swp", "detected: yes", "detected: no", "notice"),
        ("clagctl_j", '0, "status": "dual"', '0, "status": "single"', "degraded"),
        ("clagctl_j", '"peerAlive"', '"peerRole": "secondary", "peerAlive"', "degraded"),
        ("clagctl_j", "peerlink.4094", "peerlink.4093", "notice"),
        ("show_evpn_es_detail_json", '"readyForBgp", ', "", "degraded"),
        ("show_evpn_es_detail_json", '"bridgePort", ', "", "degraded"),
        ("show_evpn_es_detail_json", ', "nexthopGroupActive"', "", "degraded"),
        ("show_evpn_es_detail_json", '"operUp"', '"operUp", "bypass"', "notice"),
        ("show_evpn_es_detail_json", "536870913", "536870999", "pass"),
        ("nv_show_qos_roce_o_json", '"size": "50%"', '"size": "5%"', "notice"),
        ("nv_show_qos_roce_o_json", '"switch-prio": 6', '"switch-prio": 5', "notice"),
    ],
)
def test_the_severity_of_an_edit(name, old, new, severity):
    assert LEAF.worst_after(name, old, new) == severity


@needs_corpus
@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        ('"protodown": "disabled"', '"protodown": "enabled"', "degraded"),
        ('"oper-status": "up"', '"oper-status": "down"', "degraded"),
        ('"admin-status": "up"', '"admin-status": "down"', "notice"),
        ('"duplex": "full"', '"duplex": "half"', "degraded"),
        ('"bonding-state": "active"', '"bonding-state": "backup"', "degraded"),
        ('"mode": "lacp"', '"mode": "static"', "degraded"),
        ('"lower-up"', '"no-carrier"', "notice"),
        ('"learning": "enabled"', '"learning": "disabled"', "notice"),
        ('"vrf": "mgmt"', '"vrf": "default"', "notice"),
        ('"lacp-bypass": "off"', '"lacp-bypass": "disabled"', "pass"),
    ],
)
def test_the_severity_of_an_edit_to_nvues_interfaces(old, new, severity):
    listed = json.loads((CORPUS / "cumulus/hedgehog-vx-leaf-01/nv_show_interface_o_json.txt").read_text())
    switch = LEAF.but(ip_j_d_s_s_link_show=None, nv_show_interface_o_json=listed)
    assert switch.worst_after("nv_show_interface_o_json", old, new) == severity


@pytest.mark.parametrize(
    ("mode", "release", "verdict"), [("fast", "5.16.1", "pass"), ("warm", "5.16.1", "fail"), ("fast", "5.14.1", "fail")]
)
def test_fast_boot_is_no_setting_from_5_15(mode, release, verdict):
    sessions = {"show_bgp_vrf_all_neighbors_json": LEAF.answers["show_bgp_vrf_all_neighbors_json"]}
    before = leaf("5.14.0").but(nv_show_system_reboot=nvue_settings(mode=mode), **sessions)
    assert before.becoming(leaf(release).but(**sessions)).judge(f"upgrade leaf1 to {release}").verdict == verdict


@needs_corpus
def test_an_upgrade_that_renames_frrs_address_families_is_quiet():
    old = (CORPUS / "cumulus/metalcore-leaf/show_bgp_vrf_all_neighbors_json.txt").read_text()
    new = (
        old.replace("IPv4 Unicast", "ipv4Unicast")
        .replace("IPv6 Unicast", "ipv6Unicast")
        .replace("L2VPN EVPN", "l2VpnEvpn")
    )
    empty = dict.fromkeys(
        (
            "show_ip_route_vrf_all_json",
            "show_evpn_mac_vni_all_json",
            "show_evpn_rmac_vni_all_json",
            "show_ipv6_route_vrf_all_json",
        ),
        "{}",
    )
    empty["show_bgp_l2vpn_evpn_route_json"] = '{"numPrefix": 0, "numPaths": 0}'
    empty["ip_j_addr_show"] = "[]"
    before, after = (
        leaf(release).but(show_bgp_vrf_all_neighbors_json=sessions, **empty)
        for release, sessions in (("4.4.5", old), ("5.14.0", new))
    )
    result = before.becoming(after).judge("upgrade leaf1 to 5.14.0")
    assert result.verdict == "pass", lines(result)
