"""The fields of `show interface` in its three forms, and of `show ip interface`."""

from snapval.platforms.fields import Fields
from snapval.platforms.nxos.answers import Answer, Entry, document_of, sections, table_of
from snapval.platforms.nxos.lines import Lines

HEADING = r"[A-Za-z-]+\d[\d/.]* is (?:up|down|admin|trunking)"

# The template of ntc-templates has neither resets nor bundles, and fails on any line that it does not know.
_LINES = Lines(
    {
        "interface": rf"^(?={HEADING})(\S+)",
        "state": rf"^(?={HEADING})\S+ is (\w+)",
        "state_rsn_desc": rf"^(?={HEADING})\S+ is [\w ]+\((.*?)\)",
        "svi_line_proto": rf"^{HEADING}.*line protocol is (\w+)",
        "svi_autostate": rf"^{HEADING}.*autostate (\w+)",
        "admin_state": r"^admin state is (\w+)",
        "eth_bundle": r"^Belongs to (\S+)",
        "eth_hw_desc": r"^Hardware(?::| is) *([^,]*)",
        "eth_hw_addr": r"^Hardware.* address(?::| is) +(\S+)",
        "eth_bia_addr": r"\(bia (\S+)\)",
        "desc": r"^Description: (.*?)(?:  Internet Address is .*|  MTU \d+ bytes.*)?$",
        "eth_ip_addr": r"Internet [Aa]ddress is ([\d.]+)/",
        "eth_ip_mask": r"Internet [Aa]ddress is [\d.]+/(\d+)",
        "eth_mtu": r"MTU (\d+) bytes",
        "eth_bw": r"BW (\d+) Kbit",
        "eth_reliability": r"^reliability (\d+)",
        "encapsulation": r"^Encapsulation (\S+?),?(?: |$)",
        "eth_encap_vlan": r"Virtual LAN, Vlan ID (\d+)",
        "medium": r"medium is (\w+)",
        "eth_mode": r"Port mode is (\S+)",
        "eth_duplex": r"^(\w+)-duplex",
        "eth_speed": r"^\w+-duplex, ([^,]+)",
        "eth_media": r"media type is (.+)",
        "eth_beacon": r"^Beacon is turned (\w+)",
        "eth_autoneg": r"^Auto-Negotiation is turned (\w+)",
        "eth_admin_fec_state": r"(?:FEC mode|admin fec state) is ([\w-]+)",
        "eth_oper_fec_state": r"oper fec state is ([\w-]+)",
        "eth_in_flowctrl": r"^Input flow-control is (\w+)",
        "eth_out_flowctrl": r"output flow-control is (\w+)",
        "eth_mdix": r"^Auto-mdix is turned (\w+)",
        "eth_ratemode": r"^Rate mode is (\w+)",
        "eth_swt_monitor": r"^Switchport monitor is (\w+)",
        "eth_ethertype": r"^EtherType is (\w+)",
        "eth_eee_state": r"^EEE .*: (.+)",
        "eth_members": r"^(?:Members in this channel: (.*)|No members)",
        "share_state": r"^(Dedicated|Shared) Interface",
        "vpc_status": r"^vPC Status: (\w+)",
        "svi_arp_type": r"^ARP type: (\w+)",
        "keepalive": r"^Keepalive (.+)",
        "tunnel_state": r"^Admin State: (\w+)",
        "tunnel_protocol": r"^Tunnel protocol/transport (.+)",
        "tunnel_ends": r"^Tunnel (source .+)",
        "tunnel_vrf": r"^Tunnel interface is in VRF (.+)",
        "transport_vrf": r"^Transport protocol is in VRF (.+)",
        "connector": r"^Active connector: (.+)",
        "management_media": r"^(?:Management transceiver|Configured Media-type): (.+)",
        "fc_description": r"^Port description is (.+)",
        "fc_mode": r"^Admin port mode is (.+)",
        "fc_vsan": r"^Port vsan is (\d+)",
        "fc_remark": r"^(Port WWN is|snmp link state|Receive data field|VFC not bound|Current counters not)",
        "eth_link_flapped": r"^(?:Last link flapped|Interface last changed at) (.+)",
        "eth_clear_counters": r"^[Ll]ast clearing of .* counters (.+)",
        "eth_reset_cntr": r"^(\d+) interface resets",
        "eth_inerr": r"^(\d+) input error",
        "eth_outerr": r"^(\d+) output error",
        "eth_indiscard": r" (\d+) input discard",
        "eth_outdiscard": r" (\d+) output discard",
        "eth_inpkts": r"^(\d+) (?:input packets|packets input)",
        "eth_outpkts": r"^(\d+) (?:output packets|packets output)",
        "other_counters": r"^(?:\d+ |[RT][Xx]$|Load-Interval|L3 .*Switched|(?:ucast|input): )|put rate ",
    }
)


def _document(answer: Answer) -> Entry:
    if answer.is_json:
        return answer.document
    return table_of("interface", [_LINES.read(block) for block in sections(HEADING, answer.text)])


def listed_interfaces(answer: Answer) -> list[Entry]:
    return answer.table("interface", _document(answer))


INTERFACE_FIELDS = Fields(
    entries="TABLE_interface.ROW_interface",
    columns="""interface state admin_state svi_line_proto svi_admin_state eth_bundle portchan eth_bia_addr desc svi_desc
        eth_ip_addr eth_ip_mask svi_ip_addr svi_ip_mask eth_mtu svi_mtu mtu eth_speed speed eth_autoneg eth_encap_vlan
        svi_mac eth_duplex""",
    details="""state_rsn_desc svi_rsn_desc svi_autostate encapsulation medium eth_mode portmode vlan proto
        eth_media eth_*_fec_state eth_*_flowctrl eth_mdix eth_ratemode ratemode eth_swt_monitor eth_ethertype
        eth_eee_state eth_hw_addr tunnel_* transport_vrf connector fc_description fc_mode fc_vsan""",
    counters="""eth_reset_cntr eth_link_flapped eth_clear_counters eth_reliability eth_?xload eth_load_interval*
        eth_inrate* eth_outrate* eth_*pkts eth_*bytes eth_*cast eth_*err eth_*discard eth_*pause eth_*crc eth_*coll
        eth_*carrier eth_giants eth_runts eth_bad_* eth_nobuf eth_deferred eth_babbles eth_watchdog eth_underrun
        eth_overrun eth_frame eth_in_ifdown_drops eth_storm_supp eth_dribble eth_ignored vdc_lvl_* loop_in_* loop_out_*
        svi_*_in svi_*_out svi_?x_load svi_time_last_cleared other_counters""",
    noise={
        "repeats the name or the address": "parent_interface type eth_ip_prefix ip_addr",
        "repeats the state, the speed or the members' rows": "state_rsn eth_bw svi_bw eth_dly svi_delay eth_members",
        "repeats the vPC table": "vpc_status",
        "fixed by the hardware": "eth_hw_desc share_state svi_arp_type keepalive management_media fc_remark",
        "only lights a lamp": "eth_beacon",
    },
    document=document_of(_document),
)
ADDRESS_FIELDS = Fields(
    entries="TABLE_intf.ROW_intf TABLE_vrf.ROW_vrf",
    columns="""intf-name vrf-name-out mtu prefix* masklen* TABLE_secondary_address.*.prefix*
        TABLE_secondary_address.*.masklen*""",
    details="""proto-state link-state admin-state ip-disabled ip-forwarding unnum-intf bcast-addr pref tag
        *proxy-arp mrouting icmp-redirect dir-bcast ip-unreach port-unreach urpf-* ip-ls-type wccp-* acl-*""",
    counters="?pkt-* ?byte-* stats-last-reset",
    noise={
        "renumbered at boot": "iod first_unnum_iod",
        "repeats the addresses": "subnet* num-addr TABLE_secondary_address.*.subnet* TABLE_unnuminf",
        "follows the election of OSPF's designated router": "maddr num-maddr",
    },
    document=document_of(),
)
