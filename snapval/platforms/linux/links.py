"""Interfaces as the kernel has them, from iproute2."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from snapval.platforms.linux.link_fields import ADDRESSES, LINK_FIELDS, LINKS, decode_entries, valid_json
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
    if not (entries := decode_entries(outputs.stdout(LINKS))):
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
            details=LINK_FIELDS.details(entry, _derived_details(link, lasting if with_addresses else None)),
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
