"""Interfaces as the kernel has them, from iproute2."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields, under
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Interface
from snapval.state.ports import PHYSICAL

# Virtual switches have these where hardware has ports.
_CABLED_KINDS = {None, "veth", "tun", "dsa", "sx_netdev"}
_GATEWAY_KINDS = {"bridge", "vlan", "macvlan"}
# Which of these a port gets depends on the kernel, and on whether the port has ever been up.
_DEFAULT_QDISCS = {None, "noop", "noqueue", "mq", "pfifo_fast", "fq", "fq_codel"}
# They repeat `admin`, `oper`, `arp`, `master` and the parent's state.
_REPEATED_FLAGS = {"UP", "NOARP", "MASTER", "SLAVE", "M-DOWN", "LOWER_UP", "NO-CARRIER", "DORMANT"}
# Ubuntu's iproute2 prints this as plain text, even in JSON, after the VNI of a VXLAN device.
_FAN_MAP = re.compile(r'("id": ?\d+)\s*fan-map [^",}]*')
# These are not read, and several releases break them, as 5.9 does with a key that has no value.
_TUNNEL_SETTINGS = re.compile(
    r'("info_kind":"(?:(?:ip6)?(?:erspan|gre|gretap)|ip6tnl|ipip|sit|vti6?|geneve)","info_data":)\{[^{}]*\}'
)


def valid_json(output: bytes) -> str:
    """The output of `ip -j`, without what some builds print wrongly. A port's alias may be in any encoding."""
    return _FAN_MAP.sub(r"\1", _TUNNEL_SETTINGS.sub(r"\1{}", output.decode(errors="replace")))


def _entries(output: bytes) -> list[dict[str, Any]]:
    return msgspec.json.decode(valid_json(output), type=list[dict[str, Any]])


_own = partial(under, "linkinfo.info_data")
_as_member = partial(under, "linkinfo.info_slave_data")
_LINK_FIELDS = Fields(
    document=_entries,
    columns="ifname flags operstate mtu link_type address master link ifalias proto_down qdisc linkinfo.info_kind"
    + _own("id port ttl local local6 group group6 remote remote6 learning table mode")
    + _own("stp_state vlan_filtering vlan_protocol protocol")
    + _as_member("state flood bcast_flood mcast_flood learning isolated locked vlan_tunnel table mii_status")
    + _as_member("ad_actor_oper_port_state ad_partner_oper_port_state"),
    details="other_flags up_without_carrier queueing macvlan_mode xdp_program leased "  # Made by _derived_details.
    "txqlen linkmode group inet6_addr_gen_mode broadcast"
    + _own("ageing df port_range udp_* reserved_bits localbypass flags ingress_qos egress_qos")
    + _own("ageing_time forward_delay hello_time max_age priority group_addr group_fwd_mask")
    + _own("vlan_default_pvid mcast_* nf_call_*")
    + _own("xmit_hash_policy min_links miimon updelay downdelay use_carrier arp_* primary* fail_over_mac")
    + _own("ad_actor_* ad_lacp_* ad_select ad_user_port_key all_slaves_active coupled_control")
    + _as_member("neigh_* hairpin guard root_block fastleave proxy_arp* priority prio")
    + _as_member("multicast_router mcast_to_unicast group_fwd_mask"),
    options=_own("external vnifilter link limit tos label proxy rsc l2miss l3miss remcsum_* gbp gpe ttl_inherit")
    + _own("no_linklocal_learn mst_enabled fdb_max_learned")
    + _as_member("mab mcast_max_groups"),
    counters="stats64 stats"
    + _own("*_timer topology_change* ad_info.partner_mac fdb_n_learned")
    + _as_member("*_timer topology_change* config_pending link_failure_count mcast_n_groups *_churn*"),
    noise={
        "numbered at boot": "ifindex link_index link_netnsid xdp vfinfo_list"
        + _own("ad_info.aggregator ad_info.*_key")
        + _as_member("id no ad_aggregator_id"),
        "set by the hardware, the driver or the kernel's release": "*_max_size *_max_segs m??_mtu num_?x_queues "
        "permaddr altnames parentbus parentdev phys_* netns-immutable"
        + _own("mcast_hash_* mcast_startup_query_intvl type pi vnet_hdr multi_queue persist bcqueuelen usedbcqueuelen")
        + _as_member("perm_hwaddr"),
        "raised by packet captures and upper devices": "promiscuity allmulti",
        "the working of spanning tree or MLAG, whose result is the port's state": "proto_down_reason"
        + _own("bridge_id root_* active_slave")
        + _as_member("bridge_id root_id designated_* cost backup_*"),
        "repeats another field": "linkinfo.info_slave_kind" + _own("ad_info.num_ports") + _as_member("*_str"),
        "no bearing on forwarding": _own("*_stats_* lp_interval num_peer_notif peer_notify_delay resend_igmp")
        + _own("packets_per_slave tlb_dynamic_lb")
        + _as_member("queue_id"),
    },
)
_ADDRESS_FIELDS = Fields(
    document=_entries,
    columns="ifname addr_info.local addr_info.prefixlen addr_info.scope addr_info.temporary addr_info.tentative "
    "addr_info.dadfailed addr_info.dynamic",
    counters="addr_info.*_life_time",
    noise={
        "repeats the list of links": "ifindex flags operstate mtu qdisc master link link_* address broadcast group "
        "txqlen altnames permaddr ifalias proto_down*",
        "how the address was made": "addr_info.family addr_info.label addr_info.broadcast addr_info.protocol "
        "addr_info.deprecated addr_info.secondary addr_info.mngtmpaddr addr_info.nodad addr_info.stable-privacy",
        "shows in the routes": "addr_info.noprefixroute addr_info.metric addr_info.address",
    },
)
LINKS = Command("ip -j -d -s -s link show", fields=_LINK_FIELDS)
ADDRESSES = Command("ip -j addr show", fields=_ADDRESS_FIELDS)


class _Direction(Struct):
    errors: int = 0
    dropped: int = 0
    packets: int | None = None
    carrier_changes: int | None = None
    missed_errors: int = 0
    over_errors: int = 0
    fifo_errors: int = 0
    crc_errors: int = 0
    collisions: int = 0


class _Statistics(Struct):
    rx: _Direction
    tx: _Direction

    @property
    def packets(self) -> int | None:
        return None if self.rx.packets is None or self.tx.packets is None else self.rx.packets + self.tx.packets

    @property
    def other_errors(self) -> int:
        """Not every driver adds these to its total."""
        return max(0, self.rx.crc_errors - self.rx.errors) + max(0, self.tx.collisions - self.tx.errors)

    @property
    def overruns(self) -> int:
        """Drivers differ in which of these they use, and some count a packet in several."""
        return max(self.rx.missed_errors, self.rx.over_errors, self.rx.fifo_errors) + self.tx.fifo_errors


class _LinkInfo(Struct):
    """What the two sets of data hold, and in which types, depends on the kinds."""

    info_kind: str | None = None
    info_data: dict[str, Any] = {}
    info_slave_kind: str | None = None
    info_slave_data: dict[str, Any] = {}


class _Address(Struct):
    local: str = ""
    prefixlen: int = 0
    scope: str = ""
    temporary: bool = False
    tentative: bool = False
    dadfailed: bool = False
    dynamic: bool = False

    def __str__(self) -> str:
        return f"{self.local}/{self.prefixlen}"


class _Link(Struct):
    ifname: str
    flags: list[str]
    operstate: str = "UNKNOWN"
    mtu: int | None = None
    link_type: str = ""
    address: str | None = None
    master: str | None = None
    link: str | None = None
    ifalias: str | None = None
    qdisc: str | None = None
    proto_down: bool = False
    xdp: dict[str, Any] = {}
    linkinfo: _LinkInfo = field(default_factory=_LinkInfo)
    stats64: _Statistics | None = None
    addr_info: list[_Address] = []

    @property
    def up(self) -> bool:
        # Loopbacks and tunnels have no carrier to report and say UNKNOWN.
        return self.operstate == "UP" or (self.operstate == "UNKNOWN" and "LOWER_UP" in self.flags)


def link_entries(outputs: Outputs) -> list[dict[str, Any]]:
    """Several tables are made from it, so call it through `outputs.once`."""
    if not (entries := _entries(outputs.stdout(LINKS))):
        raise Unreadable(f"'{LINKS.text}' listed nothing, not even a loopback")
    return entries


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    entries = outputs.once(link_entries)
    links = msgspec.convert(entries, list[_Link])
    with_addresses = outputs.optional(ADDRESSES)
    listed = links if with_addresses is None else msgspec.json.decode(valid_json(with_addresses), type=list[_Link])
    addresses = {link.ifname: link.addr_info for link in listed}
    by_name = {link.ifname: link for link in links}
    port_macs = {link.address for link in links if link.linkinfo.info_kind not in _GATEWAY_KINDS}
    for link, entry in zip(links, entries, strict=True):
        own, kind, counters = addresses.get(link.ifname, []), _kind(link), link.stats64
        lasting = [address for address in own if address.scope in ("global", "site") and not address.temporary]
        link_local = [address for address in own if address.local.startswith("fe80:")]
        is_gateway = kind in _GATEWAY_KINDS and lasting and link.address not in port_macs
        has_addresses = link.up and with_addresses is not None
        unusable = [each for each in (*lasting, *link_local) if each.tentative or each.dadfailed]
        yield Interface(
            name=link.ifname,
            oper="up" if link.up else "down",
            admin="up" if "UP" in link.flags else "down",
            mtu=link.mtu,
            kind=kind,
            mac=link.address if kind == PHYSICAL else None,
            master=link.master,
            parent=None if kind == PHYSICAL else link.link,
            description=link.ifalias,
            addresses=tuple(sorted(map(str, lasting))),
            carrier_changes=counters.tx.carrier_changes if counters else None,
            errors=counters.rx.errors + counters.tx.errors if counters else None,
            drops=counters.rx.dropped + counters.tx.dropped if counters else None,
            packets=counters.packets if counters else None,
            overruns=counters.overruns if counters else None,
            other_errors=counters.other_errors if counters else None,
            link_local=min((address.local for address in link_local), default=None),
            details=_LINK_FIELDS.details(entry, _derived_details(link, lasting if with_addresses else None)),
            held_down=link.proto_down,
            arp="NOARP" not in link.flags,
            gateway_mac=link.address if is_gateway else None,
            unusable_addresses=tuple(sorted(map(str, unusable))) if has_addresses else None,
            has_link_local=bool(link_local) if has_addresses else None,
            **_columns_of_its_kind(kind, link.linkinfo.info_data),
            **_columns_as_member(link, by_name.get(link.master or "")),
        )


def _kind(link: _Link) -> str:
    if link.link_type == "loopback":
        return "loopback"
    return PHYSICAL if link.linkinfo.info_kind in _CABLED_KINDS else link.linkinfo.info_kind or PHYSICAL


def _derived_details(link: _Link, addresses: list[_Address] | None) -> dict[str, Any]:
    found: dict[str, Any] = {
        "other_flags": sorted(set(link.flags) - _REPEATED_FLAGS),
        "up_without_carrier": link.up and ("LOWER_UP" not in link.flags or "NO-CARRIER" in link.flags),
        "queueing": "default" if link.qdisc in _DEFAULT_QDISCS else link.qdisc,
        "xdp_program": bool(link.xdp.get("mode")),
    }
    if ipv4 := [each for each in addresses or () if "." in each.local]:
        found["leased"] = all(each.dynamic for each in ipv4)
    if link.linkinfo.info_kind == "macvlan":
        found["macvlan_mode"] = link.linkinfo.info_data.get("mode")
    return found


def _columns_of_its_kind(kind: str, data: Mapping[str, Any]) -> dict[str, Any]:
    if kind == "vxlan" and data:
        return {
            "learning": _typed(data, "learning", bool),
            "udp_port": _typed(data, "port", int),
            "ttl": _typed(data, "ttl", int) or 0,
            "vni": _typed(data, "id", int),
            "tunnel_source": _address(data, "local"),
            "tunnel_destination": _address(data, "group") or _address(data, "remote"),
        }
    if kind == "bridge" and data:
        return {
            "stp": bool(data.get("stp_state")),
            "vlan_filtering": bool(data.get("vlan_filtering")),
            "tag_protocol": _typed(data, "vlan_protocol", str),
        }
    if kind == "vlan":
        return {"vlan": _typed(data, "id", int), "tag_protocol": _typed(data, "protocol", str)}
    if kind == "bond":
        return {"bond_mode": _typed(data, "mode", str)}
    return {"routing_table": _typed(data, "table", int)} if kind == "vrf" else {}


def _columns_as_member(link: _Link, master: _Link | None) -> dict[str, Any]:
    kind, data = link.linkinfo.info_slave_kind, link.linkinfo.info_slave_data
    if master is None or not data:
        return {}
    working = link.up and "UP" in master.flags
    if kind == "bridge":
        return {"stp_state": _stp_state(data) if working else None, "restrictions": _restrictions(link)}
    if kind == "bond" and working and master.linkinfo.info_data.get("mode") != "active-backup":
        # 0x30 is LACP's "collecting" and "distributing".
        lacp = (_typed(data, f"ad_{end}_oper_port_state", int) for end in ("actor", "partner"))
        agreed = all(state is None or state & 0x30 == 0x30 for state in lacp)
        chosen = (_typed(master.linkinfo.info_data, "ad_info", dict) or {}).get("aggregator")
        agreed = agreed and chosen in (None, data.get("ad_aggregator_id", chosen))
        return {"bundled": data.get("state") == "ACTIVE" and data.get("mii_status") == "UP" and agreed}
    return {"routing_table": _typed(data, "table", int)} if kind == "vrf" else {}


def _stp_state(data: Mapping[str, Any]) -> Literal["forwarding", "blocking", "disabled"] | None:
    state = _typed(data, "state", str)
    return state if state in (None, "forwarding", "disabled") else "blocking"


def _restrictions(link: _Link) -> tuple[str, ...]:
    data, is_tunnel = link.linkinfo.info_slave_data, link.linkinfo.info_kind == "vxlan"
    found = {
        "isolated": data.get("isolated"),
        "locked": data.get("locked"),
        "learns from the tunnel": is_tunnel and data.get("learning"),
        "no broadcast": data.get("bcast_flood") is False,
        "no learning": not is_tunnel and data.get("learning") is False,
        "no multicast": data.get("mcast_flood") is False,
        "no VLAN mapping": link.linkinfo.info_data.get("external") and data.get("vlan_tunnel") is False,
        "no unicast": data.get("flood") is False,
    }
    return tuple(sorted(name for name, holds in found.items() if holds))


def _typed(data: Mapping[str, Any], name: str, kind: type) -> Any:
    return value if isinstance(value := data.get(name), kind) else None


def _address(data: Mapping[str, Any], name: str) -> str:
    return _typed(data, name, str) or _typed(data, f"{name}6", str) or ""
