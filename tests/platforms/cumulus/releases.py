"""One MLAG leaf as each generation of Cumulus Linux describes it. Model-written, in the forms that NVIDIA documents."""

from snapval.platforms.commands import Output
from tests.platforms.cumulus.switches import Switch

RELEASES = ("4.2.1", "4.4.5", "5.11.2", "5.14.0", "5.16.1")


def link(name, kind=None, data=None, master=None, member=None, **fields):
    info = {"info_kind": kind, "info_data": data, "info_slave_data": member}
    return {
        "ifname": name,
        "flags": ["UP", "LOWER_UP"],
        "operstate": "UP",
        "mtu": 9216,
        "linkinfo": {key: value for key, value in info.items() if value},
        **({"master": master} if master else {}),
        **fields,
    }


def clag(state="up", status="dual", **changes):
    pair = {"sysMac": "44:38:39:FF:00:07", "ourRole": "secondary", "ourPriority": 2000, "peerAlive": True}
    pair |= {"peerIf": "peerlink.4094", "backupIp": "192.0.2.12", "backupActive": True, "vxlanAnycast": "10.0.9.1"}
    bonds = {"bond7": {"clagId": 7, "operstate": state, "status": status}, "vni10": {"clagId": 0, "status": "dual"}}
    return {"status": pair | changes, "clagIntfs": bonds}


def clag_text(*rows):
    headings = ("Our Interface", "Peer Interface", "CLAG Id", "Conflicts", "Proto-Down Reason")
    table = [headings, ["-" * width for width in (16, 16, 7, 20, 17)], *rows]
    lines = ("{:>16}   {:16}   {:7}   {:20}   {:17}\n".format(*row) for row in table)
    return "The peer is alive\n     System MAC: 44:38:39:FF:00:07\n\nCLAG Interfaces\n" + "".join(lines)


def units(*lines):
    rows = "".join(f"{line} A service\n" for line in lines)
    return f"UNIT LOAD ACTIVE SUB DESCRIPTION\n{rows}\nLOAD   = Reflects...\n{len(lines)} loaded units listed.\n"


def running(*names):
    return [f"{name}.service loaded active running" for name in names]


def maintenance_units(protocols, interfaces):
    rows = f"all-protocols     {protocols}\nall-interfaces    {interfaces}\n"
    return f"Maintenance Info\n================\nUnit              State\n----------------  ------------\n{rows}"


def nvue_settings(**values):
    rows = "".join(f"{name:9}  {value}\n" for name, value in values.items())
    return f"           operational\n---------  -----------\n{rows}"


def ntp_peers(tally):
    heading = "     remote           refid      st t when poll reach   delay   offset  jitter\n" + "=" * 78
    return f"{heading}\n{tally}192.0.2.123     .GPS.            1 u   12   64  377    0.210    0.010   0.004\n"


def roce(**switched_on):
    return switched_on | {
        "mode": "lossless",
        "congestion-control": {
            "congestion-mode": "ECN",
            "enabled-tc": "3",
            "min-threshold": 1000,
            "max-threshold": 9000,
        },
        "pfc": {"pfc-priority": "3", "rx-enabled": "enabled", "tx-enabled": "disabled"},
        "trust": {"trust-mode": "dscp"},
        "prio-map": {"0": {"dscp": "24,25,26,30", "pcp": "3", "switch-prio": 3}},
        "tc-map": {
            "0": {"scheduler-weight": "DWRR-80%", "switch-prio": 3, "traffic-class": 3},
            "1": {"scheduler-weight": "strict-priority", "switch-prio": 6, "traffic-class": 6},
        },
    }


def beside_frr(release):
    """What Cumulus answers that plain Linux with FRR does not."""
    number = tuple(map(int, release.split(".")))
    answers = {
        "cat_etc_os_release": f'NAME="Cumulus Linux"\nVERSION_ID={release}\nID=cumulus-linux\n',
        "decode_syseeprom_j": {"tlv": {"Product Name": {"value": "MSN3700"}, "Serial Number": {"value": "MT0007"}}},
        "smonctl_j": [
            {"name": "PSU1", "type": "power", "state": "OK"},
            {"name": "Fan1", "type": "fan", "state": "OK", "input": 6000 + number[1], "max": 25000},
            {"name": "Temp1", "type": "temp", "state": "OK", "input": 40.5 + number[1], "max": 85.0},
        ],
        "clagctl_j": Output(b'{"errorMsg": "Unable to communicate with clagd. Is it running?"}\n', exit_status=1),
        "grep_clagd_peer_ip": Output(b"", exit_status=1),
        "show_evpn_es_detail_json": [],
        "bridge_j_vlan_show": [],
        "ntpq_pn": ntp_peers("*"),
    }
    if number < (5, 0):
        services = [*running("frr", "switchd", "netd", "ntp"), "ztp.service loaded active exited"]
        answers["grep_port_group_list"] = Output(b"", exit_status=1)
    else:
        services = [*running("frr", "switchd", "nvued", "ntpsec@mgmt"), "ntpsec.service loaded inactive dead"]
        answers["nv_show_qos_roce_o_json"] = {}
    answers["systemctl_list_units_type_service_all_full_plain_no_pager"] = units(*services)
    if (4, 3) <= number < (5, 0):
        answers["csmgrctl_s"] = "Current System Mode: cold\n frr             : cold, up, up time: 01:02:03\n"
    if (5, 0) <= number < (5, 13):
        answers["nv_show_system_maintenance"] = nvue_settings(mode="disabled", ports="enabled")
    if (5, 0) <= number < (5, 15):
        answers["nv_show_system_reboot"] = nvue_settings(mode="cold", required="no")
    if number >= (5, 13):
        answers["nv_show_maintenance"] = maintenance_units("disabled", "disabled")
    if number >= (5, 15):
        answers["cat_etc_cumulus_switchd_d_resource_mode_conf"] = "# half or full\nresource_mode = full\n"
    return answers


def leaf(release="5.14.0"):
    old = release.startswith("4")
    in_bridge = {"master": "bridge", "member": {"state": "forwarding"}}
    # Both members answer to the MAC of whichever joined first, which differs from boot to boot.
    bond_mac = "02:00:00:00:00:01" if old else "02:00:00:00:00:02"
    members = [
        link(
            f"swp{n}", master="bond7", address=bond_mac, member={"state": state, "mii_status": "UP", "perm_hwaddr": mac}
        )
        for n, state, mac in ((1, "ACTIVE", "02:00:00:00:00:01"), (2, "BACKUP", "02:00:00:00:00:02"))
    ]
    vlans = {
        "bond7": [{"vlan": 10, "flags": ["PVID", "Egress Untagged"]}, {"vlan": 11, "vlanEnd": 20}, {"vlan": 30}],
        "vni10": [{"vlan": 10, "flags": ["PVID", "Egress Untagged"]}],
        "bridge": [{"vlan": 10}],
    }
    vni = {"vni": 10010, "type": "L2", "vrf": "red", "vxlanInterface": "vni10", "vtepIp": "10.0.9.1"}
    frr_version = "7.5+cl4" if old else "8.4.3"
    answers = {
        "ip_j_d_s_s_link_show": [
            *members,
            link("bond7", "bond", {"mode": "802.3ad", "ad_info": {"partner_mac": "02:00:00:00:01:00"}}, **in_bridge),
            link("bridge", "bridge", {"vlan_filtering": 1}),
            link("vni10", "vxlan", {"id": 10010}, **in_bridge),
            link("vlan10", "vlan", {"id": 10}, master="red", link="bridge"),
            link("red", "vrf", mtu=65536 if old else 65575),
        ],
        "ethtool_swp": "# swp1\nSettings for swp1:\n\tSpeed: 25000Mb/s\n\tAuto-negotiation: on\n",
        "bridge_j_vlan_show": vlans if old else [{"ifname": name, "vlans": each} for name, each in vlans.items()],
        "show_evpn_vni_detail_json": [vni if old else vni | {"sviInterface": "vlan10", "vlan": 10}],
        "show_running_config": f"Current configuration:\n!\nfrr version {frr_version}\nrouter bgp 65001\nend\n",
        "clagctl_j": clag(),
        "clagctl": clag_text(("bond7", "bond7", "7", "-", "-"), ("vni10", "vni10", "-", "-", "-")),
    }
    return Switch("cumulus", beside_frr(release) | answers)
