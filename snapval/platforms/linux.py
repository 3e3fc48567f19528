"""What any Linux-based switch answers: iproute2, lldpd and the clock."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.platform import Outputs, Reader, Unreadable
from snapval.state import LLDP, Interface, LldpNeighbor, System
from snapval.state.ports import PHYSICAL

LINKS = Command("ip -j -d -s -s link show")
ADDRESSES = Command("ip -j addr show")
NEIGHBORS = Command("lldpctl -f json0", privileged=True)
UPTIME = Command("cat /proc/uptime")
CLOCK = Command("date +%s")
HOSTNAME = Command("hostname")

# Virtual switches have these where hardware has ports.
_CABLED_KINDS = {None, "veth", "tun", "dsa", "sx_netdev"}
# Ubuntu's iproute2 prints this as plain text, even in JSON, after the VNI of a VXLAN device.
_FAN_MAP = re.compile(r'("id": ?\d+)\s*fan-map [^",}]*')
# These are not read, and several releases break them, as 5.9 does with a key that has no value.
_TUNNEL_SETTINGS = re.compile(
    r'("info_kind":"(?:(?:ip6)?(?:erspan|gre|gretap)|ip6tnl|ipip|sit|vti6?|geneve)","info_data":)\{[^{}]*\}'
)


class _Direction(Struct):
    errors: int = 0
    dropped: int = 0
    packets: int | None = None
    carrier_changes: int | None = None


class _Statistics(Struct):
    rx: _Direction
    tx: _Direction

    @property
    def packets(self) -> int | None:
        return None if self.rx.packets is None or self.tx.packets is None else self.rx.packets + self.tx.packets


class _KindData(Struct):
    """What these mean, and their types, depend on the kind of link."""

    id: object = None
    learning: object = None


class _LinkInfo(Struct):
    info_kind: str | None = None
    info_data: _KindData = field(default_factory=_KindData)


class _Address(Struct):
    local: str = ""
    prefixlen: int = 0
    scope: str = ""
    temporary: bool = False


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
    linkinfo: _LinkInfo = field(default_factory=_LinkInfo)
    stats64: _Statistics | None = None
    addr_info: list[_Address] = []


def valid_json(output: bytes) -> str:
    """The output of `ip -j`, without what some builds print wrongly. A port's alias may be in any encoding."""
    return _FAN_MAP.sub(r"\1", _TUNNEL_SETTINGS.sub(r"\1{}", output.decode(errors="replace")))


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    links = msgspec.json.decode(valid_json(outputs.stdout(LINKS)), type=list[_Link])
    if not links:
        raise Unreadable(f"'{LINKS.text}' listed nothing, not even a loopback")
    with_addresses = outputs.optional(ADDRESSES)
    listed = links if with_addresses is None else msgspec.json.decode(valid_json(with_addresses), type=list[_Link])
    addresses = {link.ifname: link.addr_info for link in listed}
    return (_interface(link, addresses.get(link.ifname, [])) for link in links)


def _interface(link: _Link, addresses: list[_Address]) -> Interface:
    kind = link.linkinfo.info_kind
    if link.link_type == "loopback":
        kind = "loopback"
    elif kind in _CABLED_KINDS:
        kind = PHYSICAL
    # Loopbacks and tunnels have no carrier to report and say UNKNOWN.
    up = link.operstate == "UP" or (link.operstate == "UNKNOWN" and "LOWER_UP" in link.flags)
    counters, data = link.stats64, link.linkinfo.info_data
    lasting = [address for address in addresses if address.scope in ("global", "site") and not address.temporary]
    return Interface(
        name=link.ifname,
        oper="up" if up else "down",
        admin="up" if "UP" in link.flags else "down",
        mtu=link.mtu,
        kind=kind or PHYSICAL,
        mac=link.address if kind == PHYSICAL else None,
        master=link.master,
        parent=None if kind == PHYSICAL else link.link,
        description=link.ifalias,
        addresses=tuple(sorted(f"{address.local}/{address.prefixlen}" for address in lasting)),
        carrier_changes=counters.tx.carrier_changes if counters else None,
        errors=counters.rx.errors + counters.tx.errors if counters else None,
        drops=counters.rx.dropped + counters.tx.dropped if counters else None,
        packets=counters.packets if counters else None,
        link_local=min((address.local for address in addresses if address.local.startswith("fe80:")), default=None),
        learning=data.learning if kind == "vxlan" and isinstance(data.learning, bool) else None,
        vlan=data.id if kind == "vlan" and isinstance(data.id, int) else None,
    )


class _Value(Struct):
    value: str = ""
    type: str = ""


class _Chassis(Struct):
    id: list[_Value] = []
    name: list[_Value] = []
    addresses: list[_Value] = field(name="mgmt-ip", default_factory=list)


class _RemotePort(Struct):
    id: list[_Value] = []
    descr: list[_Value] = []


class _Neighbor(Struct):
    name: str
    chassis: list[_Chassis]
    port: list[_RemotePort]


class _Neighbors(Struct):
    interface: list[_Neighbor] = []


class _Lldp(Struct):
    lldp: list[_Neighbors]


def parse_lldp(outputs: Outputs) -> Iterator[LldpNeighbor]:
    for group in msgspec.json.decode(outputs.stdout(NEIGHBORS), type=_Lldp).lldp:
        for neighbor in group.interface:
            chassis, port = neighbor.chassis[0], neighbor.port[0]
            # By default lldpd identifies a port by its MAC and puts the name in the description.
            named_by_mac = bool(port.id) and port.id[0].type == "mac"
            yield LldpNeighbor(
                port=neighbor.name,
                neighbor=_first(chassis.name, chassis.id),
                neighbor_port=_first(port.descr, port.id) if named_by_mac else _first(port.id, port.descr),
                chassis_id=_first(chassis.id),
                addresses=tuple(sorted(address.value for address in chassis.addresses)),
            )


def _first(*choices: list[_Value]) -> str:
    return next((values[0].value for values in choices if values and values[0].value), "")


def parse_system(outputs: Outputs, version: str | None) -> System:
    uptime = _number(outputs, UPTIME, rb"(\d+)\.\d+ \d+\.\d+")
    clock = _number(outputs, CLOCK, rb"(\d+)\r?\n")
    hostname = _match(outputs, HOSTNAME, rb"(.*?)\r?\n")
    boot_time = clock - uptime if clock is not None and uptime is not None else None
    return System(
        version,
        hostname.decode(errors="replace") if hostname else None,
        clock=clock,
        uptime=uptime,
        boot_time=boot_time,
    )


def _number(outputs: Outputs, command: Command, pattern: bytes) -> int | None:
    digits = _match(outputs, command, pattern)
    return None if digits is None else int(digits)


def _match(outputs: Outputs, command: Command, pattern: bytes) -> bytes | None:
    """The pattern's group. Each pattern goes on past it, so that a value cut short is not taken for another."""
    if (output := outputs.optional(command)) is None:
        return None
    if not (match := re.match(pattern, output)):
        raise Unreadable(f"'{command.text}' printed something unexpected")
    return match[1]


LLDP_READER = Reader(LLDP, (NEIGHBORS,), parse_lldp)
