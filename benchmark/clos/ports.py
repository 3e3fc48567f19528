"""Interfaces as iproute2, zebra and lldpd show them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from benchmark.clos.fabric import LEAF, TENANT, TENANT_BRIDGE, TENANT_VNI, Cable, Fabric, Port, Switch
from benchmark.clos.printing import indented

TENANT_BRIDGE_INDEX = 502
TENANT_TABLE = 1001

_FOREVER = {"valid_life_time": 4294967295, "preferred_life_time": 4294967295}
_LIMITS = {"promiscuity": 0, "allmulti": 0, "min_mtu": 68, "max_mtu": 65535, "inet6_addr_gen_mode": "eui64"}
_QUEUES = {"num_tx_queues": 2, "num_rx_queues": 2, "gso_max_size": 65536, "gso_max_segs": 65535}
_OFFLOADS = {"tso_max_size": 524280, "tso_max_segs": 65535, "gro_max_size": 65536}
_RX_FAULTS = "errors over_errors multicast length_errors crc_errors frame_errors fifo_errors missed_errors"
_TX_FAULTS = "errors dropped carrier_errors collisions aborted_errors fifo_errors window_errors heartbeat_errors"
_ZEBRA_SWITCHES = "mplsEnabled linkDown linkDownV6 mcForwardingV4 mcForwardingV6 pseudoInterface lacpBypass"
_ZEBRA_KINDS = {"veth": "VETH", "bridge": "Bridge", "vxlan": "Vxlan", "vrf": "VRF", "": "Other"}


class Bridge(NamedTuple):
    vni: int
    name: str
    ifindex: int
    network: str


class _Link(NamedTuple):
    name: str
    ifindex: int
    kind: str
    mac: str
    addresses: tuple[str, ...] = ()
    mtu: int = 9216
    master: str | None = None
    carrier: bool = True
    vrf: str = "default"
    vni: int | None = None


def bridges(switch: Switch) -> list[Bridge]:
    return [
        Bridge(vni, f"br{vni % 100}", 3 + 2 * place, f"10.{vni % 100 * 8}.0.0")
        for place, vni in enumerate(switch.hosts)
    ]


def port_index(port: Port) -> int:
    return 100 + port.number


def interface_names(fabric: Fabric, switch: Switch) -> list[str]:
    return [link.name for link in _links(fabric, switch)]


def kernel_links(fabric: Fabric, switch: Switch) -> str:
    seconds = fabric.now - fabric.booted_at(switch)
    return _on_one_line([_kernel(link) | _details(switch, link, seconds) for link in _links(fabric, switch)])


def kernel_addresses(fabric: Fabric, switch: Switch) -> str:
    links = _links(fabric, switch)
    return _on_one_line(
        [_kernel(link) | {"addr_info": [_address(link, ip) for ip in link.addresses]} for link in links]
    )


def zebra_interfaces(fabric: Fabric, switch: Switch) -> str:
    links = sorted(_links(fabric, switch))
    return f"{indented({link.name: _zebra(switch, link) for link in links})}\n"


def lldp_neighbors(fabric: Fabric, switch: Switch) -> str:
    heard = [_neighbor(fabric, cable) for cable in switch.cabled if fabric.is_on(cable.far.switch)]
    return msgspec.json.format(_on_one_line({"lldp": [{"interface": heard}]}), indent=2) + "\n"


def _on_one_line(value: object) -> str:
    return f"{msgspec.json.encode(value).decode()}\n"


def _links(fabric: Fabric, switch: Switch) -> Iterator[_Link]:
    yield _Link("lo", 1, "", "00:00:00:00:00:00", ("127.0.0.1/8", f"{switch.loopback}/32"), 65536)
    yield _Link("eth0", 2, "veth", switch.mac(0), (f"{switch.management}/16",), 1500)
    own = bridges(switch)
    for vni, name, index, network in own:
        yield _Link(name, index, "bridge", f"02:00:5e:00:01:{vni % 100}", (f"{network[:-4]}.255.254/13",))
        yield _Link(f"vni{vni}", index + 1, "vxlan", switch.mac(200 + index), master=name, vni=vni)
    if switch.tier == LEAF:
        yield _Link(TENANT, TENANT_BRIDGE_INDEX - 2, "vrf", switch.mac(253), vrf=TENANT)
        yield _Link(
            f"vni{TENANT_VNI}", TENANT_BRIDGE_INDEX - 1, "vxlan", switch.mac(254), master=TENANT_BRIDGE, vni=TENANT_VNI
        )
        yield _Link(TENANT_BRIDGE, TENANT_BRIDGE_INDEX, "bridge", switch.router_mac, master=TENANT, vrf=TENANT)
    for port in switch.ports:
        master = own[(port.number - 1) % len(own)].name if own and not port.far else None
        carrier = port.far is None or fabric.is_on(port.far.switch)
        link = _Link(port.name, port_index(port), "veth", switch.mac(port.number), (f"{port.link_local}/64",))
        yield link._replace(master=master, carrier=carrier)


def _kernel(link: _Link) -> dict[str, Any]:
    flags = ["BROADCAST", "MULTICAST", "UP"] if link.kind else ["LOOPBACK", "UP"]
    return {
        "ifindex": link.ifindex,
        "ifname": link.name,
        "flags": [*flags, "LOWER_UP"] if link.carrier else ["NO-CARRIER", *flags],
        "mtu": link.mtu,
        "qdisc": "noqueue",
        **({"master": link.master} if link.master else {}),
        "operstate": "UNKNOWN" if link.kind in ("", "vxlan") else "UP" if link.carrier else "DOWN",
        "group": "default",
        "txqlen": 1000,
        "link_type": "ether" if link.kind else "loopback",
        "address": link.mac,
        "broadcast": "ff:ff:ff:ff:ff:ff" if link.kind else link.mac,
    }


def _details(switch: Switch, link: _Link, seconds: int) -> dict[str, Any]:
    packets = seconds * (switch.number * link.ifindex % 977 + 1)
    traffic = {"bytes": packets * 811, "packets": packets}
    received = traffic | dict.fromkeys(_RX_FAULTS.split(), 0) | {"dropped": (switch.number + link.ifindex) % 5}
    sent = traffic | dict.fromkeys(_TX_FAULTS.split(), 0) | {"carrier_changes": 2 if link.carrier else 3}
    info: dict[str, Any] = {"info_kind": link.kind}
    if link.vni:
        info["info_data"] = {"id": link.vni, "local": switch.loopback, "port": 4789, "learning": False}
    if link.kind == "vrf":
        info["info_data"] = {"table": TENANT_TABLE}
    if link.master == TENANT:
        info |= {"info_slave_kind": "vrf", "info_slave_data": {"table": TENANT_TABLE}}
    elif link.master:
        info |= {"info_slave_kind": "bridge", "info_slave_data": {"state": "forwarding", "priority": 32, "cost": 2}}
    details = {"linkmode": "DEFAULT", **_LIMITS, **({"linkinfo": info} if link.kind else {}), **_QUEUES, **_OFFLOADS}
    return details | {"stats64": {"rx": received, "tx": sent}}


def _address(link: _Link, address: str) -> dict[str, Any]:
    local, length = address.split("/")
    if ":" in local:
        return {"family": "inet6", "local": local, "prefixlen": int(length), "scope": "link", **_FOREVER}
    scope = "host" if local.startswith("127.") else "global"
    return {"family": "inet", "local": local, "prefixlen": int(length), "scope": scope, "label": link.name, **_FOREVER}


def _zebra(switch: Switch, link: _Link) -> dict[str, Any]:
    addresses = [address for address in link.addresses if not address.startswith("127.")]
    return {
        "administrativeStatus": "up",
        "operationalStatus": "up" if link.carrier else "down",
        "linkDetection": True,
        "linkUps": 0,
        "linkDowns": int(not link.carrier),
        "vrfName": link.vrf,
        **dict.fromkeys(_ZEBRA_SWITCHES.split(), False),
        "index": link.ifindex,
        "metric": 0,
        "mtu": link.mtu,
        "speed": 400000 if link.kind == "veth" else 0,
        "flags": "<UP,BROADCAST,RUNNING,MULTICAST>" if link.carrier else "<UP,BROADCAST,MULTICAST>",
        "type": "Ethernet" if link.kind else "Loopback",
        "hardwareAddress": link.mac,
        "ipAddresses": [{"address": address, "secondary": False, "unnumbered": False} for address in addresses],
        "interfaceType": _ZEBRA_KINDS[link.kind],
        "interfaceSlaveType": "Bridge" if link.master else "None",
        **({"vxlanId": link.vni, "vtepIp": switch.loopback} if link.vni else {}),
        **({"masterInterface": link.master} if link.master else {}),
        "evpnMh": {},
        "protodown": "off",
    }


def _neighbor(fabric: Fabric, cable: Cable) -> dict[str, Any]:
    far = cable.far.switch
    days, seconds = divmod(fabric.now - max(fabric.booted_at(far), fabric.booted_at(cable.near.switch)), 86400)
    chassis = {
        "id": [{"type": "mac", "value": far.mac(0)}],
        "name": [{"value": far.name}],
        "descr": [{"value": "Debian GNU/Linux 12 (bookworm) Linux 6.1.0 x86_64"}],
        "mgmt-ip": [{"value": far.management}],
        "mgmt-iface": [{"value": "2"}],
        "capability": [{"type": kind, "enabled": kind == "Router"} for kind in ("Bridge", "Router", "Wlan", "Station")],
    }
    port = {
        "id": [{"type": "ifname", "value": cable.far.name}],
        "descr": [{"value": cable.far.name}],
        "ttl": [{"value": "120"}],
        "auto-negotiation": [{"supported": False, "enabled": False, "current": [{"value": "unknown"}]}],
    }
    return {
        "name": cable.near.name,
        "via": "LLDP",
        "rid": str(cable.near.number),
        "age": f"{days} days, {seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}",
        "chassis": [chassis],
        "port": [port],
    }
